"""Devices and their points."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from bayguard.config.common import Address, Name, Section


class ModbusPoint(Section):
    table: Literal["holding", "input", "coil", "discrete"]
    address: int = Field(ge=0, le=65535)
    type: Literal["int16", "uint16", "int32", "uint32", "float32", "bit"] = "bit"
    order: Literal["ABCD", "CDAB", "BADC", "DCBA"] = "ABCD"
    scale: float = 1
    offset: float = 0
    invalid: list[int] = []

    @property
    def words(self) -> int:
        return 1 if self.type == "bit" else int(self.type[-2:]) // 16

    @model_validator(mode="after")
    def _is_readable(self) -> Self:
        if (self.type == "bit") != (self.table in ("coil", "discrete")):
            raise ValueError("A register needs a type, and a coil or discrete input has none")
        if self.address + self.words > 65536:
            raise ValueError("Runs past the last address, 65535")
        if self.scale == 0:
            raise ValueError("A scale of 0 would hide every reading")
        return self


class MqttPoint(Section):
    topic: str = Field(pattern=r"^[^+#\x00]{1,1000}$")
    field: str | None = None
    max_age_s: float | None = Field(None, gt=0, le=86_400)


class _Device(Section):
    poll_s: float = Field(1, ge=0.01, le=3600)

    @property
    def max_age_s(self) -> float:
        """Rule 7: a reading is stale after 1 s, or three polls if that is longer."""
        return max(1, 3 * self.poll_s)


class ModbusDevice(_Device):
    tcp: Address | None = None
    serial: str | None = Field(None, pattern=r"^/[^\x00]+$")
    baud: int = Field(19_200, ge=1200, le=921_600)
    parity: Literal["none", "even", "odd"] = "even"
    stop_bits: Literal[1, 2] = 1
    unit: int = Field(1, ge=0, le=255)
    timeout_s: float = Field(0.5, gt=0, le=10)
    points: dict[Name, ModbusPoint] = {}

    @property
    def place(self) -> str:
        return self.serial or "{}:{}".format(*self.tcp or ())

    @property
    def port_options(self) -> dict[str, Any]:
        """As pyserial takes them."""
        return {"baudrate": self.baud, "parity": self.parity[0].upper(), "stopbits": self.stop_bits}

    @model_validator(mode="after")
    def _has_one_link(self) -> Self:
        if (self.tcp is None) == (self.serial is None):
            raise ValueError("Needs either tcp or serial")
        if self.serial and not 1 <= self.unit <= 247:
            raise ValueError("A unit on a serial line is 1 to 247; 0 would write to every device")
        return self


class MqttDevice(_Device):
    points: dict[Name, MqttPoint]


def _kind(device: Any) -> str:
    wired = not isinstance(device, dict) or "tcp" in device or "serial" in device
    points = None if wired else device.get("points")
    by_mqtt = isinstance(points, dict) and any(
        isinstance(point, dict) and "topic" in point for point in points.values()
    )
    return "[mqtt]" if by_mqtt else "[modbus]"


Device = Annotated[
    Annotated[ModbusDevice, Tag("[modbus]")] | Annotated[MqttDevice, Tag("[mqtt]")],
    Discriminator(_kind),
]
