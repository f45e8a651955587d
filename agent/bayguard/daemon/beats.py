"""Loops on a common beat wake the process once between them, and waking is much of the cost."""

import asyncio
import time

Beat = tuple[float, float]  # a period, and the offset from its multiples


class Beats:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[Beat, list[asyncio.Future[None]]] = {}

    def next(self, period_s: float, offset_s: float = 0) -> asyncio.Future[None]:
        if (beat := (period_s, offset_s)) not in self._waiting:
            early_s = min(0.002, period_s / 4)  # timers have a resolution of 1 ms, and may be early
            left_s = period_s + early_s - (time.monotonic() + early_s - offset_s) % period_s
            self._loop.call_later(left_s, self._strike, beat)
            self._waiting[beat] = []
        self._waiting[beat].append(future := self._loop.create_future())
        return future

    def _strike(self, beat: Beat) -> None:
        for future in self._waiting.pop(beat):
            if not future.cancelled():
                future.set_result(None)
