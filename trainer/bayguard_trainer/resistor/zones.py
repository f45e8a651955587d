"""The reduced model's state: the solver's nodes gathered into a few zones."""

import numpy as np
import torch
from torch import Tensor, nn

from bayguard_trainer.resistor.heating import rise
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.stack import REFERENCE_C

RING_EDGES = (0.04, 0.21, 0.38, 0.63, 0.88)  # shares of the way from the bore to the rim
LAYER_EDGES = (0.35, 0.65, 0.85, 0.96)  # from the middle of the stack to its end
RINGS, LAYERS = len(RING_EDGES) + 1, len(LAYER_EDGES) + 1
DISC_ZONES = RINGS * LAYERS

STACK_ZONES = [f"ring {r} layer {z}" for r in range(RINGS) for z in range(LAYERS)]
STACK_ZONES += ["rod core", "rod skin", "rod end", "electrode"]
ENCLOSURE_ZONES = ["gas", "enclosure"]
NAMES = STACK_ZONES + ENCLOSURE_ZONES


class Zones:
    """A zone's temperature is the uniform one that holds the same heat as its nodes."""

    def __init__(self, solver: Solver) -> None:
        stack, discs, rod = solver.stack, solver.mesh.bodies["discs"], solver.mesh.bodies["rod"]
        width_m, half_m = stack.outer_radius_m - stack.inner_radius_m, stack.length_m / 2
        ring = np.digitize((discs.r_m - stack.inner_radius_m) / width_m, RING_EDGES)
        layer = np.digitize(discs.z_m / half_m, LAYER_EDGES)
        rod_part = np.where(
            rod.z_m / half_m > LAYER_EDGES[-2], 2, rod.r_m > 0.6 * stack.inner_radius_m
        )
        zone = solver.mesh.vector(
            discs=ring * LAYERS + layer,
            rod=DISC_ZONES + rod_part,
            **{name: NAMES.index(name) for name in ("electrode", *ENCLOSURE_ZONES)},
        )
        self.of_node = torch.tensor(zone, device=solver.device).long()
        capacity_j_k = nn.functional.one_hot(self.of_node) * solver.capacity_j_k[:, None]
        self.capacity_j_k = capacity_j_k.sum(0).cpu()
        self._shares = capacity_j_k / capacity_j_k.sum(0)
        self._slope_per_k = solver.capacity_slope_per_k @ self._shares

    def __call__(self, field: Tensor) -> Tensor:
        return rise(field @ self._shares, self._slope_per_k) + REFERENCE_C
