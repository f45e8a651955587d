"""Draws a record: all of it, and then each pole's closing."""

import math
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayguard.config.breakers import Ratings
from bayguard.config.signals import POLES
from bayguard.core.operations import Operation, Segment
from bayguard.core.waveform import BYPASSED, Insertion
from bayguard.errors import InputError
from bayguard.sources.comtrade import Record

COLOURS = dict(zip(POLES, ("#0072b2", "#d55e00", "#009e73"), strict=True))
MOST_STROKES = 4000


@matplotlib.rc_context({"text.parse_math": False, "font.size": 9})  # names are text
def draw(record: Record, found: list[Operation], ratings: Ratings, title: str, file: Path) -> None:
    closings = [item for operation in found for item in operation.insertions.items()]
    figure = Figure((12, 3 * (1 + len(closings))), layout="constrained")
    whole, *details = figure.subplots(1 + len(closings), squeeze=False)[:, 0]
    for row, pole in enumerate(POLES):
        for segment in record.segments:
            [line] = whole.plot(*_outline(segment, row), color=COLOURS[pole], linewidth=0.5)
            line.set_label(f"{pole}: {record.channels[row]}" * (segment is record.segments[0]))
    whole.set(title=title + ": no closing" * (not found), xlabel="s", ylabel="A")
    whole.legend(loc="upper left", bbox_to_anchor=(1, 1))
    for axes, (pole, insertion) in zip(details, closings, strict=True):
        whole.axvline(insertion.at_s, color="black", linewidth=0.8, linestyle=":")
        segment = next(each for each in record.segments if each.times_s[-1] >= insertion.at_s)
        _closing(axes, segment, pole, insertion, ratings)
    try:
        figure.savefig(file, dpi=120)
    except ValueError as error:
        raise InputError(f"{file}: {error}") from error


def _outline(segment: Segment, row: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest of each stroke, so that a long record loses no peak."""
    starts = np.arange(0, len(segment.times_s), math.ceil(len(segment.times_s) / MOST_STROKES))
    ends_a = [each.reduceat(segment.currents_a[row], starts) for each in (np.minimum, np.maximum)]
    return segment.times_s[starts].repeat(2), np.column_stack(ends_a).ravel()


def _closing(axes: Axes, segment: Segment, pole: str, found: Insertion, ratings: Ratings) -> None:
    near = segment.between(found.at_s - 0.01, found.at_s + 3 * ratings.insertion_ms / 1000)
    time_ms, current_a = 1000 * (near.times_s - found.at_s), near.currents_a[POLES.index(pole)]
    end_ms, booked_a2s = 1000 * found.lasts_s, found.booked_a2s(ratings)
    axes.plot(time_ms, current_a, ".-", color=COLOURS[pole], linewidth=0.8, markersize=2)
    axes.axvspan(
        0, end_ms, color=COLOURS[pole], alpha=0.12, label=f"{found.i2t_a2s:.0f} A²s measured"
    )
    axes.axvline(0, color="black", linestyle=":", label=f"closes at {found.at_s:.4f} s")
    end = "bypassed by" if found.bypassed else "no bypass seen; booked to"
    axes.axvline(end_ms, color="black", linestyle="--", label=f"{end} {end_ms:.1f} ms")
    reach_a = 1.1 * min(
        np.abs(current_a).max(), 1.5 * BYPASSED * math.sqrt(2) * ratings.design_current_a
    )
    share = f"{booked_a2s / ratings.design_a2s:.1%} of the design closing"
    title = f"Pole {pole}: {booked_a2s:.0f} A²s booked, {share}"
    axes.set(title=title + (f", as it {found.doubt}" if found.doubt else ""))
    axes.set(xlabel="ms from the closing", ylabel="A", ylim=(-reach_a, reach_a))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
