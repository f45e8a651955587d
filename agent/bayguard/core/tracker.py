"""Keeps a breaker's poles in step with its count, waveforms and ambient (rules 4 to 6)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bayguard.config.assets import BreakerSettings
from bayguard.core.contact import Contact
from bayguard.core.corners import Corners
from bayguard.core.ledger import POLES, Booking, Closing, Ledger, Waveform
from bayguard.core.readings import Reading
from bayguard.core.thermal import Journal, Thermal

MOST_MISSED = 3  # more steps than this at once are no longer a history
COLDEST_AMBIENT_C = -60
AT_REST_K = 10


@dataclass
class History:
    """What is known of the closings. With the journal, it is all that a restart needs."""

    ledger: Ledger = field(default_factory=Ledger)
    count: int | None = None
    counted_s: float = 0  # when the count was last read
    closed_s: float | None = None  # the last known closing
    lost_s: float | None = None  # when the worst state was last assumed
    lost: str | None = None  # why, until that state has cooled to a permit
    closed_while_blocked: bool = False
    ambient_c: float = COLDEST_AMBIENT_C  # the last good reading


@dataclass
class Saved:
    basis: str  # the model and the settings that the journal's temperatures depend on
    hottest_c: float
    history: History
    journal: Journal


class Tracker:
    def __init__(
        self,
        settings: BreakerSettings,
        corners: Corners,
        modulus: int,
        awaited: Reading,
        saved: Saved | None,
        on_closing: Callable[[Closing], None],
    ) -> None:
        self._settings, self._corners, self._modulus = settings, corners, modulus
        self._on_closing = on_closing
        keys = {settings.counting, "limit_c", "tolerances"}
        self._basis = repr(
            (
                corners.model.manifest.checksum,
                settings.design_a2s,
                settings.model_dump(include=keys),
            )
        )
        self.readings = dict.fromkeys(settings.points, awaited)  # by role
        self._contact = Contact(settings.position_latched)
        self.revision = 0  # grows whenever there is something new to store
        self.history = saved.history if saved else History()
        self._vouched = False
        now_s = awaited.at_s

        if not saved:
            self.thermal = Thermal.starting(corners, now_s, corners.uniform(COLDEST_AMBIENT_C))
            self._assume_worst("no usable history")
        elif saved.basis == self._basis:
            self.thermal = Thermal(corners, saved.journal)
        else:
            self.thermal = Thermal.starting(
                corners, saved.journal.at_s, corners.uniform(saved.hottest_c)
            )
            if saved.hottest_c > self.history.ambient_c + AT_REST_K:
                self._assume_worst("the model or a rating changed while the stack was warm")
        self.advance(now_s)

    def saved(self) -> Saved:
        hottest_c = float(self.thermal.now().hot_spot_c.max())
        return Saved(self._basis, hottest_c, self.history, self.thermal.journal())

    def ambient_c(self, now_s: float) -> float:
        good_c = self.readings["ambient"].good(now_s)
        return (
            max(self._settings.lost_ambient_c, self.history.ambient_c) if good_c is None else good_c
        )

    def advance(self, now_s: float) -> None:
        if self.thermal.at_s < (expires_s := self.readings["ambient"].expires_s) < now_s:
            self.thermal.advance(expires_s, self.ambient_c(self.thermal.at_s))
        self.thermal.advance(now_s, self.ambient_c(self.thermal.at_s))

    def read(self, now_s: float, readings: dict[str, Reading]) -> None:
        """Readings by `device.point`."""
        self.advance(now_s)
        readers = {"ambient": self._ambient, "counter": self._counter, "position": self._position}
        for role, point in self._settings.points.items():
            if point in readings:
                readers[role](readings[point])

    def read_waveform(self, now_s: float, waveform: Waveform) -> str | None:
        """Why the waveform did not lower its booking, if it did not."""
        self.advance(now_s)
        ledger, match_s = self.history.ledger, self._settings.match_s
        waveform = replace(waveform, at_s=self.thermal.at_s)
        if not self._settings.counter:
            waveform.count = None  # nothing could confirm it
        if not self._settings.trust_mqtt_waveforms:
            waveform.doubt = "is not trusted (trust_mqtt_waveforms)"
        known = ledger.total
        if (closing := ledger.add(waveform, match_s)) is None:
            return "is a repeat"
        if closing.number > known:
            self._book(closing, known)
        elif closing.number in self.thermal.revisable():
            self._revise()
        else:
            self._top_up(closing, waveform)
            return "came too late to lower its booking"
        return ledger.doubt(closing, waveform, match_s)

    def commission(self) -> None:
        now_s = self.thermal.at_s
        self.thermal = Thermal.starting(
            self._corners, now_s, self._corners.uniform(self.ambient_c(now_s))
        )
        self.history.lost = self.history.lost_s = None
        self.history.closed_while_blocked = False
        self._vouched = self.readings[self._settings.counting].value is None
        self.revision += 1

    def interval_left_s(self) -> float:
        """A lost history may have ended in a closing."""
        starts_s = [
            at_s for at_s in (self.history.closed_s, self.history.lost_s) if at_s is not None
        ]
        return max(starts_s, default=-math.inf) + self._settings.min_interval_s - self.thermal.at_s

    def uncounted(self) -> Closing | None:
        """A recent closing that the count should have shown by now."""
        recent, due_s = self.thermal.revisable(), self.thermal.at_s - self._settings.match_s
        for closing in self.history.ledger.closings:
            if not closing.stepped and closing.number in recent and closing.at_s < due_s:
                return closing
        return None

    def _ambient(self, reading: Reading) -> None:
        hottest_c = self._corners.model.ambient_range_c[1]
        reading = reading.checked(lambda value: COLDEST_AMBIENT_C <= value <= hottest_c)
        self.readings["ambient"] = reading
        if reading.value is not None:
            self.history.ambient_c = reading.value

    def _counter(self, reading: Reading) -> None:
        now_s, history = self.thermal.at_s, self.history
        watched = self.readings["counter"].good(now_s) is not None
        self.readings["counter"] = reading = reading.checked(lambda value: value == int(value))
        if reading.value is None:
            return
        before, history.count = history.count, int(reading.value) % self._modulus
        if before is None:
            self._unwatched("no usable history")
        elif (steps := (history.count - before) % self._modulus) > MOST_MISSED:
            if history.count > before:
                history.closed_s = now_s
            history.ledger.forget_counts()
            self._assume_worst(f"the counter went from {before} to {history.count}")
        else:
            for count in range(before + 1, before + steps + 1):
                self._step(count % self._modulus, watched)
        history.counted_s = reading.at_s

    def _position(self, reading: Reading) -> None:
        self.readings["position"] = reading = reading.checked(lambda value: value in (0, 1))
        now_s, ledger = self.thermal.at_s, self.history.ledger
        sign = self._contact.read(now_s, reading)
        if self._settings.counter:  # which vouches for the gaps
            known = ledger.total
            if sign == "edge" and ledger.edge(now_s, self._settings.match_s).number > known:
                self._book(ledger.closings[-1], known)
            return
        if sign == "unwatched":
            self._unwatched("the position contact was not watched")
        elif sign != "nothing":
            self._step(None, watched=sign == "edge")
        self.history.counted_s = reading.at_s

    def _unwatched(self, why: str) -> None:
        """Anything may have happened before a first reading, unless someone has vouched for it."""
        if not self._vouched:
            self._assume_worst(why)
        self._vouched = False

    def _step(self, count: int | None, watched: bool) -> None:
        ledger, match_s = self.history.ledger, self._settings.match_s
        known, unchanged_s = ledger.total, self.history.counted_s
        self._book(ledger.step(self.thermal.at_s, count, unchanged_s, watched, match_s), known)

    def _book(self, closing: Closing, known: int) -> None:
        """Books a closing as of now. `known` is the ledger's total before it was entered."""
        self.history.closed_s = self.thermal.at_s
        self.thermal.book(
            closing.number, self.history.ledger.booking(closing, self._settings.match_s)
        )
        self._revise()
        if closing.number > known:
            self._on_closing(closing)

    def _revise(self) -> None:
        ledger, numbers = self.history.ledger, self.thermal.revisable()
        closings = [closing for closing in ledger.closings if closing.number in numbers]
        self.thermal.revise(
            {each.number: ledger.booking(each, self._settings.match_s) for each in closings}
        )
        self.revision += 1

    def _top_up(self, closing: Closing, waveform: Waveform) -> None:
        """A settled booking cannot be taken back, so a heavier waveform is booked on top of it."""
        earlier = [each for each in closing.waveforms[:-1] if each.pole == waveform.pole]
        proved = bool(earlier) and not any(each.doubt for each in earlier)
        booked_a2s = max(
            [each.i2t_a2s for each in earlier] + [self._settings.design_a2s * (not proved)]
        )
        if (design := proved and waveform.doubt is not None) or waveform.i2t_a2s > booked_a2s:
            here = [pole == waveform.pole for pole in POLES]
            extra = Booking(
                tuple(design and p for p in here), tuple(waveform.i2t_a2s * p for p in here)
            )
            self.thermal.book(None, extra)
        self.revision += 1

    def _assume_worst(self, why: str) -> None:
        """The stack and its enclosure are at the limit, unless they are known to be hotter."""
        now_s = self.thermal.at_s
        worst_c = np.maximum(
            self.thermal.now().state_c, self._corners.uniform(self._settings.limit_c)
        )
        self.thermal = Thermal.starting(self._corners, now_s, worst_c)
        self.history.lost, self.history.lost_s = why, now_s
        self.revision += 1
