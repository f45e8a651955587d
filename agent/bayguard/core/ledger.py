"""Which closings there were, and what each is booked as (rules 4 and 5).

The ledger keeps evidence, and derives bookings from it afresh. So the order in which the
evidence came does not matter, and a proof is withdrawn when later evidence casts doubt on it.

A signal speaks for `poles`: a single one, or "ABC" for the breaker as a whole.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from bayguard.config.signals import POLES

REMEMBERED = 64  # closings, for telling a repeat or a late waveform from a new closing
TOGETHER_S = 1  # the poles' own counters show one closing within this time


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
    doubt: str | None  # why the resistor may have taken more
    at_s: float = 0  # when it came or, if it has a tolerance, when it says that the pole closed
    tolerance_s: float | None = None
    distrust: str | None = None  # why it proves nothing, though it contradicts no other proof
    idle: bool = False  # it shows that its pole took no part


@dataclass
class Closing:
    number: int
    at_s: float
    since_s: float = 0  # it happened between this and at_s
    timed: bool = True  # the count was read throughout that time
    counts: dict[str, int] = field(default_factory=dict)  # by the poles of their counter
    seen: dict[str, str] = field(default_factory=dict)  # the poles, by the kind of signal
    shown: str = ""  # the poles whose own signals show it
    waveforms: list[Waveform] = field(default_factory=list)
    stamps_s: dict[str, float] = field(default_factory=dict)  # by each recorder's own clock
    clock_offset_s: float | None = None  # of the relay's record, if that was surely this closing's
    booked: Booking = Booking()  # noqa: RUF009  # what the stack has been heated by

    @property
    def count(self) -> int | None:
        return next(iter(self.counts.values()), None)

    @property
    def stepped(self) -> set[str]:
        """The poles whose count shows it: their counter or, where there is none, their contact."""
        return set(self.seen.get("step", ""))

    @property
    def counted(self) -> bool:
        return bool(self.stepped) and self.stepped >= set(self.shown)

    def see(self, kind: str, poles: str) -> None:
        self.seen[kind] = "".join(sorted({*self.seen.get(kind, ""), *poles}))
        if poles != POLES:
            self.shown = "".join(sorted({*self.shown, poles}))

    def lacks(self, kind: str, poles: str) -> bool:
        return set(poles).isdisjoint(self.seen.get(kind, ""))

    def may_involve(self, poles: str, since_s: float) -> bool:
        """Unless only other poles' counters showed it, well before `since_s`."""
        known = not self.stepped or not set(poles).isdisjoint({*self.stepped, *self.shown})
        return known or self.at_s >= since_s - TOGETHER_S

    def spans(self, at_s: float, tolerance_s: float) -> bool:
        return self.since_s - tolerance_s <= at_s <= self.at_s + tolerance_s

    def attach(self, waveform: Waveform) -> None:
        self.waveforms.append(waveform)
        if not waveform.idle:
            self.see("waveform", waveform.pole)
        # A sender that repeats one count must not grow the ledger, and no heat may be lost.
        same_pole = [each for each in self.waveforms if each.pole == waveform.pole]
        if len(same_pole) > 3:
            oldest, heir = same_pole[:2]
            heir.i2t_a2s = max(heir.i2t_a2s, oldest.i2t_a2s)
            heir.doubt, heir.idle = "shares its count with others", False
            self.waveforms.remove(oldest)


