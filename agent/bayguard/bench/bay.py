"""Sets the bench up around an agent of its own, or around one on a gateway."""

import asyncio
import contextlib
import json
import sys
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from paho.mqtt.client import MQTTMessage

from bayguard.bench import substation
from bayguard.bench.agents import Agent, ControlledAgent, OwnAgent
from bayguard.bench.observer import Observer
from bayguard.bench.player import Player
from bayguard.bench.substation import IoModule
from bayguard.bench.wiring import BAUD, free_port, null_modem, serving
from bayguard.config import BENCH_SITE
from bayguard.config.broker import MqttSettings
from bayguard.links.mqtt import MqttLink
from bayguard.links.topics import Topics

Link = Literal["tcp", "rtu"]

CONFIG = """\
# For the bench only: its model cools in seconds. Never wire this permit to a breaker.
site = "{site}"
state_dir = "bench-state"

[mqtt]  # add the gateway's own tls, username and password_file here
host = {host}
port = {port}
protocol = "{protocol}"

[devices.io]
{io_link}
unit = 1
poll_s = 0.1
points.closings = {{ table = "input", address = {at.CLOSINGS}, type = "uint32" }}
points.closed = {{ table = "discrete", address = {at.POSITION} }}

[devices.sensors]
{sensors_link}
unit = 2
poll_s = 0.25
points.ambient = {{ table = "holding", address = {at.AMBIENT}, type = "int16", scale = 0.1 }}
points.water = {{ table = "holding", address = {at.WATER}, type = "float32", order = "CDAB" }}
points.humidity = {{ table = "holding", address = {at.HUMIDITY}, type = "uint16", scale = 0.1 }}
points.esdd = {{ table = "holding", address = {at.ESDD}, type = "uint16", scale = 0.001 }}

[breakers.q1]
resistor = "quick"
limit_c = 320
design_current_a = 1600
design_i2t_a2s = 26845
insertion_ms = 12
frequency_hz = 50
min_interval_s = 2
match_s = 2
ambient = "sensors.ambient"
counter = "io.closings"
position = "io.closed"
trust_mqtt_waveforms = true
permit = {{ device = "io", coil = {at.PERMIT}, watchdog_s = 2, heartbeat_coil = {at.HEARTBEAT} }}

[transformers.t1]
voltage_kv = 525
water_ppm = "sensors.water"

[insulators.i1]
service_kv = 36
creepage_mm = 668
arcing_mm = 289
humidity_pct = "sensors.humidity"
esdd_mg_cm2 = "sensors.esdd"
"""


@dataclass(frozen=True)
class Layout:
    """With a serial line, one device is on it and the other on TCP. Without, both are on TCP."""

    mqtt: MqttSettings
    listen: tuple[str, int]
    serial: str | None  # the bench's end
    agent_serial: str | None
    io: Link
    slack_s: float

    @property
    def links(self) -> dict[str, str]:
        """By device."""
        return {"io": self.io, "sensors": "rtu" if self.serial and self.io == "tcp" else "tcp"}

    def agent_config(self) -> str:
        lines = {
            "tcp": "tcp = " + json.dumps("{}:{}".format(*self.listen)),
            "rtu": f'serial = {json.dumps(self.agent_serial)}\nbaud = {BAUD}\nparity = "none"',
        }
        return CONFIG.format(
            site=BENCH_SITE,
            host=json.dumps(self.mqtt.host),
            port=self.mqtt.address[1],
            protocol=self.mqtt.protocol,
            at=substation,
            **{f"{device}_link": lines[link] for device, link in self.links.items()},
        )


@contextlib.asynccontextmanager
async def around_own_agent(
    io: Link, slack_s: float, command: list[str], log: Path
) -> AsyncIterator[tuple[Layout, Player]]:
    with tempfile.TemporaryDirectory() as folder, null_modem() as (serial, agent_serial):
        mqtt = MqttSettings(port=free_port(), protocol="3.1.1")
        layout = Layout(mqtt, ("127.0.0.1", free_port()), serial, agent_serial, io, slack_s)
        path = Path(folder, "bench.toml")
        await asyncio.to_thread(path.write_text, layout.agent_config())
        agent = OwnAgent([*command, "run", "--config", str(path)], log)
        broker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bayguard.bench.broker", str(layout.mqtt.port)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            process_group=0,
        )
        try:
            assert broker.stdout
            await broker.stdout.readline()
            async with _player(layout, agent) as player:
                yield layout, player
        finally:
            await agent.control("kill")
            with contextlib.suppress(ProcessLookupError):
                broker.kill()
            await broker.wait()


@contextlib.asynccontextmanager
async def around_gateway(
    layout: Layout, control: list[str]
) -> AsyncIterator[tuple[Layout, Player]]:
    async with _player(layout, ControlledAgent(control) if control else None) as player:
        yield layout, player


@contextlib.asynccontextmanager
async def _player(layout: Layout, agent: Agent | None) -> AsyncIterator[Player]:
    modules = {"io": IoModule(unit=1), "sensors": IoModule(unit=2)}
    topics, loop = Topics(BENCH_SITE), asyncio.get_running_loop()
    observer = Observer(modules["io"], modules["sensors"], topics, layout.slack_s)
    link = MqttLink(layout.mqtt, observer.subscriptions)

    def receive(message: MQTTMessage) -> None:
        link.acknowledge(message)
        loop.call_soon_threadsafe(observer.hear, message)

    link.on_message = receive
    async with contextlib.AsyncExitStack() as stack:
        for kind, place in (("tcp", layout.listen), ("rtu", layout.serial)):
            if place and (here := [modules[d] for d, on in layout.links.items() if on == kind]):
                await stack.enter_async_context(serving(here, place))
        await stack.enter_async_context(link)
        yield Player(modules["io"], modules["sensors"], observer, link, topics, agent)
