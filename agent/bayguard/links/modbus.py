"""Modbus over TCP or a serial line, with the checks that pymodbus leaves to its caller."""

import asyncio
import contextlib
import logging
import termios
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from pymodbus.client import AsyncModbusSerialClient, AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu, PDUexception

from bayguard.config.devices import ModbusDevice

RECONNECT_S = 0.5

Request = Callable[[], Awaitable[ModbusPdu]]

# It logs every failed request; the alarms say the same once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class LinkError(Exception):
    """A request gave no usable answer."""


class Line:
    """A TCP connection or a serial port, which carries one request at a time."""

    def __init__(self, device: ModbusDevice) -> None:
        self._device = device
        # pymodbus would resend a stale write, and back off for minutes: both are done here instead.
        patience: dict[str, Any] = {"timeout": device.timeout_s, "retries": 0, "reconnect_delay": 0}
        self.client = (
            AsyncModbusTcpClient(device.tcp[0], port=device.tcp[1], **patience)
            if device.tcp
            else AsyncModbusSerialClient(device.place, **device.port_options, **patience)
        )
        self._quiet_until_s: dict[object, float] = {}
        self._connect_after_s = 0.0
        self._queue, self._wire = asyncio.Lock(), asyncio.Lock()

    async def ask(self, kind: object, request: Request, urgent: bool) -> ModbusPdu:
        """Replies to one `kind` of request look alike. An urgent request waits only for the one
        that is on the wire."""
        task = asyncio.current_task()
        assert task
        cancelled = task.cancelling()
        try:
            if not self._device.serial:  # it has one user
                return await self._exchange(kind, request)
            async with contextlib.nullcontext() if urgent else self._queue, self._wire:
                # RTU ends a frame by silence, which pymodbus does not keep. Timers round to 1 ms.
                await asyncio.sleep(max(3.5 * 11 / self._device.baud, 1.75e-3) + 1e-3)
                return await self._exchange(kind, request)
        finally:
            # On Python 3.11 pymodbus loses a cancellation that comes with a reply, and so a stop.
            if task.cancelling() > cancelled:
                raise asyncio.CancelledError

    async def connect(self) -> None:
        if time.monotonic() >= self._connect_after_s:
            with contextlib.suppress(termios.error):  # a port that refuses these settings
                await self.client.connect()
            self._connect_after_s = time.monotonic() + RECONNECT_S * (not self.client.connected)
        if not self.client.connected:
            raise LinkError(f"no connection to {self._device.place}")

    async def _exchange(self, kind: object, request: Request) -> ModbusPdu:
        device = self._device
        if not self.client.connected:
            await self.connect()
        if time.monotonic() < self._quiet_until_s.get(kind, 0):
            raise LinkError(f"no reply from {device.place}")
        try:
            return await request()
        # uvloop raises RuntimeError if the device hung up while the connection was being made.
        except (ModbusException, OSError, RuntimeError) as error:
            # A late reply must not pass for the next one. RTU's have no number to tell by.
            if device.serial:
                self._quiet_until_s[kind] = time.monotonic() + device.timeout_s
            else:
                self.client.close()
            raise LinkError(f"no reply from {device.place}") from error


class Lines(contextlib.ExitStack):
    """Every user of TCP gets its own connection, so that a permit never queues behind a poll.
    A serial port opens only once, and so is shared."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: dict[object, Line] = {}

    def link(self, device: ModbusDevice, urgent: bool = False) -> "ModbusLink":
        if (key := device.serial or object()) not in self._lines:
            self._lines[key] = Line(device)
            self.callback(self._lines[key].client.close)
        return ModbusLink(device, self._lines[key], urgent)


class ModbusLink:
    def __init__(self, device: ModbusDevice, line: Line, urgent: bool) -> None:
        self._unit, self._line, self._urgent = device.unit, line, urgent
        self._client = client = line.client
        self._reads = {
            "holding": client.read_holding_registers,
            "input": client.read_input_registers,
            "coil": client.read_coils,
            "discrete": client.read_discrete_inputs,
        }

    async def read(self, table: str, address: int, count: int = 1) -> Sequence[int]:
        read = self._reads[table]
        reply = await self._ask(table, lambda unit: read(address, count=count, device_id=unit))
        bitwise = table in ("coil", "discrete")
        values = reply.bits if bitwise else reply.registers
        if len(values) != count + bitwise * (-count % 8):  # bits come in whole bytes
            raise LinkError(f"asked for {count} values and got {len(values)}")
        return values[:count]

    async def write_coil(self, address: int, on: Callable[[], bool]) -> bool:
        """Writes what `on` says once the line is free, and checks the echo."""
        sent: list[bool] = []

        def request(unit: int) -> Awaitable[ModbusPdu]:
            sent.append(on())
            return self._client.write_coil(address, sent[0], device_id=unit)

        echo = await self._ask("write_coil", request)
        if (echo.address, echo.bits[:1]) != (address, sent):
            raise LinkError(f"the write to coil {address} got a wrong echo")
        return sent[0]

    async def write_register(self, address: int, value: int) -> None:
        write = self._client.write_register
        echo = await self._ask("write_register", lambda unit: write(address, value, device_id=unit))
        if (echo.address, list(echo.registers)) != (address, [value]):
            raise LinkError(f"the write to register {address} got a wrong echo")

    async def _ask(
        self, function: str, request: Callable[[int], Awaitable[ModbusPdu]]
    ) -> ModbusPdu:
        unit = self._unit
        reply = await self._line.ask((unit, function), partial(request, unit), self._urgent)
        if isinstance(reply, PDUexception):
            raise LinkError(f"Modbus exception {reply.exception_code}")
        return reply
