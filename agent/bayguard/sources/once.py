"""Reads every point once, for the commands that work beside the daemon."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.config.devices import ModbusDevice
from bayguard.core.readings import Reading
from bayguard.links.modbus import Lines
from bayguard.sources.hints import hints
from bayguard.sources.modbus import Poller
from bayguard.sources.sensors import Sensors

PATIENCE_S = 10  # for a sensor that publishes


class Finding(NamedTuple):
    reading: Reading
    words: Sequence[int] = ()
    hints: Sequence[str] = ()


async def read_once(config: Config, clock: Clock, points: list[str]) -> dict[str, Finding]:
    found = {point: Finding(each) for point, each in (await _listen(config, clock, points)).items()}

    async def poll(name: str, device: ModbusDevice) -> None:
        poller = Poller(device, link := lines.link(device), clock)
        await poller.poll()
        for point in device.points:
            reading = poller.reading(point)
            misread = "plausible" in reading.fault or "illegal" in reading.fault
            tips = await hints(device.points[point], link) if misread else []
            found[f"{name}.{point}"] = Finding(reading, poller.words(point), tips)

    wanted = {name: config.devices[name] for name in (point.partition(".")[0] for point in points)}
    with Lines() as lines:
        await asyncio.gather(
            *(poll(n, d) for n, d in wanted.items() if isinstance(d, ModbusDevice))
        )
    silent = Reading.awaited(clock.now_s(), 0)._replace(fault=f"no message in {PATIENCE_S} s")
    return {point: found.get(point, Finding(silent)) for point in points}


async def _listen(config: Config, clock: Clock, points: list[str]) -> dict[str, Reading]:
    readings, complete = dict[str, Reading](), asyncio.Event()

    def hear(new: dict[str, Reading]) -> None:
        readings.update(new)
        if awaited <= readings.keys():
            complete.set()

    sensors = Sensors(config, clock, hear)
    if not (awaited := sensors.points & set(points)):
        return readings
    async with sensors.link:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(complete.wait(), PATIENCE_S)
        return dict(readings)
