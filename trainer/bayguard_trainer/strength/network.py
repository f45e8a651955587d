"""A voltage that no stress can raise: an int8 network within the data, and slopes beyond it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from bayguard.models.manifest import Input
from bayguard.quantities import Floats
from bayguard_trainer.export import WEIGHT_STEPS, Exported, calibration_rows, export
from bayguard_trainer.learning.loop import Recipe, train
from bayguard_trainer.learning.losses import Loss, together
from bayguard_trainer.learning.networks import perceptron

WIDTH = 192
RECIPE = Recipe(steps=6000, batch=256, rate=5e-3)
REPAIR = Recipe(steps=500, batch=256, rate=5e-4)
# These are shares of the median voltage.
SMOOTH_WITHIN, LOWEST, TOLERANCE = 0.02, 0.02, 0.03


class Axis(NamedTuple):
    """An input, which the network sees as log(value + shift)."""

    unit: str
    effect: int  # -1 or 1 makes the voltage monotone in it
    shift: float
    exponent: float = 0  # past the data's worse end, the voltage falls at least by this power
    gain: float = 0  # past its upper end, it rises by this power whatever the data says


class _Signed(nn.Module):
    signs: Tensor

    def __init__(self, signs: Tensor) -> None:
        super().__init__()
        self.register_buffer("signs", signs)

    def forward(self, weight: Tensor) -> Tensor:
        return torch.where(self.signs == 0, weight, weight.abs() * self.signs)


class Strength(nn.Module):
    """Each weight has its input's sign. Rounding keeps a sign, so int8 is monotone too."""

    shift: Tensor
    low: Tensor
    high: Tensor
    # These have each input's lower end, and then each one's upper end.
    falls_kv: Tensor
    exponents: Tensor
    gains: Tensor

    def __init__(self, axes: Mapping[str, Axis], rows: Floats, strength_kv: Floats) -> None:
        super().__init__()
        self._inputs = {
            name: Input(unit=axis.unit, low=column.min(), high=column.max())
            for (name, axis), column in zip(axes.items(), rows.T, strict=True)
        }
        self._rows, self._median_kv = torch.tensor(rows).float(), float(np.median(strength_kv))
        self._shares = torch.tensor(strength_kv / self._median_kv).float()
        effects, shift, exponents, gains = (
            torch.tensor([each[1:] for each in axes.values()]).float().T
        )
        low, high = (self._rows + shift).log().aminmax(dim=0)
        for name, buffer in {
            "shift": shift,
            "low": low,
            "high": high,
            "falls_kv": torch.zeros(2 * len(axes)),
            "exponents": torch.cat([exponents * (effects > 0), exponents * (effects < 0)]),
            "gains": torch.cat([0 * gains, gains]),
        }.items():
            self.register_buffer(name, buffer.clone())
        self._effects, self.network = effects, perceptron(len(axes), WIDTH, 1)

    def forward(self, *columns: Tensor) -> Tensor:
        logs = (torch.cat(columns, dim=1) + self.shift).log()
        within_kv: Tensor = self._median_kv * (1 + self.network(self._scaled(logs))).clamp(
            min=LOWEST
        )
        past = torch.cat([self.low - logs, logs - self.high], dim=1).relu()
        shares = torch.minimum(1 - past * self.falls_kv / within_kv, (-past * self.exponents).exp())
        shares = shares.clamp(min=LOWEST) * (past * self.gains).exp()
        return within_kv * shares.prod(1, keepdim=True)

    def learn(self, seed: int, device: torch.device) -> None:
        loss = together([Loss("smooth L1", (SMOOTH_WITHIN,))], device)
        inputs = self._scaled((self._rows + self.shift).log()).to(device)
        targets, layers = (self._shares[:, None] - 1).to(device), self._started(seed)
        train(self.network, loss, inputs, targets, RECIPE, [seed])
        # Each layer is rounded as the export will round it, and the rest makes up for that.
        for layer in layers:
            parametrize.remove_parametrizations(layer, "weight")
            weight = layer.weight.requires_grad_(False)
            step = weight.abs().amax(1, keepdim=True).clamp(min=1e-9) / WEIGHT_STEPS
            weight.copy_((weight / step).round() * step)
            train(self.network, loss, inputs, targets, REPAIR, [seed])

        self.falls_kv = self._falls_kv()

    def _falls_kv(self) -> Tensor:
        """Past each end, the slope from the middle of the data goes on, if it is downhill. The
        network is sure only at values that the data has."""
        falls_kv = torch.zeros(2, len(self.low))
        for axis, column in enumerate(self._rows.T):
            logs = ((values := column.unique()) + self.shift[axis]).log()
            gaps = (logs - (logs[0] + logs[-1]) / 2).abs()
            for side, end in enumerate((0, len(values) - 1) if len(values) > 1 else ()):
                middle = int(gaps.index_fill(0, torch.tensor(end), torch.inf).argmin())
                middle_kv, end_kv = self.means_kv(axis, values[[middle, end]].numpy())
                falls_kv[side, axis] = (middle_kv - end_kv) / (logs[end] - logs[middle]).abs()
        return falls_kv.relu().flatten()

    @torch.no_grad()
    def means_kv(self, axis: int, values: Floats) -> Floats:
        """Over the data, with one input set to each value in turn."""
        rows, means_kv = self._rows[:: len(self._rows) // 2000 + 1].clone(), []
        for value in values.tolist():
            rows[:, axis] = value
            means_kv.append(float(self(rows).mean()))
        return np.array(means_kv)

    def exported(self, seed: int) -> Exported:
        rows = calibration_rows(self._rows.amin(0), self._rows.amax(0), 20_000, seed)
        tolerance_kv = TOLERANCE * self._median_kv
        return export(self, self._inputs, {"strength_kv": "kV"}, rows, tolerance_kv)

    def _scaled(self, logs: Tensor) -> Tensor:
        half = ((self.high - self.low) / 2).clamp(min=1e-6)
        return (logs.clamp(self.low, self.high) - (self.low + self.high) / 2) / half

    def _started(self, seed: int) -> list[nn.Linear]:
        """Each neuron starts on one input, so inputs interact only as far as the data asks."""
        first, last = layers = [each for each in self.network if isinstance(each, nn.Linear)]
        generator, neurons = torch.Generator().manual_seed(seed), torch.arange(WIDTH)
        own = nn.functional.one_hot(neurons % len(self.low))
        way = (-1) ** (neurons // len(self.low))[:, None]  # for an input of either effect
        draws = torch.rand(own.shape, generator=generator)
        first.weight.data = own * way * (1 + 2 * draws) + draws / 20
        first.bias.data = 10 * torch.rand(WIDTH, generator=generator) - 2
        last.weight.data, last.bias.data = torch.full((1, WIDTH), 0.1 / WIDTH), torch.tensor([-0.3])
        for layer, signs in ((first, self._effects), (last, torch.ones(1))):
            parametrize.register_parametrization(layer, "weight", _Signed(signs))
        return layers
