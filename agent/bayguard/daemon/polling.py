"""Polls one Modbus device on the common beat, for the site and for subscribers."""

import asyncio
import time
from collections.abc import Callable, Iterable

from bayguard.clock import Clock
from bayguard.config.devices import ModbusDevice
from bayguard.core.readings import Reading
from bayguard.daemon.devices import Devices
from bayguard.links.modbus import ModbusLink
from bayguard.sources.modbus import Poller


class Polling:
    def __init__(
        self,
        name: str,
        device: ModbusDevice,
        used: Iterable[str],
        link: ModbusLink,
        clock: Clock,
        on_readings: Callable[[dict[str, Reading]], None],
        devices: Devices,
    ) -> None:
        """`used` are the points that an asset reads."""
        self._name, self._poll_s, self.link = name, device.poll_s, link
        self._poller, self._on_readings, self._devices = (
            Poller(device, link, clock),
            on_readings,
            devices,
        )
        self._used = {point: f"{name}.{point}" for point in used}

    async def run(self) -> None:
        poller, used = self._poller, self._used.items()
        while True:
            async for points in poller.poll():
                if readings := {
                    ours: poller.reading(name) for name, ours in used if name in points
                }:
                    self._on_readings(readings)
            self._devices.polled(self._name, poller.values, poller.faults)
            await next_beat(self._poll_s)


async def next_beat(period_s: float, phase: float = 0) -> None:
    """Loops on a common beat wake the process once between them, and waking is most of the cost."""
    early_s = min(0.002, period_s / 4)  # timers have a resolution of 1 ms, and may fire early
    await asyncio.sleep(
        period_s + early_s - (time.monotonic() + early_s - phase * period_s) % period_s
    )
