"""A value, with its quality and age."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

Payload = dict[str, Any]


class Later(float):
    """Seconds from now, in a payload. An output writes it as a date and time."""


class Reading(NamedTuple):
    value: float | None
    at_s: float
    expires_s: float
    fault: str = ""  # why there is no value, or no newer one

    @classmethod
    def awaited(cls, now_s: float, patience_s: float) -> "Reading":
        return cls(None, now_s, now_s + patience_s)

    def quality(self, now_s: float) -> Literal["good", "bad", "stale", "awaited"]:
        if self.value is None and self.fault:
            return "bad"
        if now_s >= self.expires_s:
            return "stale"
        return "awaited" if self.value is None else "good"

    def good(self, now_s: float) -> float | None:
        return self.value if now_s < self.expires_s else None

    def loss(self, now_s: float) -> str | None:
        """Why the reading is lost, if it is."""
        if self.quality(now_s) in ("good", "awaited"):
            return None
        return self.fault or "no recent reading"

    def checked(self, plausible: Callable[[float], bool]) -> "Reading":
        if self.value is None or plausible(self.value):
            return self
        return self._replace(value=None, fault=f"{self.value:g} is not plausible")

    def report(self, now_s: float) -> Payload:
        age_s = round(now_s - self.at_s, 2)
        return {"value": self.value, "quality": self.quality(now_s), "age_s": age_s}
