"""Modbus requests, with the checks that pymodbus leaves to its caller."""

import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from pymodbus.pdu import ModbusPdu, PDUexception

from bayguard.config.devices import BIT_TABLES, ModbusDevice
from bayguard.links import pdus  # noqa: F401
from bayguard.links.line import Bus, Line
from bayguard.links.line import LinkError as LinkError

EXCEPTIONS = {
    1: "unsupported function",
    2: "illegal address",
    3: "illegal length or value",
    4: "device failure",
    6: "device busy",
    10: "the gateway has no path",
    11: "no reply behind the gateway",
}


class AddressError(LinkError):
    """The device is there, but does not offer all that was asked for."""


class Lines(contextlib.AbstractContextManager["Lines"]):
    """Every user of TCP gets its own connection, so that a permit never queues behind a poll.
    A serial line has one master, and so is shared."""

    def __init__(self) -> None:
        self._lines: dict[object, Line] = {}

    def __exit__(self, *_: object) -> None:
        self.keep_only([])

    def link(self, device: ModbusDevice, urgent: bool = False, user: object = None) -> "ModbusLink":
        """The same `user` gets the same connection again."""
        if (key := (device.bus or user or object(), device.line_settings)) not in self._lines:
            self._lines[key] = Bus(device) if device.bus else Line(device)
        return ModbusLink(device, self._lines[key], urgent)

    def keep_only(self, links: Iterable["ModbusLink"]) -> None:
        used = {link.line for link in links}
        for key in [key for key, line in self._lines.items() if line not in used]:
            self._lines.pop(key).client.close()


class ModbusLink:
    def __init__(self, device: ModbusDevice, line: Line, urgent: bool) -> None:
        self._device, self.line, self._urgent = device, line, urgent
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
        bitwise = table in BIT_TABLES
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
        device = self._device
        reply = await self.line.ask(device, function, partial(request, device.unit), self._urgent)
        if isinstance(reply, PDUexception):
            code = int(reply.exception_code)
            error = AddressError if code in (2, 3) else LinkError
            raise error(f"Modbus exception {code}: {EXCEPTIONS.get(code, 'unknown')}")
        return reply
