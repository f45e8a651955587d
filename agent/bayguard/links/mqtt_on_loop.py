"""The agent's main connection. Waking a thread costs more than sending a message, so the event
loop drives the socket, which never blocks. Connecting and the hook for messages stay off it."""

import asyncio
import contextlib
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from paho.mqtt.client import MQTTMessage

from bayguard.links.mqtt import MqttLink

RETRY_S, LAST_WORDS_S = 1, 2


class LoopLink(MqttLink):
    _socket: Any = None  # while the loop has it
    _unhandled, _corked = 0, False

    async def __aenter__(self) -> Self:
        self._loop, self._worker = asyncio.get_running_loop(), ThreadPoolExecutor(1, "broker")
        self._closed = asyncio.Event()
        self._client.on_socket_close = lambda *_: self._let_go()
        self._prepare()
        self._task = asyncio.create_task(self._stay_connected())
        return self

    async def __aexit__(self, *_: object) -> None:
        """Waits until what is queued has been sent."""
        self._task.cancel()
        if self._socket:
            self._client.disconnect()
            self._flush()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), LAST_WORDS_S)
            self._let_go()

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> int:
        """The messages of one turn of the loop leave as one packet, which wakes the broker once."""
        if not self._corked:
            self._cork(True)
            self._loop.call_soon(self._cork, False)
        return super().publish(topic, payload, qos, retain)

    @property
    def connected(self) -> bool:
        return self._socket is not None and super().connected

    def acknowledge(self, message: MQTTMessage) -> None:
        if self.connected:  # else the broker sends it again
            super().acknowledge(message)
            self._flush()

    async def _stay_connected(self) -> None:
        while True:
            try:
                await self._loop.run_in_executor(self._worker, self._client.reconnect)
            except (OSError, ValueError) as error:
                self._complain(f"cannot be reached: {error}")
            else:
                self._socket = self._client.socket()
                self._closed.clear()
                self._listen()
            while self._socket:
                self._client.loop_misc()
                self._flush()
                await asyncio.sleep(1)
            await asyncio.sleep(RETRY_S)

    def _listen(self) -> None:
        if self._socket and not self._unhandled:
            self._loop.add_reader(self._socket, self._read)
            self._read_decrypted()

    def _read(self) -> None:
        if self._socket and not self._unhandled:
            try:
                self._client.loop_read()
            except Exception as error:  # a malformed packet would be read again for ever
                self._complain(f"sent what is not MQTT: {error!r}")
                self._let_go()
            self._flush()
            self._read_decrypted()

    def _read_decrypted(self) -> None:
        """What TLS has taken off the socket already wakes no one."""
        if isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
            self._loop.call_soon(self._read)

    def _cork(self, corked: bool) -> None:
        self._corked = corked
        if self._socket:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, corked)
            self._flush()

    def _flush(self) -> None:
        if self._socket and self._client.want_write():
            self._loop.add_writer(self._socket, self._write)

    def _write(self) -> None:
        self._client.loop_write()
        if self._socket and not self._client.want_write():
            self._loop.remove_writer(self._socket)

    def _let_go(self) -> None:
        if self._socket:
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            self._socket = None
            self._closed.set()

    def _received(self, message: MQTTMessage) -> None:
        """Nothing more is read meanwhile, so that a flood backs up in the broker."""
        self._unhandled += 1
        self._loop.remove_reader(self._socket)
        handling = self._loop.run_in_executor(self._worker, super()._received, message)
        handling.add_done_callback(self._handled)

    def _handled(self, _: object) -> None:
        self._unhandled -= 1
        self._listen()
