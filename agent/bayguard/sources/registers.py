"""Which registers to ask for, and what they mean. No I/O."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bayguard.config.devices import BIT_TABLES, ModbusPoint, Profile

# No instrument means a float outside these; one with its bytes in the wrong order usually is.
FLOAT_SIZES = 1e-12, 1e15
FORMATS = {
    "bit": ">H",
    "int16": ">h",
    "uint16": ">H",
    "int32": ">i",
    "uint32": ">I",
    "int64": ">q",
    "uint64": ">Q",
    "float32": ">f",
    "float64": ">d",
}


@dataclass(frozen=True, eq=False)
class Request:
    table: str
    address: int
    words: int
    points: dict[str, ModbusPoint]  # by rising address

    @classmethod
    def of(cls, points: dict[str, ModbusPoint]) -> "Request":
        first = next(iter(points.values()))
        end = max(point.address + point.words for point in points.values())
        return cls(first.table, first.address, end - first.address, points)

    @cached_property
    def verbatim(self) -> dict[str, int]:
        """Each point that needs no decoding, and its place in the reply."""
        return {n: each.address - self.address for n, each in self.points.items() if each.verbatim}

    @cached_property
    def decoded(self) -> dict[str, tuple[ModbusPoint, slice]]:
        return {
            name: (point, slice(start := point.address - self.address, start + point.words))
            for name, point in self.points.items()
            if name not in self.verbatim
        }

    @cached_property
    def conditions(self) -> list[tuple[str, str, int]]:
        """A point, its status point, and the status of a good value."""
        return [
            (name, *pair) for name, each in self.points.items() for pair in each.valid_if.items()
        ]

    def halves(self) -> list["Request"]:
        items = list(self.points.items())
        return [self.of(dict(items[: len(items) // 2])), self.of(dict(items[len(items) // 2 :]))]


def plan(device: Profile) -> list[Request]:
    """The fewest requests within the device's limits. Those for a status come first."""
    requests: list[Request] = []
    by_address = sorted(device.points.items(), key=lambda item: (item[1].table, item[1].address))
    for name, point in by_address:
        last = requests[-1] if requests else None
        most = device.max_bits if point.table in BIT_TABLES else device.max_registers
        if last and last.table == point.table:
            words = max(last.words, point.address + point.words - last.address)
            if words <= most and point.address - last.address - last.words <= device.max_gap:
                last.points[name] = point
                requests[-1] = replace(last, words=words)
                continue
        requests.append(Request.of({name: point}))
    statuses = {status for point in device.points.values() for status in point.valid_if}
    return sorted(requests, key=lambda request: statuses.isdisjoint(request.points))


def decode(point: ModbusPoint, words: Sequence[int]) -> float:
    """Raises ValueError if the device marks the value as invalid, or it is not plausible."""
    if point.order in ("CDAB", "DCBA"):
        words = words[::-1]
    swapped = point.order in ("BADC", "DCBA")
    raw = struct.pack(f"{'<' if swapped else '>'}{len(words)}H", *words)
    value: float = struct.unpack(FORMATS[point.type], raw)[0]
    if point.type == "float32" and value % 1:
        value = float(f"{value:.7g}")  # the digits that it really has
    if int.from_bytes(raw) in point.invalid or value in point.invalid or not math.isfinite(value):
        raise ValueError(f"the device marks it invalid (0x{raw.hex().upper()})")
    if isinstance(value, float) and value and not FLOAT_SIZES[0] < abs(value) < FLOAT_SIZES[1]:
        raise ValueError(f"{value:g} is not plausible")
    return point.value(value if point.bit is None else int(value) >> point.bit & 1)
