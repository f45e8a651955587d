"""Devices and their points."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from bayguard.config.common import Address, Name, Section

BIT_TABLES = ("coil", "discrete")
LINKS = {"tcp", "serial", "rtu_over_tcp"}

Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]
Type = Literal["bit", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


class Point(Section):
    scale: float = 1
    """The value is raw * scale + offset."""
    offset: float = 0
    """Added after scaling."""
    unit: str = Field("", max_length=20)
    """For `check --live` to show."""
    invalid: list[int | float] = []
    """Raw values that mean "no reading". NaN always does."""
    plausible: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    """The lowest and the highest good value."""

    def value(self, raw: float) -> float:
        """Raises ValueError if it is outside the plausible range."""
        if self.scale != 1 or self.offset != 0:  # else a 64-bit count would lose digits
            raw = float(f"{raw * self.scale + self.offset:.14g}")
        if self.plausible and not self.plausible[0] <= raw <= self.plausible[1]:
            raise ValueError("{:g} is not plausible ({:g} to {:g})".format(raw, *self.plausible))
        return raw

    @model_validator(mode="after")
    def _can_be_good(self) -> Self:
        if self.scale == 0:
            raise ValueError("A scale of 0 would hide every reading")
        if self.plausible and self.plausible[0] > self.plausible[1]:
            raise ValueError("Needs the lowest plausible value first")
        return self


class ModbusPoint(Point):
    table: Literal["holding", "input", "coil", "discrete"]
    """Where it is."""
    address: int = Field(ge=0, le=65535)
    """As on the wire, from 0: a manual's 40001 is usually 0."""
    type: Type = "bit"
    """A register needs this, or `bit`."""
    order: Order = "ABCD"
    """CDAB has the low word first, BADC swaps the bytes of each word, and DCBA does both."""
    bit: int | None = Field(None, ge=0)
    """One bit of a register, from 0 for the lowest."""
    valid_if: dict[Name, int] = {}
    """Other points of the device, with the values that they must have: { status = 1 }."""

    @cached_property
    def words(self) -> int:
        return 1 if self.type == "bit" else int(self.type[-2:]) // 16

    @property
    def verbatim(self) -> bool:
        """Whether every word on the wire is a good value as it stands."""
        judged = self.bit is not None or self.invalid or self.plausible or self.valid_if
        plain = self.type in ("bit", "uint16") and self.order == "ABCD"
        return plain and (self.scale, self.offset) == (1, 0) and not judged

    @model_validator(mode="after")
    def _is_readable(self) -> Self:
        if self.table in BIT_TABLES:
            if self.type != "bit" or self.bit is not None or self.order != "ABCD":
                raise ValueError("A coil or discrete input has no type, order or bit")
        elif self.type == "bit" and self.bit is None:
            raise ValueError("A register needs a type, or the number of a bit")
        if self.bit is not None and (self.bit >= 16 * self.words or "float" in self.type):
            raise ValueError("A bit is counted from 0, within an integer")
        if self.address + self.words > 65536:
            raise ValueError("Runs past the last address, 65535")
        return self


class MqttPoint(Point):
    topic: str = Field(pattern=r"^[^+#\x00]{1,1000}$")
    """With no wildcards."""
    field: str | list[str] | None = None
    """A dotted path in a JSON payload, with numbers for the items of a list; or a list of keys, if
    one has a dot. Without it, the payload is a bare number."""
    max_age_s: float | None = Field(None, gt=0, le=86_400)
    """In place of three times `poll_s`. Not for a counter or a position."""

    @cached_property
    def path(self) -> list[str]:
        return self.field.split(".") if isinstance(self.field, str) else self.field or []


class _Device(Section):
    poll_s: float = Field(1, ge=0.001, le=3600)
    """A reading is stale after three of these, and at least 1 s. At most 10 for a counter."""

    @property
    def max_age_s(self) -> float:
        """Rule 7: a reading is stale after 1 s, or three polls if that is longer."""
        return max(1, 3 * self.poll_s)


class Profile(_Device):
    """All that can be said of a Modbus device without knowing where it is plugged in."""

    baud: int = Field(19_200, ge=1200, le=921_600)
    """Of a serial line."""
    parity: Literal["none", "even", "odd"] = "even"
    """Of a serial line."""
    stop_bits: Literal[1, 2] = 1
    """Of a serial line."""
    unit: int = Field(1, ge=0, le=255)
    """Its Modbus address."""
    timeout_s: float = Field(0.5, gt=0, le=10)
    """For each request."""
    connect_pause_s: float = Field(0, ge=0, le=10)
    """After connecting."""
    request_pause_s: float = Field(0, ge=0, le=10)
    """Between requests. At most 0.02 for a unit that counts or permits closings."""
    max_registers: int = Field(125, ge=1, le=125)
    """In one request."""
    max_bits: int = Field(2000, ge=1, le=2000)
    """In one request."""
    max_gap: int = Field(0, ge=0, le=2000)
    """Unwanted addresses that a request may span. Reading some registers clears them."""
    points: dict[Name, ModbusPoint] = {}
    """By name."""

    @model_validator(mode="after")
    def _points_agree(self) -> Self:
        for name, point in self.points.items():
            if point.words > self.max_registers:
                raise ValueError(f"max_registers would split the point {name}")
            for status in point.valid_if:
                if status not in self.points or self.points[status].valid_if:
                    raise ValueError(
                        f"points.{name}.valid_if: {status!r} must be a point of this device, "
                        "with no valid_if of its own"
                    )
        return self


class ModbusDevice(Profile):
    tcp: Address | None = None
    """As "host:port". A device needs this, `rtu_over_tcp` or `serial`."""
    rtu_over_tcp: Address | None = None
    """The "host:port" of a serial converter."""
    serial: str | None = Field(None, pattern=r"^/[^\x00]+$")
    """The path of a serial port."""

    @property
    def place(self) -> str:
        return self.serial or "{}:{}".format(*self.tcp or self.rtu_over_tcp or ())

    @property
    def bus(self) -> str | None:
        """The serial line, near or behind a converter, that it may share with other units."""
        return None if self.tcp else self.place

    @property
    def line_settings(self) -> tuple[object, ...]:
        """All that an open connection depends on."""
        return self.place, self.bus, self.timeout_s, *self.port_options.values()

    @property
    def port_options(self) -> dict[str, Any]:
        """As pyserial takes them."""
        return {"baudrate": self.baud, "parity": self.parity[0].upper(), "stopbits": self.stop_bits}

    @model_validator(mode="after")
    def _has_one_link(self) -> Self:
        if len(LINKS & self.model_fields_set) != 1:
            raise ValueError("Needs one of tcp, serial and rtu_over_tcp")
        if self.bus and not 1 <= self.unit <= 247:
            raise ValueError("A unit on a serial line is 1 to 247; 0 would write to every device")
        return self


class MqttDevice(_Device):
    points: dict[Name, MqttPoint]
    """By name."""


def _kind(device: Any) -> str:
    wired = not isinstance(device, dict) or LINKS & device.keys()
    points = None if wired else device.get("points")
    by_mqtt = isinstance(points, dict) and any(
        isinstance(point, dict) and "topic" in point for point in points.values()
    )
    return "[mqtt]" if by_mqtt else "[modbus]"


Device = Annotated[
    Annotated[ModbusDevice, Tag("[modbus]")] | Annotated[MqttDevice, Tag("[mqtt]")],
    Discriminator(_kind),
]
