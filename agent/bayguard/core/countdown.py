"""When a hot stack will be released. A forecast takes milliseconds, so it is kept for a while."""

import math
from collections.abc import Callable
from typing import NamedTuple

from bayguard.core.tracker import Tracker

SHORTEST_LIFE_S, LIFE_SHARE = 60.0, 0.25  # of the wait, so that its end is still exact
CHANGE_K = 0.5  # a smaller one, of the ambient or the load's heat, keeps the forecast


class Forecast(NamedTuple):
    revision: int
    expires_s: float
    ambient_c: float
    load_k: float
    release_s: float | None


class Countdown:
    def __init__(self, tracker: Tracker, limit_c: float) -> None:
        self._tracker, self._limit_c = tracker, limit_c
        self._last: Forecast | None = None

    def release_s(self, now_s: float) -> float | None:
        if job := self.job(now_s):
            job()
        assert self._last
        return self._last.release_s

    def known_release_s(self) -> float | None:
        """Without making a forecast."""
        last = self._last
        return last.release_s if last and last.revision == self._tracker.books.revision else None

    def job(self, now_s: float) -> Callable[[], None] | None:
        """The work of a new forecast, if one is due. Any thread may do it."""
        tracker, last = self._tracker, self._last
        revision, ambient_c, load_k = (
            tracker.books.revision,
            tracker.ambient_c(now_s),
            tracker.load_k,
        )
        if (
            last
            and last.revision == revision
            and now_s < last.expires_s
            and abs(ambient_c - last.ambient_c) + abs(load_k - last.load_k) < CHANGE_K
        ):
            return None
        thermal, limit_c = tracker.books.thermal.copy(), self._limit_c - load_k

        def forecast() -> None:
            wait_s = thermal.wait_s(limit_c, ambient_c)
            release_s = None if wait_s is None else thermal.at_s + wait_s
            life_s = max(SHORTEST_LIFE_S, LIFE_SHARE * (wait_s or 0))
            expires_s = min(now_s + life_s, math.inf if release_s is None else release_s)
            self._last = Forecast(revision, expires_s, ambient_c, load_k, release_s)

        return forecast
