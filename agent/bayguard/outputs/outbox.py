"""Delivers events at least once, and in order. It holds one page of them; the rest are on disk."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterable
from itertools import chain

from pydantic_core import to_json

from bayguard.core.readings import Payload
from bayguard.links.mqtt import MqttLink
from bayguard.links.topics import Topics

IN_FLIGHT = 20

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, link: MqttLink, topics: Topics) -> None:
        self.on_empty: Callable[[], object] = lambda: None
        self._link, self._topic = link, topics.event
        loop = asyncio.get_running_loop()
        link.on_delivered = lambda mid, accepted: loop.call_soon(self._delivered, mid, accepted)
        self._waiting: deque[Payload] = deque()
        self._in_flight: dict[int, Payload] = {}
        self._refused: list[Payload] = []

    def oldest_seq(self) -> int | None:
        """Of the events that the broker has not acknowledged."""
        held = chain(self._waiting, self._in_flight.values(), self._refused)
        return min((event["seq"] for event in held), default=None)

    def add(self, events: Iterable[Payload]) -> None:
        self._waiting.extend(events)
        self._send()

    def retry(self) -> None:
        """After connecting. paho itself resends what was in flight."""
        self._waiting.extendleft(reversed(self._refused))
        self._refused.clear()
        self._send()

    def _delivered(self, mid: int, accepted: bool) -> None:
        if event := self._in_flight.pop(mid, None):
            if not accepted:
                log.warning("the broker refused event %d; check its access rules", event["seq"])
                self._refused.append(event)
            self._send()
            if not (self._waiting or self._in_flight or self._refused):
                self.on_empty()

    def _send(self) -> None:
        while (
            self._waiting
            and self._link.connected
            and not self._refused
            and len(self._in_flight) < IN_FLIGHT
        ):
            self._link.report_deliveries(True)
            event = self._waiting.popleft()
            self._in_flight[self._link.publish(self._topic, to_json(event), qos=1)] = event
        if not self._in_flight:
            self._link.report_deliveries(False)
