"""Which closings there were, and what each is booked as (rules 4 and 5).

The ledger keeps evidence, and derives bookings from it afresh. So the order in which the
evidence came does not matter, and a proof is withdrawn when later evidence casts doubt on it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

POLES = "ABC"
REMEMBERED = 64  # closings, for telling a repeat or a late waveform from a new closing


class Booking(NamedTuple):
    """By pole: a design closing, the measured I²t, or whichever of the two heats more."""

    design: tuple[bool, ...] = (True, True, True)
    measured_a2s: tuple[float, ...] = (0, 0, 0)


@dataclass
class Waveform:
    digest: str  # of its id, pole and samples
    pole: str
    count: int | None
    i2t_a2s: float
    doubt: str | None  # why it cannot lower a booking
    at_s: float = 0


@dataclass
class Closing:
    number: int
    at_s: float
    count: int | None = None
    stepped: bool = False  # the counter has shown it or, where there is none, the contact
    edged: bool = False  # a contact beside the counter has shown it
    timed: bool = True  # it is known to have happened at about at_s
    waveforms: list[Waveform] = field(default_factory=list)


@dataclass
class Ledger:
    closings: list[Closing] = field(default_factory=list)
    total: int = 0

    def step(
        self, now_s: float, count: int | None, unchanged_s: float, watched: bool, match_s: float
    ) -> Closing:
        """The count stepped after `unchanged_s`; `watched` if it was read throughout."""
        waiting = [closing for closing in self.closings if not closing.stepped]
        fits = [each for each in waiting if count is not None and each.count == count] or [
            each for each in waiting if each.count is None and each.at_s >= unchanged_s - match_s
        ]
        closing = fits[0] if fits else self._open(now_s)
        if closing.at_s < unchanged_s - match_s:
            # The recorder's count may run one ahead, and this step be another closing's.
            for waveform in closing.waveforms:
                waveform.doubt = "came long before its counter step"
        closing.at_s, closing.count, closing.stepped, closing.timed = now_s, count, True, watched
        return closing

    def edge(self, now_s: float, match_s: float) -> Closing:
        fits = [closing for closing in self._near(now_s, match_s) if not closing.edged]
        closing = fits[0] if fits else self._open(now_s)
        closing.edged = True
        return closing

    def add(self, waveform: Waveform, match_s: float) -> Closing | None:
        """The closing that the waveform belongs to, or None for a repeat."""
        if any(waveform.digest == seen.digest for each in self.closings for seen in each.waveforms):
            return None
        counted = waveform.count is not None
        fits = [each for each in self.closings if counted and each.count == waveform.count] or [
            each
            for each in self._near(waveform.at_s, match_s)
            if not (counted and each.count is not None)
            and all(seen.pole != waveform.pole for seen in each.waveforms)
        ]
        closing = fits[-1] if fits else self._open(waveform.at_s)
        if counted:
            closing.count = waveform.count
        closing.waveforms.append(waveform)
        _condense(closing, waveform.pole)
        return closing

    def booking(self, closing: Closing, match_s: float) -> Booking:
        by_pole = [[each for each in closing.waveforms if each.pole == pole] for pole in POLES]
        return Booking(
            tuple(
                not seen or any(self.doubt(closing, w, match_s) for w in seen) for seen in by_pole
            ),
            tuple(max((each.i2t_a2s for each in seen), default=0) for seen in by_pole),
        )

    def doubt(self, closing: Closing, waveform: Waveform, match_s: float) -> str | None:
        """Why the waveform does not prove what its closing took."""
        if waveform.doubt or waveform.count is not None:
            return waveform.doubt
        alone = all(each is closing for each in self._near(waveform.at_s, match_s))
        return None if alone and closing.timed else "has no count, and may be another closing's"

    def forget_counts(self) -> None:
        """After a reset, the counter's values will come again for other closings."""
        for closing in self.closings:
            closing.count, closing.stepped = None, True

    def _near(self, at_s: float, match_s: float) -> list[Closing]:
        return [closing for closing in self.closings if abs(closing.at_s - at_s) <= match_s]

    def _open(self, now_s: float) -> Closing:
        self.total += 1
        self.closings = [*self.closings[1 - REMEMBERED :], Closing(self.total, now_s)]
        return self.closings[-1]


def _condense(closing: Closing, pole: str) -> None:
    """Keeps a sender that repeats one count from growing the ledger, and loses no heat."""
    same_pole = [each for each in closing.waveforms if each.pole == pole]
    if len(same_pole) > 3:
        oldest, heir = same_pole[:2]
        heir.i2t_a2s, heir.doubt = max(heir.i2t_a2s, oldest.i2t_a2s), "shares its count with others"
        closing.waveforms.remove(oldest)
