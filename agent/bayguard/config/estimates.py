"""The assets whose insulation is estimated: transformers and insulators."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bayguard.config.common import Model, Section
from bayguard.config.signals import Point
from bayguard.errors import ModelError
from bayguard.models.estimator import as_columns
from bayguard.models.insulator import InsulatorModel
from bayguard.models.runner import locate
from bayguard.quantities import INSULATOR, POLLUTION

Limit = Annotated[float, Field(gt=0, le=10_000)]


class TransformerSettings(Section):
    model: Model = locate("oil", Path())
    """The folder of a model, or the bundled one."""
    voltage_kv: float = Field(gt=0, le=1500)
    """Selects the limits of IEC 60422."""
    oil_type: Literal["mineral", "aged_mineral", "synthetic_ester", "natural_ester"] = "mineral"
    """Selects the solubility of water."""
    water_ppm: Point | None = None
    """A point. It needs exactly one of this, `saturation_pct` and `water_activity`."""
    saturation_pct: Point | None = None
    """A point, which needs `oil_temperature`. Prefer it for an ester: a sensor's ppm is usually
    worked out for mineral oil."""
    water_activity: Point | None = None
    """Likewise, from 0 to 1."""
    oil_temperature: Point | None = None
    """A point, in °C."""
    particles_iso: Point | None = None
    """A point: a counter's ISO 4406 code for 6 µm and over."""
    coldest_oil_c: float = Field(0, ge=-50, le=40)
    """For `bdv_cold_kv`."""
    poor_bdv_kv: Limit | None = None
    """Without it 50 above 170 kV, 40 above 72.5 kV, and 30 below."""
    good_bdv_kv: Limit | None = None
    """Likewise 60, 50 and 40. Between the two is fair."""
    poor_water_ppm: Limit | None = None
    """Likewise 20, 30 and 40; for an ester, the same saturations at 20 °C."""
    good_water_ppm: Limit | None = None
    """Likewise 15, 20 and 30."""
    poor_acidity_mg_koh_g: Limit | None = None
    """Likewise 0.15, 0.2 and 0.3; none for an ester."""
    good_acidity_mg_koh_g: Limit | None = None
    """Likewise 0.1, 0.1 and 0.15."""

    @property
    def points(self) -> dict[str, str]:
        """By what they measure."""
        keys = ("water_ppm", "saturation_pct", "water_activity", "particles_iso")
        points = {key: getattr(self, key) for key in keys} | {"temperature_c": self.oil_temperature}
        return {name: point for name, point in points.items() if point}

    @model_validator(mode="after")
    def _knows_its_water(self) -> Self:
        if sum(map(bool, (self.water_ppm, self.saturation_pct, self.water_activity))) != 1:
            raise ValueError("Needs exactly one of water_ppm, saturation_pct and water_activity")
        if not (self.water_ppm or self.oil_temperature):
            raise ValueError("Needs oil_temperature, since a saturation holds at one temperature")
        return self


class InsulatorSettings(Section):
    model: Model = locate("insulator", Path())
    """The folder of a model, or the bundled one."""
    service_kv: float = Field(gt=0, le=1500)
    """RMS across the insulator: usually phase to earth."""
    creepage_mm: float
    """Along its surface."""
    arcing_mm: float
    """Through the air."""
    ageing_days: float | None = None
    """Of accelerated ageing, if it is known."""
    nonuniformity: float | None = None
    """The degree J of uneven pollution, if it is known."""
    nonuniform_pct: float | None = None
    """Its share K of the surface."""
    humidity_pct: Point
    """A point."""
    temperature_c: Point | None = None
    """A point, for a model that uses it."""
    esdd_mg_cm2: Point | None = None
    """A point, if a sensor measures it; else it is entered with `bayguard lab`."""
    nsdd_mg_cm2: Point | None = None
    """Likewise."""
    measure_every_days: float = Field(180, gt=0, le=3650)
    """An older measurement is still used, and raises `pollution_unmeasured`."""
    wet_humidity_pct: float = Field(90, ge=50, le=100)
    """The weather that a wash is judged in, unless the present is wetter."""
    wash_margin_pct: float = Field(20, ge=0, le=500)
    """Below it, `wash_due`. The default is ours, and from no standard."""

    @property
    def points(self) -> dict[str, str]:
        return {name: each for name in INSULATOR if isinstance(each := getattr(self, name), str)}

    @property
    def constants(self) -> dict[str, float]:
        values = {name: getattr(self, name) for name in INSULATOR}
        return {name: each for name, each in values.items() if isinstance(each, int | float)}

    @model_validator(mode="after")
    def _is_plausible(self) -> Self:
        for name, value in self.constants.items():
            INSULATOR[name].require(value, name)
        if self.arcing_mm > self.creepage_mm:
            raise ValueError("arcing_mm: Cannot be longer than creepage_mm")
        return self

    def require_cover(self, model: InsulatorModel) -> None:
        for cause in model.refusals(as_columns([self.constants])).values():
            raise ModelError(f"{cause}; train a model on tests of such an insulator")
        for [name, *others] in model.required:
            if not others and name not in (*self.constants, *self.points, *POLLUTION):
                raise ModelError(f"the model needs {name}")
