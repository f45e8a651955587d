"""A network's shape with its data: many seeds and losses are trained on it at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bayguard.quantities import Floats
from bayguard_trainer.learning.loop import Recipe, train
from bayguard_trainer.learning.losses import RSL_BOUNDS, Loss, together
from bayguard_trainer.learning.networks import stacked, unstack
from bayguard_trainer.learning.search import Search


class Rows(NamedTuple):
    inputs: Tensor
    targets: Tensor


@dataclass(frozen=True)
class Task:
    build: Callable[[], nn.Module]
    training: Rows
    validation: Rows
    device: torch.device

    def fit(self, members: Sequence[tuple[Loss, int]], recipe: Recipe) -> list[nn.Module]:
        """A network for each loss and seed, as it would have turned out alone."""
        losses, seeds = zip(*members, strict=True)
        networks = [self._built(seed) for seed in seeds]
        inputs, targets = (table.to(self.device) for table in self.training)
        train(
            stack := stacked(networks),
            together(losses, self.device),
            inputs,
            targets,
            recipe,
            seeds,
        )
        unstack(stack)
        return networks

    @torch.no_grad()
    def error(self, network: nn.Module) -> float:
        """The mean absolute error on the validation rows."""
        return float((network(self.validation.inputs) - self.validation.targets).abs().mean())

    def tuned_rsl(self, recipe: Recipe, search: Search) -> Loss:
        """Every candidate has the search's seed, so that only a, b and c tell them apart."""

        def errors(points: Floats) -> Floats:
            members = [(Loss("RSL", tuple(point)), search.seed) for point in points.tolist()]
            return np.array([self.error(network) for network in self.fit(members, recipe)])

        # A GPU trains a whole generation in the time of one candidate.
        alone = search.storage is None or self.device.type == "cuda"
        best = search.run(errors, RSL_BOUNDS, at_once=search.population if alone else 1)
        return Loss("RSL", tuple(best.tolist()))

    def _built(self, seed: int) -> nn.Module:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self.build()
