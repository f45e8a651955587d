"""GB-PINN: a network for the arc's conductance in time, from which duration and energy follow."""

import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from bayguard.models.manifest import Input
from bayguard.quantities import ARC, Floats
from bayguard_trainer.arc.cases import KNOTS, Arcs
from bayguard_trainer.arc.spec import Spec
from bayguard_trainer.export import Exported, calibration_rows, export
from bayguard_trainer.learning.loop import Recipe, train
from bayguard_trainer.learning.networks import perceptron

BATCH, TOLERANCE = 64, 0.01


class Settings(NamedTuple):
    """The paper's table 3. These defaults are for a network that is not tuned."""

    width: int = 128
    depth: int = 4
    rate: float = 1e-3
    physics: float = 1e-3
    boundary: float = 1e-3
    dropout: float = 0.2


class Conductance(nn.Module):
    """A curve is the logarithms of its length in ms, and of the conductance at each knot. A power
    law gives its trend, which is all that goes on past the ranges. The int8 layers add the rest."""

    low: Tensor
    high: Tensor
    trend: Tensor
    spread: Tensor
    stretches: Tensor

    def __init__(self, spec: Spec, settings: Settings) -> None:
        super().__init__()
        self.spec, self.settings = spec, settings
        low, high = torch.tensor(spec.ranges.ends).float().log()
        time = torch.eye(1, 1 + KNOTS)
        for name, buffer in {
            "low": low,
            "high": high,
            "trend": torch.zeros(len(ARC) + 1, 1 + KNOTS),
            "spread": torch.ones(1 + KNOTS),
            "stretches": torch.cat([time, 1 - time]),
        }.items():
            self.register_buffer(name, buffer.clone())
        hidden = [settings.width] * settings.depth
        self.layers = perceptron(len(ARC), *hidden, 1 + KNOTS, dropout=settings.dropout)
        self.stretch = nn.Parameter(torch.zeros(len(ARC) + 1, 2))  # of a whole curve, each way
        self.mayr = nn.Parameter(torch.zeros(2))  # the logarithms of his two constants

    def forward(self, cases: Tensor) -> Tensor:
        features = self._features(cases)
        rest: Tensor = self.spread * self.layers(features[..., 1:].clamp(-1, 1))
        return features @ (self.trend + self.stretch @ self.stretches) + rest

    def start(self, solved: Arcs) -> None:
        features = self._features(torch.tensor(solved.cases).float())
        curves = torch.tensor(np.c_[solved.results[:, 0], solved.conductance_s]).float().log()
        self.trend = torch.linalg.pinv(features) @ curves
        self.spread = (curves - features @ self.trend).std(0)
        duration_ms, energy_mj = solved.results.mean(0)
        self.mayr.data = torch.tensor([energy_mj / duration_ms, duration_ms / 10]).float().log()

    def currents_a(self, curves: Tensor) -> Tensor:
        """At each knot. Between two, the circuit's current decays exponentially."""
        circuit, step_ms = self.spec.circuit, curves[..., :1].exp() / (KNOTS - 1)
        loop_ohm = circuit.resistance_ohm + _between((-curves[..., 1:]).exp())
        decays = step_ms * loop_ohm / circuit.inductance_mh
        currents_a = [circuit.closed_a + 0 * step_ms]
        settled_a, kept = circuit.supply_v / loop_ohm, (-decays).exp()
        for goal_a, share in zip(settled_a.split(1, -1), kept.split(1, -1), strict=True):
            currents_a.append(goal_a + share * (currents_a[-1] - goal_a))
        return torch.cat(currents_a, -1)

    def results(self, curves: Tensor, currents_a: Tensor) -> Tensor:
        """The logarithms of duration and energy, by equations 15 and 16."""
        above = curves[..., 1:] - np.log(self.spec.threshold_s)
        shares = _between(above.relu()) / (_between(above.abs()) + 1e-9)
        burning_ms = shares * curves[..., :1].exp() / (KNOTS - 1)
        power_w = _between(currents_a**2 * (-curves[..., 1:]).exp())
        return (torch.stack([burning_ms, burning_ms * power_w], -1).sum(-2) + 1e-9).log()

    def loss(self, curves: Tensor, wanted: Tensor) -> Tensor:
        """Equation 19. A row without a curve has only its duration and energy to match."""
        logs, currents_a = curves[..., 1:], self.currents_a(curves)
        data = (self.results(curves, currents_a) - wanted[..., :2]).abs().mean()
        known = wanted[..., 2:].isfinite()
        data = data + (known * (logs - wanted[..., 2:].nan_to_num()).abs()).mean()

        # Mayr's dg/dt = (i²/P - g)/τ, divided by g/τ.
        cooling_w, lag_ms = self.mayr.exp()
        slopes = lag_ms * logs.diff() * (KNOTS - 1) / curves[..., :1].exp()
        physics = (slopes - _between(currents_a**2 * (-logs).exp()) / cooling_w + 1).square().mean()

        # It starts with the whole current and little more than the falls, and it ends by going out.
        struck = (
            logs[..., 0] - np.log(self.spec.circuit.closed_a / self.spec.contacts.falls_v)
        ).relu()
        out = (logs[..., -1] - np.log(self.spec.threshold_s)).relu()
        boundary, weights = (struck.square() + out.square()).mean(), self.settings
        share = 1 - weights.physics - weights.boundary
        total: Tensor = share * data + weights.physics * physics + weights.boundary * boundary
        return total

    def learn(self, arcs: Arcs, steps: int, rate: float, seed: int, device: torch.device) -> None:
        tables = arcs.cases, np.log(np.c_[arcs.results, arcs.conductance_s])
        inputs, targets = (
            torch.tensor(each, dtype=torch.float32, device=device) for each in tables
        )
        train(self.train(), self.loss, inputs, targets, Recipe(steps, BATCH, rate), [seed])

    @torch.no_grad()
    def estimate(self, cases: Floats) -> Floats:
        return _Deployed(self).eval()(torch.tensor(cases).float()).exp().double().numpy()  # type: ignore[no-any-return]

    def exported(self, seed: int) -> Exported:
        rows = [each.exp() for each in calibration_rows(self.low, self.high, 4000, seed)]
        inputs = {
            name: Input(unit=ARC[name].unit, low=low, high=high)
            for name, (low, high) in self.spec.ranges
        }
        outputs = {"logs": "ln(ms), ln(mJ)"}
        return export(_Deployed(self), inputs, outputs, rows, TOLERANCE)

    def save(self, path: Path) -> None:
        """As plain arrays, so that loading it runs no code."""
        weights = {name: each.numpy() for name, each in self.state_dict().items()}
        facts = {"spec": self.spec.model_dump_json(), "settings": json.dumps(self.settings)}
        np.savez_compressed(path, allow_pickle=False, **facts, **weights)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            spec, settings = Spec.model_validate_json(str(stored["spec"])), str(stored["settings"])
            network = cls(spec, Settings(*json.loads(settings)))
            network.load_state_dict(
                {name: torch.tensor(stored[name]) for name in network.state_dict()}
            )
        return network

    def _features(self, cases: Tensor) -> Tensor:
        """A one, and then each input from -1 to 1, or zero if it is fixed."""
        half = (self.high - self.low) / 2
        scaled = (cases.log() - self.low - half) * (half > 0) / half.clamp(min=1e-6)
        return torch.cat([1 + 0 * scaled[..., :1], scaled], -1)


class _Deployed(nn.Module):
    def __init__(self, network: Conductance) -> None:
        super().__init__()
        self.network = network

    def forward(self, *columns: Tensor) -> Tensor:
        curves = self.network(torch.cat(columns, dim=1))
        return self.network.results(curves, self.network.currents_a(curves))


def _between(knots: Tensor) -> Tensor:
    return (knots[..., 1:] + knots[..., :-1]) / 2
