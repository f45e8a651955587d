"""The configuration file. docs/configuration.md describes every key."""

import tomllib
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from bayguard.catalogue import AGENT, CATALOGUE, Entry
from bayguard.config.assets import BreakerSettings, TransformerSettings
from bayguard.config.broker import MqttSettings
from bayguard.config.common import Address, LocalPath, Name, Section, Source
from bayguard.config.devices import Device, ModbusDevice, ModbusPoint
from bayguard.errors import InputError, ModelError, mistakes
from bayguard.models.resistor import ResistorModel

BENCH_SITE = "bench"
QUICKEST_STACK_S = 60  # no real stack has a shorter time constant

M = TypeVar("M", bound=BaseModel)


class WebSettings(Section):
    listen: Address


class AlarmSettings(Section):
    on_delay_s: float | None = Field(None, ge=0, le=3600)
    off_delay_s: float | None = Field(None, ge=0, le=3600)
    out_of_service: list[Name] = []

    def applied(self, entry: Entry) -> Entry:
        return entry._replace(**self.model_dump(exclude={"out_of_service"}, exclude_none=True))


class Config(Section):
    site: Name
    state_dir: LocalPath
    mqtt: MqttSettings = MqttSettings()
    web: WebSettings | None = None
    devices: dict[Name, Device] = {}
    breakers: dict[Name, BreakerSettings] = {}
    transformers: dict[Name, TransformerSettings] = {}
    alarms: dict[Name, AlarmSettings] = {}

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if found := [*self._clashes(), *self._crowded_ports(), *self._unknown_alarms()]:
            raise ValueError("\n  ".join(found))
        return self

    def _clashes(self) -> Iterator[str]:
        """One breaker's permit would overwrite another's block."""
        owners: dict[object, tuple[str, str]] = {}
        for name, breaker in self.breakers.items():
            claims: dict[str, object] = {k: v for k, v in breaker.points.items() if k != "ambient"}
            if permit := breaker.permit:
                device = self.modbus(permit.device)
                for key, address in permit.writes.items():
                    claims[f"permit.{key}"] = device.place, device.unit, address
            for key, claim in claims.items():
                owner, use = owners.setdefault(claim, (name, key))
                # One breaker's trigger would also keep another's permit from expiring.
                shareable = key == use and key in ("permit.reset_coil", "permit.timeout_register")
                if (owner, use) != (name, key) and not shareable:
                    yield f"breakers.{name}.{key}: Is already used as breakers.{owner}.{use}"

    def _crowded_ports(self) -> Iterator[str]:
        """Rule 9: on a serial line, a block would wait out a dead neighbour's timeout."""
        breakers = self.breakers.values()
        urgent = {each.points[each.counting].partition(".")[0] for each in breakers}
        urgent |= {each.permit.device for each in breakers if each.permit}
        serial = {n: d for n, d in self.devices.items() if isinstance(d, ModbusDevice) and d.serial}
        for (first, one), (name, other) in combinations(serial.items(), 2):
            shares = f"devices.{name}: Shares its port with {first}"
            if one.serial != other.serial:
                continue
            if (one.port_options, one.timeout_s) != (other.port_options, other.timeout_s):
                yield f"{shares}, so it needs the same baud, parity, stop_bits and timeout_s"
            elif one.unit != other.unit and urgent & {first, name}:
                yield f"{shares}, but a unit that counts or permits closings needs its own"

    def _unknown_alarms(self) -> Iterator[str]:
        for name, settings in self.alarms.items():
            if name not in CATALOGUE:
                yield f"alarms.{name}: There is no such alarm"
            elif not CATALOGUE[name].concealable:
                yield f"alarms.{name}: Cannot be delayed or taken out of service"
            else:
                for asset in settings.out_of_service:
                    if asset not in self.owners(CATALOGUE[name]):
                        yield f"alarms.{name}.out_of_service: {asset!r} has no such alarm"

    def owners(self, alarm: Entry) -> list[str]:
        """The assets that have this alarm."""
        if alarm.kind == "agent":
            return [AGENT]
        return list(self.breakers if alarm.kind == "breaker" else self.transformers)

    def breaker(self, name: str) -> BreakerSettings:
        if name not in self.breakers:
            raise InputError(f"there is no breaker {name!r}; there are: {', '.join(self.breakers)}")
        return self.breakers[name]

    def modbus(self, device: str) -> ModbusDevice:
        found = self.devices[device]
        assert isinstance(found, ModbusDevice)
        return found

    def counter_modulus(self, breaker: str) -> int:
        """Where the breaker's counter wraps to zero."""
        device, _, name = (self.breakers[breaker].counter or "").partition(".")
        point = self.devices[device].points[name] if device else None
        return 1 << 16 * (point.words if isinstance(point, ModbusPoint) else 4)

    def resistor(self, folder: Path) -> ResistorModel:
        """Rule 9: the bench's model would make time fly for a real breaker."""
        model = ResistorModel.load(folder)
        if model.manifest.time_constant_s < QUICKEST_STACK_S and self.site != BENCH_SITE:
            raise ModelError(f"model {folder} cools in seconds, and is for the bench only")
        return model


def load(path: Path) -> Config:
    return load_toml(path, Config)


def load_toml(path: Path, kind: type[M]) -> M:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return kind.model_validate(tables, context=Source(path.absolute().parent, tables))
    except ValidationError as error:
        raise InputError("\n  ".join([f"{path}:", *mistakes(error)])) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
