"""Keeps a sample of an asset's state whenever it has moved, and writes them in batches."""

import asyncio
import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bayguard import trends
from bayguard.core.readings import Payload
from bayguard.trends import Sample

MOVED = 0.5  # K or kV
SHORTEST_GAP_S, LONGEST_GAP_S = 60, 3600  # a closing is kept at once
WRITE_S = 300
SOONEST_WRITE_S = 2  # after a closing
MOST_UNWRITTEN = 20_000
ESTIMATES = {"transformer": "bdv", "insulator": "flashover"}


class Recorder:
    def __init__(self, folder: Path, rate: float) -> None:
        self.fault: str | None = None
        self.writes = 0
        self._folder, self._rate, self._disk = folder, rate, ThreadPoolExecutor(1, "trends")
        self._unwritten: list[Sample] = []
        self._kept: dict[tuple[str, str], Sample] = {}
        self._seen: dict[tuple[str, str], Sample] = {}
        self._urgent = asyncio.Event()

    def note(self, kind: str, name: str, state: Payload, time_s: float) -> None:
        new, kept = _sample(kind, name, state, time_s), self._kept.get((kind, name))
        before, self._seen[kind, name] = self._seen.get((kind, name)), new
        if kept and before and new.closings != kept.closings:
            self._unwritten += [before] * (
                before is not kept
            )  # so that the rise is drawn as a step
            self._urgent.set()
        elif kept and not _differs(new, kept):
            return
        self._kept[kind, name] = new
        self._unwritten.append(new)
        del self._unwritten[:-MOST_UNWRITTEN]

    async def run(self) -> None:
        try:
            while True:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._urgent.wait(), WRITE_S / self._rate)
                await asyncio.sleep(SOONEST_WRITE_S / self._rate)
                await self._write()
        finally:
            await self._write()

    async def _write(self) -> None:
        self._urgent.clear()
        batch, self._unwritten = self._unwritten, []
        if batch:
            try:
                await asyncio.wrap_future(self._disk.submit(trends.append, self._folder, batch))
                self.fault, self.writes = None, self.writes + 1
            except (sqlite3.Error, OSError) as error:
                self.fault, self._unwritten = str(error), batch + self._unwritten


def _sample(kind: str, name: str, state: Payload, time_s: float) -> Sample:
    if kind in ESTIMATES:
        estimate_kv, low_kv, high_kv = (
            state[f"{ESTIMATES[kind]}{end}_kv"] for end in ("", "_low", "_high")
        )
        return Sample(time_s, name, estimate_kv=estimate_kv, low_kv=low_kv, high_kv=high_kv)
    a_c, b_c, c_c = (pole["hot_spot_c"] for pole in state["poles"].values())
    ambient_c = state["inputs"].get("ambient", {}).get("value")
    return Sample(
        time_s, name, state["permit"], state["closings"], a_c, b_c, c_c, state["peak_c"], ambient_c
    )


def _differs(new: Sample, kept: Sample) -> bool:
    """The gaps bound what a flapping sensor can write, whichever way the clock steps."""
    gap_s = abs(new.time_s - kept.time_s)
    if gap_s < SHORTEST_GAP_S:
        return abs((new.peak_c or 0) - (kept.peak_c or 0)) > 10 * MOVED  # a booking was revised
    pairs = zip(new[2:], kept[2:], strict=True)
    return gap_s >= LONGEST_GAP_S or any(
        a != b and (a is None or b is None or abs(a - b) >= MOVED) for a, b in pairs
    )
