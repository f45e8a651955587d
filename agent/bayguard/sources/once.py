"""Reads every point once, for the commands that work beside the daemon."""

import asyncio
import contextlib

from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.config.devices import ModbusDevice
from bayguard.core.readings import Reading
from bayguard.links.modbus import Lines
from bayguard.sources.modbus import Poller
from bayguard.sources.sensors import Sensors

PATIENCE_S = 10  # for a sensor that publishes


async def read_once(config: Config, clock: Clock, points: list[str]) -> dict[str, Reading]:
    readings = await _listen(config, clock, points)

    async def poll(name: str, device: ModbusDevice) -> None:
        async for each in Poller(device, lines.link(device), clock).poll():
            readings.update({f"{name}.{point}": reading for point, reading in each.items()})

    wanted = {name: config.devices[name] for name in (point.partition(".")[0] for point in points)}
    with Lines() as lines:
        await asyncio.gather(
            *(poll(n, d) for n, d in wanted.items() if isinstance(d, ModbusDevice))
        )
    silent = Reading.awaited(clock.now_s(), 0)._replace(fault=f"no message in {PATIENCE_S} s")
    return {point: readings.get(point, silent) for point in points}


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
