"""The real agent on a fast clock, watched only through its coil and its MQTT topics."""

import asyncio
import contextlib
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from paho.mqtt.client import MQTTMessage

from bayguard import config, control
from bayguard.bench.broker import embedded_broker
from bayguard.bench.substation import POINTS_TOML, IoModule, closing_message
from bayguard.bench.wiring import free_port, serving
from bayguard.clock import Clock
from bayguard.config.models import Models
from bayguard.config.signals import POLES
from bayguard.core.readings import Payload
from bayguard.core.requests import Commission
from bayguard.daemon import Daemon
from bayguard.errors import CheckError
from bayguard.links.mqtt import MqttLink
from bayguard.links.topics import Topics
from bayguard.store import Store

RATE = 600
PATIENCE_S = 60
STARTED_S = time.time()
CONFIG = """
site = "demo"
state_dir = "state"
mqtt = {{ port = {mqtt_port}, protocol = "3.1.1" }}
web = {{ listen = "127.0.0.1:{web_port}" }}

[devices.io]
tcp = "127.0.0.1:{modbus_port}"
poll_s = 0.02

[devices.io.points]
{points}
[breakers.q1]
resistor = "reference"
limit_c = 320
design_current_a = 1600
design_i2t_a2s = 26845
insertion_ms = 12
frequency_hz = 50
min_interval_s = 180
ambient = "io.ambient"
counter = "io.closings"
trust_mqtt_waveforms = true
permit = {{ device = "io", coil = 0, watchdog_s = 2 }}

[transformers.t1]
voltage_kv = 525
water_ppm = "io.water"
oil_temperature = "io.ambient"

[insulators.i1]
service_kv = 36
creepage_mm = 668
arcing_mm = 289
humidity_pct = "io.humidity"
esdd_mg_cm2 = "io.esdd"
"""


class DemoClock(Clock):
    def run_at(self, rate: float) -> None:
        self._origin, self.rate = self.stamp(), rate

    def wall_s(self) -> float:
        return STARTED_S + self.now_s()


async def play(keep: bool) -> None:
    mqtt_port, modbus_port, web_port = free_port(), free_port(), free_port()
    async with contextlib.AsyncExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory())
        path = Path(folder, "demo.toml")
        settings = _configure(path, mqtt_port=mqtt_port, modbus_port=modbus_port, web_port=web_port)

        module = IoModule()
        await cleanup.enter_async_context(embedded_broker(mqtt_port))
        await cleanup.enter_async_context(serving([module], ("127.0.0.1", modbus_port)))

        clock = DemoClock(RATE)
        story = Story(settings, module, clock)
        await cleanup.enter_async_context(story.link)
        store = cleanup.enter_context(Store(settings.state_dir))
        agent = asyncio.create_task(
            Daemon(path, settings, Models.load(settings), store, clock).run()
        )
        cleanup.push_async_callback(asyncio.wait, [agent])
        cleanup.callback(agent.cancel)
        print(f"A simulated 550 kV substation. The agent's clock runs {RATE} times fast.")
        print(
            f"Its page is at http://127.0.0.1:{web_port}/" + "; --keep keeps it there" * (not keep)
        )
        await story.tell()
        if keep:
            await story.close(
                "One more heavy closing, and the clock runs at its true rate.", 1600, 1
            )
            print(
                f"\nThe page stays at http://127.0.0.1:{web_port}/ until you press Ctrl-C.",
                flush=True,
            )
            await asyncio.shield(agent)


def _configure(path: Path, **ports: int) -> config.Config:
    path.write_text(CONFIG.format(**ports, points=POINTS_TOML))
    return config.load(path)


class Story:
    def __init__(self, settings: config.Config, module: IoModule, clock: DemoClock) -> None:
        self._settings, self._module, self._clock = settings, module, clock
        self._topics = topics = Topics(settings.site)
        self._seen: dict[str, Payload] = {}
        watched = (topics.breaker("q1"), topics.alarm("+", "+"))
        self.link = MqttLink(settings.mqtt, dict.fromkeys(watched, 0))
        self.link.on_message = self._receive

    async def tell(self) -> None:
        print("\nWith no history, the agent assumes that the resistor is at its limit.")
        await self._until(lambda: self._state.get("cause") == "hot")
        self._show()
        print("\nAn engineer declares it cold: bayguard commission q1")
        request = Commission(breaker="q1", by="the demo")
        await asyncio.to_thread(control.ask, self._settings.state_dir, request)
        await self._release()

        await self.close(
            "An ordinary closing. Its waveform proves a small rise: only the minimum wait.", 170
        )
        await self._release()
        await self.close(
            "A heavy closing, onto a fault. Another now could overheat the resistor.", 1600
        )
        await self._release()
        await self.close("Heavy again, on a resistor that is still warm: a longer wait.", 1600)
        await self._release()

        print("\nWater gets into the transformer's oil.")
        self._module.water_ppm = 45
        await self._alarm("t1", "oil_poor")
        print("\nSalt builds up on an insulator of the 60 kV yard.")
        self._module.esdd_mg_cm2 = 0.14
        await self._alarm("i1", "wash_due")

    async def _alarm(self, asset: str, name: str) -> None:
        alarm = self._topics.alarm(asset, name)
        await self._until(lambda: self._seen.get(alarm, {}).get("active"))
        print(f"  {self._time}  ALARM  {self._seen[alarm]['message']}")

    @property
    def _state(self) -> Payload:
        return self._seen.get(self._topics.breaker("q1"), {})

    @property
    def _time(self) -> str:
        return "{:2}:{:02}".format(*divmod(round(self._clock.now_s() / 60), 60))

    def _receive(self, message: MQTTMessage) -> None:
        self._seen[message.topic] = json.loads(message.payload)
        self.link.acknowledge(message)

    async def close(self, caption: str, rms_a: float, then_rate: float = RATE) -> None:
        print(f"\n{caption}")
        self._clock.run_at(1)  # or the minimum interval would be over in a blink
        count = self._module.closings = self._module.closings + 1
        await self._until(lambda: not self._module.permit and not self._state["permit"])
        for pole in POLES:
            message = closing_message(f"closing {count}", pole, rms_a, count)
            self.link.publish(self._topics.closing("q1"), json.dumps(message).encode(), qos=1)
        await asyncio.sleep(1)  # for the waveforms to be booked
        self._show()
        self._clock.run_at(then_rate)

    async def _release(self) -> None:
        """Shows the countdown every half hour, and then the release."""
        while True:
            await self._until(partial(self._permitted_or_past, self._clock.now_s() + 1800))
            await self._until(lambda: self._module.permit == self._state["permit"])
            self._show()
            if self._module.permit:
                return

    def _permitted_or_past(self, at_s: float) -> bool:
        return bool(self._state["permit"]) or self._clock.now_s() > at_s

    def _show(self) -> None:
        state = self._state
        hot_spot_c = max(pole["hot_spot_c"] for pole in state["poles"].values())
        verdict = (
            "permitted"
            if state["permit"]
            else f"blocked ({state['cause']}), wait {state['wait_s'] / 60:.0f} min"
        )
        coil = "ON " if self._module.permit else "off"
        print(f"  {self._time}  coil {coil}  hot spot {hot_spot_c:3.0f} °C  {verdict}", flush=True)

    async def _until(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise CheckError(f"the demo stalled; the breaker's last state was {self._state}")
            await asyncio.sleep(0.005)
