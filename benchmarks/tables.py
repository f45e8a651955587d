"""Times `bayguard predict` on simulated tables. Run it alone, with `make bench`."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import xlsxwriter

from gauges import command_cost

RANGES = {
    "oil": {"water_ppm": (2, 60), "temperature_c": (-10, 80), "copper_ppm": (0, 2)},
    "insulator": {
        "creepage_mm": (630, 720),
        "arcing_mm": (240, 340),
        "esdd_mg_cm2": (0.01, 0.2),
        "humidity_pct": (40, 100),
    },
}


def table(kind, rows, untidy):
    rng = np.random.default_rng(0)
    yield ["unit", "date", *RANGES[kind]]
    columns = [rng.uniform(*ends, rows).round(2).tolist() for ends in RANGES[kind].values()]
    for n, values in enumerate(zip(*columns, strict=True)):
        if untidy:
            values = [str(each).replace(".", ",") for each in values]
            values[-1] = {0: "N/A", 1: "NIL", 2: f"<{values[-1]}"}.get(n % 10, values[-1])
        yield [f"T{n % 977}", f"2024-{1 + n % 12:02}-{1 + n % 28:02}", *values]


def measure(folder, kind, rows, form):
    path, lines = folder / f"table.{form.split()[-1]}", table(kind, rows, "untidy" in form)
    if form == "xlsx":
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            for n, line in enumerate(lines):
                sheet.write_row(n, 0, line)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter=";" if "untidy" in form else ",").writerows(lines)
    print(f"predict {kind}, {rows} rows of {form}: {command_cost('predict', kind, path)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in RANGES:
            for rows in (10_000, 1_000_000):
                measure(Path(scratch), kind, rows, "csv")
        measure(Path(scratch), "oil", 1_000_000, "untidy csv")
        measure(Path(scratch), "oil", 100_000, "xlsx")
