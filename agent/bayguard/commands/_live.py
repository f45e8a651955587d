"""Shows what each point reads now, and what to try for one that makes no sense."""

import asyncio
from typing import Any

from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.config.devices import ModbusPoint, MqttPoint
from bayguard.core.books import COLDEST_AMBIENT_C
from bayguard.errors import InputError
from bayguard.quantities import INSULATOR, OIL_POINTS
from bayguard.sources import folder
from bayguard.sources.once import read_once

WARMEST_AIR_C = 100
COLUMNS = ("point", "wire_address", "raw_words", "value", "unit", "quality")


def survey(config: Config) -> tuple[list[dict[str, Any]], dict[str, int], list[str]]:
    """Each point's row, each folder's number of records, and the failures."""
    config = _with_roles(config)
    points = [f"{name}.{point}" for name, each in config.devices.items() for point in each.points]
    rows, counts, failures = [], {}, []
    for name, (reading, words, hints) in asyncio.run(read_once(config, Clock(), points)).items():
        point, raw = config.point(name), " ".join(f"{word:04X}" for word in words)
        value, quality = (
            (None, f"bad: {reading.fault}") if reading.fault else (reading.value, "good")
        )
        rows.append(
            dict(zip(COLUMNS, (name, _place(point), raw, value, point.unit, quality), strict=True))
        )
        if reading.fault:
            failures.append("\n  ".join([f"{name}: {reading.fault}", *hints]))
    for name, breaker in config.breakers.items():
        if records := breaker.records:
            try:
                counts[name] = len(folder.listing(records.folder))
            except (InputError, OSError) as error:
                failures.append(f"breakers.{name}.records.folder: {error}")
    return rows, counts, failures


def show(config: Config, points: list[dict[str, Any]], counts: dict[str, int]) -> None:
    rows = [[name.replace("_", " ") for name in COLUMNS]]
    rows += [["" if cell is None else str(cell) for cell in each.values()] for each in points]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    for name, breaker in config.breakers.items():
        if breaker.records and name in counts:
            print(f"{name}: {counts[name]} records in {breaker.records.folder}")


def _place(point: ModbusPoint | MqttPoint) -> str:
    if isinstance(point, ModbusPoint):
        return f"{point.table} {point.address} (0x{point.address:04X})"
    return f"{point.topic} {'.'.join(point.path)}".strip()


def _with_roles(config: Config) -> Config:
    """A point that names no unit or range has those of its use."""
    uses: dict[str, tuple[str, list[float]]] = {}
    for assets, quantities in ((config.transformers, OIL_POINTS), (config.insulators, INSULATOR)):
        for each in assets.values():
            for name, used in each.points.items():
                uses[used] = quantities[name].unit, [quantities[name].low, quantities[name].high]
    for breaker in config.breakers.values():
        uses[breaker.ambient] = "°C", [COLDEST_AMBIENT_C, WARMEST_AIR_C]
    config = config.model_copy(deep=True)
    for reference, (unit, plausible) in uses.items():
        device, _, name = reference.partition(".")
        point = config.point(reference)
        filled = {"unit": point.unit or unit, "plausible": point.plausible or plausible}
        config.devices[device].points[name] = point.model_copy(update=filled)  # type: ignore[assignment]
    return config
