"""Modbus requests, with the checks that pymodbus leaves to its caller."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from pymodbus.pdu import ModbusPdu, PDUexception, data_message

from bayguard.config.devices import BIT_TABLES, ModbusDevice
from bayguard.links.line import Bus, Line, Request
from bayguard.links.line import LinkError as LinkError

READS: dict[str, Callable[..., ModbusPdu]] = {
    "holding": data_message.PDUreadHoldingRegisters,
    "input": data_message.PDUreadInputRegisters,
    "coil": data_message.PDUreadCoils,
    "discrete": data_message.PDUreadDiscreteInputs,
}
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
            self._lines.pop(key).close()


class ModbusLink:
    def __init__(self, device: ModbusDevice, line: Line, urgent: bool) -> None:
        self._device, self._unit, self.line, self._urgent = device, device.unit, line, urgent

    async def read(self, table: str, address: int, count: int = 1) -> Sequence[int]:
        reply = await self._ask(table, lambda: _read(self._unit, table, address, count))
        bitwise = table in BIT_TABLES
        values = reply.bits if bitwise else reply.registers
        if len(values) != count + bitwise * (-count % 8):  # bits come in whole bytes
            raise LinkError(f"asked for {count} values and got {len(values)}")
        return values[:count]

    async def write_coil(self, address: int, on: Callable[[], bool]) -> bool:
        """Writes what `on` says once the line is free, and checks the echo."""
        sent: list[bool] = []

        def request() -> bytes:
            sent.append(on())
            return _write_coil(self._unit, address, sent[0])

        echo = await self._ask("write_coil", request)
        if (echo.address, echo.bits[:1]) != (address, sent):
            raise LinkError(f"the write to coil {address} got a wrong echo")
        return sent[0]

    async def write_register(self, address: int, value: int) -> None:
        pdu = data_message.PDUwriteSingleRegister(
            True, self._unit, address=address, registers=[value]
        )
        echo = await self._ask("write_register", pdu.to_bytes)
        if (echo.address, list(echo.registers)) != (address, [value]):
            raise LinkError(f"the write to register {address} got a wrong echo")

    async def _ask(self, function: str, request: Request) -> ModbusPdu:
        reply = await self.line.ask(self._device, function, request, self._urgent)
        if isinstance(reply, PDUexception):
            code = int(reply.exception_code)
            error = AddressError if code in (2, 3) else LinkError
            raise error(f"Modbus exception {code}: {EXCEPTIONS.get(code, 'unknown')}")
        return reply


@lru_cache(4096)
def _read(unit: int, table: str, address: int, count: int) -> bytes:
    return READS[table](True, unit, address=address, count=count).to_bytes()


@lru_cache(4096)
def _write_coil(unit: int, address: int, on: bool) -> bytes:
    return data_message.PDUwriteSingleCoil(True, unit, address=address, bits=[on]).to_bytes()
