"""The core's time: seconds that can be proved to have passed. The wall clock only labels."""

import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bayguard.core.readings import Later, Payload


class Stamp(NamedTuple):
    """Ties the core's time to the kernel's, which no one can set."""

    boot_id: str
    uptime_s: float
    core_s: float


class Clock:
    def __init__(self, rate: float = 1) -> None:
        """Only the demo passes a rate: no setting reaches it (rule 9)."""
        self.rate = rate
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self._origin = Stamp(boot_id, _uptime_s(), 0)

    def resume(self, saved: Stamp | None) -> bool:
        """Whether the time since is proved. Across a reboot it is not, so none passes (rule 6)."""
        if saved is None:
            return False
        now = self.stamp()
        same_boot = saved.boot_id == now.boot_id and saved.uptime_s <= now.uptime_s
        self._origin = saved if same_boot else now._replace(core_s=saved.core_s)
        return same_boot

    def now_s(self) -> float:
        return self._origin.core_s + (_uptime_s() - self._origin.uptime_s) * self.rate

    def wall_s(self) -> float:
        return time.time()

    def stamp(self) -> Stamp:
        core_s = self.now_s()
        return Stamp(self._origin.boot_id, _uptime_s(), core_s)


def dated(payload: Payload) -> Payload:
    """With its `time`, and each `Later` as a date and time."""
    stamped = {"time": _utc(0), **payload}
    for key, value in payload.items():
        if type(value) is Later:
            stamped[key] = _utc(value)
    return stamped


def _utc(later_s: float) -> str:
    second, millisecond = divmod(int(1000 * (time.time() + later_s)), 1000)
    return f"{_to_the_second(second)}.{millisecond:03}Z"


@lru_cache(8)  # every message needs one, and most share it
def _to_the_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def _uptime_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)
