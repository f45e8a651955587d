"""A table of laboratory results."""

from pathlib import Path

from bayguard.errors import InputError
from bayguard.models.oil import water_ppm
from bayguard.quantities import BDV, OIL, Columns
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.reading import read_whole
from bayguard_trainer.strength.scoring import mostly_known, some, with_all

TARGET = "bdv_kv"
UNITS = "unit transformer unit_id transformer_id asset serial serial_no serial_number"
FEWEST_UNITS, FEWEST_RESULTS = 5, 25  # fewer cannot support five folds and a 90 % interval


def read(path: Path, options: Options) -> tuple[Columns, list[str]]:
    """The results, and each one's transformer, which is empty if the table names none."""
    wanted = Wanted(OIL | {TARGET: BDV}, [[TARGET], list(OIL)], UNITS)
    results, units = read_whole(path, wanted, options)
    results["water_ppm"] = water_ppm(results)
    results.pop("saturation_pct", None)
    if "water_ppm" not in mostly_known(results):
        del results["water_ppm"]
    kept = with_all(results, ["water_ppm"])
    results, units = some(results, kept), [units[row] for row in kept]
    if len(units) < FEWEST_RESULTS:
        raise InputError(f"{path}: has {len(units)} results, and needs {FEWEST_RESULTS}")
    if len(mostly_known(results)) < 2:
        raise InputError(f"{path}: no input is known in half of its rows")
    return results, units


def require_fleet(path: Path, units: list[str]) -> None:
    if not any(units):
        raise InputError(f"{path}: no column unit, the transformer; try --column unit=HEADING")
    if (count := len(set(units))) < FEWEST_UNITS:
        raise InputError(f"{path}: has results for {count} transformers, and needs {FEWEST_UNITS}")
