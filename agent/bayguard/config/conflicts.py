"""Mistakes that show only between sections of the configuration."""

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from bayguard.catalogue import CATALOGUE
from bayguard.config.devices import ModbusDevice

if TYPE_CHECKING:
    from bayguard.config import Config

LONGEST_URGENT_PAUSE_S = 0.02


def conflicts(config: "Config") -> list[str]:
    return [*_clashes(config), *_delays(config), *_unmapped(config), *_unknown_alarms(config)]


def _clashes(config: "Config") -> Iterator[str]:
    """One breaker's permit would overwrite another's block."""
    for name in config.insulators.keys() & {*config.breakers, *config.transformers}:
        yield f"insulators.{name}: Another asset has that name"
    owners: dict[object, tuple[str, str]] = {}
    for name, breaker in config.breakers.items():
        claims: dict[str, object] = {
            each.key: each.point for each in breaker.signals if each.kind in ("counter", "position")
        }
        if breaker.records:
            claims["records"] = breaker.records.folder, str(breaker.records.channels)
        if permit := breaker.permit:
            device = config.modbus(permit.device)
            for key, address in permit.writes.items():
                claims[f"permit.{key}"] = device.place, device.unit, address
        for key, claim in claims.items():
            owner, use = owners.setdefault(claim, (name, key))
            # One breaker's trigger would also keep another's permit from expiring.
            shareable = key == use and key in ("permit.reset_coil", "permit.timeout_register")
            if (owner, use) != (name, key) and not shareable:
                yield f"breakers.{name}.{key}: Is already used as breakers.{owner}.{use}"


def _delays(config: "Config") -> Iterator[str]:
    """Rule 9: a block must not wait out a pause, or a dead neighbour's timeout."""
    breakers = config.breakers.values()
    urgent = {point.partition(".")[0] for each in breakers for point in each.counting_points}
    urgent |= {each.permit.device for each in breakers if each.permit}
    wired = {n: d for n, d in config.devices.items() if isinstance(d, ModbusDevice)}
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


def _unmapped(config: "Config") -> Iterator[str]:
    """The order of the file must not decide which breaker's permit an RTU reads."""
    for kind in ("breakers", "transformers", "insulators") if config.scada else ():
        assets, listed = getattr(config, kind), getattr(config.scada, kind)
        if listed is None and len(assets) > 1:
            yield f"scada.{kind}: Field required, to fix the order of their registers"
        for name in listed or []:
            if name and name not in assets:
                yield f"scada.{kind}: There is no {kind[:-1]} {name!r}"


def _unknown_alarms(config: "Config") -> Iterator[str]:
    for name, settings in config.alarms.items():
        if name not in CATALOGUE:
            yield f"alarms.{name}: There is no such alarm"
        elif not CATALOGUE[name].concealable:
            yield f"alarms.{name}: Cannot be delayed or taken out of service"
        else:
            for asset in settings.out_of_service:
                if asset not in config.owners(CATALOGUE[name]):
                    yield f"alarms.{name}.out_of_service: {asset!r} has no such alarm"
