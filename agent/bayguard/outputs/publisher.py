"""Publishes states and alarms."""

from pydantic_core import to_json

from bayguard.clock import dated
from bayguard.core.readings import Later, Payload
from bayguard.links.mqtt import MqttLink
from bayguard.links.topics import Topics

VALID_S = Later(3)


class Publisher:
    """States are not queued for an absent broker: a fresh one follows within a second."""

    def __init__(self, link: MqttLink, topics: Topics) -> None:
        self._link, self._topics = link, topics
        self._alarms_sent: dict[tuple[str, str], Payload] = {}
        link.will(topics.status, to_json(dated({"online": False})))

    @property
    def connected(self) -> bool:
        return self._link.connected

    def status(self, online: bool) -> None:
        self._alarms_sent.clear()  # a broker that restarts may have lost what it retained
        self._send(self._topics.status, {"online": online}, qos=1)

    def device(self, name: str, values: dict[str, float | None], faults: dict[str, str]) -> None:
        self._send(self._topics.device(name), {"values": values, "faults": faults}, retain=False)

    def breaker(self, name: str, state: Payload) -> None:
        self._send(self._topics.breaker(name), {"valid_until": VALID_S, **state})

    def estimate(self, kind: str, name: str, state: Payload) -> None:
        self._send(self._topics.estimate(kind, name), state)

    def alarms(self, by_asset: dict[str, dict[str, Payload]]) -> None:
        for asset, alarms in by_asset.items():
            for name, state in alarms.items():
                if self._alarms_sent.get((asset, name)) != state:
                    self._alarms_sent[asset, name] = state
                    self._send(self._topics.alarm(asset, name), state, qos=1)

    def _send(self, topic: str, payload: Payload, qos: int = 0, retain: bool = True) -> None:
        if self.connected:
            self._link.publish(topic, to_json(dated(payload)), qos, retain)
