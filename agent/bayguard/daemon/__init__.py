"""The running agent: wires sources to the core, and the core to outputs."""

import asyncio
import contextlib
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from paho.mqtt.client import MQTTMessage

from bayguard import control
from bayguard.catalogue import AGENT
from bayguard.clock import Clock, dated
from bayguard.config import Config
from bayguard.config.devices import ModbusDevice
from bayguard.core.interlock import Cause
from bayguard.core.readings import Payload, Reading
from bayguard.core.requests import Request, Status
from bayguard.daemon.inbox import Inbox
from bayguard.daemon.keeper import Keeper
from bayguard.daemon.records import RecordWatcher
from bayguard.daemon.reporter import Reporter
from bayguard.daemon.streams import Streams
from bayguard.housekeeping import Housekeeping
from bayguard.links.modbus import Lines
from bayguard.links.mqtt import MqttLink
from bayguard.links.topics import Topics
from bayguard.outputs.outbox import Outbox
from bayguard.outputs.permit import PermitOutput
from bayguard.outputs.publisher import Publisher
from bayguard.outputs.scada import ScadaServer
from bayguard.outputs.systemd import Notifier
from bayguard.sources.modbus import Poller
from bayguard.sources.sensors import Sensors
from bayguard.store import Store

TICK_S = 0.1
CHECKPOINT_S = 300  # the most cooling that a power cut can forfeit

log = logging.getLogger(__name__)


class Service(Protocol):
    fault: str | None

    async def run(self) -> None: ...


class Daemon:
    def __init__(self, config: Config, store: Store, clock: Clock) -> None:
        self._config, self._store, self._clock = config, store, clock
        state = store.load()
        self._site = site = state.resume(config, clock)
        self._lines = Lines()
        self._outputs = {
            name: PermitOutput(permit, self._lines.link(config.modbus(permit.device), urgent=True))
            for name, settings in config.breakers.items()
            if (permit := settings.permit)
        }
        self._causes: dict[str, Cause] = {}
        self._revision = -1
        self._notifier = Notifier()

        topics, inbox = Topics(config.site), Inbox(config, site, clock, self._handled)
        self._link = link = MqttLink(config.mqtt, inbox.subscriptions, f"bayguard-{config.site}")
        link.on_message = inbox.receive
        link.on_connect = partial(asyncio.get_running_loop().call_soon_threadsafe, self._connected)
        self._sensors = Sensors(config, clock, self._hear)
        self._publisher, self._outbox = Publisher(link, topics), Outbox(link, topics)
        self._reporter = Reporter(config, site, clock, self._publisher, self._outputs, store)
        self._keeper = Keeper(store, state, site, self._outbox, clock)
        self._housekeeping = Housekeeping({self._keeper.checkpoint: CHECKPOINT_S})
        self._streams = Streams(config, site, clock, self._decide)
        self._services = self._watched_services()

    def _watched_services(self) -> list[Service]:
        """Each has an alarm for its fault."""
        config, readers = self._config, ThreadPoolExecutor(1, "records")
        services: dict[tuple[str, str], Service] = {
            (name, "output_lost"): output for name, output in self._outputs.items()
        }
        for name, settings in config.breakers.items():
            if settings.records:
                services[name, "records_lost"] = RecordWatcher(
                    config, name, self._site, self._clock, readers, self._commit
                )
        if config.scada:
            services[AGENT, "scada_failed"] = ScadaServer(config, self._reporter.latest)
        faults = self._reporter.faults
        faults |= {key: partial(getattr, service, "fault") for key, service in services.items()}
        faults |= {
            (n, "stream_lost"): partial(self._streams.fault, n) for n in self._streams.streams
        }
        return list(services.values())

    async def run(self) -> None:
        """Until cancelled. If any task fails, all stop, and the permits fall."""
        jobs = [service.run for service in self._services]
        jobs += [self._tick, self._reporter.run, self._keeper.run]
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(self._link)
            stack.callback(self._reporter.stopped)
            if self._sensors.points:
                await stack.enter_async_context(self._sensors.link)
            if self._streams.streams:
                await stack.enter_async_context(self._streams.link)
            stack.callback(self._housekeeping.stop)
            stack.callback(self._notifier.stopping)
            stack.enter_context(self._lines)
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            for job in jobs:
                tasks.create_task(job())
            tasks.create_task(control.serve(self._config.state_dir, self._answer))
            for name, device in self._config.devices.items():
                if isinstance(device, ModbusDevice):
                    tasks.create_task(self._poll(name, device))

    def _decide(self) -> None:
        """The decision loop's one step. It runs on every tick and input, and waits for nothing."""
        now_s, breakers = self._clock.now_s(), self._config.breakers
        decisions = {name: self._site.decide(now_s, name) for name in breakers}
        for name, output in self._outputs.items():
            output.offer(decisions[name].permit or breakers[name].advisory)
        self._notifier.decided()
        for name, decision in decisions.items():
            if self._causes.get(name) != decision.cause:
                self._causes[name] = decision.cause
                self._reporter.due.set()
                log.info("%s: %s", name, decision.reason)
        if self._site.revision != self._revision or self._site.events:
            self._revision = self._site.revision
            self._reporter.due.set()
            self._keeper.soon()

    async def _tick(self) -> None:
        reported = None
        while True:
            self._decide()
            if (second := int(self._clock.now_s())) != reported:
                reported = second
                self._reporter.due.set()
                self._housekeeping.follow_clock()
            await _next_beat(TICK_S)

    async def _poll(self, name: str, device: ModbusDevice) -> None:
        poller = Poller(device, self._lines.link(device), self._clock)
        while True:
            async for readings in poller.poll():
                named = {f"{name}.{point}": each for point, each in readings.items()}
                self._site.read(self._clock.now_s(), named)
                if self._site.revision != self._revision:
                    self._decide()
            self._publisher.device(name, poller.latest)
            await _next_beat(device.poll_s)

    def _hear(self, readings: dict[str, Reading]) -> None:
        self._site.read(self._clock.now_s(), readings)
        self._decide()
        devices: dict[str, dict[str, Reading]] = {}
        for point, reading in readings.items():
            device, _, name = point.partition(".")
            devices.setdefault(device, {})[name] = reading
        for device, points in devices.items():
            self._publisher.device(device, points)

    def _handled(self, message: MQTTMessage) -> None:
        self._decide()
        if message.qos:  # the broker keeps a waveform until it is on our disk
            self._keeper.soon(partial(self._link.acknowledge, message))

    def _connected(self) -> None:
        self._reporter.connected()
        self._outbox.retry()

    async def _answer(self, request: Request) -> Payload:
        if isinstance(request, Status):
            return self._reporter.status() | {"undelivered_events": self._keeper.undelivered}
        outcome = dated(self._site.obey(self._clock.now_s(), request, "cli"))
        await self._commit()
        return outcome | {"store_fault": self._store.fault}

    async def _commit(self) -> None:
        self._decide()
        await self._keeper.checkpoint()


async def _next_beat(period_s: float) -> None:
    """Loops on a common beat wake the process once between them, and waking is most of the cost."""
    early_s = 0.002  # timers have a resolution of 1 ms, and may fire just before their beat
    await asyncio.sleep(period_s + early_s - (time.monotonic() + early_s) % period_s)
