"""The wire under Modbus: connecting, taking turns, pausing, and outwaiting late replies."""

import asyncio
import contextlib
import logging
import termios
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from pymodbus import FramerType
from pymodbus.client import AsyncModbusSerialClient, AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu

from bayguard.config.devices import ModbusDevice

RECONNECT_S = 0.5
DEAD_SHARE = 0.05  # of a shared line's time, for finding out whether a dead unit is back
LONGEST_REST_S = 10

Request = Callable[[], Awaitable[ModbusPdu]]

# It logs every failed request; the alarms say the same once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class LinkError(Exception):
    """A request gave no usable answer."""


class Line:
    """A TCP connection with one user."""

    def __init__(self, device: ModbusDevice) -> None:
        self._place = device.place
        # pymodbus would resend a stale write, and back off for minutes: both are done here instead.
        options: dict[str, Any] = {"timeout": device.timeout_s, "retries": 0, "reconnect_delay": 0}
        options["framer"] = FramerType.RTU if device.bus else FramerType.SOCKET
        self.client = (
            AsyncModbusTcpClient(address[0], port=address[1], **options)
            if (address := device.tcp or device.rtu_over_tcp)
            else AsyncModbusSerialClient(device.place, **device.port_options, **options)
        )
        self._connect_after_s = self._connected_s = 0.0
        self._ended_s: dict[int, float] = {}  # each unit's last request

    async def ask(
        self, device: ModbusDevice, function: str, request: Request, urgent: bool
    ) -> ModbusPdu:
        task = asyncio.current_task()
        assert task
        cancelled = task.cancelling()
        try:
            return await self._take_turn(device, function, request, urgent)
        finally:
            # On Python 3.11 pymodbus loses a cancellation that comes with a reply, and so a stop.
            if task.cancelling() > cancelled:
                raise asyncio.CancelledError

    async def connect(self) -> None:
        if time.monotonic() >= self._connect_after_s:
            with contextlib.suppress(termios.error):  # a port that refuses these settings
                await self.client.connect()
            self._connected_s = time.monotonic()
            self._connect_after_s = self._connected_s + RECONNECT_S * (not self.client.connected)
        if not self.client.connected:
            raise LinkError(f"no connection to {self._place}")

    async def _take_turn(
        self, device: ModbusDevice, function: str, request: Request, urgent: bool
    ) -> ModbusPdu:
        return await self._exchange(device, request)

    async def _exchange(self, device: ModbusDevice, request: Request) -> ModbusPdu:
        if not self.client.connected:
            await self.connect()
        if device.connect_pause_s or device.request_pause_s:
            await self._pause(device)
        try:
            return await request()
        # uvloop raises RuntimeError if the device hung up while the connection was being made.
        except (ModbusException, OSError, RuntimeError) as error:
            self._unanswered()
            raise LinkError(f"no reply from {self._place}") from error
        finally:
            self._ended_s[device.unit] = time.monotonic()

    async def _pause(self, device: ModbusDevice) -> None:
        until_s = max(
            self._connected_s + device.connect_pause_s,
            self._ended_s.get(device.unit, 0) + device.request_pause_s,
        )
        if (left_s := until_s - time.monotonic()) > 0:
            await asyncio.sleep(left_s + 1e-3)  # timers round to 1 ms

    def _unanswered(self) -> None:
        """A new connection has no late replies, and finds a peer that lost power."""
        self.client.close()


class Bus(Line):
    """A serial line, near or behind a converter. Its units share it, one request at a time."""

    def __init__(self, device: ModbusDevice) -> None:
        super().__init__(device)
        self._near = bool(device.serial)
        # RTU ends a frame by silence, which pymodbus does not keep. Timers round to 1 ms.
        self._silence_s = max(3.5 * 11 / device.baud, 1.75e-3) + 1e-3
        self._queue, self._wire = asyncio.Lock(), asyncio.Lock()
        self._misses = Counter[int]()  # in a row, by unit
        self._rest_until_s: dict[int, float] = {}
        self._quiet_until_s: dict[tuple[int, str], float] = {}
        self._owed: set[tuple[int, str]] = set()  # replies that may still come

    async def _take_turn(
        self, device: ModbusDevice, function: str, request: Request, urgent: bool
    ) -> ModbusPdu:
        """An urgent request waits only for the one that is on the wire."""
        unit, kind = device.unit, (device.unit, function)
        await self._pause(device)  # while the others use the line
        async with contextlib.nullcontext() if urgent else self._queue, self._wire:
            if time.monotonic() < max(
                self._quiet_until_s.get(kind, 0), self._rest_until_s.get(unit, 0)
            ):
                raise LinkError(f"no reply from {self._place}")
            if not self.client.connected:
                await self.connect()
            await asyncio.sleep(self._silence_s)
            try:
                reply = await self._exchange(device, request)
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
            self.client.close()
