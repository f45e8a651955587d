"""Feeds the web server. It has its own process, so no client can delay a decision (rule 9)."""

import asyncio
import contextlib
import socket
import subprocess
import sys
from collections.abc import Callable

from pydantic_core import to_json

from bayguard.clock import Clock
from bayguard.core.readings import Payload
from bayguard.core.site import Site
from bayguard.daemon.reporter import Reporter

RETRY_S = 2
SOONEST_S = 0.2  # between two states
OUTLOOK_S, OUTLOOK_LIFE_S = 4 * 3600, 600


class Page:
    def __init__(
        self,
        address: tuple[str, int],
        site: Site,
        clock: Clock,
        reporter: Reporter,
        status: Callable[[], Payload],
    ) -> None:
        self.fault: str | None = None
        self._address, self._site, self._clock, self._status = address, site, clock, status
        self._due = asyncio.Event()
        reporter.on_reported = self._due.set

    async def run(self) -> None:
        while True:
            try:
                self.fault = f"its server ended with code {await self._serve()}"
            except OSError as error:
                self.fault = str(error)
            await asyncio.sleep(RETRY_S)

    async def _serve(self) -> int:
        ours, theirs = socket.socketpair()
        _, pipe = await asyncio.open_unix_connection(sock=ours)
        with contextlib.closing(pipe):  # at which the server ends, whatever else has happened
            with theirs:
                server = await asyncio.to_thread(self._start, theirs)
            self.fault = None
            try:
                with contextlib.suppress(ConnectionError, RuntimeError):  # it has gone
                    await self._feed(pipe)
            finally:
                server.kill()
                await asyncio.to_thread(server.wait)
        return server.returncode

    def _start(self, feed: socket.socket) -> subprocess.Popen[bytes]:
        """Not by uvloop, which forks on the loop, and for a new session needs to be root."""
        family = socket.AF_INET6 if ":" in self._address[0] else socket.AF_INET
        with socket.create_server(self._address, family=family) as listener:
            arguments = str(listener.fileno()), str(self._site.config.state_dir)
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "bayguard.web", *arguments],
                stdin=feed.fileno(),
                pass_fds=[listener.fileno()],
                start_new_session=True,  # a terminal's signals are for the agent
            )

    async def _feed(self, pipe: asyncio.StreamWriter) -> None:
        drawn: dict[str, tuple[object, float]] = {}
        while await self._due.wait():
            self._due.clear()
            pipe.write(to_json(self._status() | {"now_s": self._clock.wall_s()}) + b"\n")
            now_s = self._clock.now_s()
            for name, breaker in list(self._site.breakers.items()):
                basis = id(breaker), breaker.books.revision
                if drawn.get(name, (None,))[0] != basis or now_s > drawn[name][1] + OUTLOOK_LIFE_S:
                    drawn[name], wall_s, rows = (basis, now_s), self._clock.wall_s(), []
                    for later_s, *temperatures_c in self._site.outlook(now_s, name, OUTLOOK_S):
                        rows.append([wall_s + later_s, *(round(c, 1) for c in temperatures_c)])
                        await asyncio.sleep(0)
                    pipe.write(to_json({"outlook": {name: rows}}) + b"\n")
                    if self._due.is_set():  # a new state goes first
                        break
            await pipe.drain()
            await asyncio.sleep(SOONEST_S)
