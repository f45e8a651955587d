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
    """A Modbus device."""
    coil: WireAddress
    """It is 1 while closing is permitted."""
    watchdog_s: float | None = Field(None, ge=1, le=10)
    """The watchdog time that is set in the module. A permit needs this or `heartbeat_coil`."""
    heartbeat_coil: WireAddress | None = None
    """Toggles with each refresh."""
    reset_coil: WireAddress | None = None
    """Is set to 1, to bring the module out of its safe state."""
    timeout_register: WireAddress | None = None
    """Is set to `watchdog_s`, in tenths of a second."""
    trigger_register: WireAddress | None = None
    """Gets a new value with each refresh. Two breakers cannot share one."""
    state_register: WireAddress | None = None
    """Must read 1, for a running watchdog, or the coil stays off."""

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
    """Of the stack."""
    heat_capacity_pct: float = Field(5, ge=0, le=30)
    """Of the stack."""
    current_pct: float = Field(3, ge=0, le=30)
    """Of the measured and the design current."""
    cooling_pct: float = Field(15, ge=0, le=50)
    """Of the rate of cooling."""
    sun_and_load_k: float = Field(15, ge=0, le=100)
    """Added to the peak."""
    load_share_pct: float = Field(50, ge=0, le=100)
    """The part of that which the rated current causes."""


class Ratings(Section):
    """Rule 10: these come from the breaker's maker, and have no defaults."""

    limit_c: float = Field(gt=0, le=450)
    """The stack's highest temperature, from the maker."""
    design_current_a: float = Field(ge=10, le=20_000)
    """RMS through the cold stack in the heaviest closing, from the maker."""
    design_i2t_a2s: float | None = Field(None, gt=0, le=1e7)
    """The maker's figure for that closing; without it, that of the worst closing angle."""
    insertion_ms: float = Field(ge=7, le=40)
    """The longest insertion, from the maker."""
    frequency_hz: float = Field(ge=16, le=61)
    """Of the grid."""
    min_interval_s: float = Field(ge=0, le=86_400)
    """Between closings, however cold the stack."""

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
    """With up to three levels of folders inside it. The agent only reads it."""
    channels: Annotated[list[int | str], Field(min_length=3, max_length=3)] | None = None
    """For poles A, B and C, such as [5, 6, 7]. Without it, they are looked for."""
    encoding: Annotated[str, AfterValidator(text_encoding)] = DEFAULT_ENCODING
    """Of the CFG. It matters only for the channels' names."""
    clock_offset_s: float | None = None
    """The record's clock minus the gateway's UTC: -10800 for UTC-3. Learned without it."""
    clock_tolerance_s: float = Field(2, gt=0, le=60)
    """How far a record may be from its count."""


class BreakerSettings(Ratings):
    resistor: Model
    """The folder of a model of this stack, or "reference"."""
    ambient: Point
    """A point, as device.point, in °C. Below -60 it is implausible."""
    position: ClosingsPoints | None = None
    """A point that is 1 (or by MQTT, true) while the breaker is closed; or one for each pole."""
    position_latched: bool = False
    """The device debounces the contact, and holds or sends every change. Without a counter, a
    position needs this or a Modbus `poll_s` of 0.02 or less."""
    counter: ClosingsPoints | None = Field(None, validate_default=True)
    """A point that counts closings, or one for each pole. It may wrap. Required unless there is a
    `position`."""
    current: Points | None = None
    """A point with the RMS amperes, or one for each pole. It checks the counter, and scales the
    allowance for load."""
    rated_current_a: float | None = Field(None, ge=100, le=50_000, validate_default=True)
    """The breaker's continuous rating. Required with `current`."""
    live_a: float = Field(20, gt=0, le=1000)
    """A pole is live from this current, and dead below half of it."""
    current_stream: bool = False
    """Looks for closings in a stream of samples, by MQTT."""
    records: RecordSettings | None = None
    """A folder of the relay's COMTRADE records."""
    permit: Permit | None = None
    """The output; without it, nothing is written."""
    advisory: bool = False
    """Holds the permit coil on, and only publishes the decision."""
    trust_mqtt_waveforms: bool = False
    """Lets waveforms and the stream lower a booking. Have the recorder send `count` first."""
    match_s: float = Field(30, gt=0, le=600)
    """How far apart a step and a waveform without a count may arrive."""
    lost_ambient_c: float = Field(55, ge=30, le=100)
    """Assumed while the ambient is unknown."""
    tolerances: Tolerances = Tolerances()
    """They make the margin."""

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
