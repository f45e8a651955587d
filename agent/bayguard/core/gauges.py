"""The latest reading of each point that an advisory estimate rests on."""

from collections.abc import Container, Mapping

from bayguard.core.readings import Payload, Reading
from bayguard.quantities import Quantity


class Gauges:
    def __init__(
        self, points: dict[str, str], quantities: Mapping[str, Quantity], awaited: Reading
    ) -> None:
        self._points, self._quantities = points, quantities
        self._readings = dict.fromkeys(points, awaited)

    def take_over(self, old: "Gauges", unmoved: Container[str]) -> None:
        """A sensor may not speak again for hours."""
        points = old._points.items()
        self.read({point: old._readings[name] for name, point in points if point in unmoved})

    def read(self, readings: dict[str, Reading]) -> None:
        for name, point in self._points.items():
            if point in readings:
                self._readings[name] = readings[point].checked(self._quantities[name].holds)

    def known(self, now_s: float) -> dict[str, float]:
        values = {name: each.good(now_s) for name, each in self._readings.items()}
        return {name: value for name, value in values.items() if value is not None}

    def losses(self, now_s: float) -> list[str] | None:
        """None while it is too soon after a restart to tell."""
        causes = {name: each.loss(now_s) for name, each in self._readings.items()}
        losses = [f"{self._points[name]}: {cause}" for name, cause in causes.items() if cause]
        return losses if losses or len(self.known(now_s)) == len(causes) else None

    def report(self, now_s: float) -> Payload:
        return {name: each.report(now_s) for name, each in self._readings.items()}
