"""Breakers and transformers."""

import math
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bayguard.config.common import Section, Source
from bayguard.models.runner import locate

SLOWEST_COUNTER_S = 10  # a closing goes unseen, with the permit on, for up to one poll
CLOSE_OPEN_S = 0.05  # the shortest time for which a breaker is closed
FAST_POLL_S = 0.02


def _point(reference: str, info: ValidationInfo) -> str:
    device, _, point = reference.partition(".")
    if Source.of(info).table("devices", device, "points", point) is None:
        raise ValueError(f"There is no point {reference!r}; write it as device.point")
    return reference


def _shows_closings(reference: str, info: ValidationInfo) -> str:
    device, _, name = reference.partition(".")
    point = Source.of(info).table("devices", device, "points", name) or {}
    if point.get("scale", 1) != 1 or point.get("offset", 0) != 0:
        raise ValueError("A point that shows closings cannot have a scale or an offset")
    poll_s = (Source.of(info).table("devices", device) or {}).get("poll_s")
    if isinstance(poll_s, int | float) and poll_s > SLOWEST_COUNTER_S:
        raise ValueError(f"Its device needs a poll_s of {SLOWEST_COUNTER_S} or less")
    if "max_age_s" in point:
        raise ValueError("Its point cannot have max_age_s: its device's poll_s sets that")
    return reference


def _modbus_device(name: str, info: ValidationInfo) -> str:
    if not {"tcp", "serial"} & (Source.of(info).table("devices", name) or {}).keys():
        raise ValueError(f"There is no Modbus device {name!r}")
    return name


def _model(name: object, info: ValidationInfo) -> Path:
    if not isinstance(name, str) or not (folder := locate(name, Source.of(info).folder)).is_dir():
        raise ValueError(f"{name!r} is neither a bundled model nor a folder")
    return folder


Point = Annotated[str, AfterValidator(_point)]
ClosingsPoint = Annotated[Point, AfterValidator(_shows_closings)]
WireAddress = Annotated[int, Field(ge=0, le=65535)]
Model = Annotated[Path, BeforeValidator(_model)]


class Permit(Section):
    device: Annotated[str, AfterValidator(_modbus_device)]
    coil: WireAddress
    watchdog_s: float | None = Field(None, ge=1, le=10)
    heartbeat_coil: WireAddress | None = None
    reset_coil: WireAddress | None = None
    timeout_register: WireAddress | None = None
    trigger_register: WireAddress | None = None
    state_register: WireAddress | None = None

    @property
    def writes(self) -> dict[str, tuple[str, int]]:
        """Rule 1: the table and address of all that may be written, by key."""
        keys = ("coil", "heartbeat_coil", "reset_coil", "timeout_register", "trigger_register")
        return {
            key: (key.rpartition("_")[2], address)
            for key in keys
            if (address := getattr(self, key)) is not None
        }

    @model_validator(mode="after")
    def _expires(self) -> Self:
        if self.watchdog_s is None and self.heartbeat_coil is None:
            raise ValueError("Needs watchdog_s or heartbeat_coil, or it would outlive the agent")
        for key in ("reset_coil", "timeout_register", "trigger_register", "state_register"):
            if self.watchdog_s is None and key in self.model_fields_set:
                raise ValueError(f"Needs watchdog_s for its {key}")
        return self


class Tolerances(Section):
    resistance_pct: float = Field(5, ge=0, le=30)
    heat_capacity_pct: float = Field(5, ge=0, le=30)
    current_pct: float = Field(3, ge=0, le=30)
    cooling_pct: float = Field(15, ge=0, le=50)
    sun_and_load_k: float = Field(15, ge=0, le=100)


class Ratings(Section):
    """Rule 10: these come from the breaker's maker, and have no defaults."""

    limit_c: float = Field(gt=0, le=450)
    design_current_a: float = Field(ge=10, le=20_000)
    design_i2t_a2s: float | None = Field(None, gt=0, le=1e7)
    insertion_ms: float = Field(ge=7, le=40)
    frequency_hz: float = Field(ge=16, le=61)
    min_interval_s: float = Field(ge=0, le=86_400)

    @property
    def design_a2s(self) -> float:
        """Rule 3: the maker's figure, or else a sine at the worst closing angle."""
        return self.design_i2t_a2s or self._worst_sine_a2s

    @property
    def _worst_sine_a2s(self) -> float:
        omega, insertion_s = 2 * math.pi * self.frequency_hz, self.insertion_ms / 1000
        return self.design_current_a**2 * (insertion_s + abs(math.sin(omega * insertion_s)) / omega)

    @model_validator(mode="after")
    def _ratings_agree(self) -> Self:
        if self.design_a2s < self._worst_sine_a2s / 4:
            raise ValueError(
                f"design_i2t_a2s is far below the {self._worst_sine_a2s:.0f} A²s that "
                "design_current_a gives in insertion_ms; check its unit"
            )
        return self


class BreakerSettings(Ratings):
    resistor: Model
    ambient: Point
    position: ClosingsPoint | None = None
    position_latched: bool = False
    counter: ClosingsPoint | None = Field(None, validate_default=True)
    permit: Permit | None = None
    advisory: bool = False
    trust_mqtt_waveforms: bool = False
    match_s: float = Field(30, gt=0, le=600)
    lost_ambient_c: float = Field(55, ge=30, le=100)
    tolerances: Tolerances = Tolerances()

    @property
    def counting(self) -> str:
        """The role of the point that the count of closings rests on."""
        return "counter" if self.counter else "position"

    @cached_property
    def points(self) -> dict[str, str]:
        """By role."""
        roles = {"ambient": self.ambient, "counter": self.counter, "position": self.position}
        return {role: point for role, point in roles.items() if point}

    @field_validator("counter")
    @classmethod
    def _every_closing_is_seen(cls, counter: str | None, info: ValidationInfo) -> str | None:
        """Rule 4. A position that is missing from `info` has been refused already."""
        position = info.data.get("position", "")
        if counter or position == "":
            return counter
        if position is None:
            raise ValueError("Field required, unless the breaker has a position contact")
        device, _, name = position.partition(".")
        table = Source.of(info).table("devices", device) or {}
        polled = "topic" not in table["points"][name] and isinstance(table.get("poll_s"), float)
        if not (info.data.get("position_latched") or (polled and table["poll_s"] <= FAST_POLL_S)):
            raise ValueError(
                f"Field required, unless the position is latched or polled every {FAST_POLL_S} s: "
                "a close onto a fault could go unseen"
            )
        return None


class TransformerSettings(Section):
    model: Model = locate("oil", Path())
    voltage_kv: float = Field(gt=0, le=1500)
    water_ppm: Point
    oil_temperature: Point | None = None
    poor_bdv_kv: float | None = Field(None, gt=0, le=100)
    poor_water_ppm: float | None = Field(None, gt=0)
