"""The running agent: wires sources to the core, and the core to outputs."""

import asyncio
import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from paho.mqtt.client import MQTTMessage

from bayguard import config as configuration
from bayguard import control, vetting
from bayguard.catalogue import AGENT
from bayguard.clock import Clock, dated
from bayguard.config import Config
from bayguard.config.devices import ModbusDevice, MqttDevice
from bayguard.config.models import Models
from bayguard.core.alarms import Conditions
from bayguard.core.readings import Payload, Reading
from bayguard.core.requests import Reload, Request, Status
from bayguard.daemon.beats import Beats
from bayguard.daemon.decider import Decider
from bayguard.daemon.devices import Devices
from bayguard.daemon.inbox import Inbox
from bayguard.daemon.keeper import Keeper
from bayguard.daemon.page import Page
from bayguard.daemon.parts import Key, Parts, Plan
from bayguard.daemon.polling import Polling
from bayguard.daemon.recorder import Recorder
from bayguard.daemon.records import RecordWatcher
from bayguard.daemon.reporter import Reporter
from bayguard.daemon.streams import Streams
from bayguard.errors import CheckError, InputError
from bayguard.housekeeping import Housekeeping
from bayguard.links.modbus import Lines
from bayguard.links.mqtt_on_loop import LoopLink
from bayguard.links.topics import Topics
from bayguard.outputs import register_map
from bayguard.outputs.outbox import Outbox
from bayguard.outputs.permit import PermitOutput
from bayguard.outputs.publisher import Publisher
from bayguard.outputs.scada import ScadaServer
from bayguard.sources.sensors import Sensors
from bayguard.store import Store
from bayguard.store.state import awaited

CHECKPOINT_S = 300  # the most cooling that a power cut can forfeit
FIXED = ("site", "state_dir", "mqtt")  # until a restart


