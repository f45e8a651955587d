"""A table in batches of columns, so that memory does not grow with its length."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayguard.errors import InputError
from bayguard.quantities import Columns
from bayguard.tables import columns, files
from bayguard.tables.cells import is_unknown
from bayguard.tables.files import Row
from bayguard.tables.headings import Header, Wanted, find
from bayguard.tables.options import Options

BATCH_ROWS = 4096
MOST_ROWS = 1_000_000  # of a table that is held whole


class Batch(NamedTuple):
    lines: Sequence[int]
    cells: list[Sequence[str]]  # by column
    values: Columns
    faults: dict[int, str]  # by row, with the line and column


class Table:
    def __init__(self, header: Header, wanted: Wanted, options: Options) -> None:
        self.header, self._required = header.cells, wanted.required
        self.places = {each.name: each.place for each in header.headings}
        self._rows = (row for row in header.cut.after(header.line) if "".join(row[1]).strip())
        self._first = list(islice(self._rows, BATCH_ROWS))
        self._columns = columns.understand(header, self._first, wanted, options)

    def __iter__(self) -> Iterator[Batch]:
        rest = iter(lambda: list(islice(self._rows, BATCH_ROWS)), [])
        return map(self._batch, filter(None, chain([self._first], rest)))

    def gaps(self, batch: Batch) -> dict[int, str]:
        """The rows that lack a required value."""
        gaps: dict[int, str] = {}
        for group in reversed(self._required):
            names = [name for name in group if name in batch.values]
            if names:
                rows = np.flatnonzero(np.isnan([batch.values[name] for name in names]).all(0))
                cause = f"{' or '.join(names)}: no value"
                gaps |= {row: f"line {batch.lines[row]}: {cause}" for row in rows.tolist()}
        return gaps

    def _batch(self, numbered: list[Row]) -> Batch:
        (lines, rows), width = zip(*numbered, strict=True), len(self.header)
        faults: dict[int, str] = {}
        if set(map(len, rows)) != {width}:
            for row, cells in enumerate(rows):
                if "".join(cells[width:]).strip():  # they join the last, so that none is lost
                    faults[row] = "more cells than the header has names"
                    cells[width - 1] = ",".join(cells[width - 1 :]).rstrip(",")
                cells[width:] = []
                cells += [""] * (width - len(cells))
        texts: list[Sequence[str]] = list(zip(*rows, strict=True))
        values = {}
        for name, column in self._columns.items():
            values[name], causes = column.numbers(texts[self.places[name]])
            faults = {row: f"{name}: {cause}" for row, cause in causes.items()} | faults
        placed = {row: f"line {lines[row]}: {cause}" for row, cause in faults.items()}
        return Batch(lines, texts, values, placed)


@contextlib.contextmanager
def open_table(path: Path, wanted: Wanted, options: Options) -> Iterator[Table]:
    try:
        with files.cuts(path, options) as cuts:
            yield Table(find(cuts, wanted, options), wanted, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_whole(
    path: Path, wanted: Wanted, options: Options, strict: bool = False
) -> tuple[Columns, list[str]]:
    """The rows that have the required values, and their labels. A bad cell stops it, and if it
    is strict, so does a row that lacks a value."""
    parts, labels, gaps = [], list[str](), list[str]()
    with open_table(path, wanted, options) as table:
        for batch in table:
            lacking = table.gaps(batch)
            if faults := (lacking if strict else {}) | batch.faults:
                raise InputError(faults[min(faults)])
            gaps += [lacking[row] for row in sorted(lacking)]
            kept = [row for row in range(len(batch.lines)) if row not in lacking]
            parts.append({name: values[kept] for name, values in batch.values.items()})
            place = table.places.get(wanted.label)
            for row in kept:
                labels.append("" if place is None else batch.cells[place][row].strip().upper())
                if place is not None and is_unknown(labels[-1]):
                    raise InputError(f"line {batch.lines[row]}: {wanted.label}: no value")
            if len(labels) > MOST_ROWS:
                raise InputError(f"has over {MOST_ROWS} rows")
        if not labels:
            raise InputError(gaps[0] if gaps else "has no rows")
    if gaps:
        print(f"{path}: {len(gaps)} rows are left out; the first is {gaps[0]}", file=sys.stderr)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, labels
