"""Publishes each device's values, and keeps track of its health."""

from collections import Counter

from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.config.devices import MqttDevice
from bayguard.core.readings import Payload, Reading
from bayguard.outputs.publisher import Publisher


class Devices:
    def __init__(self, publisher: Publisher, clock: Clock) -> None:
        self._publisher, self._clock = publisher, clock
        self._updates, self._faulty = Counter[str](), Counter[str]()
        self._faults: dict[str, dict[str, str]] = {}  # of the last poll
        self._heard: dict[str, Reading] = {}  # by MQTT

    def polled(self, name: str, values: dict[str, float | None], faults: dict[str, str]) -> None:
        self._publisher.device(name, values, faults)
        self._faults[name] = faults
        self._updates[name] += 1
        self._faulty[name] += bool(faults)

    def heard(self, readings: dict[str, Reading]) -> None:
        self._heard |= readings
        devices: dict[str, dict[str, Reading]] = {}
        for point, reading in readings.items():
            device, _, name = point.partition(".")
            devices.setdefault(device, {})[name] = reading
        for device, points in devices.items():
            values = {name: None if each.fault else each.value for name, each in points.items()}
            self.polled(device, values, {n: each.fault for n, each in points.items() if each.fault})

    def health(self, config: Config) -> dict[str, Payload]:
        found = {}
        for name, device in config.devices.items():
            if isinstance(device, MqttDevice):
                faults = {p: loss for p in device.points if (loss := self._loss(f"{name}.{p}"))}
            else:
                faults = self._faults.get(name, dict.fromkeys(device.points, "not read yet"))
            found[name] = {
                "points": len(device.points),
                "bad_points": len(faults),
                "fault": next((f"{point}: {cause}" for point, cause in faults.items()), None),
                "updates": self._updates[name],
                "faulty_updates": self._faulty[name],
            }
        return found

    def _loss(self, point: str) -> str | None:
        reading = self._heard.get(point)
        return reading.loss(self._clock.now_s()) if reading else "not heard yet"
