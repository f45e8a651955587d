"""Turns a breaker's readings into entries in its books (rules 4 and 6)."""

import math
from collections.abc import Callable, Container

from bayguard.config.breakers import BreakerSettings
from bayguard.config.signals import Signal
from bayguard.core.books import COLDEST_AMBIENT_C, Books, Saved
from bayguard.core.contact import Contact
from bayguard.core.corners import Corners
from bayguard.core.ledger import Closing
from bayguard.core.readings import Reading

MOST_MISSED = 3  # more steps than this at once are no longer a history
HIGHEST_CURRENT_A = 100_000
DEAD = 0.5  # of live_a, so that a current near that mark does not keep closing
LOAD_FADES = 2  # its heat leaves through the enclosure, which lags as well


class Tracker:
    def __init__(
        self,
        settings: BreakerSettings,
        corners: Corners,
        modulus: Callable[[str], int],
        awaited: Reading,
        saved: Saved | None,
        on_closing: Callable[[Closing], None],
    ) -> None:
        self._settings, self._model = settings, corners.model
        self._moduli = {point: modulus(point) for point in settings.counting_points}
        self.books = Books(settings, corners, awaited.at_s, saved, on_closing)
        self._history = history = self.books.history
        # It may have risen since it was stored.
        self._stored_load = history.load
        history.load = max(history.load, 1) if settings.current else 1
        self.by_kind: dict[str, dict[Signal, Reading]] = {}
        for signal in settings.signals:
            self.by_kind.setdefault(signal.kind, {})[signal] = awaited
        self._readers = {each: getattr(self, f"_{each.kind}") for each in settings.signals}
        self._contacts = {each: Contact(settings.position_latched) for each in settings.signals}
        self._dead_s: dict[Signal, float] = {}  # when a current last showed its poles dead
        self._vouched: set[Signal] = set()
        self.advance(awaited.at_s)

    @property
    def load_k(self) -> float:
        """What the measured load adds to the allowance, which is set for the rated current."""
        limits, load = self._settings.tolerances, self._history.load
        return limits.sun_and_load_k * limits.load_share_pct / 100 * (load - 1)

    def ambient_c(self, now_s: float) -> float:
        [reading] = self.by_kind["ambient"].values()
        good_c = reading.good(now_s)
        return (
            max(self._settings.lost_ambient_c, self._history.ambient_c)
            if good_c is None
            else good_c
        )

    def advance(self, now_s: float) -> None:
        thermal, [ambient] = self.books.thermal, self.by_kind["ambient"].values()
        if now_s <= thermal.at_s:
            return
        if self._settings.current and (rated_a := self._settings.rated_current_a):
            self._follow_load(now_s, rated_a)
        if thermal.at_s < ambient.expires_s < now_s:
            thermal.advance(ambient.expires_s, self.ambient_c(thermal.at_s))
        thermal.advance(now_s, self.ambient_c(thermal.at_s))

    def read(self, now_s: float, readings: dict[str, Reading]) -> None:
        """Readings by `device.point`."""
        self.advance(now_s)
        for signal, reader in self._readers.items():
            if signal.point in readings:
                reader(self.books.thermal.at_s, signal, readings[signal.point])

    def take_over(self, old: "Tracker", unmoved: Container[str]) -> None:
        """On a reload, so that a signal that is still read from the same place has no gap."""
        was, now = old._settings, self._settings
        for kind, readings in self.by_kind.items():
            for signal, reading in old.by_kind.get(kind, {}).items():
                if signal in readings and signal.point in unmoved:
                    readings[signal] = reading
                    if (
                        was.position_latched == now.position_latched
                        and was.counting == now.counting
                    ):
                        self._contacts[signal] = old._contacts[signal]
        self._dead_s = old._dead_s
        if (was.current, was.rated_current_a) == (now.current, now.rated_current_a):
            self._history.load = self._stored_load

    def commission(self) -> None:
        self.books.start_at(self.ambient_c(self.books.thermal.at_s))
        counting = self.by_kind[self._settings.counting]
        self._vouched = {signal for signal, reading in counting.items() if reading.value is None}

    def _follow_load(self, now_s: float, rated_a: float) -> None:
        history = self._history
        currents_a = [reading.good(now_s) for reading in self.by_kind["current"].values()]
        load = max(max(history.load, 1) if a is None else (a / rated_a) ** 2 for a in currents_a)
        lag_s = self._model.manifest.time_constant_s * (LOAD_FADES if load < history.load else 1)
        elapsed_s = now_s - self.books.thermal.at_s
        history.load = load + (history.load - load) * math.exp(-elapsed_s / lag_s)

    def _kept(
        self, signal: Signal, reading: Reading, plausible: Callable[[float], bool]
    ) -> Reading:
        self.by_kind[signal.kind][signal] = reading = reading.checked(plausible)
        return reading

    def _ambient(self, _: float, signal: Signal, reading: Reading) -> None:
        hottest_c = self._model.ambient_range_c[1]
        value_c = self._kept(signal, reading, lambda c: COLDEST_AMBIENT_C <= c <= hottest_c).value
        if value_c is not None:
            self._history.ambient_c = value_c

    def _counter(self, now_s: float, signal: Signal, reading: Reading) -> None:
        history, poles, modulus = self._history, signal.poles, self._moduli[signal.point]
        watched = self.by_kind["counter"][signal].good(now_s) is not None
        if (value := self._kept(signal, reading, lambda value: value == int(value)).value) is None:
            return
        before, count = history.counts.get(poles), int(value) % modulus
        history.counts[poles] = count
        if before is None:
            self._unwatched(signal, "no usable history")
        elif (steps := (count - before) % modulus) > MOST_MISSED:
            if count > before:
                history.closed_s = now_s
            history.ledger.forget_counts()
            self.books.assume_worst(f"the counter went from {before} to {count}")
        else:
            for each in range(before + 1, before + steps + 1):
                self.books.step(poles, each % modulus, watched)
        history.counts_read_s[poles] = reading.at_s

    def _position(self, now_s: float, signal: Signal, reading: Reading) -> None:
        reading = self._kept(signal, reading, lambda value: value in (0, 1))
        sign = self._contacts[signal].read(now_s, reading)
        if self._settings.counter:  # which vouches for the gaps
            if sign == "edge":
                self.books.witness("edge", signal.poles, now_s)
            return
        if sign == "unwatched":
            self._unwatched(signal, "the position contact was not watched")
        elif sign != "nothing":
            self.books.step(signal.poles, None, watched=sign == "edge")
        self._history.counts_read_s[signal.poles] = reading.at_s

    def _current(self, _: float, signal: Signal, reading: Reading) -> None:
        current_a = self._kept(signal, reading, lambda a: abs(a) <= HIGHEST_CURRENT_A).value
        if current_a is None:
            return
        if abs(current_a) < DEAD * self._settings.live_a:
            self._dead_s[signal] = reading.at_s
        elif abs(current_a) >= self._settings.live_a and signal in self._dead_s:
            self.books.witness("current", signal.poles, self._dead_s.pop(signal))

    def _unwatched(self, signal: Signal, why: str) -> None:
        """Anything may have happened before a first reading, unless someone has vouched for it."""
        if signal not in self._vouched:
            self.books.assume_worst(why)
        self._vouched.discard(signal)
