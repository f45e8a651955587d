"""Scores a model, through the agent's runner, against the solver."""

from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from bayguard.errors import CheckError, ModelError
from bayguard.models.resistor import ResistorModel
from bayguard.quantities import Floats
from bayguard_trainer.resistor.duty import Duty, simulate
from bayguard_trainer.resistor.solver import Solver

STRIDES_MIN = (1, 4)  # a reader who asks every minute, and the agent's own stride


@dataclass(frozen=True)
class Truth:
    duty: Duty
    solved_c: Floats  # minutes x (start, end) x (mean, hot spot) x runs

    @classmethod
    def solve(cls, solver: Solver, duty: Duty) -> "Truth":
        minutes = tqdm(
            simulate(solver, duty), "solving", len(duty.i2t_a2s), disable=None, leave=False
        )
        solved_c = [
            torch.stack(
                [read(field) for field in fields for read in (solver.mean_c, solver.hot_spot_c)]
            )
            for fields in minutes
        ]
        return cls(duty, torch.stack(solved_c).unflatten(1, (2, 2)).cpu().numpy())

    def score(self, model: ResistorModel) -> dict[str, float]:
        """Errors just after each closing and at each minute's end, at the worse of the strides."""
        counted = np.stack([self.duty.i2t_a2s > 0, np.ones_like(self.duty.by_voltage)], axis=1)
        try:
            errors_k = np.abs([follow(model, self.duty, n) - self.solved_c for n in STRIDES_MIN])
        except ModelError as error:
            raise CheckError("the model runs away from the solver, and cannot be used") from error
        mean_k, hot_spot_k = errors_k[:, :, :, 0][:, counted], errors_k[:, :, :, 1][:, counted]
        figures = {
            "runs": len(self.duty.stack_c),
            "closings": np.count_nonzero(self.duty.i2t_a2s),
            "mae_k": mean_k.mean(axis=1).max(),
            "max_k": mean_k.max(),
            "hot_spot_mae_k": hot_spot_k.mean(axis=1).max(),
            "hot_spot_max_k": hot_spot_k.max(),
        }
        return {name: round(float(figure), 4) for name, figure in figures.items()}


def follow(model: ResistorModel, duty: Duty, stride_min: int) -> Floats:
    """The model runs free, and moves its state on only at a closing or after each stride."""
    held_c = now_c = model.start(duty.stack_c, duty.enclosure_c)
    minutes, ambient_sum_c = np.zeros((2, len(held_c)))
    followed_c = []
    for ambient_c, i2t_a2s, by_voltage in zip(
        duty.ambient_c, duty.i2t_a2s, duty.by_voltage, strict=True
    ):
        start = model.heat(now_c, i2t_a2s, by_voltage)
        stays = (i2t_a2s == 0) & (minutes < stride_min)
        held_c = np.where(stays[:, None], held_c, start.state_c)
        minutes, ambient_sum_c = minutes * stays + 1, ambient_sum_c * stays + ambient_c
        end = model.cool(held_c, ambient_sum_c / minutes, minutes * 60)
        now_c = end.state_c
        followed_c.append([(each.mean_c[:, 0], each.hot_spot_c[:, 0]) for each in (start, end)])
    return np.array(followed_c, np.float64)
