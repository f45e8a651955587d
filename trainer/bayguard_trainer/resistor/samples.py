"""Training rows: single cooling steps, cut from solver runs."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from tqdm import tqdm

from bayguard_trainer.resistor.duty import Duty, simulate
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.zones import NAMES, Zones

INTERVAL_S = 10
VALIDATES_EVERY = 10  # runs
NUDGES_PER_MINUTE = 0.04
NUDGE_K = 0.3


class Samples(NamedTuple):
    state_c: Tensor
    ambient_c: Tensor
    elapsed_s: Tensor
    change_k: Tensor
    hot_spot_c: Tensor
    validates: Tensor

    @property
    def step(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.state_c, self.ambient_c, self.elapsed_s


def sample(
    solver: Solver, zones: Zones, duty: Duty, rng: Generator, rows: int, longest_s: int
) -> Samples:
    per_minute = 60 // INTERVAL_S
    intervals, runs = len(duty.i2t_a2s) * per_minute, len(duty.stack_c)
    # Natural runs never leave a few patterns of temperature, but a running model's own errors do.
    # Unless it has seen how any other pattern fades, it magnifies them.
    nudged = rng.random(duty.i2t_a2s.shape) < NUDGES_PER_MINUTE
    nudges = (
        torch.tensor(rng.normal(0, NUDGE_K, (runs, len(NAMES))) * chosen[:, None]).to(
            solver.device
        )[:, zones.of_node]
        for chosen in nudged
    )
    states, hot_spots = [], []
    for start, end in tqdm(
        simulate(solver, duty, INTERVAL_S, nudges), "solving", intervals, disable=None, leave=False
    ):
        states.append(torch.stack([zones(start), zones(end)]))
        hot_spots.append(solver.hot_spot_c(start))
    starts_c, ends_c = torch.stack(states, dim=1)

    # A step stays within one spell: the time between nudges, closings and changes of the ambient.
    begins = np.zeros((intervals, runs), bool)
    begins[::per_minute] = (
        nudged | (duty.i2t_a2s > 0) | (np.diff(duty.ambient_c, axis=0, prepend=np.inf) != 0)
    )
    spell = begins.cumsum(0)
    # The agent starts a step at every closing, so those moments are drawn more often.
    odds = 1 + 12.0 * begins.ravel()
    first, run = np.divmod(rng.choice(odds.size, rows, p=odds / odds.sum()), runs)
    last = np.minimum(first + rng.integers(longest_s // INTERVAL_S, size=rows), intervals - 1)
    first, last, run = (
        index[spell[first, run] == spell[last, run]] for index in (first, last, run)
    )
    return Samples(
        state_c=starts_c[first, run].cpu(),
        ambient_c=torch.tensor(duty.ambient_c[first // per_minute, run, None]),
        elapsed_s=torch.tensor((last + 1.0 - first)[:, None] * INTERVAL_S),
        change_k=(ends_c[last, run] - starts_c[first, run]).cpu(),
        hot_spot_c=torch.stack(hot_spots)[first, run, None].cpu(),
        validates=torch.tensor(run % VALIDATES_EVERY == 0),
    )
