"""Breakers."""

import math
from functools import cached_property
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bayguard.config.common import LocalPath, Model, Section, Source
from bayguard.config.devices import LINKS
from bayguard.config.signals import (
    FAST_POLL_S,
    ClosingsPoints,
    Point,
    Points,
    Signal,
    by_poles,
    polled_fast,
)

DEFAULT_ENCODING = "utf-8-sig"  # the standard's, since 2013


def _modbus_device(name: str, info: ValidationInfo) -> str:
    if not LINKS & (Source.of(info).table("devices", name) or {}).keys():
        raise ValueError(f"There is no Modbus device {name!r}")
    return name


def text_encoding(name: str) -> str:
    try:
        b"0000".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not a text encoding; try latin-1, cp1251 or gbk") from None
    return name


WireAddress = Annotated[int, Field(ge=0, le=65535)]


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
    load_share_pct: float = Field(50, ge=0, le=100)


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


class RecordSettings(Section):
    folder: LocalPath
    channels: Annotated[list[int | str], Field(min_length=3, max_length=3)] | None = None
    encoding: Annotated[str, AfterValidator(text_encoding)] = DEFAULT_ENCODING
    clock_offset_s: float | None = None
    clock_tolerance_s: float = Field(2, gt=0, le=60)


class BreakerSettings(Ratings):
    resistor: Model
    ambient: Point
    position: ClosingsPoints | None = None
    position_latched: bool = False
    counter: ClosingsPoints | None = Field(None, validate_default=True)
    current: Points | None = None
    rated_current_a: float | None = Field(None, ge=100, le=50_000, validate_default=True)
    live_a: float = Field(20, gt=0, le=1000)
    current_stream: bool = False
    records: RecordSettings | None = None
    permit: Permit | None = None
    advisory: bool = False
    trust_mqtt_waveforms: bool = False
    match_s: float = Field(30, gt=0, le=600)
    lost_ambient_c: float = Field(55, ge=30, le=100)
    tolerances: Tolerances = Tolerances()

    @property
    def counting(self) -> str:
        """The kind of signal that the count of closings rests on."""
        return "counter" if self.counter else "position"

    @property
    def counting_points(self) -> list[str]:
        return [each.point for each in self.signals if each.kind == self.counting]

    @cached_property
    def signals(self) -> list[Signal]:
        return [
            Signal(kind, poles, point)
            for kind in ("ambient", "counter", "position", "current")
            for poles, point in by_poles(getattr(self, kind)).items()
        ]

    @field_validator("counter")
    @classmethod
    def _every_closing_is_seen(cls, counter: object, info: ValidationInfo) -> object:
        """Rule 4. A position that is missing from `info` has been refused already."""
        if counter or "position" not in info.data:
            return counter
        if not (contacts := by_poles(info.data["position"]).values()):
            raise ValueError("Field required, unless the breaker has a position contact")
        if not (info.data.get("position_latched") or all(polled_fast(c, info) for c in contacts)):
            raise ValueError(
                f"Field required, unless the position is latched or polled every {FAST_POLL_S} s: "
                "a close onto a fault could go unseen"
            )
        return None

    @field_validator("rated_current_a")
    @classmethod
    def _load_has_a_rating(cls, rated_a: float | None, info: ValidationInfo) -> float | None:
        if rated_a is None and info.data.get("current"):
            raise ValueError("Field required, to scale the allowance for load by the current")
        return rated_a
