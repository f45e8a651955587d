"""Measures the figures in docs/trials.md: `make trials`, or name some of the parts."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch

from bayguard.core.ratings import outcome
from bayguard.models.resistor import ResistorModel
from trial import lateness, overheats, year
from trial.gateway import settings

SEED = 2027
BATCHES, BREAKERS, CLOSINGS = 40, 100, 25
ZERO = dict.fromkeys(
    ["resistance_pct", "heat_capacity_pct", "current_pct", "cooling_pct", "sun_and_load_k"], 0
)


def batches(trial):
    seeds = [(SEED, batch) for batch in range(BATCHES)]
    with ProcessPoolExecutor() as pool:
        run = partial(trial, breakers=BREAKERS, closings=CLOSINGS)
        return list(pool.map(run, seeds, overheats.CORNERS * BATCHES))


def safety():
    tallies, hottest_c = zip(*batches(overheats.guarded), strict=True)
    tally = sum(tallies, Counter())
    print(f"Guarded: {dict(tally)}")
    print(f"  overheats {tally['overheats']}, hottest {max(hottest_c):.2f} °C")


def timer():
    print(f"Fixed timer: {dict(sum(batches(overheats.timed), Counter()))}")


def release():
    rates_hz = 10_000, 100_000
    with ProcessPoolExecutor() as pool:
        runs = list(pool.map(partial(lateness.waits_s, SEED, 50, 20), rates_hz))
    for rate_hz, (core_s, *references_s) in zip(rates_hz, runs, strict=True):
        for name, solver_s in zip(("proved", "exact"), references_s, strict=True):
            late_s, missed = core_s - solver_s, ~lateness.on_time(core_s, solver_s)
            print(
                f"Release at {rate_hz} Hz, against the {name} I²t: {missed.sum()} of {len(core_s)}",
                "miss; least, median and most seconds late",
                np.percentile(late_s, [0, 50, 100]).round(),
            )


def blocking():
    for duty in ((365, 2, 2), (365, 0, 0), (24, 1, 0)):
        blocked_s = year.blocked_s(SEED, *duty)
        share = blocked_s / (duty[0] * overheats.TIMER_S)
        print(
            f"Closings, heavy, unrecorded {duty}: {blocked_s / 3600:.1f} h, {share:.1%} of a timer"
        )


def margin():
    cases = {"no tolerance": ZERO} | {
        f"only {key}": {k: 0 for k in ZERO if k != key} for key in ZERO
    }
    for name, tolerances in (cases | {"all": {}}).items():
        table = ", ".join(f"{key} = {value}" for key, value in tolerances.items())
        breaker = settings(tolerances=f"{{ {table} }}").breakers["q1"]
        found = outcome(breaker, ResistorModel.load(breaker.resistor))
        print(f"Margin, {name}: {found.margin_k:.1f} K, wait {found.wait_s / 60:.0f} min")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in (margin, blocking, release, timer, safety):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
