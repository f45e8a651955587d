"""What is remembered of an asset's insulation: results that people entered, and its water."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bayguard.core.readings import Payload

DAY_S = 86_400
YEAR_S = 365 * DAY_S
SAME_DAY_S = DAY_S / 2  # a sample's time is the start of its day
TESTS_KEPT = 20
TREND_DAYS = 30


class Entered(NamedTuple):
    value: float
    at_s: float


class Breakdown(NamedTuple):
    """With the oil's condition, and not the estimate, so that it outlasts a change of model."""

    at_s: float
    bdv_kv: float
    sample: dict[str, float]


@dataclass
class Findings:
    entered: dict[str, Entered] = field(default_factory=dict)  # the latest of each
    breakdowns: list[Breakdown] = field(default_factory=list)  # since the last purification
    water_ppm: dict[int, tuple[float, int]] = field(default_factory=dict)  # a day's sum and count

    def enter(self, at_s: float, values: dict[str, float]) -> None:
        """A result that comes late does not replace one from a later day's sample."""
        for name, value in values.items():
            if not self._superseded(name, at_s):
                self.entered[name] = Entered(value, at_s)
        if "purified" in values:
            self.breakdowns = [each for each in self.breakdowns if each.at_s > at_s + SAME_DAY_S]

    def add_breakdown(self, new: Breakdown) -> None:
        """A second result for one day's sample corrects the first."""
        if not self._superseded("purified", new.at_s):
            others = [each for each in self.breakdowns if abs(each.at_s - new.at_s) > SAME_DAY_S]
            self.breakdowns = sorted([*others, new], key=lambda each: each.at_s)[-TESTS_KEPT:]

    def note_water(self, now_s: float, water_ppm: float) -> None:
        if (day := int(now_s // DAY_S)) not in self.water_ppm:
            self.water_ppm = {
                d: v for d, v in self.water_ppm.items() if day - TREND_DAYS <= d < day
            }
        total_ppm, count = self.water_ppm.get(day, (0, 0))
        self.water_ppm[day] = total_ppm + water_ppm, count + 1

    def report(self, now_s: float) -> Payload:
        return {
            name: {"value": value, "age_days": round((now_s - at_s) / DAY_S, 1)}
            for name, (value, at_s) in self.entered.items()
        }

    def _superseded(self, name: str, at_s: float) -> bool:
        return name in self.entered and self.entered[name].at_s > at_s + SAME_DAY_S
