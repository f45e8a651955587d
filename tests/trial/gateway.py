"""One breaker's core in virtual time, and an operator who watches its permit."""

import heapq
import math
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter

from bayguard import config
from bayguard.core.readings import Reading
from bayguard.core.requests import Commission
from bayguard.core.site import Site, Snapshot
from support import configure

AMBIENT_EVERY_S = 600
FASTEST_FALL_K_S = 0.05
SNAPSHOT = TypeAdapter(Snapshot)


@cache
def settings(**changes):
    with tempfile.TemporaryDirectory() as folder:
        example = config.load(configure(Path(folder), **changes))
    return example.model_copy(update={"transformers": {}})


class Gateway:
    def __init__(self, config, sensor_c):
        """`sensor_c` gives the ambient reading at a time."""
        self.config, self._sensor_c = config, sensor_c
        self.now_s, self.count, self.lost = 0.0, 0, []
        self._agenda, self._order = [], count()
        self.site = Site(config, Reading.awaited(0, 0), Snapshot())
        self._read()
        self.site.obey(0, Commission(breaker="q1", by="the trial"), "cli")

    def after(self, delay_s, action, *arguments):
        heapq.heappush(self._agenda, (self.now_s + delay_s, next(self._order), action, arguments))

    def step_counter(self):
        self.count += 1

    def hear(self, waveform):
        self.site.read_waveform(self.now_s, "q1", waveform)

    def lose(self, point, for_s):
        self.lost.append(point)
        self.after(for_s, self.lost.remove, point)

    def restart(self):
        stored = SNAPSHOT.validate_json(SNAPSHOT.dump_json(self.site.snapshot()))
        self.site = Site(self.config, Reading.awaited(self.now_s, 0), stored)

    def idle(self, for_s):
        end_s = self.now_s + for_s
        while self.now_s < end_s:
            self._advance(min(end_s - self.now_s, AMBIENT_EVERY_S))

    def await_permit(self, warily_for_s=0):
        """Steps by the last slope, which lands within a second of the release while cooling slows.
        For the first minutes after a closing it quickens, and only wary steps do not overshoot."""
        limit_c, last = self.config.breakers["q1"].limit_c, None
        wary_until_s = self.now_s + warily_for_s
        while not (decision := self.site.decide(self.now_s, "q1")).permit:
            breaker, step_s = self.site.breakers["q1"], AMBIENT_EVERY_S
            over_k = breaker.peak_c(self.now_s) - limit_c
            if decision.cause == "interval":
                step_s = breaker.books.interval_left_s() + 1e-6
            elif decision.cause == "hot":
                fall_k_s = (last[1] - over_k) / (self.now_s - last[0]) if last else 0
                wary = fall_k_s <= 0 or self.now_s < wary_until_s
                step_s = max(1.001, over_k / (FASTEST_FALL_K_S if wary else fall_k_s))
            last = self.now_s, over_k
            self._advance(min(step_s, AMBIENT_EVERY_S))
        self.site.events.clear()

    def _advance(self, step_s):
        """By this step, or to the next thing on the agenda."""
        self.now_s = min(self.now_s + step_s, self._agenda[0][0] if self._agenda else math.inf)
        self._read()
        while self._agenda and self._agenda[0][0] <= self.now_s:
            *_, action, arguments = heapq.heappop(self._agenda)
            action(*arguments)
            self._read()

    def _read(self):
        values = {"io.ambient": self._sensor_c(self.now_s), "io.closings": self.count}
        readings = {point: Reading(value, self.now_s, math.inf) for point, value in values.items()}
        lost = dict.fromkeys(self.lost, Reading(None, self.now_s, math.inf, "lost"))
        self.site.read(self.now_s, readings | lost)
