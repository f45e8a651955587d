"""Which channels are the phase currents, and how their values become primary amperes."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bayguard.config.signals import POLES
from bayguard.core.waveform import Samples
from bayguard.errors import InputError

LARGEST_A = 1e7
AMPERES = {"a": 1, "amp": 1, "amps": 1, "ka": 1e3, "ma": 1e-3, "\u0430": 1, "\u043a\u0430": 1e3}
PHASES = {
    name: pole
    for names in (POLES, "RST", "123", ("L1", "L2", "L3"), ("LA", "LB", "LC"))
    for name, pole in zip(names, POLES, strict=True)
}
# IA, IL1 or I_R, and a terminal's letter. I1 and I2 are sequence currents.
NAMED_PHASE = re.compile(r"(?<![A-Z])I[ _-]?(L[123]|L?[ABC]|[RST])[A-Z]?(?![A-Z])")


class Channel(NamedTuple):
    number: int
    name: str
    phase: str
    unit: str
    gain: float
    offset: float
    highest: float
    ratio: float | None  # to primary values

    @classmethod
    def of(cls, number: int, line: Any) -> "Channel":
        ratio: float | None = 1
        if line.pors.upper() == "S":
            ratio = line.primary / line.secondary if min(line.primary, line.secondary) > 0 else None
        return cls(number, line.name, line.ph.upper(), line.uu, line.a, line.b, line.cmax, ratio)

    def __str__(self) -> str:
        return f"{self.number} {self.name!r}"

    @property
    def is_current(self) -> bool:
        return self.unit.lower() in AMPERES

    @property
    def pole(self) -> str | None:
        named = NAMED_PHASE.search(self.name.upper())
        return PHASES.get(self.phase or (named[1] if named else ""))

    def amperes(self, raw: Samples) -> Samples:
        if self.ratio is None:
            raise InputError(f"channel {self} is in secondary values, and gives no ratio")
        current_a = (self.gain * raw + self.offset) * self.ratio * AMPERES[self.unit.lower()]
        if len(bad := np.flatnonzero(~(np.abs(current_a) < LARGEST_A))):
            raise InputError(f"channel {self} has no value at sample {bad[0] + 1}")
        return current_a


def choose(channels: list[Channel], wanted: Sequence[int | str] | None) -> list[Channel]:
    currents = [each for each in channels if each.is_current]
    listing = ", ".join(map(str, currents)) or "none"
    if wanted is None:
        phases = [[each for each in currents if each.pole == pole] for pole in POLES]
        if any(len(candidates) != 1 for candidates in phases):
            raise InputError(f"name the channels of poles A, B and C; its currents are: {listing}")
        return [only for [only] in phases]

    chosen = []
    for key in (str(each).strip().lower() for each in wanted):
        fits = [each for each in channels if str(each.number) == key]
        fits = fits or [each for each in channels if each.name.lower() == key]
        if len(fits) != 1:
            raise InputError(f"{key!r} does not name one channel; its currents are: {listing}")
        if not fits[0].is_current:
            raise InputError(f"channel {fits[0]} is in {fits[0].unit!r}, which is not a current")
        chosen += fits
    if len(chosen) != len(POLES) or len({each.number for each in chosen}) != len(POLES):
        raise InputError("it takes three different channels, for poles A, B and C")
    return chosen
