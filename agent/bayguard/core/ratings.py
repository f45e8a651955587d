"""What a breaker's ratings and tolerances come to, for the engineer who sets them."""

from bisect import bisect_left
from typing import NamedTuple

from bayguard.config.breakers import BreakerSettings
from bayguard.core.corners import Corners
from bayguard.core.ledger import Booking
from bayguard.core.thermal import Thermal
from bayguard.models.resistor import ResistorModel

AMBIENT_C = 20


class Outcome(NamedTuple):
    """For a stack that has rested at AMBIENT_C. A wait is None if it has no end in sight."""

    rise_k: float
    margin_k: float
    wait_s: float | None  # after one design closing
    worst_wait_s: float | None  # after losing the history
    highest_ambient_c: int | None  # at which a rested stack is permitted


def hopeless(settings: BreakerSettings, model: ResistorModel) -> bool:
    """Whether even the coldest stack gets no permit."""
    corners = Corners(model, settings)
    return corners.peak_c(corners.uniform(int(model.ambient_range_c[0]))) >= settings.limit_c


def outcome(settings: BreakerSettings, model: ResistorModel) -> Outcome:
    corners = Corners(model, settings)
    rested_c = corners.uniform(AMBIENT_C)
    closed = Thermal.starting(corners, 0, corners.book(rested_c, Booking()))
    worst = Thermal.starting(corners, 0, corners.uniform(settings.limit_c))
    hot_spot_c = float(closed.now().hot_spot_c[0, 0])

    def wait_s(thermal: Thermal) -> float | None:
        cooling_s = thermal.wait_s(settings.limit_c, AMBIENT_C)
        return None if cooling_s is None else max(cooling_s, settings.min_interval_s)

    ambients_c = range(int(model.ambient_range_c[0]), int(settings.limit_c))
    blocked = bisect_left(
        ambients_c, settings.limit_c, key=lambda c: corners.peak_c(corners.uniform(c))
    )
    return Outcome(
        rise_k=hot_spot_c - AMBIENT_C,
        margin_k=corners.peak_c(rested_c) - hot_spot_c,
        wait_s=wait_s(closed),
        worst_wait_s=wait_s(worst),
        highest_ambient_c=ambients_c[blocked - 1] if blocked else None,
    )
