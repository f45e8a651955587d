"""Polls a Modbus device."""

from collections.abc import AsyncIterator, Container, Sequence

from bayguard.clock import Clock
from bayguard.config.devices import ModbusDevice
from bayguard.core.readings import Reading
from bayguard.links.modbus import AddressError, LinkError, ModbusLink
from bayguard.sources.registers import Request, decode, plan


class Poller:
    """Most points are only published, so a `Reading` is made only on request."""

    def __init__(self, device: ModbusDevice, link: ModbusLink, clock: Clock) -> None:
        self._link = link
        self._clock, self._life_s = clock, device.max_age_s * clock.rate
        self._requests = plan(device)
        self.faults: dict[str, str] = {}
        self._values: dict[str, float | None] = dict.fromkeys(device.points)
        self._asked_s = dict.fromkeys(device.points, clock.now_s() - self._life_s)
        self._words: dict[str, Sequence[int]] = {}  # of those that are decoded, as they last came

    @property
    def values(self) -> dict[str, float | None]:
        return self._values | dict.fromkeys(self.faults) if self.faults else self._values

    def reading(self, name: str) -> Reading:
        at_s = self._asked_s[name]
        return Reading(self._values[name], at_s, at_s + self._life_s, self.faults.get(name, ""))

    def words(self, name: str) -> Sequence[int]:
        value = self._values[name]
        return self._words.get(name) or ([] if value is None else [int(value)])

    async def poll(self) -> AsyncIterator[Container[str]]:
        """Yields the points of each request, so that a counter does not wait for the others."""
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
                self.faults |= dict.fromkeys(request.points, str(error))
            else:
                self._take(request, words, asked_s)
            yield request.points
        self._requests = [request for request in self._requests if request.points]

    def _take(self, request: Request, words: Sequence[int], asked_s: float) -> None:
        values, faults = self._values, self.faults
        mended = [name for name in faults if name in request.points]
        for name in mended:
            del faults[name]
            self._words.pop(name, None)
        self._asked_s.update(dict.fromkeys(request.points, asked_s))
        values.update(
            zip(request.verbatim, map(words.__getitem__, request.verbatim.values()), strict=True)
        )
        for name, (point, place) in request.decoded.items():
            if (own := words[place]) != self._words.get(name):
                self._words[name] = own
                try:
                    values[name] = decode(point, own)
                except ValueError as error:
                    values[name], faults[name] = None, str(error)
        for name, status, healthy in request.conditions:
            if (shown := self.reading(status).good(asked_s)) != healthy:
                told = "unknown" if shown is None else shown
                values[name], faults[name] = None, f"its {status} is {told}, not {healthy}"
