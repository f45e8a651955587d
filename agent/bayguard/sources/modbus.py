"""Polls a Modbus device."""

from collections.abc import AsyncIterator

from bayguard.clock import Clock
from bayguard.config.devices import ModbusDevice
from bayguard.core.readings import Reading
from bayguard.links.modbus import LinkError, ModbusLink
from bayguard.sources.registers import Request, decode, plan


class Poller:
    def __init__(self, device: ModbusDevice, link: ModbusLink, clock: Clock) -> None:
        self._link = link
        self._clock, self._life_s = clock, device.max_age_s * clock.rate
        self._requests = plan(device.points)
        self.latest = dict.fromkeys(device.points, Reading.awaited(clock.now_s(), 0))

    async def poll(self) -> AsyncIterator[dict[str, Reading]]:
        """Yields after each request, so that a counter does not wait for the other points."""
        for request in self._requests:
            readings = await self._read(request)
            self.latest |= readings
            yield readings

    async def _read(self, request: Request) -> dict[str, Reading]:
        asked_s = self._clock.now_s()  # the value may be this old, however late the reply
        try:
            words = await self._link.read(request.table, request.address, request.words)
        except LinkError as error:
            # One lost reply is no reason to block: the last reading stands until it is stale.
            return {name: self.latest[name]._replace(fault=str(error)) for name in request.points}
        readings = {}
        for name, point in request.points.items():
            start = point.address - request.address
            try:
                value, fault = decode(point, words[start : start + point.words]), ""
            except ValueError as error:
                value, fault = None, str(error)
            readings[name] = Reading(value, asked_s, asked_s + self._life_s, fault)
        return readings
