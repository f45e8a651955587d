"""A plain network, and the loop that trains it."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from tqdm import trange


def perceptron(*widths: int) -> nn.Sequential:
    """Its activations are capped, so that rare large ones do not stretch int8's range."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU6())]
    return nn.Sequential(*layers[:-1])


def train(
    network: nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
    inputs: Tensor,
    targets: Tensor,
    steps: int,
    batch: int = 512,
) -> None:
    """Adam on random batches, with one cycle of the learning rate."""
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=5e-3, total_steps=steps)
    for _ in trange(steps, desc="training", disable=None, leave=False):
        rows = torch.randint(len(inputs), (batch,))
        optimiser.zero_grad()
        torch.autograd.backward(loss(network(inputs[rows]), targets[rows]))
        optimiser.step()
        schedule.step()
