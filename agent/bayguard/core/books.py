"""Keeps a breaker's temperatures in step with its ledger, across restarts (rules 5 and 6)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bayguard.config.breakers import BreakerSettings
from bayguard.config.signals import POLES
from bayguard.core import sightings
from bayguard.core.corners import Corners
from bayguard.core.ledger import Booking, Closing, Ledger, Waveform
from bayguard.core.sightings import Sighting, Verdict
from bayguard.core.thermal import Journal, Thermal

COLDEST_AMBIENT_C = -60
AT_REST_K = 10
REPEAT = "is a repeat"


@dataclass
class History:
    """What is known of the closings. With the journal, it is all that a restart needs."""

    ledger: Ledger = field(default_factory=Ledger)
    counts: dict[str, int] = field(default_factory=dict)  # by the poles of their counter
    counts_read_s: dict[str, float] = field(default_factory=dict)
    closed_s: float | None = None  # the last known closing
    lost_s: float | None = None  # when the worst state was last assumed
    lost: str | None = None  # why, until that state has cooled to a permit
    closed_while_blocked: bool = False
    held_until_s: float | None = None  # the end of a wait that new settings would have cut short
    ambient_c: float = COLDEST_AMBIENT_C  # the last good reading
    load: float = 1  # the heat of the load current, as a share of the rated current's


@dataclass
class Saved:
    basis: str  # the model and the settings that the journal's temperatures depend on
    hottest_c: float
    history: History
    journal: Journal
    settings: str = ""  # a digest of them all, and of the model
    release_s: float | None = None  # when the wait ends under those, if that was known


class Books:
    """All entries are made as of `thermal.at_s`."""

    def __init__(
        self,
        settings: BreakerSettings,
        corners: Corners,
        now_s: float,
        saved: Saved | None,
        on_closing: Callable[[Closing], None],
    ) -> None:
        self._settings, self._corners, self._on_closing = settings, corners, on_closing
        self._match_s = settings.match_s
        self.revision = 0  # grows whenever there is something new to store
        self.history = saved.history if saved else History()
        self._ledger = self.history.ledger
        self._announced = self._ledger.total

        if not saved:
            self.thermal = Thermal.starting(corners, now_s, corners.uniform(COLDEST_AMBIENT_C))
            self.assume_worst("no usable history")
        elif saved.basis == self._basis():
            self.thermal = Thermal(corners, saved.journal)
        else:
            self.thermal = Thermal.starting(
                corners, saved.journal.at_s, corners.uniform(saved.hottest_c)
            )
            if saved.hottest_c > self.history.ambient_c + AT_REST_K:
                self.assume_worst("the model or a rating changed while the stack was warm")

    def saved(self) -> Saved:
        hottest_c = float(self.thermal.now().hot_spot_c.max())
        return Saved(self._basis(), hottest_c, self.history, self.thermal.journal())

    def step(self, poles: str, count: int | None, watched: bool) -> None:
        now_s, unchanged_s = self.thermal.at_s, self.history.counts_read_s[poles]
        self._book(self._ledger.step(now_s, count, unchanged_s, watched, self._match_s, poles))

    def witness(self, kind: str, poles: str, since_s: float) -> None:
        self._update(self._ledger.witness(kind, poles, since_s, self.thermal.at_s, self._match_s))

    def add_waveform(self, waveform: Waveform) -> str | None:
        """Why the waveform did not lower its booking, if it did not."""
        counter = self._settings.counter
        waveform = replace(
            waveform,
            at_s=self.thermal.at_s,
            count=waveform.count if counter else None,  # nothing could confirm it
            distrust=None if self._settings.trust_mqtt_waveforms else sightings.UNTRUSTED,
        )
        poles = POLES if isinstance(counter, str) else waveform.pole
        closing = self._ledger.add(waveform, self._match_s, poles)
        return self._weigh(closing, [waveform]) if closing else REPEAT

    def add_sighting(self, sighting: Sighting) -> Verdict:
        if not (
            entry := sightings.enter(self._ledger, sighting, self.thermal.at_s, self._settings)
        ):
            return Verdict(REPEAT)
        closing, waveforms = entry
        offset_s = round(sighting.at_s - closing.at_s, 1) if closing.stepped else None
        return Verdict(self._weigh(closing, waveforms), closing.number, offset_s)

    def start_at(self, ambient_c: float) -> None:
        now_s, corners = self.thermal.at_s, self._corners
        self.thermal = Thermal.starting(corners, now_s, corners.uniform(ambient_c))
        self.history.lost = self.history.lost_s = self.history.held_until_s = None
        self.history.closed_while_blocked = False
        self.revision += 1

    def assume_worst(self, why: str) -> None:
        """The stack and its enclosure are at the limit, unless they are known to be hotter."""
        now_s = self.thermal.at_s
        worst_c = np.maximum(
            self.thermal.now().state_c, self._corners.uniform(self._settings.limit_c)
        )
        self.thermal = Thermal.starting(self._corners, now_s, worst_c)
        self.history.lost, self.history.lost_s = why, now_s
        self.revision += 1

    def interval_left_s(self) -> float:
        """A lost history may have ended in a closing."""
        closed_s, lost_s = self.history.closed_s, self.history.lost_s
        start_s = -math.inf if closed_s is None else closed_s
        if lost_s is not None and lost_s > start_s:
            start_s = lost_s
        return start_s + self._settings.min_interval_s - self.thermal.at_s

    def held_s(self) -> float:
        until_s = self.history.held_until_s
        return 0 if until_s is None else until_s - self.thermal.at_s

    def uncounted(self) -> Closing | None:
        """A recent closing that the count should have shown by now."""
        recent, due_s = self.thermal.revisable(), self.thermal.at_s - self._match_s
        for closing in self._ledger.closings if recent else ():
            if closing.number in recent and closing.at_s < due_s and not closing.counted:
                return closing
        return None

    def _basis(self) -> str:
        """The limit matters only while the stack is taken to have been at it."""
        settings, corners = self._settings, self._corners
        limit_c = settings.limit_c if self.history.lost else None
        heating = corners.model.manifest.checksum, settings.design_a2s, corners.corners
        return repr((*heating, settings.counting_points, limit_c))

    def _weigh(self, closing: Closing, waveforms: list[Waveform]) -> str | None:
        self._update(closing)
        if closing.number not in self.thermal.revisable():
            return "came too late to lower its booking"
        doubts = (w.distrust or self._ledger.doubt(closing, w, self._match_s) for w in waveforms)
        return next(filter(None, doubts), None)

    def _update(self, closing: Closing) -> None:
        if closing.number > self._announced:
            self._book(closing)
        elif closing.number in self.thermal.revisable():
            self._revise()
        else:
            self._top_up(closing)

    def _book(self, closing: Closing) -> None:
        """As of now, in place of any earlier booking."""
        self.history.closed_s = self.thermal.at_s
        self.thermal.book(closing.number, self._ledger.booking(closing, self._match_s))
        self._revise()
        if closing.number > self._announced:
            self._announced = closing.number
            self._on_closing(closing)

    def _revise(self) -> None:
        numbers = self.thermal.revisable()
        closings = [closing for closing in self._ledger.closings if closing.number in numbers]
        for closing in closings:
            closing.booked = self._ledger.booking(closing, self._match_s)
        self.thermal.revise({closing.number: closing.booked for closing in closings})
        self.revision += 1

    def _top_up(self, closing: Closing) -> None:
        """A settled booking cannot be taken back, so a heavier one is booked on top of it."""
        design, measured_a2s = np.array(self._ledger.booking(closing, self._match_s))
        had_design, had_a2s = np.array(closing.booked)
        heavier = measured_a2s > np.maximum(had_a2s, had_design * self._settings.design_a2s)
        if (design > had_design).any() or heavier.any():
            self.thermal.book(None, _booking(design > had_design, measured_a2s * heavier))
            closing.booked = _booking(design + had_design, np.maximum(measured_a2s, had_a2s))
        self.revision += 1


def _booking(design: np.ndarray, measured_a2s: np.ndarray) -> Booking:
    return Booking(tuple(map(bool, design)), tuple(map(float, measured_a2s)))
