"""A Modbus TCP server that can only be read.

pymodbus's own server would also answer diagnostics, which can silence it, and cannot pace a client.
"""

import asyncio
import contextlib
import ipaddress
import struct
from collections.abc import Callable

from bayguard.config import Config
from bayguard.core.readings import Payload
from bayguard.outputs import register_map
from bayguard.outputs.register_map import BLOCK

READS = (3, 4)
ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE = 1, 2, 3
PACE_S = 0.02  # between a client's requests, so that none can take the decision loop's time
RETRY_S = 2


class ScadaServer:
    def __init__(self, config: Config, state: Callable[[str, str], Payload]) -> None:
        """`state` gives an asset's latest, by kind and name."""
        assert config.scada
        self.fault: str | None = None
        self._settings, self._state = config.scada, state
        self._blocks = {block.address: block for block in register_map.blocks(config)}
        self._clients: set[asyncio.StreamWriter] = set()

    async def run(self) -> None:
        """A port that is taken is an alarm, and does not stop the interlock."""
        while True:
            try:
                server = await asyncio.start_server(self._serve, *self._settings.listen, limit=4096)
                break
            except OSError as error:
                self.fault = str(error)
                await asyncio.sleep(RETRY_S)
        self.fault = None
        try:
            await asyncio.Future()
        finally:
            server.close()
            for writer in self._clients:
                writer.transport.abort()

    def answer(self, request: bytes) -> bytes:
        function = request[0]
        if function not in READS:
            return bytes([function | 0x80, ILLEGAL_FUNCTION])
        address, count = struct.unpack(">2H", request[1:]) if len(request) == 5 else (0, 0)
        if not 1 <= count <= 125:
            return bytes([function | 0x80, ILLEGAL_VALUE])
        words = []
        for start in range(address - address % BLOCK, address + count, BLOCK):
            if not (block := self._blocks.get(start)):
                return bytes([function | 0x80, ILLEGAL_ADDRESS])
            words += block.words(self._state(block.kind, block.asset))
        return struct.pack(f">2B{count}H", function, 2 * count, *words[address % BLOCK :][:count])

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._admits(writer.get_extra_info("peername")):
            self._clients.add(writer)
            # It left or fell silent, or the agent is stopping, which Python 3.11 would log.
            with contextlib.suppress(EOFError, OSError, RuntimeError, asyncio.CancelledError):
                while await asyncio.wait_for(self._exchange(reader, writer), self._settings.idle_s):
                    pass
            self._clients.remove(writer)
        writer.transport.abort()

    def _admits(self, peer: tuple[str, int] | None) -> bool:
        if not peer or len(self._clients) >= self._settings.max_clients:
            return False
        allowed = self._settings.allow
        return allowed is None or any(ipaddress.ip_address(peer[0]) in each for each in allowed)

    async def _exchange(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        """Whether the client speaks Modbus."""
        number, protocol, length, unit = struct.unpack(">3HB", await reader.readexactly(7))
        if protocol != 0 or not 2 <= length <= 254:
            return False
        reply = self.answer(await reader.readexactly(length - 1))
        writer.write(struct.pack(">3HB", number, 0, len(reply) + 1, unit) + reply)
        await writer.drain()
        await asyncio.sleep(PACE_S)
        return True
