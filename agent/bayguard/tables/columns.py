"""What a table's first rows show about its columns: their units, and the decimal mark."""

import sys

import numpy as np

from bayguard.errors import InputError
from bayguard.quantities import PERCENT, Quantity, Unit, key
from bayguard.tables.cells import Column, decimal_marks
from bayguard.tables.files import Row
from bayguard.tables.headings import Header, Heading, Wanted
from bayguard.tables.options import Options


def understand(
    header: Header, first: list[Row], wanted: Wanted, options: Options
) -> dict[str, Column]:
    """A row of units is taken off `first`."""
    names = wanted.quantities.keys() - wanted.ignored
    quantities = {
        each: wanted.quantities[each.name] for each in header.headings if each.name in names
    }
    units = _row_of_units(first, quantities)
    cells = {each: [_cell(row, each) for row in first] for each in quantities}

    marks = decimal_marks(cell for column in cells.values() for cell in column)
    if header.cut.sheet or not (marks or (header.cut.separator == ";" and len(header.cells) > 1)):
        marks = {"."}
    decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)

    columns = {}
    for each, quantity in quantities.items():
        written = options.units.get(each.name) or units.get(each) or each.unit
        place = f"column {each.place + 1}"
        if not (unit := quantity.unit_named(written) if written and quantity.units else Unit()):
            raise InputError(
                f"{place}: {written!r} is no unit of {each.name}; "
                f"if it is in {quantity.unit}, add --unit '{each.name}={quantity.unit}'"
            )
        if unit != Unit():
            told = f"from {written} to {quantity.unit}"
            print(f"{header.cells[each.place]!r} is converted {told}", file=sys.stderr)
        columns[each.name] = column = Column(quantity, unit, decimal, bool(options.decimal))
        # A cell that shows 45 % holds 0.45, and its format cannot be read.
        if header.cut.sheet and quantity.units is PERCENT and each.name not in options.units:
            values = column._replace(quantity=Quantity(0, np.inf)).numbers(cells[each])[0]
            if 0 < np.nanmax(values, initial=0) <= quantity.high / 100:
                raise InputError(
                    f"{place}: these could be percentages or shares of 1; "
                    f"add --unit {each.name}=share or --unit {each.name}=percent"
                )
    return columns


def _cell(row: Row, heading: Heading) -> str:
    return "".join(row[1][heading.place : heading.place + 1])


def _row_of_units(first: list[Row], quantities: dict[Heading, Quantity]) -> dict[Heading, str]:
    units = {
        each: text for row in first[:1] for each in quantities if key(text := _cell(row, each))
    }
    if not units or not all(quantities[each].unit_named(text) for each, text in units.items()):
        return {}
    del first[0]
    return units
