"""Weibull statistics of repeated breakdowns: F(u) = 1 - exp(-(u / scale) ** shape)."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter
from tabulate import tabulate

from bayguard.errors import InputError
from bayguard.quantities import BDV, Floats
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.reading import read_whole
from bayguard_trainer.oil.lab import TARGET, UNITS

FEWEST, MOST = 3, 2000  # breakdowns of a sample
MOST_SAMPLES = 500
CONFIDENCE = 0.9
WITHSTAND = 0.01
DRAWS = 4000

# The logs of Weibull values have a location, ln(scale), and a spread, 1 / shape. Each method takes
# rows of sorted logs, and gives those two for each row.
Method = Callable[[Floats], tuple[Floats, Floats]]


class Bounded(NamedTuple):
    value: float
    low: float
    high: float


class Fit(NamedTuple):
    shape: Bounded
    scale_kv: Bounded
    withstand_kv: Bounded


def height(probability: Floats | float) -> Floats:
    """On a Weibull plot."""
    return np.asarray(np.log(-np.log1p(-probability)))


def ranks(count: int) -> Floats:
    """Bernard's median ranks."""
    return (np.arange(1.0, count + 1) - 0.3) / (count + 0.4)


def regression(logs: Floats) -> tuple[Floats, Floats]:
    heights, mean = height(ranks(logs.shape[1])), logs.mean(1)
    spread = logs.var(1) / ((logs - mean[:, None]) * heights).mean(1)
    return mean - heights.mean() * spread, spread


def likelihood(logs: Floats) -> tuple[Floats, Floats]:
    """SciPy fits one sample at a time, and the bounds need thousands."""
    top = logs[:, -1:]
    gaps = logs - top
    spread = -gaps.mean(1, keepdims=True)
    for _ in range(30):  # Newton's method
        weights = np.exp(gaps / spread)
        weights /= weights.sum(1, keepdims=True)
        mean = (weights * gaps).sum(1, keepdims=True)
        variance = (weights * (gaps - mean) ** 2).sum(1, keepdims=True)
        step = (spread - mean + gaps.mean(1, keepdims=True)) / (1 + variance / spread**2)
        if np.abs(step / (spread := spread - step)).max() < 1e-10:
            break
    return (top + spread * np.log(np.exp(gaps / spread).mean(1, keepdims=True)))[:, 0], spread[:, 0]


METHODS: dict[str, Method] = {"maximum likelihood": likelihood, "regression": regression}


def fit(bdv_kv: Floats, method: Method) -> Fit:
    """A method's error, in units of its own spread, is the same for every true shape and scale.
    So simulated samples give bounds that hold even for six breakdowns."""
    [location], [spread] = method(np.sort(np.log(bdv_kv))[None])
    locations, spreads = _simulated(method, len(bdv_kv))
    tails = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2

    def voltage_kv(level: float) -> Bounded:
        levels = [level, *np.quantile((level - locations) / spreads, tails)]
        return Bounded(*(math.exp(location + spread * each) for each in levels))

    shape = Bounded(*(float(each / spread) for each in [1, *np.quantile(spreads, tails)]))
    return Fit(shape, voltage_kv(0), voltage_kv(float(height(WITHSTAND))))


@cache
def _simulated(method: Method, breakdowns: int) -> tuple[Floats, Floats]:
    return method(np.sort(np.log(np.random.default_rng(0).weibull(1, (DRAWS, breakdowns)))))


def read(path: Path, options: Options) -> dict[str, Floats]:
    """By sample. A bound such as ">70" is refused: both fits need every breakdown's voltage."""
    wanted = Wanted({TARGET: BDV._replace(effect=0)}, [[TARGET]], f"sample sample_id {UNITS}")
    columns, labels = read_whole(path, wanted, options)
    if len(names := dict.fromkeys(labels)) > MOST_SAMPLES:
        raise InputError(f"{path}: has over {MOST_SAMPLES} samples")
    samples = {name or "all": columns[TARGET][np.equal(labels, name)] for name in names}
    for name, bdv_kv in samples.items():
        if not FEWEST <= len(bdv_kv) <= MOST or not np.ptp(bdv_kv):
            raise InputError(
                f"{path}: sample {name!r} has {len(bdv_kv)} breakdowns, and needs {FEWEST} to "
                f"{MOST} that are not all the same, each in a row of its own"
            )
    return samples


def listed(fits: dict[str, dict[str, Fit]]) -> list[dict[str, object]]:
    return [
        {"sample": name, "method": method} | {k: v._asdict() for k, v in each._asdict().items()}
        for name, methods in fits.items()
        for method, each in methods.items()
    ]


def told(fits: dict[str, dict[str, Fit]]) -> str:
    rows = [
        [name, method, *("{:.1f} ({:.1f} to {:.1f})".format(*figure) for figure in each)]
        for name, methods in fits.items()
        for method, each in methods.items()
    ]
    heads = "Sample", "Fit", "Shape", "Scale, kV", f"{WITHSTAND:.0%} withstand, kV"
    table = tabulate(rows, heads, disable_numparse=True)
    return f"{table}\nThe brackets are two-sided {CONFIDENCE:.0%} confidence bounds."


def plot(samples: dict[str, Floats], fits: dict[str, dict[str, Fit]]) -> Figure:
    axes = (figure := Figure((8, 5.5), layout="constrained")).subplots()
    ticks = np.array([1, 2, 5, 10, 20, 40, 63.2, 90, 99])
    ends = height(ticks[[0, -1]] / 100)
    for n, (name, bdv_kv) in enumerate(samples.items()):
        label = name.replace("$", r"\$").lstrip("_")
        axes.plot(np.sort(bdv_kv), height(ranks(len(bdv_kv))), f"C{n % 10}o", ms=4, label=label)
        for (method, each), style in zip(fits[name].items(), ("-", "--"), strict=True):
            line_kv = each.scale_kv.value * np.exp(ends / each.shape.value)
            axes.plot(line_kv, ends, f"C{n % 10}{style}", lw=1, label="_" if n else method)
        _, low_kv, high_kv = fits[name]["maximum likelihood"].withstand_kv
        bounds = "_" if n else f"{CONFIDENCE:.0%} bounds at {WITHSTAND:.0%}"
        axes.plot([low_kv, high_kv], ends[[0, 0]] - 0.04 * n, f"C{n % 10}|:", label=bounds)
    axes.set(xscale="log", xlabel="breakdown voltage, kV", ylabel="probability of breakdown, %")
    axes.set_yticks(height(ticks / 100), [f"{each:g}" for each in ticks])
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=ScalarFormatter())
    axes.grid(which="both", alpha=0.3)
    axes.legend()
    return figure
