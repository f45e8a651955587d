"""Finds closings in a pole's current, and bounds the I²t that the resistor took in each.

Thresholds are shares of the design closing's peak current, so they scale with the breaker.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bayguard.config.breakers import Ratings

QUIET = 0.02  # the most that an open pole's reading moves in a cycle, peak to peak
FLOWING = 0.01
LARGEST_OFFSET = 0.1
CREDIBLE = 0.05  # above even a fault current that was left in secondary amperes
BYPASSED = 1.6  # more than the voltage can drive through even a hot resistor
SURGE = 0.5  # the line's surge impedance is about the resistor's, and halves the first surge

SHORTEST_INSERTION_S = 7e-3
SLOWEST_RATE_HZ = 1000
RESOLVES_SURGE_S = 2e-4
LONGEST_HOLD_S = 1e-3  # of one value; longer is a recorder's filler, or a clipped input
LONGEST_PAUSE_S = 4e-3  # of the current; longer means that the onset was noise

Samples = NDArray[np.float64]


class Insertion(NamedTuple):
    at_s: float
    i2t_a2s: float
    doubt: str | None  # why the resistor may have taken more; None if i2t_a2s is a bound
    lasts_s: float = 0  # the time that is booked
    bypassed: bool = False  # that time ends where the main contacts are seen to close

    def booked_a2s(self, ratings: Ratings) -> float:
        return max(self.i2t_a2s, ratings.design_a2s if self.doubt else 0)


def find_closings(current_a: Samples, rate_hz: float, ratings: Ratings) -> list[Insertion]:
    """Each place where a credible current follows a cycle of quiet."""
    peak_a = math.sqrt(2) * ratings.design_current_a
    quarter = int(rate_hz / ratings.frequency_hz / 4)
    if quarter == 0 or len(current_a) <= 4 * quarter:
        return []
    starts = np.arange(0, len(current_a), quarter)
    highs = sliding_window_view(np.maximum.reduceat(current_a, starts), 4).max(axis=1)
    lows = sliding_window_view(np.minimum.reduceat(current_a, starts), 4).min(axis=1)
    quiet = highs - lows <= QUIET * peak_a

    closings: list[Insertion] = []
    for block in np.flatnonzero(quiet[:-1] & ~quiet[1:]).tolist():
        end = (block + 4) * quarter
        # The median. numpy's would load its masked arrays, in the midst of the first closing.
        offset_a = float(np.sort(current_a[end - 4 * quarter : end])[2 * quarter - 1 :][:2].mean())
        moved_a = np.abs(current_a[end : end + 4 * quarter] - offset_a)
        flowing_s = np.count_nonzero(moved_a > FLOWING * peak_a) / rate_hz
        if moved_a.max() < CREDIBLE * peak_a or flowing_s < SHORTEST_INSERTION_S / 2:  # noise
            continue
        onset = end + int(np.argmax(moved_a > QUIET * peak_a))
        closings.append(_measure(current_a, onset, offset_a, rate_hz, ratings))
    return closings


def assess(current_a: Samples, rate_hz: float, ratings: Ratings) -> Insertion:
    """What a waveform that is said to hold one closing shows, however poor it is."""
    closings = find_closings(current_a, rate_hz, ratings)
    if closings:
        return as_one(closings)
    onset = int(np.argmax(np.abs(current_a) > CREDIBLE * ratings.design_current_a))
    fragment = _measure(current_a, onset, 0, rate_hz, ratings)
    return fragment._replace(doubt="shows no credible current after a cycle of quiet")


def as_one(closings: list[Insertion]) -> Insertion:
    if len(closings) == 1:
        return closings[0]
    total_a2s = sum(closing.i2t_a2s for closing in closings)
    return closings[0]._replace(i2t_a2s=total_a2s, doubt="shows more than one closing")


def _measure(
    current_a: Samples, onset: int, offset_a: float, rate_hz: float, ratings: Ratings
) -> Insertion:
    peak_a = math.sqrt(2) * ratings.design_current_a
    insertion_s = ratings.insertion_ms / 1000
    step_s = min(1 / rate_hz, insertion_s)
    pause = math.ceil(LONGEST_PAUSE_S * rate_hz)
    lead_a = current_a[max(0, onset - pause) : onset] - offset_a
    window_a = current_a[onset : onset + 2 * (math.ceil(insertion_s * rate_hz) + pause)] - offset_a
    # A spike may come before the true onset, so neither it nor its pause counts towards the
    # insertion. The true insertion then ends inside the window.
    idle = int(np.sum(np.abs(window_a[: pause + pause // 2]) <= FLOWING * peak_a))
    length = math.ceil(insertion_s * rate_hz - 1e-9) + idle + bool(idle) + 1
    window_a = window_a[:length]

    complete = len(window_a) >= length - 1  # the onset itself may lie up to a sample earlier
    end_a: list[float] = []
    if len(above := np.flatnonzero(np.abs(window_a) > BYPASSED * peak_a)):
        window_a, end_a, complete = window_a[: above[0]], [0, 0], True
    squares = np.square(np.concatenate([[0], lead_a, window_a, end_a]))
    # Second differences bound the trapezoid rule's error, at a step as well as on a curve.
    i2t_a2s = step_s * (squares.sum() + np.abs(np.diff(squares, 2)).sum() / 4)
    # A surge that fell between samples rode on the current that follows it.
    surge_a = min(SURGE * peak_a + np.abs(window_a[:2]).max(initial=0), peak_a)
    i2t_a2s += surge_a**2 * max(0, min(step_s, 1 / SLOWEST_RATE_HZ) - RESOLVES_SURGE_S)

    lasts_s = len(window_a) * step_s

    # A probe in the resistor's own branch reads nothing once the main contacts close.
    flowing = np.trim_zeros(np.abs(window_a) > FLOWING * peak_a, "b")
    window_a = window_a[: len(flowing)]
    doubts = {
        "is sampled below 1 kHz": rate_hz < SLOWEST_RATE_HZ * 0.999,
        "has a large offset": abs(offset_a) > LARGEST_OFFSET * peak_a,
        "ends before the insertion does": not complete,
        "shows no resistor in circuit for 7 ms": (len(window_a) + 1) * step_s
        < SHORTEST_INSERTION_S,
        "has too little current": np.abs(window_a).max(initial=0) < CREDIBLE * peak_a,
        "holds one value": _longest(np.diff(window_a) == 0) > max(1, LONGEST_HOLD_S * rate_hz),
        "has a pause in the current": _longest(~flowing) * step_s > LONGEST_PAUSE_S,
    }
    doubt = next((text for text, applies in doubts.items() if applies), None)
    return Insertion(onset / rate_hz, float(i2t_a2s), doubt, lasts_s, bool(end_a))


def _longest(flags: NDArray[np.bool_]) -> int:
    """The length of the longest run of true flags."""
    breaks = np.flatnonzero(~np.concatenate([[False], flags, [False]]))
    return int(np.diff(breaks).max()) - 1
