"""A simulated I/O module, and the currents of simulated closings."""

import math
import struct
import time
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import NoSuchIdException
from pymodbus.simulator import DataType, SimData, SimDevice

from bayguard.core.readings import Payload

READ_COILS, READ_DISCRETE, READ_HOLDING, READ_INPUT, WRITE_COIL = 1, 2, 3, 4, 5
AMBIENT, CLOSINGS, WATER, POSITION, PERMIT, HEARTBEAT = 0, 16, 34, 0, 0, 1
HUMIDITY, ESDD = 1, 2
INVALID = 0x8000

POINTS_TOML = f"""
ambient = {{ table = "holding", address = {AMBIENT}, type = "int16", scale = 0.1 }}
closings = {{ table = "input", address = {CLOSINGS}, type = "uint32" }}
water = {{ table = "holding", address = {WATER}, type = "float32", order = "CDAB" }}
humidity = {{ table = "holding", address = {HUMIDITY}, type = "uint16", scale = 0.1 }}
esdd = {{ table = "holding", address = {ESDD}, type = "uint16", scale = 0.001 }}
"""

Fault = Literal[
    "none",
    "silent",  # no request is answered
    "refusing",  # every request gets an exception
    "unreadable",  # the inputs get an exception, and the coils still work
    "stuck",  # the permit coil ignores writes, and its watchdog
]


class IoModule:
    """Its permit coil falls when it has not been written for `watchdog_s`."""

    size = 64  # of each table

    def __init__(self, unit: int = 1, watchdog_s: float = 2) -> None:
        self.unit, self.watchdog_s = unit, watchdog_s
        self.ambient_c: float | None = 20.0
        self.water_ppm, self.closings, self.closed = 6.0, 0, False
        self.humidity_pct, self.esdd_mg_cm2 = 70.0, 0.03
        self.writes: list[tuple[int, int, int]] = []  # function, address and first value
        self.refreshed_s = self.beat_s = -math.inf
        self.on_write: Callable[[], object] = lambda: None
        self._fault: Fault = "none"
        self._written = self._stuck_at = self._heartbeat = False

    @property
    def permit(self) -> bool:
        if self._fault == "stuck":
            return self._stuck_at
        return self._written and time.monotonic() < self.refreshed_s + self.watchdog_s

    def fail(self, fault: Fault) -> None:
        self._stuck_at, self._fault = self.permit, fault

    def device(self) -> SimDevice:
        def bits() -> list[SimData]:
            return [SimData(0, values=[False] * self.size, datatype=DataType.BITS)]

        def words() -> list[SimData]:
            return [SimData(0, values=[0] * self.size, datatype=DataType.REGISTERS)]

        return SimDevice(self.unit, (bits(), bits(), words(), words()), action=self.access)

    async def access(
        self, function: int, _: int, address: int, __: int, words: list[int], written: Any
    ) -> ExcCodes | None:
        if self._fault == "silent":
            raise NoSuchIdException("silent")
        inputs = function in (READ_DISCRETE, READ_HOLDING, READ_INPUT)
        if self._fault == "refusing" or (self._fault == "unreadable" and inputs):
            return ExcCodes.DEVICE_FAILURE
        if function == READ_COILS:
            words[0] = words[0] & ~1 | self.permit
        elif function == READ_DISCRETE:
            words[0] = int(self.closed)
        elif function == READ_HOLDING:
            ambient_c = self.ambient_c
            words[AMBIENT] = INVALID if ambient_c is None else round(ambient_c * 10) & 0xFFFF
            words[HUMIDITY] = round(self.humidity_pct * 10)
            words[ESDD] = round(self.esdd_mg_cm2 * 1000)
            words[WATER : WATER + 2] = struct.unpack("<2H", struct.pack("<f", self.water_ppm))
        elif function == READ_INPUT:
            words[CLOSINGS : CLOSINGS + 2] = divmod(self.closings, 1 << 16)
        elif function == WRITE_COIL and written:
            if address == PERMIT:
                self._written, self.refreshed_s = written[0], time.monotonic()
            elif address == HEARTBEAT and written[0] != self._heartbeat:
                self._heartbeat, self.beat_s = written[0], time.monotonic()
            self.on_write()
        return None


Flaw = Literal["none", "zeros", "secondary", "fragment", "slow", "garbled"]


def closing_message(
    name: str, pole: str, rms_a: float, count: int | None = None, flaw: Flaw = "none"
) -> Payload:
    """30 ms of quiet, then 30 ms of a 50 Hz sine from phase 0, at 10 kHz."""
    rate_hz = 500 if flaw == "slow" else 10_000
    last_ms = 5 if flaw == "fragment" else 30
    time_s = np.arange(-30 * rate_hz // 1000, last_ms * rate_hz // 1000) / rate_hz
    rms_a *= {"zeros": 0, "secondary": 1 / 2000}.get(flaw, 1)
    current_a = math.sqrt(2) * rms_a * np.sin(2 * math.pi * 50 * time_s) * (time_s >= 0)
    samples = current_a.round(2).tolist() + ["?"] * (flaw == "garbled")
    return {
        "id": name,
        "pole": pole,
        "count": count,
        "sample_rate_hz": rate_hz,
        "current_a": samples,
    }
