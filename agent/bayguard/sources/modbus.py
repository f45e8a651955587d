"""Polls a Modbus device."""

from collections.abc import Callable, Container, Sequence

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
        self._request_of = {name: each for each in self._requests for name in each.points}
        self._asked_s = dict.fromkeys(self._requests, clock.now_s() - self._life_s)
        self._words: dict[str, Sequence[int]] = {}  # of those that are decoded, as they last came

    @property
    def values(self) -> dict[str, float | None]:
        return self._values | dict.fromkeys(self.faults) if self.faults else self._values

    def reading(self, name: str) -> Reading:
        at_s = self._asked_s[self._request_of[name]]
        return Reading(self._values[name], at_s, at_s + self._life_s, self.faults.get(name, ""))

    def words(self, name: str) -> Sequence[int]:
        value = self._values[name]
        return self._words.get(name) or ([] if value is None else [int(value)])

    async def poll(self, on_points: Callable[[Container[str]], None] = lambda _: None) -> None:
        """`on_points` is told of each request's, so that a counter does not wait for the others."""
        for index, request in enumerate(self._requests):
            asked_s = self._clock.now_s()  # the value may be this old, however late the reply
            try:
                words = await self._link.read(request.table, request.address, request.words)
            except LinkError as error:
                if isinstance(error, AddressError) and len(request.points) > 1:
                    # One absent address must not cost its neighbours. The halves come next.
                    for half in reversed(request.halves()):
                        self._requests.insert(index + 1, half)
                        self._request_of |= dict.fromkeys(half.points, half)
                        self._asked_s[half] = self._asked_s[request]
                    request.points.clear()
                # One lost reply is no reason to block: the last reading stands until it is stale.
                self.faults |= dict.fromkeys(request.points, str(error))
            else:
                self._take(request, words, asked_s)
            on_points(request.points)
        self._requests = [request for request in self._requests if request.points]

    def _take(self, request: Request, words: Sequence[int], asked_s: float) -> None:
        values, faults = self._values, self.faults
        for name in faults.keys() & request.points.keys() if faults else ():
            del faults[name]
            self._words.pop(name, None)
        self._asked_s[request] = asked_s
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
