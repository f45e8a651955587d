"""What the samples of a position contact (52a: 1 while closed) say about closings (rule 4)."""

import math
from typing import Literal

from bayguard.config.signals import CLOSE_OPEN_S
from bayguard.core.readings import Reading

OPEN_CLOSE_S = 0.15  # half of the rated dead time: a contact that is open for less has bounced

Sign = Literal[
    "nothing",
    "edge",  # it closed
    "gap",  # a closing would have fitted between two samples
    "unwatched",  # anything may have happened
]


class Contact:
    def __init__(self, latched: bool) -> None:
        """A latched input is debounced by its device, which holds or sends every change."""
        self._latched = latched
        self._last: Reading | None = None
        self._closed_s = -math.inf  # the last sample that showed it closed
        self._sample_lost = False

    def read(self, now_s: float, reading: Reading) -> Sign:
        """The sample was taken between `reading.at_s` and `now_s`."""
        if reading.fault or reading.value is None:
            self._sample_lost = True
            return "nothing"
        sign = self._sign(now_s, bool(reading.value))
        self._last, self._sample_lost = reading, False
        if reading.value:
            self._closed_s = reading.at_s
        return sign

    def _sign(self, now_s: float, closed: bool) -> Sign:
        last = self._last
        if last is None or now_s >= last.expires_s:
            return "unwatched"
        if closed and not last.value:
            return "edge" if self._latched or now_s - self._closed_s >= OPEN_CLOSE_S else "nothing"
        # A replayed value holds until the next. A lost reply may have cleared a latch.
        if self._latched or last.expires_s == math.inf:
            return "gap" if self._sample_lost else "nothing"
        shortest_s = OPEN_CLOSE_S if last.value else CLOSE_OPEN_S
        return "gap" if now_s - last.at_s > shortest_s else "nothing"
