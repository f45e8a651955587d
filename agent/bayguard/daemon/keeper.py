"""Takes the site's state and events to the disk, off the decision loop, and then to the broker."""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bayguard.catalogue import AGENT
from bayguard.clock import Clock
from bayguard.core.readings import Payload
from bayguard.core.site import Site
from bayguard.outputs.outbox import Outbox
from bayguard.outputs.telling import told
from bayguard.store import Store, events
from bayguard.store.state import SAVED, Rows, State

MOST_UNSAVED = 20_000  # events in memory, while the disk fails
RETRY_S = 2
YIELD_S = 0.005  # to the coil's write and its reading back, which matter more

log = logging.getLogger(__name__)


class Keeper:
    def __init__(
        self, store: Store, state: State, site: Site, outbox: Outbox, clock: Clock
    ) -> None:
        self._store, self._state, self._site = store, state, site
        self._outbox, self._clock = outbox, clock
        self._on_disk = partial(
            asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1, "store")
        )
        self._due = asyncio.Event()
        self._unsaved: list[Payload] = []
        self._after: list[Callable[[], object]] = []
        self._unsent_seq = state.undelivered_seq  # the first that the outbox has not had
        self._rows: dict[str, tuple[int, bytes]] = {}  # each breaker's, with its revision
        outbox.on_empty = self.soon

    @property
    def undelivered(self) -> int:
        return self._state.next_seq - self._state.undelivered_seq

    def soon(self, *then: Callable[[], object]) -> None:
        """Calls `then` once all that is known now has been written, or has failed to be."""
        self._after += then
        self._due.set()

    def forget(self, breakers: Iterable[str]) -> None:
        """Their rows are out of date, whatever their revisions say."""
        for name in breakers:
            self._rows.pop(name, None)

    async def checkpoint(self) -> None:
        """Stores the cooling too, a breaker at a time, so that no decision waits."""
        for name in self._site.stored:
            if saved := self._site.saved(name):
                self._rows[name] = self._site.revision(name), SAVED.dump_json(saved)
            await asyncio.sleep(0)
        await self.commit()

    async def commit(self) -> None:
        saved = asyncio.Event()
        self.soon(saved.set)
        await saved.wait()

    async def run(self) -> None:
        try:
            while True:
                await self._save()
                # Only now, so that a kill cannot publish a closing that a restart would find again.
                await self._fill_outbox()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(RETRY_S if self._store.fault else None):
                        await self._due.wait()
                await asyncio.sleep(YIELD_S)
        finally:
            self._rows.clear()
            await self._save()

    async def _save(self) -> None:
        self._due.clear()
        state, after, self._after = self._state, self._after, []
        for event in (new := state.number(self._site.events)):
            level = (
                logging.WARNING
                if event.get("active") or event["kind"] == "refused"
                else logging.INFO
            )
            log.log(level, "%s: %s", event["asset"], told(event))
        self._unsaved = [*self._unsaved, *new][-MOST_UNSAVED:]
        state.undelivered_seq = self._outbox.oldest_seq() or self._unsent_seq
        if await self._on_disk(
            self._store.save, self._capture(), self._unsaved, state.undelivered_seq
        ):
            self._unsaved = []
        for then in after:
            then()

    def _capture(self) -> Rows:
        revisions = {name: self._site.revision(name) for name in self._site.stored}
        unchanged = {n: row for n, (at, row) in self._rows.items() if revisions.get(n) == at}
        rows = self._state.capture(self._site, self._clock, unchanged)
        self._rows = {name: (at, rows[name]) for name, at in revisions.items() if name in rows}
        return rows

    async def _fill_outbox(self) -> None:
        first_seq, end_seq = self._unsent_seq, self._state.next_seq
        if first_seq == end_seq or self._outbox.oldest_seq():
            return
        try:
            stored = await self._on_disk(events.page, self._store.folder, first_seq)
        except (sqlite3.Error, ValueError):
            stored = []  # they are counted as dropped: new alarms must not wait for the disk
        stored_until_seq = self._unsaved[0]["seq"] if self._unsaved else end_seq
        page = [event for event in stored if event["seq"] < stored_until_seq]
        page = page or [e for e in self._unsaved if e["seq"] >= first_seq][: events.PAGE]
        self._unsent_seq = page[-1]["seq"] + 1 if page else end_seq
        if dropped := self._unsent_seq - first_seq - len(page):
            self._site.emit(AGENT, {"kind": "dropped", "count": dropped})
        self._outbox.add(page)
