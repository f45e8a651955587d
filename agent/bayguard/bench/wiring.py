"""Puts simulated modules on a real socket or serial port."""

import asyncio
import contextlib
import os
import socket
import tty
from collections.abc import AsyncIterator, Iterator
from typing import Any

from pymodbus.pdu import ModbusPdu
from pymodbus.server import ModbusSerialServer, ModbusTcpServer

from bayguard.bench.substation import IoModule
from bayguard.errors import InputError

BAUD = 19_200  # with no parity, which a pseudo-terminal would refuse
READS = (1, 2, 3, 4)


@contextlib.asynccontextmanager
async def serving(modules: list[IoModule], place: tuple[str, int] | str) -> AsyncIterator[None]:
    """By Modbus TCP at an address, or by RTU on a serial port."""

    def log_write(sending: bool, pdu: ModbusPdu) -> ModbusPdu:
        """Before the server can refuse it: a stray write may go to any unit or address."""
        if not sending and pdu.function_code not in READS:
            module = next((each for each in modules if each.unit == pdu.dev_id), modules[-1])
            values = getattr(pdu, "bits", None) or getattr(pdu, "registers", None) or [0]
            module.writes.append((pdu.function_code, getattr(pdu, "address", 0), values[0]))
        return pdu

    devices = [module.device() for module in modules]
    options: dict[str, Any] = {"ignore_missing_devices": True, "trace_pdu": log_write}
    server = (
        ModbusSerialServer(devices, port=place, baudrate=BAUD, **options)
        if isinstance(place, str)
        else ModbusTcpServer(devices, address=place, **options)
    )
    try:
        await server.serve_forever(background=True)
    except RuntimeError as error:
        where = place if isinstance(place, str) else "{}:{}".format(*place)
        raise InputError(f"cannot serve Modbus on {where}: it is missing, or in use") from error
    try:
        yield
    finally:
        await server.shutdown()


@contextlib.contextmanager
def null_modem() -> Iterator[tuple[str, str]]:
    """Two pseudo-terminals, joined as two serial ports are by a cable."""
    loop = asyncio.get_running_loop()
    (one, one_port), (other, other_port) = os.openpty(), os.openpty()

    def carry(source: int, sink: int) -> None:
        with contextlib.suppress(BlockingIOError):  # nobody listens, and a wire has no memory
            os.write(sink, os.read(source, 4096))

    for source, sink, port in ((one, other, one_port), (other, one, other_port)):
        tty.setraw(port)
        os.set_blocking(source, False)
        loop.add_reader(source, carry, source, sink)
    try:
        yield os.ttyname(one_port), os.ttyname(other_port)
    finally:
        for descriptor in (one, other, one_port, other_port):
            loop.remove_reader(descriptor)
            os.close(descriptor)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
