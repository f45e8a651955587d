"""A breaker's three poles, each at its nominal properties and at every corner of the tolerances."""

from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from bayguard.config.breakers import BreakerSettings
from bayguard.config.signals import POLES
from bayguard.core.ledger import Booking
from bayguard.models.resistor import ResistorModel, Stacks
from bayguard.models.runner import Array


class Corner(NamedTuple):
    heat: float  # multiplies a closing's I²t
    pace: float  # multiplies time


class Corners:
    """States are tables with a row for each corner and pole; the nominal poles come first.

    More heat capacity means a smaller rise and slower cooling, and faster cooling means faster
    warming when the ambient climbs. So no single corner is the worst at all times.
    """

    def __init__(self, model: ResistorModel, settings: BreakerSettings) -> None:
        self.model, self._design_a2s = model, settings.design_a2s
        limits = settings.tolerances
        # A low resistance draws more from a voltage than a high one takes from a current.
        energy = (1 + limits.current_pct / 100) ** 2 / (1 - limits.resistance_pct / 100)
        self.corners = corners = [Corner(1, 1)] + [
            Corner(energy / capacity, cooling / capacity)
            for capacity, cooling in product(
                _ends(limits.heat_capacity_pct), _ends(limits.cooling_pct)
            )
        ]
        self._count = len(corners)
        self._heat, self._pace = np.repeat(corners, len(POLES), axis=0).T
        self.allowance_k = model.manifest.error_k + limits.sun_and_load_k
        self.stride_s = 0.999 * model.longest_step_s / float(self._pace.max())

    def uniform(self, temperature_c: float) -> Array:
        everywhere_c = np.full(len(self._heat), temperature_c)
        return self.model.start(everywhere_c, everywhere_c)

    def cool(self, state_c: Array, ambient_c: float, elapsed_s: float) -> Stacks:
        return self.model.cool(state_c, ambient_c, elapsed_s * self._pace)

    def book(self, state_c: Array, booking: Booking) -> Array:
        """Each pole takes the greater of the two heats."""
        design_a2s = [self._design_a2s * each for each in booking.design]
        heats = (design_a2s, True), (booking.measured_a2s, False)
        heated_c = [
            self.model.heat(
                state_c, self._heat * np.array([*a2s] * self._count), by_voltage
            ).state_c
            for a2s, by_voltage in heats
            if any(a2s)
        ]
        return reduce(np.maximum, heated_c, state_c)

    def peak_c(self, state_c: Array) -> float:
        """The hottest spot of the hottest pole, plus one design closing, plus the margin."""
        closed = self.model.heat(state_c, self._heat * self._design_a2s, by_voltage=True)
        return float(closed.hot_spot_c.max()) + self.allowance_k


def _ends(tolerance_pct: float) -> tuple[float, float]:
    return 1 - tolerance_pct / 100, 1 + tolerance_pct / 100
