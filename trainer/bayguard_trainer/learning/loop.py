"""The one training loop."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from tqdm import tqdm

from bayguard_trainer.learning.device import graphed
from bayguard_trainer.learning.losses import Objective

RISING_SHARE = 0.3


class Recipe(NamedTuple):
    steps: int
    batch: int = 512
    rate: float = 5e-3
    cycle: bool = True  # the rate rises to that and falls to nothing, or else is constant

    def rates(self) -> Tensor:
        share = (torch.arange(self.steps) + 0.5) / self.steps
        height = torch.minimum(share / RISING_SHARE, (1 - share) / (1 - RISING_SHARE))
        return self.rate * (torch.sin(torch.pi / 2 * height).square() if self.cycle else share**0)


def train(
    network: nn.Module,
    objective: Objective,
    inputs: Tensor,
    targets: Tensor,
    recipe: Recipe,
    seeds: Sequence[int],
) -> None:
    """Adam, on the device of the data. A batch is seeds x rows x columns, each seed shuffling its
    own rows. The network ends on the CPU."""
    device = inputs.device
    rate = torch.tensor(recipe.rate, device=device)
    parameters = network.to(device).parameters()
    optimiser = torch.optim.Adam(parameters, rate, fused=True, capturable=device.type == "cuda")

    def step(rows: Tensor, next_rate: Tensor) -> Tensor:
        rate.copy_(next_rate)
        optimiser.zero_grad()
        torch.autograd.backward(loss := objective(network(inputs[rows]), targets[rows]))
        optimiser.step()
        return loss.detach()

    take, rates = graphed(step, device), recipe.rates().to(device)
    batches = _batches(len(inputs), recipe.batch, seeds, device)
    for index in tqdm(range(recipe.steps), "training", disable=None, leave=False):
        take(next(batches), rates[index])
    optimiser.zero_grad()
    network.cpu()


def _batches(rows: int, batch: int, seeds: Sequence[int], device: torch.device) -> Iterator[Tensor]:
    """Drawn on the CPU, so that a seed means the same on every device."""
    generators = {seed: torch.Generator().manual_seed(seed) for seed in seeds}
    while True:
        orders = {s: torch.randperm(rows, generator=g).to(device) for s, g in generators.items()}
        whole = max(1, rows // batch) * batch
        yield from torch.stack([orders[seed][:whole] for seed in seeds]).split(batch, dim=1)
