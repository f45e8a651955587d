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
    voltage_kv: float = Field(gt=0, le=1500)
    oil_type: Literal["mineral", "aged_mineral", "synthetic_ester", "natural_ester"] = "mineral"
    water_ppm: Point | None = None
    saturation_pct: Point | None = None
    water_activity: Point | None = None
    oil_temperature: Point | None = None
    particles_iso: Point | None = None
    coldest_oil_c: float = Field(0, ge=-50, le=40)
    poor_bdv_kv: Limit | None = None
    good_bdv_kv: Limit | None = None
    poor_water_ppm: Limit | None = None
    good_water_ppm: Limit | None = None
    poor_acidity_mg_koh_g: Limit | None = None
    good_acidity_mg_koh_g: Limit | None = None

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
    service_kv: float = Field(gt=0, le=1500)
    creepage_mm: float
    arcing_mm: float
    ageing_days: float | None = None
    nonuniformity: float | None = None
    nonuniform_pct: float | None = None
    humidity_pct: Point
    temperature_c: Point | None = None
    esdd_mg_cm2: Point | None = None
    nsdd_mg_cm2: Point | None = None
    measure_every_days: float = Field(180, gt=0, le=3650)
    wet_humidity_pct: float = Field(90, ge=50, le=100)
    wash_margin_pct: float = Field(20, ge=0, le=500)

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
