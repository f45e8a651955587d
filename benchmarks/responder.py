"""The least that a Modbus TCP server can do, in a process of its own, noting when it does it.

Each unit has 100 holding registers. The first counts its replies, and the rest follow from that,
so a subscriber can tell whether a value is right, and when it was sent.
"""

import asyncio
import multiprocessing
import struct
import time

import numpy as np
import uvloop

REGISTERS, AMBIENT, COUNTER, WATER = 100, 97, 98, 99
STRIDES = np.arange(REGISTERS) * 131


def registers(unit, reply, closings):
    words = (STRIDES * unit + reply) % 65_536
    words[AMBIENT:] = 200 + reply * 7 % 3, closings, 50 + reply * 5 % 3  # sensors have noise
    return words


def shared(*shape):
    return np.frombuffer(multiprocessing.RawArray("d", int(np.prod(shape)))).reshape(shape)


class Responder:
    def __init__(self, port, units):
        self.port, self.units = port, range(1, units + 1)
        self.sent_s = shared(units + 1, 65_536)  # by reply
        self.replies, self.closings, self.coils, self.silent = shared(4, units + 1)
        self.shown, self.shown_s, self.off_s = shared(3, units + 1)  # the count, and the coil
        self._process = multiprocessing.get_context("fork").Process(target=self._run, daemon=True)

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()

    def answer(self, unit, function, address, value):
        if function == 5:
            if self.coils[unit] and not value:
                self.off_s[unit] = time.monotonic()
            self.coils[unit] = bool(value)
            return struct.pack(">B2H", function, address, value)
        if function == 1:
            return bytes([function, 1, int(self.coils[unit])])
        self.replies[unit] = reply = (int(self.replies[unit]) + 1) % 65_536
        words = registers(unit, reply, closings := self.closings[unit])[address : address + value]
        self.sent_s[unit, reply] = time.monotonic()
        if self.shown[unit] != closings:
            self.shown[unit], self.shown_s[unit] = closings, self.sent_s[unit, reply]
        return bytes([function, 2 * value]) + words.astype(">u2").tobytes()

    def _run(self):
        responder = self

        class Connection(asyncio.Protocol):
            def connection_made(self, transport):
                self.write = transport.write

            def data_received(self, data):
                for number, unit, *request in struct.iter_unpack(">H4x2B2H", data):
                    if not responder.silent[unit]:
                        reply = responder.answer(unit, *request)
                        self.write(struct.pack(">3HB", number, 0, len(reply) + 1, unit) + reply)

        async def serve():
            loop = asyncio.get_running_loop()
            server = await loop.create_server(Connection, "127.0.0.1", self.port, backlog=1000)
            await server.serve_forever()

        uvloop.run(serve())
