"""The poles' present temperatures. The model runs only when they can have moved."""

from typing import NamedTuple

from bayguard.config.signals import POLES
from bayguard.core.corners import Corners
from bayguard.core.readings import Payload
from bayguard.core.tracker import Tracker

SHORTEST_LIFE_S = 1.0  # temperatures move by under 0.2 K in this time, unless a closing comes
DRIFT_K = 0.1  # an estimate lasts until they would have moved by this, at their last pace
AMBIENT_K = 1  # a larger change may quicken that pace
NEAR_K = 5  # so close to the limit, the pace is not trusted


class Estimate(NamedTuple):
    revision: int
    at_s: float
    expires_s: float
    ambient_c: float
    peak_c: float  # without the allowance for the measured load
    hot_spot_c: float
    poles: Payload


class Thermometer:
    def __init__(self, tracker: Tracker, corners: Corners, limit_c: float) -> None:
        self._tracker, self._corners, self._limit_c = tracker, corners, limit_c
        self._last: Estimate | None = None

    def read(self, now_s: float) -> Estimate:
        tracker, last = self._tracker, self._last
        revision, ambient_c = tracker.books.revision, tracker.ambient_c(now_s)
        if last and (last.revision != revision or abs(ambient_c - last.ambient_c) > AMBIENT_K):
            last = None
        if last and now_s < last.expires_s:
            return last

        stacks = tracker.books.thermal.now()
        peak_c, life_s = self._corners.peak_c(stacks.state_c), SHORTEST_LIFE_S
        means_c, hot_spots_c = stacks.mean_c.tolist(), stacks.hot_spot_c.tolist()
        poles = {
            pole: {"mean_c": round(mean_c, 2), "hot_spot_c": round(max(mean_c, hot_spot_c), 2)}
            for pole, [mean_c], [hot_spot_c] in zip(POLES, means_c, hot_spots_c, strict=False)
        }
        [hot_spot_c] = max(hot_spots_c[: len(POLES)])
        if last and abs(peak_c + tracker.load_k - self._limit_c) > NEAR_K:
            moved_k = max(abs(peak_c - last.peak_c), abs(hot_spot_c - last.hot_spot_c), DRIFT_K / 2)
            life_s = max(
                life_s, min((now_s - last.at_s) * DRIFT_K / moved_k, self._corners.stride_s)
            )
        self._last = Estimate(revision, now_s, now_s + life_s, ambient_c, peak_c, hot_spot_c, poles)
        return self._last
