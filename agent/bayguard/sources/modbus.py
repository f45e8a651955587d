"""Polls a Modbus device."""

from collections.abc import AsyncIterator, Sequence

from bayguard.clock import Clock
from bayguard.config.devices import ModbusDevice
from bayguard.core.readings import Reading
from bayguard.links.modbus import AddressError, LinkError, ModbusLink
from bayguard.sources.registers import Request, decode, plan


class Poller:
    def __init__(self, device: ModbusDevice, link: ModbusLink, clock: Clock) -> None:
        self._link = link
        self._clock, self._life_s = clock, device.max_age_s * clock.rate
        self._requests = plan(device)
        self.latest = dict.fromkeys(device.points, Reading.awaited(clock.now_s(), 0))
        self.words: dict[str, Sequence[int]] = {}  # as they last came

    async def poll(self) -> AsyncIterator[dict[str, Reading]]:
        """Yields after each request, so that a counter does not wait for the other points."""
        for index, request in enumerate(self._requests):
            asked_s = self._clock.now_s()  # the value may be this old, however late the reply
            try:
                words = await self._link.read(request.table, request.address, request.words)
            except LinkError as error:
                if isinstance(error, AddressError) and len(request.points) > 1:
                    # One absent address must not cost its neighbours. The halves come next.
                    self._requests[index + 1 : index + 1] = request.halves()
                    request.points.clear()
                # One lost reply is no reason to block: the last reading stands until it is stale.
                self.latest |= {
                    n: self.latest[n]._replace(fault=str(error)) for n in request.points
                }
            else:
                self._take(request, words, asked_s)
            yield {name: self.latest[name] for name in request.points}
        self._requests = [request for request in self._requests if request.points]

    def _take(self, request: Request, words: Sequence[int], asked_s: float) -> None:
        for name, point in request.points.items():
            start = point.address - request.address
            own, last = words[start : start + point.words], self.latest[name]
            same, self.words[name] = own == self.words.get(name) and not last.fault, own
            try:
                value, fault = last.value if same else decode(point, own), ""
            except ValueError as error:
                value, fault = None, str(error)
            self.latest[name] = Reading(value, asked_s, asked_s + self._life_s, fault)
        for name, point in request.points.items():
            for status, healthy in point.valid_if.items():
                if (shown := self.latest[status].good(asked_s)) != healthy:
                    fault = (
                        f"its {status} is {'unknown' if shown is None else shown}, not {healthy}"
                    )
                    self.latest[name] = self.latest[name]._replace(value=None, fault=fault)