class Daemon:
    def __init__(
        self, path: Path, config: Config, models: Models, store: Store, clock: Clock
    ) -> None:
        self._path, self._store, self._clock = path, store, clock
        state, self._failures = store.load(), models.failures(config)
        self._site = site = state.resume(config, clock, models)
        self._tasks, self._lines, self._beats = asyncio.TaskGroup(), Lines(), Beats()
        self._parts, self._reloading = Parts(self._tasks), asyncio.Lock()
        self._readers = ThreadPoolExecutor(1, "records")

        topics, self._inbox = Topics(config.site), Inbox(site, clock, self._handled)
        self._link = link = LoopLink(config.mqtt, {}, f"bayguard-{config.site}")
        link.on_message = self._inbox.receive
        link.on_connect = partial(asyncio.get_running_loop().call_soon, self._connected)
        publisher, self._outbox = Publisher(link, topics), Outbox(link, topics)
        self._devices, self._recorder = (
            Devices(publisher, clock),
            Recorder(config.state_dir, clock.rate),
        )
        self._reporter = Reporter(site, clock, publisher, self._recorder, self._faults, self._coil)
        self._keeper = Keeper(store, state, site, self._outbox, clock)
        self._housekeeping = Housekeeping({self._keeper.checkpoint: CHECKPOINT_S})
        self._decider = Decider(
            site, clock, self._reporter, self._keeper, self._housekeeping.follow_clock
        )

    async def run(self) -> None:
        """Until cancelled. If any task fails, all stop, and the permits fall."""
        async with self._link:
            with contextlib.ExitStack() as stack:
                stack.callback(self._reporter.stopped)
                stack.callback(self._housekeeping.stop)
                stack.enter_context(self._lines)
                async with self._tasks as tasks:
                    self._arrange()
                    tasks.create_task(self._decider.run(self._beats))
                    for service in (self._reporter, self._keeper, self._recorder):
                        tasks.create_task(service.run())
                    tasks.create_task(control.serve(self._site.config.state_dir, self._answer))

    def reload_soon(self) -> None:
        """For a signal, which cannot be answered: a refusal is an event."""

        async def reload() -> None:
            with contextlib.suppress(CheckError, InputError):
                await self._reload()

        self._tasks.create_task(reload())

    async def _reload(self) -> None:
        async with self._reloading:
            site, before = self._site, self._site.config
            try:
                config, models = await asyncio.to_thread(self._read_again)
            except (CheckError, InputError) as error:
                cause = " ".join(f"the configuration, and keeps the old one: {error}".split())
                site.emit(AGENT, {"kind": "refused", "cause": cause[:600]})
                raise
            site.reconfigure(config, models, awaited(self._clock))
            self._keeper.forget(site.stored)
            self._reporter.reconfigured(
                {n: s for n, s in before.breakers.items() if n not in config.breakers}
            )
            ending = self._arrange()
            site.emit(AGENT, {"kind": "reload"})
            await self._commit()
            await asyncio.gather(*ending, return_exceptions=True)
            links = [each.link for each in self._parts.of(Polling).values()]
            self._lines.keep_only(links + [each.link for each in self._decider.outputs.values()])

    def _read_again(self) -> tuple[Config, Models]:
        try:
            models = vetting.rated(config := configuration.load(self._path), self._path)
        except (CheckError, InputError):
            raise
        except Exception as error:  # nothing in a file may end the running agent
            raise InputError(str(error)) from error
        for key in FIXED:
            if getattr(config, key) != getattr(self._site.config, key):
                raise InputError(f"{self._path}: {key}: Changes only with a restart")
        failures = models.failures(config)
        # One that had failed already must not keep another from being mended.
        if new := [told for key, told in failures.items() if key not in self._failures]:
            raise CheckError("\n".join(new))
        self._failures = failures
        return config, models

    def _arrange(self) -> list[asyncio.Task[None]]:
        ending = self._parts.arrange(dict(self._plans(self._site.config)))
        self._decider.outputs = self._parts.of(PermitOutput)
        self._link.subscribe(self._inbox.subscriptions)
        for sensors in self._parts.of(Sensors).values():
            sensors.configure(self._site.config)
        return ending

    def _plans(self, config: Config) -> Iterator[tuple[Key, Plan]]:
        site, clock, decider = self._site, self._clock, self._decider
        used = config.readers()
        for name, device in config.devices.items():
            if isinstance(device, ModbusDevice):
                points = [point for point in device.points if f"{name}.{point}" in used]
                link = self._lines.link(device, user=(name, "poll"))
                polling = partial(
                    Polling,
                    name,
                    device,
                    points,
                    link,
                    clock,
                    self._beats,
                    decider.read,
                    self._devices,
                )
                yield (name, "poll"), Plan((device, points), polling)
        for name, breaker in config.breakers.items():
            if permit := breaker.permit:
                device = config.modbus(permit.device)
                link = self._lines.link(device, urgent=True, user=(name, "permit"))
                settings = permit, device.line_settings, device.unit, device.request_pause_s
                yield (name, "output_lost"), Plan(settings, partial(PermitOutput, permit, link))
            if breaker.records:
                watcher = partial(
                    RecordWatcher, config, name, site, clock, self._readers, self._commit
                )
                yield (name, "records_lost"), Plan(breaker, watcher)
        if any(isinstance(device, MqttDevice) for device in config.devices.values()):
            yield (AGENT, "sensors"), Plan(None, partial(Sensors, config, clock, self._hear))
        if streamed := {n: each for n, each in config.breakers.items() if each.current_stream}:
            yield (
                (AGENT, "streams"),
                Plan(streamed, partial(Streams, config, site, clock, decider.react)),
            )
        if config.scada:
            layout = config.scada, *register_map.blocks(config)
            yield (
                (AGENT, "scada_failed"),
                Plan(layout, partial(ScadaServer, config, self._reporter.latest)),
            )
        if config.web:
            page = partial(Page, config.web.listen, site, clock, self._reporter, self._status)
            yield (AGENT, "web_failed"), Plan(config.web, page)

    def _faults(self, kind: str, asset: str) -> Conditions:
        """A service's job is named after the alarm for its fault."""
        fault = partial(self._parts.fault, asset)
        if kind == "breaker":
            streams = self._parts.get((AGENT, "streams"))
            return {
                "output_lost": fault("output_lost"),
                "records_lost": fault("records_lost"),
                "stream_lost": streams.fault(asset) if isinstance(streams, Streams) else None,
            }
        damage, self._store.set_aside = self._store.set_aside, None
        return {
            "store_failed": self._store.fault,
            "store_damaged": damage,
            "trends_failed": self._recorder.fault,
            "broker_lost": None
            if self._link.connected
            else "{}:{}".format(*self._site.config.mqtt.address),
            "scada_failed": fault("scada_failed"),
            "web_failed": fault("web_failed"),
        }

    def _coil(self, name: str) -> bool | None:
        return output.confirmed if (output := self._decider.outputs.get(name)) else None

    def _status(self) -> Payload:
        return self._reporter.status() | {
            "site": self._site.config.site,
            "devices": self._devices.health(self._site.config),
            "undelivered_events": self._keeper.undelivered,
            "trend_writes": self._recorder.writes,
            "decided_s": self._decider.ticked_s,
        }

    def _hear(self, readings: dict[str, Reading]) -> None:
        self._decider.read(readings, always=True)
        self._devices.heard(readings)

    def _handled(self, message: MQTTMessage, breakers: list[str]) -> None:
        self._decider.react(breakers)
        if message.qos:  # the broker keeps a waveform until it is on our disk
            self._keeper.soon(partial(self._link.acknowledge, message))

    def _connected(self) -> None:
        self._reporter.connected()
        self._outbox.retry()

    async def _answer(self, request: Request) -> Payload:
        if isinstance(request, Status):
            return self._status()
        if isinstance(request, Reload):
            await self._reload()
            return {}
        outcome = dated(self._site.obey(self._clock.now_s(), request, "cli"))
        await self._commit()
        return outcome | {"store_fault": self._store.fault}

    async def _commit(self) -> None:
        self._decider.decide(self._site.config.breakers)
        self._reporter.all_soon()
        await self._keeper.commit()
