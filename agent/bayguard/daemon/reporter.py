"""Works out and publishes the states and alarms. No permit waits for it."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from bayguard.catalogue import AGENT
from bayguard.clock import Clock, dated
from bayguard.config.breakers import BreakerSettings
from bayguard.core import breaker
from bayguard.core.alarms import Conditions
from bayguard.core.interlock import Decision
from bayguard.core.readings import Payload
from bayguard.core.site import Site
from bayguard.daemon.recorder import Recorder
from bayguard.errors import ModelError
from bayguard.outputs.publisher import Publisher


class Reporter:
    def __init__(
        self,
        site: Site,
        clock: Clock,
        publisher: Publisher,
        recorder: Recorder,
        faults: Callable[[str, str], Conditions],
        coil: Callable[[str], bool | None],
    ) -> None:
        """`faults` and `coil` tell what the core cannot know of a breaker, or of the agent."""
        self._site, self._clock, self._publisher, self._recorder = site, clock, publisher, recorder
        self._faults, self._coil = faults, coil
        self.on_reported: Callable[[], object] = lambda: None
        self._due, self._forecaster = asyncio.Event(), ThreadPoolExecutor(1, "forecast")
        self._wanted: dict[tuple[str, str], None] = {}  # by kind and asset, in turn
        self._latest: dict[tuple[str, str], Payload] = {}
        self._alarms_seen: object = None
        self._alarms: list[Payload] = []
        self._reported_s = 0.0

    def soon(self, name: str) -> None:
        self._wanted["breaker", name] = None
        self._due.set()

    def all_soon(self) -> None:
        config = self._site.config
        self._wanted |= {("breaker", name): None for name in config.breakers}
        self._wanted |= {(kind, name): None for name, kind in config.estimates.items()}
        self._due.set()

    async def run(self) -> None:
        while await self._due.wait():
            self._due.clear()
            while self._wanted:
                await self._prepare(*(key := next(iter(self._wanted))))
                if key in self._wanted:  # unless a reload has taken it away
                    del self._wanted[key]
                    self._report(*key)
            alarms = self._site.alarms
            alarms.update(now_s := self._clock.now_s(), AGENT, self._faults("agent", AGENT))
            if self._alarms_seen != (alarms, alarms.revision):
                self._alarms_seen = alarms, alarms.revision
                self._publisher.alarms(report := alarms.report(now_s))
                self._alarms = _abnormal(report)
            self._reported_s = now_s
            self.on_reported()

    def connected(self) -> None:
        self._publisher.status(online=True)
        self._alarms_seen = None
        self.all_soon()

    def reconfigured(self, removed: dict[str, BreakerSettings]) -> None:
        self._wanted.clear()
        self._latest.clear()
        self._retire(removed.items())
        self.all_soon()

    def stopped(self) -> None:
        self._retire(self._site.config.breakers.items())
        self._publisher.status(online=False)

    def status(self) -> Payload:
        """No state in it is more than a second old, and none hides a block."""
        config = self._site.config
        states: Payload = {"transformers": {}, "insulators": {}}
        for name, kind in config.estimates.items():
            states[f"{kind}s"][name] = self._state(kind, name)
        return {
            "breakers": {name: dated(self._state("breaker", name)) for name in config.breakers},
            **states,
            "alarms": self._alarms,
            "broker_connected": self._publisher.connected,
        }

    def latest(self, kind: str, name: str) -> Payload:
        """An asset's state for SCADA, with its alarms."""
        alarms = self._site.alarms.table[name]
        heartbeat = {"heartbeat": int(self._reported_s) % 0xFFFF}
        return (heartbeat if kind == "agent" else self._state(kind, name)) | {
            "active": {key for key, alarm in alarms.items() if alarm.active},
            "unacknowledged": {key for key, alarm in alarms.items() if "unack" in alarm.state},
        }

    def _state(self, kind: str, name: str) -> Payload:
        site, now_s, state = self._site, self._clock.now_s(), self._latest.get((kind, name))
        if kind != "breaker":
            return state or site.report_estimate(now_s, name)
        if not state or state["cause"] != site.decide(now_s, name).cause:  # a block cannot wait
            state = site.report_breaker(now_s, name)
        return state | {"coil": self._coil(name)}

    async def _prepare(self, kind: str, name: str) -> None:
        """A block goes first, so the milliseconds of a forecast are another thread's."""
        await asyncio.sleep(0)
        for _ in range(3 * (kind == "breaker")):  # each pole's waveform may outdate it
            if not (job := self._site.forecast_job(self._clock.now_s(), name)):
                return
            with contextlib.suppress(ModelError):  # the report meets it too
                await asyncio.wrap_future(self._forecaster.submit(job))

    def _report(self, kind: str, name: str) -> None:
        site, now_s = self._site, self._clock.now_s()
        if kind == "breaker":
            self._publisher.breaker(name, state := site.report_breaker(now_s, name))
            site.alarms.update(now_s, name, self._faults(kind, name))
        else:
            self._publisher.estimate(kind, name, state := site.report_estimate(now_s, name))
        self._latest[kind, name] = state
        self._recorder.note(kind, name, state, self._clock.wall_s())

    def _retire(self, breakers: Iterable[tuple[str, BreakerSettings]]) -> None:
        report = breaker.Report(Decision("stopped", "the agent has stopped"))
        for name, settings in breakers:
            self._publisher.breaker(name, breaker.state(settings, report))


def _abnormal(report: dict[str, dict[str, Payload]]) -> list[Payload]:
    return [
        dated({"asset": asset, "name": name, **alarm})
        for asset, alarms in report.items()
        for name, alarm in alarms.items()
        if alarm["state"] != "normal"
    ]
