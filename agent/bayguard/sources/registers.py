"""Which registers to ask for, and what they mean. No I/O."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from bayguard.config.devices import ModbusPoint

MOST_REGISTERS = 125  # in one request, by the Modbus specification
FORMATS = {
    "bit": ">H",
    "int16": ">h",
    "uint16": ">H",
    "int32": ">i",
    "uint32": ">I",
    "float32": ">f",
}


class Request(NamedTuple):
    table: str
    address: int
    words: int
    points: dict[str, ModbusPoint]


def plan(points: dict[str, ModbusPoint]) -> list[Request]:
    """Neighbours share a request. A gap is never bridged, because a device may refuse it."""
    requests: list[Request] = []
    for name, point in sorted(points.items(), key=lambda item: (item[1].table, item[1].address)):
        last = requests[-1] if requests else None
        if last and last.table == point.table and point.address <= last.address + last.words:
            words = max(last.words, point.address + point.words - last.address)
            if words <= MOST_REGISTERS:
                requests[-1] = last._replace(words=words, points=last.points | {name: point})
                continue
        requests.append(Request(point.table, point.address, point.words, {name: point}))
    return requests


def decode(point: ModbusPoint, words: Sequence[int]) -> float:
    """Raises ValueError if the device marks the value as invalid."""
    if point.order in ("CDAB", "DCBA"):
        words = words[::-1]
    swapped = point.order in ("BADC", "DCBA")
    raw = struct.pack(f"{'<' if swapped else '>'}{len(words)}H", *words)
    value: float = struct.unpack(FORMATS[point.type], raw)[0]
    if int.from_bytes(raw) in point.invalid or value in point.invalid or not math.isfinite(value):
        raise ValueError(f"the device marks it invalid (0x{raw.hex().upper()})")
    if point.type == "float32":
        value = float(f"{value:.7g}") if value % 1 else value  # the digits that it really has
    if point.scale == 1 and point.offset == 0:
        return value
    return float(f"{value * point.scale + point.offset:.12g}")