@dataclass
class Ledger:
    closings: list[Closing] = field(default_factory=list)
    total: int = 0

    def step(
        self,
        now_s: float,
        count: int | None,
        unchanged_s: float,
        watched: bool,
        match_s: float,
        poles: str = POLES,
    ) -> Closing:
        """The count stepped after `unchanged_s`; `watched` if it was read throughout."""
        waiting = [closing for closing in self.closings if closing.lacks("step", poles)]
        fits = [
            each for each in waiting if count is not None and each.counts.get(poles) == count
        ] or [
            each
            for each in waiting
            if poles not in each.counts
            and each.at_s >= unchanged_s - match_s
            and each.may_involve(poles, unchanged_s)
        ]
        closing = fits[0] if fits else self.open(now_s)
        if closing.at_s < unchanged_s - match_s:
            # The recorder's count may run one ahead, and this step be another closing's.
            for waveform in closing.waveforms:
                waveform.doubt = "came long before its counter step"
        closing.since_s = min(closing.since_s, unchanged_s) if closing.stepped else unchanged_s
        closing.at_s, closing.timed = now_s, closing.timed and watched
        closing.see("step", poles)
        if count is not None:
            closing.counts[poles] = count
        return closing

    def witness(
        self, kind: str, poles: str, since_s: float, now_s: float, match_s: float
    ) -> Closing:
        """A signal beside the count shows a closing after `since_s`."""
        fits = [
            each
            for each in self.closings
            if each.lacks(kind, poles)
            and each.at_s >= since_s - match_s
            and each.may_involve(poles, since_s)
        ]
        closing = fits[0] if fits else self.open(now_s)
        closing.see(kind, poles)
        return closing

    def add(self, waveform: Waveform, match_s: float, counter: str = POLES) -> Closing | None:
        """The closing that a message belongs to, or None for a repeat."""
        if self.knows(waveform):
            return None
        count, pole = waveform.count, waveform.pole
        fits = [
            each
            for each in self.closings
            if count is not None and each.counts.get(counter) == count
        ] or [
            each
            for each in self._near(waveform.at_s, match_s)
            if (count is None or counter not in each.counts)
            and each.lacks("message", pole)
            and each.may_involve(pole, waveform.at_s)
        ]
        closing = fits[-1] if fits else self.open(waveform.at_s)
        if count is not None:
            closing.counts[counter] = count
        closing.see("message", pole)
        closing.attach(waveform)
        return closing

    def knows(self, waveform: Waveform) -> bool:
        return any(
            waveform.digest == seen.digest for each in self.closings for seen in each.waveforms
        )

    def open(self, now_s: float) -> Closing:
        self.total += 1
        self.closings = [*self.closings[1 - REMEMBERED :], Closing(self.total, now_s, now_s)]
        return self.closings[-1]

    def booking(self, closing: Closing, match_s: float) -> Booking:
        return Booking(
            tuple(not self._spared(closing, pole, match_s) for pole in POLES),
            tuple(
                max((each.i2t_a2s for each in closing.waveforms if each.pole == pole), default=0)
                for pole in POLES
            ),
        )

    def doubt(self, closing: Closing, waveform: Waveform, match_s: float) -> str | None:
        """Why the waveform may understate what its closing took."""
        if waveform.doubt or waveform.count is not None:
            return waveform.doubt
        if (tolerance_s := waveform.tolerance_s) is None:
            alone = all(each is closing for each in self._near(waveform.at_s, match_s))
            return None if alone and closing.timed else "has no count, and may be another closing's"
        fits = [each for each in self.closings if each.spans(waveform.at_s, tolerance_s)]
        if len(fits) == 1 and fits[0] is closing and closing.stepped and closing.timed:
            return None
        return "does not fit the time of exactly one counted closing"

    def forget_counts(self) -> None:
        """After a reset, the counter's values will come again for other closings."""
        for closing in self.closings:
            closing.counts.clear()
            closing.see("step", POLES)

    def _spared(self, closing: Closing, pole: str, match_s: float) -> bool:
        """Whether it is known that the pole took no more than was measured."""
        shown = pole in closing.shown
        if closing.stepped and not shown and pole not in closing.stepped:
            return True
        seen = [each for each in closing.waveforms if each.pole == pole and each.idle != shown]
        doubted = any(self.doubt(closing, each, match_s) for each in seen)
        return not doubted and any(not each.distrust for each in seen)

    def _near(self, at_s: float, match_s: float) -> list[Closing]:
        return [closing for closing in self.closings if abs(closing.at_s - at_s) <= match_s]
