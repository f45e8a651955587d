"""Times each `bayguard-train` command on a small and a large simulated input. Run it alone."""

import tempfile
from pathlib import Path

import numpy as np

from gauges import command_cost

rng = np.random.default_rng(0)


def oil(rows):
    water_ppm, iron_ppm = rng.uniform(2, 50, rows), rng.uniform(0, 10, rows)
    bdv_kv = 80 * np.exp(-water_ppm / 60) - iron_ppm + rng.normal(0, 1.5, rows)
    units = np.arange(rows) // 4
    return {"unit": units, "bdv_kv": bdv_kv, "water_ppm": water_ppm, "iron_ppm": iron_ppm}


def insulator(rows):
    esdd, humidity_pct = rng.uniform(0.02, 0.3, rows), rng.uniform(60, 100, rows)
    flashover_kv = 30 * esdd**-0.25 * (80 / humidity_pct) * rng.normal(1, 0.03, rows)
    return {"esdd_mg_cm2": esdd, "humidity_pct": humidity_pct, "flashover_kv": flashover_kv}


def breakdowns(rows):
    return {"sample": np.arange(rows) // 10, "bdv_kv": 60 * rng.weibull(10, rows)}


def opening(rows):
    share = np.linspace(-0.3, 2, rows)
    stages = [share < 0, share < 1]
    return {
        "time_s": 3e-3 * share,
        "voltage_v": np.select(stages, [0.02, 14 + 16 * share], 36),
        "current_a": np.select(stages, [10, 10 - 9 * share], 0),
    }


def report(name, *arguments):
    cost = command_cost(*arguments, "--device=cpu", package="bayguard_trainer")
    print(f"{name}: {cost}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch, "table.csv"), f"--out={scratch}/model"
        for words, table, sizes in (
            (["oil", out, "--data"], oil, (100, 10_000)),
            (["insulator", out, "--data"], insulator, (100, 10_000)),
            (["weibull", "--data"], breakdowns, (50, 5000)),
            (["arc", "--measure"], opening, (10_000, 1_000_000)),
        ):
            for rows in sizes:
                columns = table(rows)
                values, header = np.column_stack([*columns.values()]), ",".join(columns)
                np.savetxt(path, values, "%.9g", ",", header=header, comments="")
                report(f"{words[0]} {words[-1]}, {rows} rows", *words, path)
        for cases in (100, 1000):
            report(f"evaluate, {cases} cases", "evaluate", "resistor", f"--cases={cases}")
        report("arc --draw", "arc", f"--draw={scratch}/arc.png")
        report("quick", "quick", out)
