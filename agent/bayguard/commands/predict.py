import gc
import io
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayguard.errors import InputError
from bayguard.models.estimator import Estimator
from bayguard.models.kinds import ESTIMATORS
from bayguard.models.runner import locate
from bayguard.quantities import key
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.reading import Batch, Table, open_table
from bayguard.tables.writing import write_columns


def main(arguments: Namespace) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    model = ESTIMATORS[arguments.kind].load(locate(arguments.model or arguments.kind, Path()))
    wanted = Wanted(model.quantities, model.required, ignored=model.quantities.keys() - model.used)
    with open_table(arguments.table, wanted, Options.given(arguments)) as table:
        for remark in _remarks(model, table, wanted):
            print(remark, file=sys.stderr)
        added = [*model.estimates, "note"]
        write_columns(sys.stdout, [[name] for name in (*_renamed(table.header, added), *added)])
        gc.freeze()  # or each batch of rows would set off a search through every imported module
        total = failed = 0
        for batch in table:
            faults = _faults(model, table, batch)
            write_columns(sys.stdout, [*batch.cells, *_additions(model, batch, faults)])
            total, failed = total + len(batch.lines), failed + len(faults)
        if failed == total:
            raise InputError("no row could be estimated")
    if failed:
        print(f"{failed} of {total} rows have no estimate; their note says why", file=sys.stderr)


def _remarks(model: Estimator[Any], table: Table, wanted: Wanted) -> list[str]:
    present, assumed = table.places.keys(), model.assumed
    remarks = {
        "This model takes no account of": [name for name in present if name in wanted.ignored],
        "This model only assumes the effect of": [name for name in present if name in assumed],
        "For want of a column, it takes": [
            f"{name} = {value:g}"
            for name, value in model.defaults.items()
            if name in model.quantities and name not in (*present, *assumed)
        ],
    }
    return [f"{remark} {', '.join(names)}" for remark, names in remarks.items() if names]


def _renamed(header: list[str], added: list[str]) -> list[str]:
    """A user's column keeps its place, and gives up a name that one of ours needs."""
    names, taken = [], {*added, *header}
    for name in header:
        if key(name) in added:
            name = key(name)
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def _faults(model: Estimator[Any], table: Table, batch: Batch) -> dict[int, str]:
    refusals = model.refusals(batch.values).items()
    placed = {row: f"line {batch.lines[row]}: {cause}" for row, cause in refusals}
    return table.gaps(batch) | placed | batch.faults


def _additions(model: Estimator[Any], batch: Batch, faults: dict[int, str]) -> list[Sequence[str]]:
    added = np.full((len(model.estimates) + 1, len(batch.lines)), "", object)
    notes, chosen = [""], np.zeros(len(batch.lines), int)  # a note for each set of inputs
    for name, outside in model.beyond(batch.values).items():
        if outside.any():
            chosen += outside * len(notes)
            told = f"{name} is beyond the data ({model.manifest.inputs[name]})"
            notes += [f"{note}; {told}".removeprefix("; ") for note in notes]
    added[-1] = np.array(notes, object)[chosen]
    added[-1, list(faults)] = list(faults.values())
    if len(rows := np.delete(np.arange(len(batch.lines)), list(faults))):
        estimates = model.estimate({name: each[rows] for name, each in batch.values.items()})
        for place, decimals in enumerate(model.estimates.values()):
            # Few values are distinct, and writing one costs more than estimating it.
            values, which = np.unique(estimates[:, place].round(decimals), return_inverse=True)
            texts = [f"{each:.{decimals}f}" for each in values.tolist()]
            added[place, rows] = np.array(texts, object)[which]
    columns: list[Sequence[str]] = added.tolist()
    return columns
