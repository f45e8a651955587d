"""Good, fair or poor, by IEC 60422."""

import math
from typing import Literal, NamedTuple

from bayguard.config.estimates import TransformerSettings
from bayguard.models.oil import TEST_TEMPERATURE_C, solubility_ppm
from bayguard.quantities import OIL_TYPES

Class = Literal["good", "fair", "poor"]
CLASSES: tuple[Class, ...] = ("good", "fair", "poor")

# Above each voltage: where fair begins, and where it ends.
BANDS = {
    170: {"bdv_kv": (60, 50), "water_ppm": (15, 20), "acidity_mg_koh_g": (0.1, 0.15)},
    72.5: {"bdv_kv": (50, 40), "water_ppm": (20, 30), "acidity_mg_koh_g": (0.1, 0.2)},
    0: {"bdv_kv": (40, 30), "water_ppm": (30, 40), "acidity_mg_koh_g": (0.15, 0.3)},
}


class Band(NamedTuple):
    good: float
    poor: float
    worse: Literal[-1, 1]  # the way in which it goes

    def judge(self, value: float, slack: float = 0) -> Class:
        if self.worse * (value * (1 + slack) ** self.worse - self.poor) > 0:
            return "poor"
        return "good" if self.worse * (value - self.good) < 0 else "fair"


def bands(settings: TransformerSettings) -> dict[str, Band]:
    standard = dict(next(row for kv, row in BANDS.items() if settings.voltage_kv > kv))
    if settings.oil_type.endswith("ester"):  # the same saturation; its acids are no sign of harm
        ester, mineral = (
            float(solubility_ppm(TEST_TEMPERATURE_C, OIL_TYPES[each]))
            for each in (settings.oil_type, "mineral")
        )
        good_ppm, poor_ppm = (round(each * ester / mineral) for each in standard["water_ppm"])
        standard |= {"water_ppm": (good_ppm, poor_ppm), "acidity_mg_koh_g": (math.inf, math.inf)}
    return {
        name: Band(
            getattr(settings, f"good_{name}") or good,
            getattr(settings, f"poor_{name}") or poor,
            -1 if name == "bdv_kv" else 1,
        )
        for name, (good, poor) in standard.items()
    }
