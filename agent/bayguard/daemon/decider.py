"""The decision loop. It waits for nothing, and only it refreshes a permit or pings systemd."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable

from bayguard.clock import Clock
from bayguard.core.interlock import Cause
from bayguard.core.readings import Reading
from bayguard.core.site import Site
from bayguard.daemon.beats import Beats
from bayguard.daemon.keeper import Keeper
from bayguard.daemon.reporter import Reporter
from bayguard.outputs.permit import PermitOutput
from bayguard.outputs.systemd import Notifier

TICK_S = 0.1
WRITING_S = 0.002  # for a coil, before the loop is kept busy
AFTER_POLLS_S = 0.05  # its traffic then delays no poll

log = logging.getLogger(__name__)


class Decider:
    def __init__(
        self,
        site: Site,
        clock: Clock,
        reporter: Reporter,
        keeper: Keeper,
        each_second: Callable[[], None],
    ) -> None:
        self.outputs: dict[str, PermitOutput] = {}
        self.ticked_s = time.monotonic()
        self._site, self._clock, self._reporter, self._keeper = site, clock, reporter, keeper
        self._each_second = each_second
        self._causes: dict[str, Cause] = {}
        self._revisions: dict[str, int] = {}

    async def run(self, beats: Beats) -> None:
        notifier, reported = Notifier(), None
        try:
            while True:
                self.decide(self._site.config.breakers)
                self.ticked_s = time.monotonic()
                notifier.decided()
                if (second := int(self._clock.now_s())) != reported:
                    reported = second
                    self._reporter.all_soon()
                    self._each_second()
                await beats.next(TICK_S, AFTER_POLLS_S)
        finally:
            notifier.stopping()

    def read(self, readings: dict[str, Reading], always: bool = False) -> None:
        """A closing is decided on at once. Anything else can wait for the tick."""
        site = self._site
        names = site.read(self._clock.now_s(), readings)
        if names := [n for n in names if always or site.revision(n) != self._revisions.get(n)]:
            self.react(names)

    def react(self, names: Iterable[str]) -> None:
        """To news of a closing. Rule 9: the coil goes off before the model is asked how hot."""
        site, breakers = self._site, self._site.config.breakers
        for name in names:
            output = self.outputs.get(name)
            if output and output.offered and site.barred(name) and not breakers[name].advisory:
                output.offer(False)
                asyncio.get_running_loop().call_later(WRITING_S, self.decide, [name])
            else:
                self.decide([name])

    def decide(self, names: Iterable[str]) -> None:
        site, now_s, breakers = self._site, self._clock.now_s(), self._site.config.breakers
        unsaved = False
        for name in filter(breakers.__contains__, names):
            decision = site.decide(now_s, name)
            if output := self.outputs.get(name):
                output.offer(decision.permit or breakers[name].advisory)
            if self._causes.get(name) != decision.cause:
                self._causes[name] = decision.cause
                self._reporter.soon(name)
                self._keeper.forget([name])
                log.info("%s: %s", name, decision.reason)
            if self._revisions.get(name) != site.revision(name):
                self._revisions[name], unsaved = site.revision(name), True
                self._reporter.soon(name)
        if unsaved or site.events:
            self._keeper.soon()
