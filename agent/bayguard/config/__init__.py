"""The configuration file. The string under a key is its entry in the schema and the manual."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from bayguard.catalogue import AGENT, CATALOGUE, Entry
from bayguard.config import profiles
from bayguard.config.breakers import BreakerSettings
from bayguard.config.broker import MqttSettings
from bayguard.config.common import Address, LocalPath, Name, Section, read_toml, validated
from bayguard.config.devices import Device, ModbusDevice, ModbusPoint, MqttPoint
from bayguard.config.estimates import InsulatorSettings, TransformerSettings
from bayguard.config.scada import ScadaSettings
from bayguard.errors import InputError, ModelError
from bayguard.models.resistor import ResistorModel

BENCH_SITE = "bench"
QUICKEST_STACK_S = 60  # no real stack has a shorter time constant
LONGEST_URGENT_PAUSE_S = 0.02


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
        if found := [*self._clashes(), *self._delays(), *self._unmapped(), *self._unknown_alarms()]:
            raise ValueError("\n  ".join(found))
        return self

    def _clashes(self) -> Iterator[str]:
        """One breaker's permit would overwrite another's block."""
        for name in self.insulators.keys() & {*self.breakers, *self.transformers}:
            yield f"insulators.{name}: Another asset has that name"
        owners: dict[object, tuple[str, str]] = {}
        for name, breaker in self.breakers.items():
            claims: dict[str, object] = {
                each.key: each.point
                for each in breaker.signals
                if each.kind in ("counter", "position")
            }
            if breaker.records:
                claims["records"] = breaker.records.folder, str(breaker.records.channels)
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

    def _delays(self) -> Iterator[str]:
        """Rule 9: a block must not wait out a pause, or a dead neighbour's timeout."""
        breakers = self.breakers.values()
        urgent = {point.partition(".")[0] for each in breakers for point in each.counting_points}
        urgent |= {each.permit.device for each in breakers if each.permit}
        wired = {n: d for n, d in self.devices.items() if isinstance(d, ModbusDevice)}
        for name, device in wired.items():
            if name in urgent and device.request_pause_s > LONGEST_URGENT_PAUSE_S:
                yield (
                    f"devices.{name}.request_pause_s: Can be {LONGEST_URGENT_PAUSE_S} at most "
                    "for a unit that counts or permits closings"
                )
        for (first, one), (name, other) in combinations(wired.items(), 2):
            shares = f"devices.{name}: Shares its port with {first}"
            if one.bus is None or one.bus != other.bus:
                continue
            if one.serial and one.port_options != other.port_options:
                yield f"{shares}, so it needs the same baud, parity and stop_bits"
            elif one.timeout_s != other.timeout_s:
                yield f"{shares}, so it needs the same timeout_s"
            elif one.unit != other.unit and urgent & {first, name}:
                yield f"{shares}, but a unit that counts or permits closings needs its own"

    def _unmapped(self) -> Iterator[str]:
        """The order of the file must not decide which breaker's permit an RTU reads."""
        for kind in ("breakers", "transformers", "insulators") if self.scada else ():
            assets, listed = getattr(self, kind), getattr(self.scada, kind)
            if listed is None and len(assets) > 1:
                yield f"scada.{kind}: Field required, to fix the order of their registers"
            for name in listed or []:
                if name and name not in assets:
                    yield f"scada.{kind}: There is no {kind[:-1]} {name!r}"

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
