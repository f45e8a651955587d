"""The deployed model, as PyTorch modules: these are exported to ONNX as they stand."""

import copy
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from bayguard_trainer.learning.loop import Recipe, train
from bayguard_trainer.learning.networks import perceptron
from bayguard_trainer.learning.task import Rows, Task
from bayguard_trainer.resistor.duty import REAL_AMBIENT_C
from bayguard_trainer.resistor.heating import Heating, integral, rise
from bayguard_trainer.resistor.samples import Samples
from bayguard_trainer.resistor.stack import REFERENCE_C, Stack
from bayguard_trainer.resistor.zones import DISC_ZONES, LAYERS, NAMES, RINGS, Zones

ZONE_ERROR_K = 0.03
MOST_STRESS = 5
BORE, CORE, SKIN = (NAMES.index(f"ring {ring} layer 0") for ring in (1, 2, RINGS - 1))
GAS = NAMES.index("gas")
RELAXATIONS_S = (25.0, 120.0, 600.0)  # any step's response is a blend of these

Step = tuple[Tensor, Tensor, Tensor]  # state_c, ambient_c and elapsed_s
Outputs = tuple[Tensor, Tensor, Tensor]


def _least_squares(parts: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """With a little ridge, which keeps the coefficients tame enough for float32."""
    gram = moments = torch.zeros(())
    for inputs, targets in parts:
        gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ targets
    scale = gram.diagonal().sqrt()[:, None]
    gram = gram / scale / scale.T + 1e-9 * torch.eye(len(scale))
    coefficients: Tensor = torch.linalg.solve(gram, moments / scale)
    return coefficients / scale


def _whitening(features: Tensor) -> Tensor:
    """A matrix that brings out the small differences between zones, which move together."""
    variances, axes = torch.linalg.eigh(torch.corrcoef(features.T))
    whitening: Tensor = axes / (variances + 1e-3).sqrt() / features.std(0)[:, None]
    return whitening


class Readout(nn.Module):
    """The mean, and the hot spot as the largest of a few blends of the zones."""

    mean: Tensor
    candidates: Tensor

    def __init__(
        self, zones: Zones, rows: Samples, recipe: Recipe, seed: int, device: torch.device
    ) -> None:
        super().__init__()
        state_c, hot_spot_c = rows.state_c, rows.hot_spot_c
        mean = zones.capacity_j_k[:, None] * (torch.arange(len(NAMES)) < DISC_ZONES)[:, None]
        mean = mean / mean.sum()
        # Each candidate starts as one zone of the discs. It is fitted about the mean, so that a
        # uniform stack reads exactly its own temperature.
        about_mean = torch.eye(len(NAMES)) - mean
        zone = [
            *range(DISC_ZONES),
            *list(range(0, DISC_ZONES, LAYERS)) * 4,
        ]  # most often the middle's
        start = torch.eye(len(NAMES), dtype=torch.float64)[:, zone]
        whitening = _whitening(state_c @ about_mean)
        shift = nn.Linear(len(NAMES), len(zone), bias=False)
        nn.init.normal_(shift.weight, std=0.02, generator=torch.Generator().manual_seed(seed))
        to_inputs = (about_mean @ whitening).float().to(device)

        def loss(shift_k: Tensor, wanted_k: Tensor) -> Tensor:
            gaps_k = shift_k - wanted_k
            # The soft maximum's gradient keeps the runners-up learning too.
            soft_k = (gaps_k * 5).logsumexp(-1) / 5
            miss_k = gaps_k.amax(-1).detach() + soft_k - soft_k.detach()
            # Large weights would magnify the small errors in the state.
            blur_k = ZONE_ERROR_K * (to_inputs @ shift.weight.T).norm(dim=0)
            return torch.add(miss_k.pow(4).mean(), blur_k.pow(4).mean())

        tables = state_c @ about_mean @ whitening, hot_spot_c - state_c @ start
        inputs, wanted_k = (table.float().to(device) for table in tables)
        train(shift, loss, inputs, wanted_k, recipe, [seed])
        self.register_buffer("mean", mean)
        self.register_buffer(
            "candidates", start + about_mean @ whitening @ shift.weight.detach().double().T
        )

    def forward(self, state_c: Tensor) -> Outputs:
        return state_c, state_c @ self.mean, (state_c @ self.candidates).amax(1, keepdim=True)


class Closing(nn.Module):
    """The solver's own energy balance, on the zones."""

    def __init__(self, stack: Stack, zones: Zones, readout: Readout, hottest_c: float) -> None:
        super().__init__()
        self.heating = Heating(stack, zones.capacity_j_k[:DISC_ZONES].view(RINGS, LAYERS), steps=1)
        self.readout, self._hottest_c = readout, hottest_c
        self._slope_per_k = stack.disc.heat_capacity_slope_per_k

    def forward(self, state_c: Tensor, i2t_a2s: Tensor, by_voltage: Tensor) -> Outputs:
        discs_c, others_c = state_c.tensor_split([DISC_ZONES], dim=1)
        enthalpy_k = self.heating(
            integral(discs_c - REFERENCE_C, self._slope_per_k), i2t_a2s, by_voltage
        )
        discs_c = (rise(enthalpy_k, self._slope_per_k) + REFERENCE_C).clamp(max=self._hottest_c)
        outputs: Outputs = self.readout(torch.cat([discs_c, others_c], dim=1))
        return outputs


class CoolingLaw(nn.Module):
    """Each zone's change in a step, linear in what drives conduction, convection and radiation.

    The coefficients are fitted to the solver. Every driver is zero in equilibrium.
    """

    convecting: Tensor
    radiating: Tensor
    rates_per_s: Tensor
    coefficients: Tensor

    def __init__(self, step: Step, change_k: Tensor, lean: bool) -> None:
        super().__init__()
        self._lean = lean
        skin = [*NAMES[DISC_ZONES - LAYERS : DISC_ZONES], "electrode"]
        outside = ("enclosure", "air")
        self.register_buffer(
            "convecting", _links(*((zone, "gas") for zone in [*skin, "enclosure"]), outside)
        )
        self.register_buffer("radiating", _links(*((zone, "enclosure") for zone in skin), outside))
        self.register_buffer("rates_per_s", -1 / torch.tensor(RELAXATIONS_S))
        weights = 1 / (1 + _largest(change_k))
        self.register_buffer(
            "coefficients", self._fitted(*(t[::4] for t in (weights, change_k, *step)))
        )
        # The network will mend the usual error, but not a rare large one. So those count for more.
        misses_k = torch.cat([self(*part) - k for k, *part in _in_parts(change_k, *step)])
        drift_k = misses_k[:, :DISC_ZONES].mean(1, keepdim=True).abs() / step[2].sqrt()
        stress = (drift_k / drift_k.quantile(0.8)).clamp(1, MOST_STRESS)
        self.coefficients = self._fitted(weights * stress, change_k, *step)

    def _fitted(self, *tables: Tensor) -> Tensor:
        parts = _in_parts(*tables)
        return _least_squares((self._drivers(*part) * w, k * w) for w, k, *part in parts)

    def forward(self, state_c: Tensor, ambient_c: Tensor, elapsed_s: Tensor) -> Tensor:
        return self._drivers(state_c, ambient_c, elapsed_s) @ self.coefficients

    def _drivers(self, state_c: Tensor, ambient_c: Tensor, elapsed_s: Tensor) -> Tensor:
        all_c = torch.cat([state_c, ambient_c], dim=1)
        film_k = all_c @ self.convecting
        glow = ((all_c + 273.15) / 300).square().square() @ self.radiating
        film = film_k.abs() ** (1 / 3)
        drivers = torch.cat([state_c - ambient_c, film_k * film, glow], dim=1)
        relaxed = 1 - torch.exp(elapsed_s * self.rates_per_s)
        # The properties of the discs and of the gas change with temperature. In a stack that cools
        # fast, that shows to second order, and so do the films on the stack and on the wall.
        factors = [state_c[:, zone : zone + 1] for zone in (CORE, GAS)]
        if not self._lean:
            factors += [*(each * each for each in factors), film[:, :1], film[:, -2:-1]]
            factors += [state_c[:, zone : zone + 1] for zone in (BORE, SKIN)]  # a steep profile
        blend = torch.cat([relaxed, *(relaxed * each for each in factors)], dim=1)
        return (blend[:, :, None] * drivers[:, None]).flatten(1)


def _links(*pairs: tuple[str, str]) -> Tensor:
    """A matrix that gives the difference in temperature across each pair."""
    unit = dict(zip([*NAMES, "air"], torch.eye(len(NAMES) + 1, dtype=torch.float64), strict=True))
    return torch.stack([unit[warm] - unit[cool] for warm, cool in pairs], dim=1)


class CorrectedLaw(nn.Module):
    """The cooling law, and a network for what it misses.

    The correction is at most a fixed share of the law's own largest change. So no fault in the
    network moves a stack that is at rest, and rounding to int8 shrinks as cooling slows.
    """

    centre: Tensor
    whitening: Tensor
    bound: Tensor
    network: nn.Module

    def __init__(self, law: CoolingLaw, rows: Samples) -> None:
        super().__init__()
        self.law, features = law, self._features(*rows.step)
        self.register_buffer("centre", features.mean(0))
        self.register_buffer("whitening", _whitening(features))
        self.register_buffer("bound", self._missed(rows)[0].abs().quantile(0.999, dim=0))

    def task(self, rows: Samples, device: torch.device) -> Task:
        """To learn what the law misses, as shares of the bound."""
        missed, scale_k = self._missed(rows)
        # An error that fades in a minute matters less than one that adds up for hours.
        weight, usual = scale_k / (scale_k + 2), self.bound.median()
        inputs = torch.cat([self._whitened(self._features(*rows.step)), weight], dim=1).float()
        targets = (missed / usual * weight).float()
        training, validation = (
            Rows(inputs[each], targets[each]) for each in (~rows.validates, rows.validates)
        )
        bound = (self.bound / usual).float()
        return Task(lambda: _Weighted(len(self.centre), bound), training, validation, device)

    def corrected_by(self, trained: nn.Module) -> "CorrectedLaw":
        corrected = copy.deepcopy(self)
        corrected.network = nn.Sequential(trained.get_submodule("network"), nn.Hardtanh())
        return corrected

    def _missed(self, rows: Samples) -> tuple[Tensor, Tensor]:
        """As a share of the law's largest change, and that change."""
        lawful_k = torch.cat([self.law(*part) for part in _in_parts(*rows.step)])
        scale_k = _largest(lawful_k) + 1e-9
        return (rows.change_k - lawful_k) / scale_k, scale_k

    def forward(self, *step: Tensor) -> Tensor:
        lawful_k: Tensor = self.law(*step)
        shares: Tensor = self.network(self._whitened(self._features(*step)))
        return lawful_k + shares * self.bound * _largest(lawful_k)

    def _whitened(self, features: Tensor) -> Tensor:
        return ((features - self.centre) @ self.whitening).clamp(-5, 5)

    @staticmethod
    def _features(state_c: Tensor, ambient_c: Tensor, elapsed_s: Tensor) -> Tensor:
        excess_k = state_c - ambient_c
        distance_k = _largest(excess_k) + 1
        return torch.cat([excess_k / distance_k, distance_k.log(), ambient_c, elapsed_s], dim=1)


class _Weighted(nn.Module):
    """For training: its last input is the weight of its row."""

    bound: Tensor

    def __init__(self, inputs: int, bound: Tensor) -> None:
        super().__init__()
        self.network = perceptron(inputs, 96, 96, len(bound))
        self.register_buffer("bound", bound)

    def forward(self, inputs: Tensor) -> Tensor:
        shares: Tensor = self.network(inputs[..., :-1])
        return shares * inputs[..., -1:] * self.bound


def _in_parts(*tables: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """The drivers of all rows at once would take gigabytes."""
    return zip(*(table.split(2000) for table in tables), strict=True)


def _largest(table: Tensor) -> Tensor:
    return table.abs().amax(1, keepdim=True)


class Cooling(nn.Module):
    def __init__(self, law: CoolingLaw | CorrectedLaw, readout: Readout) -> None:
        super().__init__()
        self.law, self.readout = law, readout

    def forward(self, state_c: Tensor, ambient_c: Tensor, elapsed_s: Tensor) -> Outputs:
        ambient_c = ambient_c.clamp(min=REAL_AMBIENT_C[0])  # colder earns no more cooling
        outputs: Outputs = self.readout(state_c + self.law(state_c, ambient_c, elapsed_s))
        return outputs
