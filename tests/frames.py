"""A Modbus device written from the specification, with no library, on each kind of link."""

import asyncio
import contextlib
import os
import struct
import time
import tty

from bayguard.config.devices import ModbusDevice
from rig import free_port

LINKS = ["tcp", "serial", "rtu_over_tcp"]


def crc(frame):
    value = 0xFFFF
    for byte in frame:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ 0xA001 * (value & 1)
    return value.to_bytes(2, "little")


class Wire:
    """`units` maps a unit to its words by address. Like a real device, it answers in order."""

    def __init__(self, link, units):
        self.link, self.units, self.port = link, units, free_port()
        self.asked, self.connected_s = [], []  # when, unit, address, count
        self.delays_s, self.mangle, self.powered = [], lambda reply: reply, True
        self._epoch = 0

    @contextlib.asynccontextmanager
    async def plugged_in(self):
        if self.link != "serial":
            self.place = f"127.0.0.1:{self.port}"
            with contextlib.closing(
                await asyncio.start_server(self._accept, "127.0.0.1", self.port)
            ):
                yield self
            return
        far, near = os.openpty()
        tty.setraw(near)
        self.place, reader, loop = (
            os.ttyname(near),
            asyncio.StreamReader(),
            asyncio.get_running_loop(),
        )
        loop.add_reader(far, lambda: reader.feed_data(os.read(far, 256)))
        serving = asyncio.create_task(
            self._serve(reader, lambda reply: os.write(far, reply), lambda: True)
        )
        try:
            yield self
        finally:
            serving.cancel()
            loop.remove_reader(far)

    def device(self, **keys):
        return ModbusDevice.model_validate({self.link: self.place, "parity": "none", **keys})

    def lose_power(self):
        """Its connections are forgotten, and no one is told."""
        self.powered, self._epoch = False, self._epoch + 1

    async def _accept(self, reader, writer):
        self.connected_s.append(time.monotonic())
        epoch = self._epoch if self.powered else None
        with contextlib.suppress(EOFError, OSError, RuntimeError, asyncio.CancelledError):
            await self._serve(reader, writer.write, lambda: epoch == self._epoch)

    async def _serve(self, reader, send, remembered):
        while True:
            frame = await reader.readexactly(12 if self.link == "tcp" else 8)
            request = frame[6:] if self.link == "tcp" else frame[:6]
            assert self.link == "tcp" or frame[6:] == crc(request)
            unit, function, address, count = struct.unpack(">BBHH", request)
            self.asked.append((time.monotonic(), unit, address, count))
            if self.powered and remembered() and unit in self.units:
                reply = bytes([unit]) + self._answer(self.units[unit], function, address, count)
                await asyncio.sleep(self.delays_s.pop(0) if self.delays_s else 0)
                tcp = frame[:4] + struct.pack(">H", len(reply)) + reply
                send(self.mangle(tcp if self.link == "tcp" else reply + crc(reply)))

    @staticmethod
    def _answer(words, function, address, count):
        values = [words.get(each) for each in range(address, address + count)]
        if None in values:
            return bytes([function | 0x80, 2])
        data = struct.pack(f">{count}H", *values)
        if function in (1, 2):
            data = sum(bit << n for n, bit in enumerate(values)).to_bytes(
                (count + 7) // 8, "little"
            )
        return bytes([function, len(data)]) + data
