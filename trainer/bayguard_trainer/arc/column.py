"""The arc's heat and current, solved together by Newton's method: each decides the other faster
than any affordable time step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from bayguard.quantities import Floats
from bayguard_trainer.arc.air import Gas
from bayguard_trainer.arc.grid import Grid, Matrix

ITERATIONS, SETTLED = 12, 1e-3


class UnsettledError(ArithmeticError):
    """A shorter step may do."""


class Fields(NamedTuple):
    heat_w_m: Floats
    potential_v: Floats  # from the plane between the contacts


@dataclass(frozen=True)
class Column:
    """One implicit step. Each node loses `carried_kg_s @ enthalpy + conducted_m @ heat`."""

    grid: Grid
    gas: Gas
    carried_kg_s: Matrix
    conducted_m: Matrix
    given_w: Floats
    # The circuit as the face sees it, with the electrode falls taken off.
    source_a: float
    source_s: float

    def solve(self, guess: Fields) -> Fields:
        grid, count = self.grid, len(guess.heat_w_m)
        face, inner = grid.columns[:, -1], grid.columns[:, 1:-1].ravel()
        # The unknowns are the heat at each node, the potential at each inner one, and the face's.
        nodes = sparse.eye_array(count, format="csr")
        spread = sparse.vstack([nodes[inner], nodes[face].sum(0)[None]], format="csr").T
        drop, mean = grid.difference @ spread, abs(grid.difference) / 2
        heat_w_m, volts = guess.heat_w_m, guess.potential_v[np.r_[inner, face[0]]]
        at_face = np.arange(len(volts)) == len(inner)

        for _ in range(ITERATIONS):
            air, slopes = self.gas.at(heat_w_m), self.gas.slopes(heat_w_m)
            drops_v, links_s = drop @ volts, grid.links_m * (mean @ air.conductivity_s_m)
            excess_w = (
                self.carried_kg_s @ air.enthalpy_j_kg
                + self.conducted_m @ heat_w_m
                + grid.volume_m3 * air.radiation_w_m3
                - mean.T @ (links_s * drops_v**2)
                - self.given_w
            )
            excess_a = drop.T @ (links_s * drops_v) + at_face * (
                self.source_s * volts - self.source_a
            )

            gains = mean * slopes.conductivity_s_m * (grid.links_m * drops_v)[:, None]
            cooling = (
                self.carried_kg_s * slopes.enthalpy_j_kg
                + self.conducted_m
                + sparse.diags_array(grid.volume_m3 * slopes.radiation_w_m3)
            )
            source = sparse.diags_array(at_face * self.source_s)
            jacobian = sparse.block_array(
                [
                    [
                        cooling - mean.T @ (gains * drops_v[:, None]),
                        -mean.T @ (drop * (2 * links_s * drops_v)[:, None]),
                    ],
                    [drop.T @ gains, drop.T @ (drop * links_s[:, None]) + source],
                ],
                format="csc",
            )
            change = spsolve(jacobian, -np.r_[excess_w, excess_a])
            moved = np.abs(change[:count]).max() / heat_w_m.max()
            change *= min(1, 0.3 / moved)
            heat_w_m = (heat_w_m + change[:count]).clip(0, self.gas.hottest_w_m)
            volts = volts + change[count:]
            if moved < SETTLED:
                return Fields(heat_w_m, spread @ volts)
        raise UnsettledError


def currents_a(grid: Grid, conductivity_s_m: Floats, potential_v: Floats) -> Floats:
    """What enters the gas at each node."""
    links_s = grid.links_m * (abs(grid.difference) @ conductivity_s_m) / 2
    return np.asarray(grid.difference.T @ (links_s * (grid.difference @ potential_v)))
