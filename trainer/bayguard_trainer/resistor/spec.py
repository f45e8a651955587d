"""A user's description of a stack. paper.toml explains each key."""

import math
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bayguard.config.common import Section, Source, load_toml
from bayguard.errors import InputError
from bayguard.quantities import CELSIUS, KILOVOLTS, Quantity, scaled
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.reading import read_whole
from bayguard_trainer.ranges import Range, within
from bayguard_trainer.resistor.gases import sf6_density_kg_m3
from bayguard_trainer.resistor.stack import Material, Stack

PAPER = Path(__file__).with_name("paper.toml")
LONGEST_RUN_S = 12 * 3600
NARROWEST_MM = 5  # of a disc's wall, and of the gas around it

Density = Annotated[float, Field(ge=500, le=20_000)]
ConductivitySlope = Annotated[float, Field(ge=-1e-3, le=3e-3)]  # so that it stays above zero
Emissivity = Annotated[float, Field(ge=0.02, le=1)]


class Disc(Section):
    count: int = Field(ge=1, le=400)
    outer_diameter_mm: float = Field(ge=20, le=400)
    inner_diameter_mm: float = Field(ge=2)
    thickness_mm: float = Field(ge=2, le=100)
    resistance_ohm: float = Field(ge=0.01, le=10_000)
    limit_c: float = Field(ge=100, le=330)  # the hottest stack that is closed on in training
    density_kg_m3: Density
    heat_capacity_j_kg_k: Annotated[Range, within(300, 2000)] = (650, 1000)
    heat_capacity_slope_per_k: Annotated[Range, within(0, 4e-3)] = (5e-4, 2.5e-3)
    conductivity_w_m_k: Annotated[Range, within(0.5, 50)] = (2, 8)
    conductivity_slope_per_k: ConductivitySlope
    resistance_slope_per_k: Annotated[Range, within(-2.5e-3, 1e-3)] = (-1.5e-3, -5e-4)
    emissivity: Annotated[Range, within(0.02, 1)] = (0.5, 0.95)

    @field_validator("inner_diameter_mm")
    @classmethod
    def _leaves_a_wall(cls, inner_mm: float, info: ValidationInfo) -> float:
        if inner_mm > info.data.get("outer_diameter_mm", 1e9) - 2 * NARROWEST_MM:
            raise ValueError(f"Should be {2 * NARROWEST_MM} mm or more below outer_diameter_mm")
        return inner_mm


class Solid(Section):
    density_kg_m3: Density
    heat_capacity_j_kg_k: float = Field(ge=100, le=3000)
    conductivity_w_m_k: float = Field(ge=0.05, le=500)
    heat_capacity_slope_per_k: float = Field(0, ge=0, le=4e-3)
    conductivity_slope_per_k: ConductivitySlope = 0

    @property
    def material(self) -> Material:
        return Material(**self.model_dump(include=set(Solid.model_fields)))


class Rod(Solid):
    contact_w_m2_k: float = Field(ge=1, le=1e5)


class Electrode(Rod):
    height_mm: float = Field(ge=1, le=100)


class Gas(Section):
    pressure_mpa: float = Field(ge=0.1, le=1)
    convection_share: Annotated[Range, within(0, 1.5)] = (0.1, 1)


class Enclosure(Solid):
    inner_diameter_mm: float = Field(le=2000)
    wall_mm: float = Field(ge=1, le=60)
    end_gap_mm: float = Field(ge=NARROWEST_MM, le=2000)
    inner_emissivity: Emissivity
    outer_emissivity: Emissivity


class Row(Section):
    time_s: float = Field(ge=0, le=LONGEST_RUN_S)
    voltage_kv: float | None = Field(None, gt=0, le=2000)
    current_a: float | None = Field(None, gt=0, le=50_000)
    duration_ms: float | None = Field(None, gt=0, le=100)
    mean_c: float | None = Field(None, ge=-60, le=450)
    surface_c: float | None = Field(None, ge=-60, le=450)

    @model_validator(mode="after")
    def _has_one_drive(self) -> Self:
        if bool(self.voltage_kv) + bool(self.current_a) != bool(self.duration_ms):
            raise ValueError("A closing needs duration_ms, with either voltage_kv or current_a")
        return self


_HEAT_RUN = Wanted(
    {
        "time_s": Quantity(0, LONGEST_RUN_S, "time", scaled("s", min=60, h=3600)),
        "voltage_kv": Quantity(0, 2000, "voltage", KILOVOLTS),
        "current_a": Quantity(0, 50_000, "current", scaled("A", kA=1000)),
        "duration_ms": Quantity(0, 100, "duration", scaled("ms", s=1000)),
        "mean_c": Quantity(-60, 450, "mean", CELSIUS),
        "surface_c": Quantity(-60, 450, "surface", CELSIUS),
    },
    required=[["time_s"]],
)


