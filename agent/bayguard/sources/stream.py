"""Finds the closings in a continuous stream of sample blocks. No I/O."""

import math

import numpy as np

from bayguard.config.breakers import Ratings
from bayguard.config.signals import POLES
from bayguard.core.operations import SPREAD_S, Segment, find_operations
from bayguard.core.sightings import Sighting
from bayguard.core.waveform import Samples
from bayguard.sources.messages import BlockMessage

SEARCH_EVERY_S = 0.1
SETTLED_S = 2 * SPREAD_S  # after its first pole, a closing has no more to show
KEPT_S = 2 * SETTLED_S + SEARCH_EVERY_S
DRIFT = 1e-3  # the most by which the sender's clock runs slow


class Stream:
    """Samples are never joined across a gap, so a gap shows neither a closing nor quiet."""

    def __init__(self, ratings: Ratings) -> None:
        self._ratings = ratings
        self._rate_hz = self._heard_s = 0.0
        self._blocks: list[Samples] = []
        self._start = self._end = self._searched = 0  # indices of samples
        self._found_s = -math.inf
        self._origin_s = math.inf  # when sample 0 was taken, in the core's time

    def feed(self, now_s: float, block: BlockMessage) -> list[Sighting]:
        currents_a = np.array([samples for _, samples in block.current_a])
        end, same_rate = block.index + currents_a.shape[1], block.sample_rate_hz == self._rate_hz
        if same_rate and self._start <= block.index and end <= self._end:
            return []  # it came twice
        found = []
        if not same_rate or block.index != self._end:
            found = self._search(ended=True)
            if not same_rate or block.index < self._end:  # the sender has started again
                self._origin_s, self._found_s = math.inf, -math.inf
            self._rate_hz, self._blocks = block.sample_rate_hz, []
            self._start = self._searched = block.index
        self._blocks.append(currents_a)
        self._end = end
        # The quickest block dates them all, so that a backlog does not pass for the present.
        drifted_s = self._origin_s + DRIFT * (now_s - self._heard_s)
        self._origin_s, self._heard_s = min(drifted_s, now_s - end / self._rate_hz), now_s
        if end - self._searched >= SEARCH_EVERY_S * self._rate_hz:
            found += self._search(ended=False)
        return found

    def _search(self, ended: bool) -> list[Sighting]:
        if self._end - self._start < 2:
            return []
        first_s, currents_a = self._start / self._rate_hz, np.hstack(self._blocks)
        segment = Segment(np.arange(self._end - self._start) / self._rate_hz, currents_a)
        found = []
        for operation in find_operations(segment, self._ratings):
            stamp_s = first_s + operation.at_s
            proved = [pole for pole, each in operation.insertions.items() if not each.doubt]
            whole = len(proved) + len(operation.idle) == len(POLES)
            over = ended or whole or operation.at_s + SETTLED_S <= segment.times_s[-1]
            if over and stamp_s > self._found_s + SPREAD_S:
                self._found_s = stamp_s
                found.append(Sighting("stream", operation, stamp_s, self._origin_s + stamp_s))
        self._blocks = [currents_a[:, -int(KEPT_S * self._rate_hz) :]]
        self._start, self._searched = self._end - self._blocks[0].shape[1], self._end
        return found
