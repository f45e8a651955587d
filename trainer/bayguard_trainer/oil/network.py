"""The deployed oil model: a small network that learns the calibrated curve."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from bayguard_trainer.learning.loop import Recipe, train
from bayguard_trainer.learning.networks import perceptron

FULL_SCALE_KV = 50.0
LOWEST_SHARE = 0.25  # of the estimate: keeps the interval above zero for very wet oil


class _Positive(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.abs()


class Strength(nn.Module):
    """Its weights are positive, so more stress never raises the estimate, in int8 either."""

    best: Tensor
    span: Tensor

    def __init__(self, best: Tensor, span: Tensor, interval_kv: tuple[float, float]) -> None:
        super().__init__()
        self.register_buffer("best", best)
        self.register_buffer("span", span)
        self.network = perceptron(len(best), 32, 1)
        self._interval_kv = interval_kv

    def learn(self, inputs: Tensor, bdv_kv: Tensor, steps: int, device: torch.device) -> None:
        layers = [layer for layer in self.network if isinstance(layer, nn.Linear)]
        nn.init.uniform_(layers[0].weight, 0, 12 / len(self.best))
        nn.init.uniform_(layers[0].bias, -6, 6)
        nn.init.uniform_(layers[1].weight, 0, 0.02)
        for layer in layers:
            parametrize.register_parametrization(layer, "weight", _Positive())
        train(
            self.network,
            nn.functional.mse_loss,
            self._soundness(inputs).to(device),
            (bdv_kv / FULL_SCALE_KV).to(device),
            Recipe(steps),
            [int(torch.randint(1 << 31, ()))],
        )
        for layer in layers:
            parametrize.remove_parametrizations(layer, "weight")

    def forward(self, *columns: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        bdv_kv = self.network(self._soundness(torch.cat(columns, dim=1))) * FULL_SCALE_KV
        below_kv, above_kv = self._interval_kv
        return bdv_kv, torch.maximum(bdv_kv + below_kv, bdv_kv * LOWEST_SHARE), bdv_kv + above_kv

    def _soundness(self, inputs: Tensor) -> Tensor:
        return 1 - (inputs - self.best) / self.span
