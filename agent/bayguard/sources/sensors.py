"""The points that come by MQTT."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.config.devices import MqttDevice, MqttPoint
from bayguard.core.readings import Reading
from bayguard.errors import InputError
from bayguard.links.mqtt import Handover, MqttLink
from bayguard.sources import messages

CATCH_UP_S = 0.25


class Feed(NamedTuple):
    name: str
    point: MqttPoint
    life_s: float


class Sensors:
    """They have their own connection, so that no count queues behind a burst of waveforms.
    It has no session, because a reading that waited in the broker is not fresh."""

    def __init__(
        self, config: Config, clock: Clock, on_readings: Callable[[dict[str, Reading]], None]
    ) -> None:
        self._clock, self._on_readings, self._hand_over = clock, on_readings, Handover()
        self._silent_at_s: dict[str, float] = {}
        self._caught_up_s: dict[str, float] = {}
        self.link = MqttLink(config.mqtt, {})
        self.link.on_message, self.link.on_disconnect = self._receive, self._lost
        self.configure(config)

    def configure(self, config: Config) -> None:
        """It replaces whole tables, because the link's thread may be reading them."""
        feeds: dict[str, list[Feed]] = defaultdict(list)  # by topic
        for device_name, device in config.devices.items():
            if isinstance(device, MqttDevice):
                for name, point in device.points.items():
                    life_s = (point.max_age_s or device.max_age_s) * self._clock.rate
                    feeds[point.topic].append(Feed(f"{device_name}.{name}", point, life_s))
        self._feeds, self.points = feeds, {feed.name for each in feeds.values() for feed in each}
        breakers = config.breakers.values()
        self._contacts = {
            s.point for each in breakers for s in each.signals if s.kind == "position"
        }
        self._counting = self.points & {
            point for each in breakers for point in each.counting_points
        }
        self.link.subscribe(dict.fromkeys(feeds, 0))

    async def run(self) -> None:
        await self.link.run()

    def _receive(self, message: MQTTMessage) -> None:
        if message.retain:
            return
        now_s, readings = self._clock.now_s(), {}
        document = cache(lambda: messages.parse(message.payload))
        for name, point, life_s in self._feeds.get(message.topic, []):
            try:
                value, fault = messages.number(document(), point, name in self._contacts), ""
            except (InputError, ValueError) as error:
                value, fault = None, str(error)
            stale = name in self._counting and self._catching_up(name, now_s, life_s)
            readings[name] = Reading(value, now_s, now_s if stale else now_s + life_s, fault)
        self._hand_over(lambda: self._on_readings(readings))

    def _catching_up(self, point: str, now_s: float, life_s: float) -> bool:
        """After a stall old counts come in a burst, and the first must not bring a permit."""
        if now_s >= self._silent_at_s.get(point, math.inf):
            self._caught_up_s[point] = now_s + CATCH_UP_S * self._clock.rate
        self._silent_at_s[point] = now_s + life_s
        return now_s < self._caught_up_s.get(point, now_s)

    def _lost(self) -> None:
        """Rule 7: there is no need to wait for a count to go stale."""
        gone = Reading.awaited(self._clock.now_s(), 0)._replace(fault="the broker is away")
        self._hand_over(lambda: self._on_readings(dict.fromkeys(self._counting, gone)))
