"""The configuration file. The string under a key is its entry in the schema and the manual."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from bayguard.catalogue import AGENT, Entry
from bayguard.config import profiles
from bayguard.config.breakers import BreakerSettings
from bayguard.config.broker import MqttSettings
from bayguard.config.common import Address, LocalPath, Name, Section, read_toml, validated
from bayguard.config.conflicts import conflicts
from bayguard.config.devices import Device, ModbusDevice, ModbusPoint, MqttPoint
from bayguard.config.estimates import InsulatorSettings, TransformerSettings
from bayguard.config.scada import ScadaSettings
from bayguard.errors import InputError, ModelError
from bayguard.models.resistor import ResistorModel

BENCH_SITE = "bench"
QUICKEST_STACK_S = 60  # no real stack has a shorter time constant


class WebSettings(Section):
    listen: Address = ("127.0.0.1", 8080)
    """The page, /metrics and /healthz. They have no password."""


class AlarmSettings(Section):
    on_delay_s: float | None = Field(None, ge=0, le=3600)
    """In place of the catalogue's."""
    off_delay_s: float | None = Field(None, ge=0, le=3600)
    """In place of the catalogue's."""
    out_of_service: list[Name] = []
    """The ids of the assets for which it is out of service."""

    def applied(self, entry: Entry) -> Entry:
        return entry._replace(**self.model_dump(exclude={"out_of_service"}, exclude_none=True))


class Config(Section):
    site: Name
    """Its topics start with bayguard/SITE/. One agent to a site."""
    state_dir: LocalPath
    """The agent's own folder."""
    mqtt: MqttSettings = MqttSettings()
    """The broker."""
    web: WebSettings | None = None
    """The web server; off without this table, which may be empty."""
    scada: ScadaSettings | None = None
    """The read-only Modbus server; off without this table."""
    devices: dict[Name, Device] = {}
    """What is read, by id."""
    breakers: dict[Name, BreakerSettings] = {}
    """By id."""
    transformers: dict[Name, TransformerSettings] = {}
    """By id."""
    insulators: dict[Name, InsulatorSettings] = {}
    """By id."""
    alarms: dict[Name, AlarmSettings] = {}
    """By the name of an alarm."""

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if found := conflicts(self):
            raise ValueError("\n  ".join(found))
        return self

    def owners(self, alarm: Entry) -> list[str]:
        """The assets that have this alarm."""
        if alarm.kind == "agent":
            return [AGENT]
        return list(getattr(self, f"{alarm.kind}s"))

    @property
    def estimates(self) -> dict[str, str]:
        """The kind of each asset that has an advisory estimate."""
        insulators = dict.fromkeys(self.insulators, "insulator")
        return dict.fromkeys(self.transformers, "transformer") | insulators

    def estimated(self, name: str) -> TransformerSettings | InsulatorSettings:
        if name not in self.estimates:
            known = ", ".join(self.estimates) or "none"
            raise InputError(f"there is no transformer or insulator {name!r}; there are: {known}")
        return self.transformers.get(name) or self.insulators[name]

    def breaker(self, name: str) -> BreakerSettings:
        if name not in self.breakers:
            raise InputError(f"there is no breaker {name!r}; there are: {', '.join(self.breakers)}")
        return self.breakers[name]

    def modbus(self, device: str) -> ModbusDevice:
        found = self.devices[device]
        assert isinstance(found, ModbusDevice)
        return found

    def point(self, reference: str) -> ModbusPoint | MqttPoint:
        device, _, name = reference.partition(".")
        return self.devices[device].points[name]

    def readers(self) -> dict[str, list[str]]:
        """The assets that read each point."""
        points = [(s.point, name) for name, each in self.breakers.items() for s in each.signals]
        points += [
            (p, name) for name in self.estimates for p in self.estimated(name).points.values()
        ]
        readers: dict[str, list[str]] = {}
        for point, name in points:
            readers.setdefault(point, []).append(name)
        return readers

    def unmoved(self, before: "Config") -> set[str]:
        """The points in use that are still read from the same place, in the same way."""

        def source(config: Config, point: str) -> object:
            device = config.devices[point.partition(".")[0]]
            place = (device.place, device.unit) if isinstance(device, ModbusDevice) else None
            return place, config.point(point).model_dump(exclude={"unit"})

        shared = self.readers().keys() & before.readers().keys()
        return {point for point in shared if source(self, point) == source(before, point)}

    def modulus(self, counter: str) -> int:
        """Where a counter wraps to zero."""
        point = self.point(counter)
        return 1 << 16 * (point.words if isinstance(point, ModbusPoint) else 4)

    def resistor(self, folder: Path) -> ResistorModel:
        """Rule 9: the bench's model would make time fly for a real breaker."""
        model = ResistorModel.load(folder)
        if model.manifest.time_constant_s < QUICKEST_STACK_S and self.site != BENCH_SITE:
            raise ModelError(f"model {folder} cools in seconds, and is for the bench only")
        return model


def load(path: Path) -> Config:
    profiles.expand(tables := read_toml(path), path)
    return validated(tables, path, Config)
