"""What is measured: its unit, its plausible range, and how people name and write it."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Columns = dict[str, Floats]  # NaN where unknown


class Unit(NamedTuple):
    """A value in ours is `scale` times one in this, plus `offset`."""

    scale: float = 1
    offset: float = 0


class Quantity(NamedTuple):
    low: float
    high: float
    names: str = ""  # other headings for it, as `key` spells them
    units: Mapping[str, Unit] = {}  # ours first
    effect: Literal[-1, 0, 1] = 0  # of more of it, on the strength of the insulation
    words: Mapping[str, float] = {}

    @property
    def unit(self) -> str:
        return next(iter(self.units), "")

    def holds(self, value: Any) -> Any:
        """For a number or an array."""
        return (self.low <= value) & (value <= self.high)

    def require(self, value: float, name: str = "") -> float:
        if not self.holds(value):
            raise ValueError(
                f"{name}: {value:g} is outside {self.low:g} to {self.high:g}".lstrip(": ")
            )
        return value

    def unit_named(self, text: str) -> Unit | None:
        return next((unit for name, unit in self.units.items() if key(name) == key(text)), None)


def key(heading: str) -> str:
    """`Water (ppm)` and `water_ppm` are one column."""
    text = unicodedata.normalize("NFKC", heading).casefold().replace("^", "").replace("μ", "u")
    return "_".join(re.findall(r"[^\W_]+", text.replace("%", " pct ")))


def scaled(ours: str, **others: float) -> dict[str, Unit]:
    return {ours: Unit()} | {name: Unit(scale) for name, scale in others.items()}


FAHRENHEIT = Unit(5 / 9, -160 / 9)
CELSIUS = scaled("°C", degc=1, deg_c=1, oc=1, celsius=1) | {
    "K": Unit(1, -273.15),
    **dict.fromkeys(("°F", "degF", "deg F", "fahrenheit"), FAHRENHEIT),
}
KILOVOLTS = scaled("kV", V=1e-3)
PERCENT = scaled("%", percent=1, pct_rh=1, pct_rs=1, share=100)
_PPM = scaled("mg/kg", ppm=1, ug_g=1, ppb=1e-3)
_LENGTH = scaled("mm", cm=10, m=1000, inch=25.4, IN=25.4)
_DEPOSIT = scaled("mg/cm²", ug_cm2=1e-3, g_m2=0.1)

# log10 of the water that dissolves, in mg/kg, is A - B/T: IEC 60422, and IEC 62975 for esters.
SOLUBILITY = {
    "mineral": (7.0895, 1567),
    "aged_mineral": (6.96, 1508),
    "synthetic_ester": (5.42, 629),
    "natural_ester": (5.33, 693),
}
OIL_TYPES = {name: code for code, name in enumerate(SOLUBILITY)}
_YES_OR_NO = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}

OIL = {
    "water_ppm": Quantity(0, 10_000, "water water_content moisture moisture_content h2o", _PPM, -1),
    "saturation_pct": Quantity(0, 150, "saturation relative_saturation rs", PERCENT, -1),
    "temperature_c": Quantity(
        -60, 160, "temperature temp oil_temperature oil_temp test_temperature", CELSIUS
    ),
    "oil_type": Quantity(
        0, 3, words=OIL_TYPES | {f"{name}_oil": code for name, code in OIL_TYPES.items()}
    ),
    "service_years": Quantity(
        0, 120, "service service_time", scaled("years", a=1, months=1 / 12, h=1 / 8766), -1
    ),
    "copper_ppm": Quantity(0, 10_000, "copper cu", _PPM, -1),
    "iron_ppm": Quantity(0, 10_000, "iron fe", _PPM, -1),
    "purified": Quantity(0, 1, "purification", effect=1, words=_YES_OR_NO),
    "particles_iso": Quantity(0, 28, effect=-1),  # the ISO 4406 code for 6 µm and over
    "acidity_mg_koh_g": Quantity(0, 10, "acidity", scaled("mg KOH/g", mgkoh_g=1), -1),
}
OIL_POINTS = OIL | {"water_activity": Quantity(0, 1.5)}
BDV = Quantity(1, 150, "bdv breakdown_voltage", KILOVOLTS, 1)

INSULATOR = {
    "creepage_mm": Quantity(10, 100_000, "creepage creepage_distance cd", _LENGTH, 1),
    "arcing_mm": Quantity(10, 30_000, "arcing arcing_distance ad", _LENGTH, 1),
    "esdd_mg_cm2": Quantity(0, 4, "esdd sdd salt_deposit_density", _DEPOSIT, -1),
    "nsdd_mg_cm2": Quantity(0, 40, "nsdd", _DEPOSIT, -1),
    "humidity_pct": Quantity(2, 105, "humidity relative_humidity rh", PERCENT, -1),
    "temperature_c": Quantity(-70, 100, "temperature temp air_temperature", CELSIUS),
    "ageing_days": Quantity(
        0, 10_000, "ageing aging accelerated_aging", scaled("days", day=1, d=1, h=1 / 24), -1
    ),
    "nonuniformity": Quantity(0.01, 100, "j non_uniformity non_uniformity_pollution_degree"),
    "nonuniform_pct": Quantity(0, 100, "k occupation_ratio", PERCENT),
}
POLLUTION = ("esdd_mg_cm2", "nsdd_mg_cm2")
FLASHOVER = Quantity(0.1, 5000, "flashover flashover_voltage fov", KILOVOLTS, 1)

MILLISECONDS = scaled("ms", s=1000, us=1e-3)
ARC = {
    "diameter_mm": Quantity(1, 50, "diameter contact_diameter", _LENGTH),
    "height_mm": Quantity(0.1, 50, "height contact_height", _LENGTH),
    "gap_mm": Quantity(0.01, 10, "gap gap_distance contact_gap", _LENGTH | {"µm": Unit(1e-3)}),
    "breaking_ms": Quantity(0.2, 200, "breaking breaking_time", MILLISECONDS),
}
ARC_RESULTS = {
    "duration_ms": Quantity(0.001, 1000, "duration arc_duration", MILLISECONDS),
    "energy_mj": Quantity(0.001, 1e7, "energy arc_energy", scaled("mJ", J=1000)),
}
