"""Hands the closings in the breakers' current streams to the site."""

import logging
from collections.abc import Callable
from functools import partial

from paho.mqtt.client import MQTTMessage

from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.core.sightings import Sighting
from bayguard.core.site import Site
from bayguard.daemon.inbox import NOTES_PER_MINUTE, Ration
from bayguard.errors import InputError
from bayguard.links.mqtt import Handover, MqttLink
from bayguard.links.topics import Topics
from bayguard.sources import messages
from bayguard.sources.stream import Stream

BLOCKS_PER_MINUTE = 15_000  # for each breaker; the rest are a gap
BYTES_PER_MINUTE = 300 << 20
SILENT_S = 5

log = logging.getLogger(__name__)


class Streams:
    """They have their own connection, so that neither a count nor a command queues behind them."""

    def __init__(
        self, config: Config, site: Site, clock: Clock, decide: Callable[[list[str]], None]
    ) -> None:
        self._site, self._clock, self._decide, self._hand_over = site, clock, decide, Handover()
        streams = {n: Stream(each) for n, each in config.breakers.items() if each.current_stream}
        self.streams, self._names = streams, {Topics(config.site).current(n): n for n in streams}
        self._rations = {n: (Ration(BLOCKS_PER_MINUTE), Ration(BYTES_PER_MINUTE)) for n in streams}
        self._notes = Ration(NOTES_PER_MINUTE)
        self._heard_s = dict.fromkeys(streams, clock.now_s())
        self._trouble: dict[str, str] = {}
        self.link = MqttLink(config.mqtt, dict.fromkeys(self._names, 0))
        self.link.on_message = self._receive

    async def run(self) -> None:
        await self.link.run()

    def fault(self, name: str) -> str | None:
        if name not in self.streams or self._clock.now_s() < self._heard_s[name] + SILENT_S:
            return None
        return self._trouble.get(name, f"no block for {SILENT_S} s")

    def _receive(self, message: MQTTMessage) -> None:
        """Runs on the link's thread."""
        if message.retain or not message.payload:
            return
        name, now_s = self._names[message.topic], self._clock.now_s()
        blocks, size = self._rations[name]
        try:
            if not (blocks.take() and size.take(len(message.payload))):
                raise InputError("the stream is over its limit for this minute")
            sightings = self.streams[name].feed(now_s, messages.block(message.payload))
        except InputError as error:
            self._trouble[name] = str(error)[:300]
            return
        self._heard_s[name] = now_s
        self._trouble.pop(name, None)
        for sighting in sightings:
            self._hand_over(partial(self._book, name, sighting), partial(self._decide, [name]))

    def _book(self, name: str, sighting: Sighting) -> None:
        doubt = self._site.read_sighting(self._clock.now_s(), name, sighting).doubt
        if self._notes.take():
            poles = ", ".join(sighting.operation.insertions)
            log.info("%s: the stream shows %s closing, and %s", name, poles, doubt or "is proof")
