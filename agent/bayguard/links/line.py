"""A Modbus line: connecting, taking turns, pausing, and outwaiting late replies."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from pymodbus.pdu import ModbusPdu

from bayguard.config.devices import ModbusDevice
from bayguard.links.wire import Reply, Wire

RECONNECT_S = 0.5
DEAD_SHARE = 0.05  # of a shared line's time, for finding out whether a dead unit is back
LONGEST_REST_S = 10

Request = Callable[[], bytes]  # is called when the line is free


class LinkError(Exception):
    """A request gave no usable answer."""


class Line:
    """A TCP connection with one user. It never resends: a write would be stale by then."""

    def __init__(self, device: ModbusDevice) -> None:
        self._place = device.place
        self._wire: Wire | None = None
        self._connect_after_s = self._connected_s = 0.0
        self._ended_s: dict[int, float] = {}  # each unit's last request

    async def ask(
        self, device: ModbusDevice, function: str, request: Request, urgent: bool
    ) -> ModbusPdu:
        wire = await self._connected(device)
        if device.connect_pause_s or device.request_pause_s:
            await self._pause(device)
        reply = await self._send(wire, request())
        self._ended_s[device.unit] = time.monotonic()
        if reply is None:
            self._unanswered()
            raise LinkError(f"no reply from {self._place}")
        return reply

    def close(self) -> None:
        if self._wire:
            self._wire.close()

    async def _connected(self, device: ModbusDevice) -> Wire:
        if self._wire and self._wire.is_open:
            return self._wire
        self._wire = None
        if time.monotonic() >= self._connect_after_s:
            self._wire, self._connected_s = await Wire.opened(device), time.monotonic()
            self._connect_after_s = self._connected_s + RECONNECT_S * (not self._wire)
        if not self._wire:
            raise LinkError(f"no connection to {self._place}")
        return self._wire

    def _send(self, wire: Wire, request: bytes) -> Awaitable[ModbusPdu | None]:
        return wire.send(request)

    async def _pause(self, device: ModbusDevice) -> None:
        until_s = max(
            self._connected_s + device.connect_pause_s,
            self._ended_s.get(device.unit, 0) + device.request_pause_s,
        )
        if (left_s := until_s - time.monotonic()) > 0:
            await asyncio.sleep(left_s + 1e-3)  # timers round to 1 ms

    def _unanswered(self) -> None:
        """A new connection has no late replies, and finds a peer that lost power."""
        self.close()


class Bus(Line):
    """A serial line, near or behind a converter. Its units share it, one request at a time."""

    def __init__(self, device: ModbusDevice) -> None:
        super().__init__(device)
        self._near = bool(device.serial)
        # RTU ends a frame by silence, which pymodbus does not keep. Timers round to 1 ms.
        self._silence_s = max(3.5 * 11 / device.baud, 1.75e-3) + 1e-3
        self._queue, self._turn = asyncio.Lock(), asyncio.Lock()
        self._last: Reply | None = None
        self._misses = Counter[int]()  # in a row, by unit
        self._rest_until_s: dict[int, float] = {}
        self._quiet_until_s: dict[tuple[int, str], float] = {}
        self._owed: set[tuple[int, str]] = set()  # replies that may still come

    async def ask(
        self, device: ModbusDevice, function: str, request: Request, urgent: bool
    ) -> ModbusPdu:
        """An urgent request waits only for the one that is on the wire."""
        unit, kind = device.unit, (device.unit, function)
        await self._pause(device)  # while the others use the line
        async with contextlib.nullcontext() if urgent else self._queue, self._turn:
            if time.monotonic() < max(
                self._quiet_until_s.get(kind, 0), self._rest_until_s.get(unit, 0)
            ):
                raise LinkError(f"no reply from {self._place}")
            if self._last and not self._last.done():  # its asker was cancelled
                await asyncio.wait([self._last])
            await self._connected(device)
            await asyncio.sleep(self._silence_s)
            try:
                reply = await super().ask(device, function, request, urgent)
            except LinkError:
                self._miss(device, kind)
                raise
        self._misses[unit] = 0
        # RTU's replies have no number, so the first after a miss may answer the missed request.
        # The permit's requests are checked against what was written, and need not wait.
        if kind in self._owed and not urgent:
            self._owed.remove(kind)
            self._quiet_until_s[kind] = time.monotonic() + device.timeout_s
            raise LinkError(f"a reply from {self._place} may be late, and was discarded")
        return reply

    def _send(self, wire: Wire, request: bytes) -> Awaitable[ModbusPdu | None]:
        self._last = wire.send(request)
        return asyncio.shield(self._last)

    def _miss(self, device: ModbusDevice, kind: tuple[int, str]) -> None:
        now_s, unit = time.monotonic(), device.unit
        self._owed.add(kind)
        self._quiet_until_s[kind] = now_s + device.timeout_s
        self._misses[unit] += 1
        if self._misses[unit] > 1 and 0 in self._misses.values():  # and another answers
            self._rest_until_s[unit] = now_s + min(device.timeout_s / DEAD_SHARE, LONGEST_REST_S)

    def _unanswered(self) -> None:
        """One silent unit says nothing of the converter, but the silence of all does."""
        if not self._near and all(self._misses.values()):
            self.close()
