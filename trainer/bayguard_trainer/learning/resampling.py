"""The insulator paper's bootstrap, which draws its rows from a chaotic map."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from bayguard.quantities import Floats


def td_ercs(x: float, mu: float, alpha: float, delay: int) -> Iterator[float]:
    """Where a ray meets the ellipse x² + y²/mu² = 1, if it reflects off the tangent of `delay`
    bounces before."""
    y = mu * math.sqrt(1 - x * x)
    tangents = deque([-mu * mu * x / y], maxlen=delay + 1)
    slope = -(math.tan(alpha) + tangents[0]) / (1 - tangents[0] * math.tan(alpha))
    while True:
        met = -(2 * slope * y + x * (mu * mu - slope * slope)) / (mu * mu + slope * slope)
        x, y = met, slope * (met - x) + y
        yield x
        tangents.append(-mu * mu * x / y)
        t = tangents[0 if len(tangents) > delay else -2]
        slope = (2 * t - slope + slope * t * t) / (1 + 2 * slope * t - t * t)


def chaotic(seed: int, count: int) -> Floats:
    """Evenly spread from 0 to 1. The map's x is not, but its arc cosine is."""
    x = np.random.default_rng(seed).uniform(-0.9, 0.9)
    places = np.fromiter(td_ercs(x, mu=0.7123, alpha=0.9876, delay=2), float, count)
    return np.asarray(np.arccos(places.clip(-1, 1)) / np.pi % 1)


def ordinary(seed: int, count: int) -> Floats:
    return np.random.default_rng(seed).random(count)


SAMPLERS = {"TD-ERCS": chaotic, "ordinary": ordinary}
