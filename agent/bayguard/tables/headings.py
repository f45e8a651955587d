"""Which row is the header, which column is which, and in what unit."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from bayguard.errors import InputError
from bayguard.quantities import Quantity, key
from bayguard.tables.files import HEAD_ROWS, Cut
from bayguard.tables.options import Options

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


class Wanted(NamedTuple):
    quantities: Mapping[str, Quantity]
    required: Sequence[Sequence[str]]  # one name of each group
    labels: str = ""  # headings for a column of text that groups the rows, ours first
    ignored: Collection[str] = ()  # quantities whose cells are not read

    @property
    def label(self) -> str:
        return self.labels.partition(" ")[0]


class Heading(NamedTuple):
    name: str
    place: int
    unit: str  # as it was written


class Header(NamedTuple):
    cut: Cut
    line: int
    cells: list[str]
    headings: list[Heading]


def find(cuts: list[Cut], wanted: Wanted, options: Options) -> Header:
    """The row that names the most columns, since a title may name one too."""
    quantities = dict(wanted.quantities)
    if wanted.labels:
        quantities[wanted.label] = Quantity(0, 0, wanted.labels)
    for name in (*options.columns, *options.units):
        if name not in quantities:
            raise InputError(f"{name} is not one of our columns: {', '.join(quantities)}")
    spellings = {
        f"{stem}_{key(unit)}".strip("_"): (name, unit)
        for name, quantity in quantities.items()
        for stem in quantity.names.split()
        for unit in ("", *quantity.units)
    } | {name: (name, quantity.unit) for name, quantity in quantities.items()}
    headers = [
        Header(cut, line, cells, list(_headings(cells, quantities, spellings, options)))
        for cut in cuts
        for line, cells in cut.head
    ]
    required = [*wanted.required, *([name] for name in options.columns)]

    def lacks(header: Header) -> list[str]:
        names = {each.name for each in header.headings}
        missing = (group for group in required if names.isdisjoint(group))
        return [" or ".join(options.columns.get(n, n) for n in group) for group in missing]

    if not headers:
        raise InputError("is empty")
    best = min(headers, key=lambda each: (len(lacks(each)), -len(each.headings)))
    if missing := lacks(best):
        raise InputError(
            f"no column {' and no '.join(dict.fromkeys(missing))} in the first {HEAD_ROWS} rows; "
            "name yours with --column NAME=HEADING"
        )
    if len(sheets := dict.fromkeys(each.cut.sheet for each in headers if not lacks(each))) > 1:
        raise InputError(f"choose a sheet with --sheet: {', '.join(sheets)}")
    return best._replace(headings=_one_each(best))


def _headings(
    cells: list[str],
    quantities: Mapping[str, Quantity],
    spellings: Mapping[str, tuple[str, str]],
    options: Options,
) -> Iterator[Heading]:
    theirs = {key(heading): name for name, heading in options.columns.items()}
    for place, cell in enumerate(cells):
        whole, stem = key(cell), key(_BRACKETS.sub(" ", cell))
        name, unit = spellings.get(whole) or spellings.get(stem) or ("", "")
        if mapped := theirs.get(whole) or theirs.get(stem):
            name, unit = mapped, unit if mapped == name else ""
        elif not name or name in options.columns:
            continue
        if spellings.get(whole, ("",))[0] != name:
            remarks = [each for each in _BRACKETS.findall(cell) if key(each) not in spellings]
            units = filter(quantities[name].unit_named, [*remarks, whole.rpartition("_")[2]])
            unit = next(units, "") or unit or next(iter(remarks), "")
        yield Heading(name, place, unit)


def _one_each(header: Header) -> list[Heading]:
    """Our own spelling goes before another name for the same thing."""
    chosen = []
    for name in dict.fromkeys(each.name for each in header.headings):
        alike = [each for each in header.headings if each.name == name]
        first, *others = [each for each in alike if key(header.cells[each.place]) == name] or alike
        if others:
            raise InputError(
                f"line {header.line}: columns {first.place + 1} and {others[0].place + 1} could "
                f"each be {name}; choose with --column {name}=HEADING"
            )
        chosen.append(first)
    return chosen
