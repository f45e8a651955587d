"""When a hot stack will be released. A forecast takes milliseconds, so it is kept for a while."""

import math
from typing import NamedTuple

from bayguard.core.tracker import Tracker

LIFE_S = 60.0
AMBIENT_K = 0.5  # a smaller change of the ambient keeps the forecast


class Forecast(NamedTuple):
    revision: int
    expires_s: float
    ambient_c: float
    release_s: float | None


class Countdown:
    def __init__(self, tracker: Tracker, limit_c: float) -> None:
        self._tracker, self._limit_c = tracker, limit_c
        self._last: Forecast | None = None

    def release_s(self, now_s: float) -> float | None:
        tracker, last = self._tracker, self._last
        ambient_c = tracker.ambient_c(now_s)
        if not (
            last
            and last.revision == tracker.books.revision
            and now_s < last.expires_s
            and abs(ambient_c - last.ambient_c) < AMBIENT_K
        ):
            wait_s = tracker.books.thermal.wait_s(self._limit_c - tracker.load_k, ambient_c)
            release_s = None if wait_s is None else now_s + wait_s
            expires_s = min(now_s + LIFE_S, math.inf if release_s is None else release_s)
            last = self._last = Forecast(tracker.books.revision, expires_s, ambient_c, release_s)
        return last.release_s
