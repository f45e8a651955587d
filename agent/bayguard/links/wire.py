"""One open Modbus connection. pymodbus makes and checks the frames.

Its clients would add a lock, retries and reconnecting, which a line does in its own way, and would
notice a hang-up only at the timeout.
"""

import asyncio
import logging
import termios
from typing import Self

from pymodbus.exceptions import ModbusException
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import ModbusPdu
from pymodbus.transport.serialtransport import create_serial_connection

from bayguard.config.devices import ModbusDevice
from bayguard.links import pdus  # noqa: F401

Reply = asyncio.Future[ModbusPdu | None]

# It logs every bad frame; the alarms say the same once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Wire(asyncio.Protocol):
    """It has one request under way at a time."""

    def __init__(self, device: ModbusDevice) -> None:
        self._framer = (FramerRTU if device.bus else FramerSocket)(False, None)
        self._timeout_s, self._loop = device.timeout_s, asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._reply: Reply = self._loop.create_future()
        self._timer: asyncio.TimerHandle | None = None
        self._request = self._received = b""
        self._number = 0

    @classmethod
    async def opened(cls, device: ModbusDevice) -> Self | None:
        wire = cls(device)
        try:
            async with asyncio.timeout(device.timeout_s):
                wire._transport, _ = await (
                    wire._loop.create_connection(lambda: wire, *address)
                    if (address := device.tcp or device.rtu_over_tcp)
                    else create_serial_connection(
                        wire._loop, lambda: wire, device.place, **device.port_options
                    )
                )
        except (OSError, termios.error):  # the latter from a port that refuses these settings
            return None
        return wire

    @property
    def is_open(self) -> bool:
        return self._transport is not None and not self._transport.is_closing()

    def send(self, request: bytes) -> Reply:
        """`request` starts with the unit and the function. The reply is None if none came."""
        self._end(None)
        self._request, self._received = request, b""
        self._number = self._framer.next_transaction_id(self._number)
        self._reply = self._loop.create_future()
        if self._transport and self.is_open:
            self._transport.write(self._framer.intern_encode(request, self._number))
            self._timer = self._loop.call_later(self._timeout_s, self._end, None)
        else:
            self._end(None)
        return self._reply

    def close(self) -> None:
        if self._transport:
            self._transport.close()
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._end(None)

    def data_received(self, data: bytes) -> None:
        """Frames for another unit, request or function are skipped."""
        self._received += data
        while self._received and self._timer:
            unit, function = self._request[:2]
            try:
                used, reply = self._framer.handleFrame(self._received, unit, self._number)
            except ModbusException:  # a whole frame that makes no sense
                used, reply = len(self._received), None
            self._received = self._received[used:]
            if reply is None:
                break
            if reply.function_code & 0x7F == function:
                self._end(reply)
        if len(self._received) > self._framer.MAX_SIZE:
            self._received = b""

    def _end(self, reply: ModbusPdu | None) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._reply.done():
            self._reply.set_result(reply)
