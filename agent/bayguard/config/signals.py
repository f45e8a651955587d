"""An asset's references to points: one for the whole breaker, or one for each pole."""

from typing import Annotated, Generic, NamedTuple, TypeVar

from pydantic import AfterValidator, Discriminator, Tag, ValidationInfo

from bayguard.config.common import Section, Source

POLES = "ABC"
SLOWEST_COUNTER_S = 10  # a closing goes unseen, with the permit on, for up to one poll
CLOSE_OPEN_S = 0.05  # the shortest time for which a breaker is closed
FAST_POLL_S = 0.02

T = TypeVar("T")


class Signal(NamedTuple):
    kind: str
    poles: str  # one, or all three
    point: str

    @property
    def key(self) -> str:
        """In the configuration."""
        return self.kind if self.poles == POLES else f"{self.kind}.{self.poles}"

    @property
    def role(self) -> str:
        """In a payload."""
        return self.key.replace(".", "_").lower()


class ByPole(Section, Generic[T]):
    A: T
    B: T
    C: T


def by_poles(points: str | ByPole[str] | None) -> dict[str, str]:
    return {POLES: points} if isinstance(points, str) else dict(points or {})


def polled_fast(reference: str, info: ValidationInfo) -> bool:
    device, _, name = reference.partition(".")
    table = Source.of(info).table("devices", device) or {}
    polled = "topic" not in table["points"][name] and isinstance(table.get("poll_s"), float)
    return polled and table["poll_s"] <= FAST_POLL_S


def _exists(reference: str, info: ValidationInfo) -> str:
    device, _, point = reference.partition(".")
    if Source.of(info).table("devices", device, "points", point) is None:
        raise ValueError(f"There is no point {reference!r}; write it as device.point")
    return reference


def _shows_closings(reference: str, info: ValidationInfo) -> str:
    device, _, name = reference.partition(".")
    point = Source.of(info).table("devices", device, "points", name) or {}
    if point.get("scale", 1) != 1 or point.get("offset", 0) != 0:
        raise ValueError("A point that shows closings cannot have a scale or an offset")
    poll_s = (Source.of(info).table("devices", device) or {}).get("poll_s")
    if isinstance(poll_s, int | float) and poll_s > SLOWEST_COUNTER_S:
        raise ValueError(f"Its device needs a poll_s of {SLOWEST_COUNTER_S} or less")
    if "max_age_s" in point:
        raise ValueError("Its point cannot have max_age_s: its device's poll_s sets that")
    return reference


_FORM = Discriminator(lambda value: "[poles]" if isinstance(value, dict | ByPole) else "[one]")

Point = Annotated[str, AfterValidator(_exists)]
Points = Annotated[Annotated[Point, Tag("[one]")] | Annotated[ByPole[Point], Tag("[poles]")], _FORM]
ClosingsPoint = Annotated[Point, AfterValidator(_shows_closings)]
ClosingsPoints = Annotated[
    Annotated[ClosingsPoint, Tag("[one]")] | Annotated[ByPole[ClosingsPoint], Tag("[poles]")], _FORM
]
