"""A user's circuit, contacts and ranges. paper.toml explains each key."""

from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from bayguard.config.common import Section, load_toml
from bayguard.errors import InputError
from bayguard.quantities import ARC, Floats
from bayguard_trainer.ranges import Range, within

PAPER = Path(__file__).with_name("paper.toml")
PAPER_THRESHOLD_S = 0.01  # equation 15


class Case(NamedTuple):
    diameter_mm: float
    height_mm: float
    gap_mm: float
    breaking_ms: float

    @classmethod
    def parsed(cls, text: str) -> Self:
        try:
            if len(parts := text.split(",")) != len(ARC):
                raise ValueError(f"needs {', '.join(ARC)}")
            return cls(
                *(ARC[n].require(float(part), n) for n, part in zip(ARC, parts, strict=True))
            )
        except ValueError as error:
            raise InputError(f"--case: {error}") from error

    def __str__(self) -> str:
        return "{:g} x {:g} mm, a gap of {:g} mm, breaking in {:g} ms".format(*self)


class Circuit(Section):
    supply_v: float = Field(ge=12, le=250)
    resistance_ohm: float = Field(gt=0, le=1000)
    inductance_mh: float = Field(ge=0.001, le=1000)

    @property
    def closed_a(self) -> float:
        return self.supply_v / self.resistance_ohm


class Contacts(Section):
    travel_mm: float = Field(ge=0.1, le=20)
    falls_v: float = Field(ge=5, le=30)
    least_current_a: float = Field(ge=0.01, le=2)
    sheath_mm: float = Field(ge=0.02, le=0.5)
    density_kg_m3: float = Field(ge=1000, le=25_000)
    heat_capacity_j_kg_k: float = Field(ge=100, le=2000)
    conductivity_w_m_k: float = Field(ge=10, le=500)


class Ranges(Section):
    diameter_mm: Annotated[Range, within(*ARC["diameter_mm"][:2])]
    height_mm: Annotated[Range, within(*ARC["height_mm"][:2])]
    gap_mm: Annotated[Range, within(*ARC["gap_mm"][:2])]
    breaking_ms: Annotated[Range, within(*ARC["breaking_ms"][:2])]

    @property
    def ends(self) -> Floats:
        """The low ones, and the high ones."""
        return np.array([getattr(self, name) for name in Case._fields]).T


class Spec(Section):
    circuit: Circuit
    contacts: Contacts
    ranges: Ranges

    @model_validator(mode="after")
    def _arcs(self) -> Self:
        if not 2 * self.contacts.least_current_a <= self.circuit.closed_a <= 100:
            raise ValueError(
                f"circuit: the current is {self.circuit.closed_a:.3g} A, and should be from twice"
                " contacts.least_current_a to 100 A"
            )
        return self

    @property
    def middle(self) -> Case:
        return Case(*self.ranges.ends.mean(0).tolist())

    @property
    def threshold_s(self) -> float:
        """An arc burns while it conducts more. At a higher voltage, 0.01 S would cut it short."""
        return min(PAPER_THRESHOLD_S, self.contacts.least_current_a / self.circuit.supply_v)


def load(path: Path) -> Spec:
    return load_toml(path, Spec)