def _from_table(rows: Any, info: ValidationInfo) -> Any:
    if not isinstance(rows, str):
        return rows
    said = {key: info.data[key] for key in ("encoding", "sheet", "decimal") if key in info.data}
    try:
        columns, _ = read_whole(
            Source.of(info).folder / rows, _HEAT_RUN, Options(**said), strict=True
        )
    except (InputError, OSError) as error:
        raise ValueError(
            re.sub("--(encoding|sheet|decimal)", r"heat_run.\1", str(error))
        ) from error
    table = np.column_stack([*columns.values()]).tolist()
    return [{k: v for k, v in zip(columns, row, strict=True) if not math.isnan(v)} for row in table]


class HeatRun(Section):
    discs: int | None = Field(None, ge=1, le=400)
    ambient_c: float = Field(ge=-40, le=60)
    frequency_hz: float = Field(ge=16, le=61)
    uncertainty_k: float = Field(1, ge=0.01, le=20)
    encoding: str = Options().encoding
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    rows: Annotated[list[Row], BeforeValidator(_from_table), Field(max_length=2000)]

    @field_validator("rows")
    @classmethod
    def _tell_a_story(cls, rows: list[Row]) -> list[Row]:
        for earlier, row in pairwise(rows):
            if row.time_s < earlier.time_s:
                raise ValueError(f"time_s goes back from {earlier.time_s:g} to {row.time_s:g}")
        first = next((n for n, row in enumerate(rows) if row.duration_ms), len(rows))
        if all(row.mean_c is None and row.surface_c is None for row in rows[first:]):
            raise ValueError("Needs a closing, and a mean_c or surface_c after it")
        return rows


class Spec(Section):
    disc: Disc
    rod: Rod
    electrode: Electrode
    gas: Gas
    enclosure: Enclosure
    heat_run: HeatRun | None = None

    @model_validator(mode="after")
    def _fits_inside(self) -> Self:
        if self.enclosure.inner_diameter_mm < self.disc.outer_diameter_mm + 2 * NARROWEST_MM:
            raise ValueError(
                f"enclosure.inner_diameter_mm: Should be {2 * NARROWEST_MM} mm or more above "
                "disc.outer_diameter_mm"
            )
        return self

    @property
    def ranges(self) -> dict[str, Range]:
        return {
            f"{table}.{key}": value
            for table in ("disc", "gas")
            for key, value in getattr(self, table)
            if isinstance(value, tuple)
        }

    @property
    def unknowns(self) -> dict[str, Range]:
        return {key: (low, high) for key, (low, high) in self.ranges.items() if low < high}

    def stack(self, found: dict[str, float] | None = None) -> Stack:
        """An unknown that is not `found` takes its low end, which in each case heats the most."""
        value = {key: low for key, (low, _) in self.ranges.items()} | (found or {})
        disc, enclosure = self.disc, self.enclosure
        return Stack(
            discs=disc.count,
            outer_radius_m=disc.outer_diameter_mm / 2000,
            inner_radius_m=disc.inner_diameter_mm / 2000,
            thickness_m=disc.thickness_mm / 1000,
            disc_resistance_ohm=disc.resistance_ohm,
            disc=Material(
                disc.density_kg_m3,
                value["disc.heat_capacity_j_kg_k"],
                value["disc.conductivity_w_m_k"],
                value["disc.heat_capacity_slope_per_k"],
                disc.conductivity_slope_per_k,
            ),
            resistance_slope_per_k=value["disc.resistance_slope_per_k"],
            emissivity=value["disc.emissivity"],
            rod=self.rod.material,
            rod_contact_w_m2_k=self.rod.contact_w_m2_k,
            electrode=self.electrode.material,
            electrode_thickness_m=self.electrode.height_mm / 1000,
            electrode_contact_w_m2_k=self.electrode.contact_w_m2_k,
            gas_density_kg_m3=sf6_density_kg_m3(self.gas.pressure_mpa),
            convection_share=value["gas.convection_share"],
            steel=enclosure.material,
            enclosure_radius_m=enclosure.inner_diameter_mm / 2000,
            enclosure_wall_m=enclosure.wall_mm / 1000,
            end_gap_m=enclosure.end_gap_mm / 1000,
            inner_emissivity=enclosure.inner_emissivity,
            outer_emissivity=enclosure.outer_emissivity,
        )


def load(path: Path) -> Spec:
    return load_toml(path, Spec)


@cache
def reference_stack() -> Stack:
    return load(PAPER).stack()
