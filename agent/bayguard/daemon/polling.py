"""Polls one Modbus device on the common beat, for the site and for subscribers."""

import asyncio
from collections.abc import Callable, Container, Iterable

from bayguard.clock import Clock
from bayguard.config.devices import ModbusDevice
from bayguard.core.readings import Reading
from bayguard.daemon.beats import Beats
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
        beats: Beats,
        on_readings: Callable[[dict[str, Reading]], None],
        devices: Devices,
    ) -> None:
        """`used` are the points that an asset reads."""
        self._name, self._poll_s, self.link = name, device.poll_s, link
        self._poller, self._beats = Poller(device, link, clock), beats
        self._on_readings, self._devices = on_readings, devices
        self._used = {point: f"{name}.{point}" for point in used}

    async def run(self) -> None:
        poller = self._poller
        while True:
            await poller.poll(self._hand_on)
            for _ in range(2):  # the other replies are read, and then any coil written
                await asyncio.sleep(0)
            self._devices.polled(self._name, poller.values, poller.faults)
            await self._beats.next(self._poll_s)

    def _hand_on(self, points: Container[str]) -> None:
        reading, used = self._poller.reading, self._used.items()
        if readings := {ours: reading(name) for name, ours in used if name in points}:
            self._on_readings(readings)
