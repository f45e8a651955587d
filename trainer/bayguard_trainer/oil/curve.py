"""Strength against relative saturation: a published slope, adjusted to a fleet."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bayguard.quantities import Floats

SOURCE = (
    "Koch, Fischer and Tenbohlen, 'The breakdown voltage of insulation oil under the influences "
    "of humidity, acidity, particles and pressure', APTADM 2007: "
    "72 kV when dry, 61 kV at 20 % saturation"
)
PUBLISHED_SLOPE = math.log(72 / 61) / 0.2
SLOPE_SPREAD = 0.15  # assumed, between fleets
EFFECT_SPREAD = 0.5


@dataclass(frozen=True)
class Curve:
    """exp(level - slope * s - steepening * s² + effects · others), at saturation s. A row is s,
    and then each other input, scaled from 0 to 1."""

    parameters: Floats

    def __call__(self, rows: Floats) -> Floats:
        (level, slope, steepening), wet = self.parameters[:3], rows[:, 0]
        others = rows[:, 1:] @ self.parameters[3:]
        bdv_kv: Floats = np.exp(level - slope * wet - steepening * wet**2 + others)
        return bdv_kv

    @classmethod
    def fitted(cls, rows: Floats, bdv_kv: Floats, signs: list[int]) -> "Curve":
        """The likeliest, if errors have long tails, as those of breakdown tests do."""
        start = np.array([math.log(np.median(bdv_kv)), PUBLISHED_SLOPE, 0, *(0 for _ in signs)])
        spreads = np.array([np.inf, SLOPE_SPREAD, *[EFFECT_SPREAD] * (1 + len(signs))])
        effects = ((-3 * (sign <= 0), 3 * (sign >= 0)) for sign in signs)

        def surprise(parameters: Floats) -> float:
            scatter_kv = np.hypot(cls(parameters)(rows) - bdv_kv, 1).mean()
            return float(
                len(rows) * np.log(scatter_kv) + np.square((parameters - start) / spreads).sum() / 2
            )

        return cls(minimize(surprise, start, bounds=[(0, 6), (0, 5), (0, 5), *effects]).x)
