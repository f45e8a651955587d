"""Works out and publishes the states and alarms. No permit waits for it."""

import asyncio
from collections.abc import Callable

from bayguard.catalogue import AGENT
from bayguard.clock import Clock, dated
from bayguard.config import Config
from bayguard.core import breaker
from bayguard.core.alarms import Conditions
from bayguard.core.interlock import Decision
from bayguard.core.readings import Payload
from bayguard.core.site import Site
from bayguard.outputs.permit import PermitOutput
from bayguard.outputs.publisher import Publisher
from bayguard.store import Store


class Reporter:
    def __init__(
        self,
        config: Config,
        site: Site,
        clock: Clock,
        publisher: Publisher,
        outputs: dict[str, PermitOutput],
        store: Store,
    ) -> None:
        self._config, self._site, self._clock = config, site, clock
        self._publisher, self._outputs, self._store = publisher, outputs, store
        self.due = asyncio.Event()
        self._alarms_revision: int | None = None
        self.faults: dict[tuple[str, str], Callable[[], str | None]] = {}  # by asset and alarm
        self._latest: dict[tuple[str, str], Payload] = {}  # by kind and asset
        self._reported_s = 0.0

    async def run(self) -> None:
        site, publisher, now_s = self._site, self._publisher, self._clock.now_s
        while await self.due.wait():
            self.due.clear()
            for name in self._config.breakers:
                state = self._latest["breaker", name] = site.report_breaker(now_s(), name)
                publisher.breaker(name, state)
                self._update(name, dict.fromkeys(("output_lost", "stream_lost", "records_lost")))
                await asyncio.sleep(0)  # forecasts take milliseconds, and a block goes first
            for name, kind in self._config.estimates.items():
                state = self._latest[kind, name] = site.report_estimate(now_s(), name)
                publisher.estimate(kind, name, state)
                await asyncio.sleep(0)
            self._check_health()
            self._reported_s = now_s()
            if self._alarms_revision != site.alarms.revision:
                self._alarms_revision = site.alarms.revision
                publisher.alarms(site.alarms.report(now_s()))

    def connected(self) -> None:
        self._publisher.status(online=True)
        self._alarms_revision = None
        self.due.set()

    def stopped(self) -> None:
        report = breaker.Report(Decision("stopped", "the agent has stopped"))
        for name, settings in self._config.breakers.items():
            self._publisher.breaker(name, breaker.state(settings, report))
        self._publisher.status(online=False)

    def status(self) -> Payload:
        site, now_s = self._site, self._clock.now_s()
        coils = {name: output.confirmed for name, output in self._outputs.items()}
        return {
            "breakers": {
                name: dated(site.report_breaker(now_s, name)) | {"coil": coils.get(name)}
                for name in self._config.breakers
            },
            **site.report_estimates(now_s),
            "alarms": [
                dated({"asset": asset, "name": name, **alarm})
                for asset, alarms in site.alarms.report(now_s).items()
                for name, alarm in alarms.items()
                if alarm["state"] != "normal"
            ],
            "broker_connected": self._publisher.connected,
        }

    def latest(self, kind: str, name: str) -> Payload:
        """An asset's state for SCADA, with its alarms."""
        now_s, alarms = self._clock.now_s(), self._site.alarms.table[name]
        if kind == "agent":
            state: Payload = {"heartbeat": int(self._reported_s) % 0xFFFF}
        elif kind != "breaker":
            state = self._latest.get((kind, name)) or self._site.report_estimate(now_s, name)
        else:
            state = self._latest.get((kind, name), {})
            if state.get("cause") != self._site.decide(now_s, name).cause:  # a block cannot wait
                state = self._site.report_breaker(now_s, name)
            state = state | {
                "coil": self._outputs[name].confirmed if name in self._outputs else None
            }
        return state | {
            "active": {key for key, alarm in alarms.items() if alarm.active},
            "unacknowledged": {key for key, alarm in alarms.items() if "unack" in alarm.state},
        }

    def _update(self, asset: str, conditions: Conditions) -> None:
        conditions |= {
            key: fault() for (owner, key), fault in self.faults.items() if owner == asset
        }
        self._site.alarms.update(self._clock.now_s(), asset, conditions)

    def _check_health(self) -> None:
        store, (host, port) = self._store, self._config.mqtt.address
        if damage := store.set_aside:
            store.set_aside = None
        conditions = {
            "store_failed": store.fault,
            "store_damaged": damage,
            "broker_lost": None if self._publisher.connected else f"{host}:{port}",
            "scada_failed": None,
        }
        self._update(AGENT, conditions)
