"""The connection to the broker. It has its own thread, so a slow broker delays nothing."""

import asyncio
import contextlib
import logging
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from bayguard.config.broker import MqttSettings
from bayguard.links import credentials

KEEPALIVE_S = 10
SESSION_S = 3600  # the broker keeps waveforms for an absent agent this long
LARGEST_PACKET_BYTES = 16 << 20  # an MQTT 5 broker drops anything larger for us

log = logging.getLogger(__name__)


class Handover:
    """Runs steps on the event loop, for a link's thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()

    def __call__(self, *steps: Callable[[], object]) -> None:
        """In one turn, and each even if the one before it fails."""
        done, stack = threading.Event(), contextlib.ExitStack()
        for step in (done.set, *reversed(steps)):
            stack.callback(step)
        self._loop.call_soon_threadsafe(stack.close)
        done.wait(timeout=1)  # so that a flood backs up in the broker, and not in the loop


class MqttLink:
    """The `on_` hooks run on the link's thread. A `client_id` asks for a lasting session."""

    def __init__(
        self, settings: MqttSettings, subscriptions: dict[str, int], client_id: str = ""
    ) -> None:
        self.on_connect: Callable[[], object] = lambda: None
        self.on_disconnect: Callable[[], object] = lambda: None
        self.on_message: Callable[[MQTTMessage], object] = self.acknowledge
        self.on_delivered: Callable[[int, bool], object] = lambda mid, accepted: None
        self._address, self._subscriptions = settings.address, subscriptions
        self._lasting = bool(client_id)
        self._v5 = settings.protocol == "5"
        self._complained = False
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._v5 else not self._lasting,
            protocol=MQTTv5 if self._v5 else MQTTv311,
            manual_ack=True,
        )
        if settings.tls:
            client.tls_set_context(credentials.tls_context(settings.tls))
        if settings.username:
            password: Any = settings.password_file and credentials.password(settings.password_file)
            client.username_pw_set(settings.username, password)
        client.reconnect_delay_set(1, 2)
        # Otherwise an exception in a hook ends the thread, while the client still seems connected.
        client.suppress_exceptions = True
        client.on_socket_open = _send_at_once
        client.on_connect = self._connected
        # paho gives no cause, but calls this while it handles the exception.
        client.on_connect_fail = lambda *_: self._complain(f"cannot be reached: {sys.exception()}")
        client.on_disconnect = self._disconnected
        client.on_message = lambda _, __, message: self._received(message)

    async def __aenter__(self) -> Self:
        self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.stop)

    async def run(self) -> None:
        """Until cancelled."""
        async with self:
            await asyncio.Future()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def will(self, topic: str, payload: bytes) -> None:
        self._client.will_set(topic, payload, qos=1, retain=True)

    def subscribe(self, subscriptions: dict[str, int]) -> None:
        """In place of those before."""
        before, self._subscriptions = self._subscriptions, subscriptions
        if not self.connected:  # it subscribes when it connects
            return
        if gone := list(before.keys() - subscriptions.keys()):
            self._client.unsubscribe(gone)
        if new := list(subscriptions.items() - before.items()):
            self._client.subscribe(new)

    def start(self) -> None:
        self._prepare()
        self._client.loop_start()

    def stop(self) -> None:
        """Blocks until what is queued has been sent."""
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> int:
        return self._client.publish(topic, payload, qos, retain).mid

    def report_deliveries(self, wanted: bool) -> None:
        """To `on_delivered`. That doubles the cost of every message."""
        self._client.on_publish = self._published if wanted else None

    def acknowledge(self, message: MQTTMessage) -> None:
        self._client.ack(message.mid, message.qos)

    def _prepare(self) -> None:
        session: dict[str, Any] = {}
        if self._v5:
            properties = Properties(PacketTypes.CONNECT)
            properties.SessionExpiryInterval = SESSION_S if self._lasting else 0
            properties.MaximumPacketSize = LARGEST_PACKET_BYTES
            session = {"clean_start": not self._lasting, "properties": properties}
        self._client.connect_async(*self._address, KEEPALIVE_S, **session)

    def _connected(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._complain(f"refuses the connection: {reason}")
            return
        self._complained = False
        if self._subscriptions:
            client.subscribe(list(self._subscriptions.items()))
        self.on_connect()

    def _disconnected(self, _: Client, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        if reason.is_failure:
            self._complain(f"ended the connection: {reason}")
        self.on_disconnect()

    def _published(self, _: Client, __: Any, mid: int, reason: ReasonCode, ___: Any) -> None:
        self.on_delivered(mid, not reason.is_failure)

    def _received(self, message: MQTTMessage) -> None:
        try:
            self.on_message(message)
        except Exception:
            log.exception("a message on %r was dropped", message.topic)

    def _complain(self, trouble: str) -> None:
        if not self._complained:
            log.warning("the broker at %s:%d %s", *self._address, trouble)
        self._complained = True


def _send_at_once(_: Client, __: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
