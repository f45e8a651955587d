"""The losses that the resistor paper compares. Each gives a value for every prediction."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

Objective = Callable[[Tensor, Tensor], Tensor]


def _mse(got: Tensor, wanted: Tensor) -> Tensor:
    return (got - wanted).square()


def _mae(got: Tensor, wanted: Tensor) -> Tensor:
    return (got - wanted).abs()


def _smooth_l1(got: Tensor, wanted: Tensor, beta: Tensor) -> Tensor:
    miss = _mae(got, wanted)
    return torch.where(miss < beta, miss.square() / (2 * beta), miss - beta / 2)


def _rsl(got: Tensor, wanted: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """The rational smoothing loss: equation 7."""
    miss = _mae(got, wanted)
    return miss / (miss + a) + b * got.abs() + c * got.square()


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "MSE": _mse,
    "smooth L1": _smooth_l1,
    "MAE": _mae,
    "RSL": _rsl,
}
RSL_BOUNDS = {"a": (0.1, 5.0), "b": (0.0, 0.5), "c": (0.05, 0.5)}  # the paper's


class Loss(NamedTuple):
    name: str
    parameters: tuple[float, ...] = ()

    def __str__(self) -> str:
        values = ", ".join(f"{each:.3g}" for each in self.parameters)
        return f"{self.name} ({values})" if values else self.name


def together(losses: Sequence[Loss], device: torch.device) -> Objective:
    """For stacked networks, each with its own loss. No network's gradient depends on another."""
    groups = []
    for name, alike in groupby(losses, lambda loss: loss.name):
        table = torch.tensor(
            [each.parameters for each in alike], dtype=torch.float32, device=device
        )
        groups.append((FORMULAS[name], len(table), table.T[..., None, None]))
    sizes = [size for _, size, _ in groups]

    def objective(got: Tensor, wanted: Tensor) -> Tensor:
        parts = zip(groups, got.split(sizes), wanted.split(sizes), strict=True)
        values = [formula(own, due, *parameters) for (formula, _, parameters), own, due in parts]
        return torch.cat(values).mean(dim=(1, 2)).sum()

    return objective
