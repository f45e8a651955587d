"""Watches a breaker's record folder, and hands each new, complete record to the site."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.core.sightings import Sighting
from bayguard.core.site import Site
from bayguard.errors import InputError
from bayguard.sources import folder, reader

SCAN_S = 0.5
IDLE_SHARE = 0.005  # of a core, however many old records there are
LONGEST_SCAN_S = 30
PATIENCE_S = 10  # for a copy that has stalled, before the record is refused


class RecordWatcher:
    def __init__(
        self,
        config: Config,
        name: str,
        site: Site,
        clock: Clock,
        readers: Executor,
        commit: Callable[[], Awaitable[None]],
    ) -> None:
        """`readers` is shared, so that one record is in memory at a time."""
        self.fault: str | None = None
        self._name, self._settings, self._site = name, config.breakers[name], site
        assert self._settings.records
        self._folder = self._settings.records.folder
        self._seen = folder.Seen(config.state_dir, name, self._folder)
        self._clock, self._commit = clock, commit
        run = asyncio.get_running_loop().run_in_executor
        # A network share may hang, and must then hold up no other folder.
        self._aside, self._in_turn = (
            partial(run, ThreadPoolExecutor(1, "folder")),
            partial(run, readers),
        )
        self._new: folder.Listing = {}
        self._failed: dict[str, tuple[float, str]] = {}
        self._refused: set[str] = set()  # a restart tries them again: the settings may be mended

    async def run(self) -> None:
        while True:
            busy_s = 0.0
            try:
                earlier, (self._new, busy_s) = self._new, await self._aside(self._scan)
                self.fault = None
                self._failed = {key: why for key, why in self._failed.items() if key in self._new}
                for fingerprint, path in self._new.items():
                    if fingerprint in earlier:  # it has stopped growing
                        await self._take(fingerprint, path)
            except (InputError, OSError) as error:
                self.fault = _printable(error)
            rest_s = 0 if self._new else min(busy_s / IDLE_SHARE, LONGEST_SCAN_S)
            await asyncio.sleep(max(SCAN_S, rest_s))

    def _scan(self) -> tuple[folder.Listing, float]:
        start_s, records = time.thread_time(), folder.listing(self._folder)
        busy_s = time.thread_time() - start_s
        self._seen.refresh()
        if not self._seen.knows_folder:
            self._seen.dismiss(records)
        self._refused &= records.keys()
        new = records.keys() - self._seen.marks - self._refused
        return {key: path for key, path in records.items() if key in new}, busy_s

    async def _take(self, fingerprint: str, path: Path) -> None:
        file = _printable(path.relative_to(self._folder))
        if failure := self._failed.get(fingerprint):
            if time.monotonic() >= failure[0]:
                self._refused.add(fingerprint)
                self._site.emit(
                    self._name, {"kind": "refused", "cause": f"{file}: {failure[1]}"[:600]}
                )
            return
        digest = await self._in_turn(folder.digest, path)
        await self._aside(self._seen.refresh)
        if self._seen.marks.isdisjoint([digest, fingerprint]):
            try:
                result = await self._in_turn(reader.read_apart, path, self._settings)
            except InputError as error:
                self._failed[fingerprint] = time.monotonic() + PATIENCE_S, str(error)
                return
            await self._book(file, result)
        await self._aside(self._seen.add, [fingerprint, digest])

    async def _book(self, file: str, result: reader.Result) -> None:
        start_s, operations = result
        for operation in operations:
            now_s, stamp_s = self._clock.now_s(), start_s + operation.at_s
            sighting = Sighting("record", operation, stamp_s, now_s - (time.time() - stamp_s))
            verdict = self._site.read_sighting(now_s, self._name, sighting)
            i2t_a2s = dict.fromkeys(operation.idle, 0.0)
            i2t_a2s |= {pole: round(each.i2t_a2s, 1) for pole, each in operation.insertions.items()}
            facts = {"file": file, "i2t_a2s": i2t_a2s, **verdict._asdict()}
            self._site.emit(self._name, {"kind": "record", **facts})
            await self._commit()  # first, so that a kill cannot lose it


def _printable(text: object) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return str(text).encode(errors="replace").decode()
