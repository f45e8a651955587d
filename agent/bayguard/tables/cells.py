"""From a column of text to numbers."""

import contextlib
import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from bayguard.quantities import Floats, Quantity, Unit, key

_UNKNOWN = re.compile(r"(?i)[-\u2013\u2014]*|#?n[/.]?[at]\.?|not tested|null")
_NONE_FOUND = ("nil", "nd", "n_d", "bdl")

_CELL = re.compile(  # a bound, a number and a unit
    r"([<≤>≥]?)=? {0,9}([-+]?[\d.,' ]{0,40}\d[.,]?(?:[eE][-+]?\d{1,2})?) {0,9}(\D.{0,20})?"
)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_DECIMAL = re.compile(r"[-+<>]?\d*([.,])\d+")


def is_unknown(cell: str) -> bool:
    return bool(_UNKNOWN.fullmatch(cell.strip()))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those that the cells prove."""
    texts = {cell.strip() for cell in cells}
    return {
        m[1]
        for text in texts
        if (m := _DECIMAL.fullmatch(text)) and not _EITHER.fullmatch(text.lstrip("<>"))
    }


class Column(NamedTuple):
    quantity: Quantity
    unit: Unit
    decimal: str | None
    stated: bool  # the user gave the decimal mark, so the other one marks thousands

    def numbers(self, cells: Sequence[str]) -> tuple[Floats, dict[int, str]]:
        """NaN where there is none, and the cause for each row that cannot be used."""
        values, faults, number = self._plain(cells), {}, cache(self._number)
        for row in np.flatnonzero(~self.quantity.holds(values)).tolist():
            try:
                values[row] = number(cells[row])
            except ValueError as error:
                values[row], faults[row] = math.nan, str(error)
        return values, faults

    def _plain(self, cells: Sequence[str]) -> Floats:
        """Most cells need no judgement, and this reads them all at once."""
        decimals = rf"(?:{re.escape(self.decimal)}[0-9]*)?" if self.decimal else ""
        judged = rf"(?m)^(?![-+]?[0-9]+{decimals}(?:[eE][-+]?[0-9][0-9]?)?$).*"
        texts = re.sub(judged, "nan", "\n".join(cells)).replace(",", ".").split("\n")
        if len(texts) != len(cells) or self.quantity.words:
            return np.full(len(cells), math.nan)
        return np.array(texts, np.float64) * self.unit.scale + self.unit.offset

    def _number(self, cell: str) -> float:
        quantity, word = self.quantity, key(cell)
        if word in quantity.words:
            return quantity.words[word]
        if is_unknown(cell) or word in _NONE_FOUND:
            amount = quantity.low == 0 and quantity.effect
            return 0 if word in _NONE_FOUND and amount else math.nan
        found = _CELL.fullmatch(normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip())
        unit = found and (quantity.unit_named(found[3]) if found[3] else self.unit)
        if not found or not unit or (quantity.words and not quantity.effect):
            raise ValueError(f"{cell[:40]!r} is not {', '.join(quantity.words) or 'a number'}")
        # A bound can stand for the value if the insulation is then no weaker than estimated.
        if found[1] and quantity.effect != (-1 if found[1] in "<≤" else 1):
            raise ValueError(f"{cell[:40]!r} is only a bound")
        return quantity.require(self._digits(found[2]) * unit.scale + unit.offset)

    def _digits(self, text: str) -> float:
        grouped = _GROUPED.fullmatch(text)
        if grouped and _EITHER.fullmatch(text):
            if grouped[1] == self.decimal:
                grouped = None
            elif not self.stated:
                raise ValueError(f"{text} could have decimals or thousands; say with --decimal")
        with contextlib.suppress(ValueError):
            return float((text.replace(grouped[1], "") if grouped else text).replace(",", "."))
        raise ValueError(f"{text[:40]!r} is not a number")
