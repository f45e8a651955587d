"""How far the solver's answer depends on its mesh and its time step (the paper's section 5.2.3)."""

import time
from typing import NamedTuple

import torch
from torch import Tensor

from bayguard.errors import CheckError
from bayguard_trainer.resistor.solver import STEP_S, Solver
from bayguard_trainer.resistor.stack import Stack

RISE_K = 170
STEP_ERROR_K = 0.5  # just after the hottest closing, where it is worst


class Curve(NamedTuple):
    nodes: int
    took_s: float
    temperatures_c: Tensor  # minutes x (mean, hot spot)

    def gaps_k(self, other: "Curve") -> list[float]:
        return (self.temperatures_c - other.temperatures_c).abs().amax(0).tolist()


def curve(solver: Solver, start_c: float = 20, minutes: int = 30) -> Curve:
    """After a heavy closing, at 20 °C."""
    started_s = time.monotonic()
    fields = [solver.heat(solver.start(start_c, 20), solver.stack.i2t_a2s(RISE_K), False)]
    for _ in range(minutes):
        fields.append(solver.cool(fields[-1], 20, 60))
    field = torch.cat(fields)
    temperatures_c = torch.stack([solver.mean_c(field), solver.hot_spot_c(field)], dim=1).cpu()
    return Curve(solver.mesh.size, time.monotonic() - started_s, temperatures_c)


def longest_step_s(stack: Stack) -> float:
    """Dense gas in a narrow enclosure follows the stack within seconds, and needs a shorter one."""
    coarse = curve(Solver(stack), start_c=330, minutes=10)
    for step_s in (STEP_S, STEP_S / 2, STEP_S / 4):
        fine = curve(Solver(stack, step_s=step_s / 2), start_c=330, minutes=10)
        if all(gap_k <= STEP_ERROR_K for gap_k in coarse.gaps_k(fine)):
            return step_s
        coarse = fine
    raise CheckError(
        "the solver cannot follow this stack: its gas or its enclosure holds too little heat "
        "(enclosure.inner_diameter_mm, enclosure.wall_mm)"
    )
