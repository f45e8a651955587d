"""Hands waveforms and alarm requests from the link's thread to the site."""

import logging
import time
from collections.abc import Callable
from functools import partial

from paho.mqtt.client import MQTTMessage

from bayguard.catalogue import AGENT
from bayguard.clock import Clock
from bayguard.core.ledger import Waveform
from bayguard.core.requests import AlarmRequest
from bayguard.core.site import Site
from bayguard.errors import InputError
from bayguard.links.mqtt import Handover
from bayguard.links.topics import Topics
from bayguard.sources import messages

# A faulty sender must not fill the log or the outbox.
NOTES_PER_MINUTE = 30
REQUESTS_PER_MINUTE = 120

log = logging.getLogger(__name__)


class Ration:
    def __init__(self, per_minute: int) -> None:
        self._per_minute, self._minute, self._taken = per_minute, 0, 0

    def take(self, amount: int = 1) -> bool:
        minute = int(time.monotonic() // 60)
        self._minute, self._taken = minute, amount + self._taken * (minute == self._minute)
        return self._taken <= self._per_minute


class Inbox:
    def __init__(
        self, site: Site, clock: Clock, on_handled: Callable[[MQTTMessage, list[str]], None]
    ) -> None:
        """`on_handled` is also told which breaker a message was for."""
        self._site, self._clock, self._on_handled = site, clock, on_handled
        self._hand_over, self._topics = Handover(), Topics(site.config.site)
        self._notes, self._requests = Ration(NOTES_PER_MINUTE), Ration(REQUESTS_PER_MINUTE)

    @property
    def subscriptions(self) -> dict[str, int]:
        closings = map(self._topics.closing, self._site.config.breakers)
        # An acknowledgement that waited in the broker could hit a later alarm, so it has QoS 0.
        return {self._topics.command: 0} | dict.fromkeys(closings, 1)

    def receive(self, message: MQTTMessage) -> None:
        """Runs on a thread, where parsing delays no decision."""
        name = self._topics.breaker_of(message.topic)
        self._hand_over(self._parsed(message, name), partial(self._on_handled, message, [name]))

    def _parsed(self, message: MQTTMessage, name: str) -> Callable[[], None]:
        if message.retain or not message.payload:  # it is old, or clears one that was retained
            return lambda: None
        try:
            if message.topic == self._topics.command:
                return partial(self._obey, messages.alarm_request(message.payload))
            if not (settings := self._site.config.breakers.get(name)):  # the session is older
                return lambda: None
            return partial(
                self._book, name, messages.waveform(messages.parse(message.payload), settings)
            )
        except InputError as error:
            return partial(self._refuse, name or AGENT, str(error))

    def _book(self, name: str, waveform: Waveform) -> None:
        doubt = self._site.read_waveform(self._clock.now_s(), name, waveform)
        if self._notes.take():
            what = f"a waveform of {waveform.i2t_a2s:.0f} A²s on pole {waveform.pole}"
            log.info(
                "%s: %s %s", name, what, f"lowers nothing, as it {doubt}" if doubt else "is proof"
            )

    def _obey(self, request: AlarmRequest) -> None:
        try:
            if not self._requests.take():
                raise InputError(f"more than {REQUESTS_PER_MINUTE} commands came in a minute")
            self._site.alarms.obey(self._clock.now_s(), request, "mqtt")
        except InputError as error:
            self._refuse(AGENT, str(error))

    def _refuse(self, asset: str, cause: str) -> None:
        if self._notes.take():
            self._site.emit(asset, {"kind": "refused", "cause": cause[:300]})
