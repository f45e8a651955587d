"""From an oscilloscope's record of one opening to the arc's duration and energy."""

from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from bayguard.errors import InputError
from bayguard.quantities import Floats, Quantity, scaled
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.reading import read_whole
from bayguard_trainer.arc.spec import Spec

WANTED = Wanted(
    {
        "time_s": Quantity(
            -1e6, 1e6, "time t", scaled("s", sec=1, second=1, ms=1e-3, us=1e-6, ns=1e-9)
        ),
        "voltage_v": Quantity(
            -1e4, 1e4, "voltage v u arc_voltage", scaled("V", volt=1, mV=1e-3, kV=1e3)
        ),
        "current_a": Quantity(
            -1e4, 1e4, "current i arc_current", scaled("A", amp=1, mA=1e-3, kA=1e3)
        ),
    },
    required=[["time_s"], ["voltage_v"], ["current_a"]],
)
FEWEST_SAMPLES = 20  # in an arc
SPIKE_SAMPLES = 5  # the median of so many decides whether it burns
PAUSE = 0.25  # of the longest burning: after a shorter pause it is the same arc
NEGLIGIBLE = 0.02  # of the energy, outside the arc


def measure(path: Path, options: Options, spec: Spec) -> dict[str, float]:
    columns, _ = read_whole(path, WANTED, options, strict=True)
    try:
        duration_s, energy_j = arc(spec, **columns)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return {"duration_ms": 1e3 * duration_s, "energy_mj": 1e3 * energy_j}


def arc(spec: Spec, time_s: Floats, voltage_v: Floats, current_a: Floats) -> tuple[float, float]:
    """Equations 15 and 16. Closed contacts conduct too, so an arc also needs half of its falls."""
    if (stalls := np.flatnonzero(np.diff(time_s) <= 0)).size:
        raise ValueError(f"the time does not rise after {time_s[stalls[0]]:g} s")
    # Either probe may be the wrong way round.
    voltage_v, current_a = (each * np.sign(np.sum(each**3)) for each in (voltage_v, current_a))
    steady_v, steady_a = (median_filter(each, SPIKE_SAMPLES) for each in (voltage_v, current_a))
    least_v = spec.contacts.falls_v / 2
    burning = (steady_v > least_v) & (steady_a > spec.threshold_s * steady_v)
    if not burning.any():
        raise ValueError(
            f"no arc: nowhere is there over {least_v:g} V and {spec.threshold_s:.2g} S"
        )

    edges_s = np.r_[time_s[0], (time_s[1:] + time_s[:-1]) / 2, time_s[-1]]
    steps_j = voltage_v * current_a * np.diff(edges_s)
    starts, ends = np.flatnonzero(np.diff(np.r_[False, burning, False])).reshape(-1, 2).T
    # Noise can pass for a few samples of arc.
    real = ends - starts >= min(FEWEST_SAMPLES, (ends - starts).max())
    starts, ends = starts[real], ends[real]
    pauses_s = edges_s[starts[1:]] - edges_s[ends[:-1]]
    apart = pauses_s > PAUSE * (edges_s[ends] - edges_s[starts]).max()
    arcs = list(map(slice, starts[np.r_[True, apart]], ends[np.r_[apart, True]]))
    energies_j = np.array([steps_j[each].sum() for each in arcs])
    main = arcs[energies_j.argmax()]
    if energies_j.sum() > (1 + NEGLIGIBLE) * energies_j.max():
        times = ", ".join(f"{time_s[each.start]:g}" for each in arcs[:5])
        raise ValueError(f"it holds {len(arcs)} arcs, at {times} s; keep the rows of one")
    if main.start == 0 or main.stop == len(time_s):
        raise ValueError("the arc runs off the record, or the current probe is not zeroed")
    if (count := main.stop - main.start) < FEWEST_SAMPLES:
        raise ValueError(f"the arc has {count} samples, and needs {FEWEST_SAMPLES}")
    return float(edges_s[main.stop] - edges_s[main.start]), float(energies_j.max())
