"""Drives the core in virtual time, with no network or store."""

import math
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bayguard.config import Config
from bayguard.core.readings import Payload, Reading
from bayguard.core.site import Site, Snapshot
from bayguard.errors import InputError, mistakes
from bayguard.sources.messages import waveform


class Line(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    t: float = Field(ge=-1e12, le=1e12)
    points: dict[str, int | float | None] = {}  # as a float, a 64-bit count would lose digits
    breaker: str | None = None
    closing: Any = None


class Replay:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._values: dict[str, float | None] = {}
        self._site: Site | None = None
        self._points = {
            f"{n}.{point}" for n, each in config.devices.items() for point in each.points
        }
        signals = (signal for each in config.breakers.values() for signal in each.signals)
        self._showing_closings = {each.point for each in signals if each.kind != "ambient"}
        self._without_ambient, self._estimating = dict(config.breakers), bool(config.estimates)
        self._now_s = -math.inf

    def feed(self, document: Any) -> Payload:
        """A bad waveform is refused, as the daemon would refuse it. A bad line raises."""
        line = self._validated(document)
        self._now_s = now_s = line.t
        site = self._site = self._site or self._commissioned()

        values = self._values | line.points
        if line.breaker or any(
            values.get(p) != self._values.get(p) for p in self._showing_closings
        ):
            # Until this line, every point kept its value, and the agent kept deciding.
            site.read(now_s, self._readings(self._values))
            for name in self._config.breakers:
                site.decide(now_s, name)
        self._values, readings = values, self._readings(values)
        if self._without_ambient:
            self._commission_at_first_ambient(site, readings)
        site.read(now_s, readings)

        result: Payload = {"t": document["t"]}
        if line.breaker is not None:
            try:
                site.read_waveform(
                    now_s, line.breaker, waveform(line.closing, self._config.breakers[line.breaker])
                )
            except InputError as error:
                result["refused"] = str(error)
        result["breakers"] = {
            name: site.report_breaker(now_s, name) for name in self._config.breakers
        }
        if self._estimating:
            result |= {kind: each for kind, each in site.report_estimates(now_s).items() if each}
        result["events"], site.events[:] = list(site.events), []
        return result

    def _validated(self, document: Any) -> Line:
        try:
            line = Line.model_validate(document)
        except ValidationError as error:
            raise InputError("; ".join(mistakes(error))) from error
        if line.t < self._now_s:
            raise InputError(f"t: {line.t:g} comes after {self._now_s:g}; time cannot go back")
        for point in line.points:
            if point not in self._points:
                raise InputError(f"points: there is no point {point!r}")
        if line.breaker is not None or line.closing is not None:
            self._config.breaker(line.breaker or "")
        return line

    def _commissioned(self) -> Site:
        site = Site(self._config, Reading.awaited(self._now_s, 0), Snapshot())
        for breaker in site.breakers.values():
            breaker.tracker.commission()
        return site

    def _commission_at_first_ambient(self, site: Site, readings: dict[str, Reading]) -> None:
        """It may come after the first line."""
        for name, settings in list(self._without_ambient.items()):
            if (point := settings.ambient) in readings:
                del self._without_ambient[name]
                each = site.breakers.get(name)
                if each and each.books.history.closed_s is None and not each.books.history.lost:
                    each.tracker.read(self._now_s, {point: readings[point]})
                    each.tracker.commission()

    def _readings(self, values: dict[str, float | None]) -> dict[str, Reading]:
        return {
            point: Reading(value, self._now_s, math.inf)
            if value is not None and abs(value) < 1e300
            else Reading(None, self._now_s, math.inf, "bad reading")
            for point, value in values.items()
        }
