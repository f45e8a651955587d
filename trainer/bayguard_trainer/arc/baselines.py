"""Other ways from a case to its duration and energy, for the study."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures
from torch import Tensor, nn

from bayguard.quantities import ARC, Floats
from bayguard_trainer.arc.cases import Arcs
from bayguard_trainer.arc.network import BATCH
from bayguard_trainer.arc.spec import Spec
from bayguard_trainer.arc.tuning import error
from bayguard_trainer.learning.loop import Recipe, train

Estimate = Callable[[Floats], Floats]
MAYR_STEPS = 200  # in a breaking time


def polynomial(training: Arcs) -> Estimate:
    cubic = make_pipeline(MinMaxScaler(), PolynomialFeatures(3), LinearRegression())
    estimate: Estimate = cubic.fit(training.cases, training.results).predict
    return estimate


def grey(training: Arcs) -> Estimate:
    """GM(1,N): y(k) + a z(k) = b · X(k), where X sums the inputs so far, and z is the mean of two
    such sums of y. New rows continue the sequence."""
    order = np.random.default_rng(0).permutation(len(training.cases))
    inputs, results = training.cases[order].cumsum(0), training.results[order]
    means = results.cumsum(0) - results / 2
    fits = [
        np.linalg.lstsq(np.c_[-z, inputs], y)[0] for y, z in zip(results.T, means.T, strict=True)
    ]
    a, *b = np.transpose(fits)

    def estimate(cases: Floats) -> Floats:
        rows, total = [], results.sum(0)
        for sums in inputs[-1] + cases.cumsum(0):
            rows.append((sums @ b - a * total) / (1 + a / 2))
            total = total + rows[-1]
        return np.array(rows)

    return estimate


def mayr(spec: Spec, training: Arcs, evaluations: int) -> Estimate:
    """A lumped column behind the falls, whose cooling grows with its length."""
    circuit, contacts = spec.circuit, spec.contacts

    def run(logs: Floats, cases: Floats) -> Floats:
        (cooling_w, cooling_w_mm, lag_ms), step_ms = np.exp(logs), cases[:, 3] / MAYR_STEPS
        current_a, results = np.full(len(cases), circuit.closed_a), np.zeros((len(cases), 2))
        column_s = current_a**2 / (cooling_w + cooling_w_mm * cases[:, 2])
        for step in range(3 * MAYR_STEPS):
            length_mm = cases[:, 2] + contacts.travel_mm * step / MAYR_STEPS
            steady_s = current_a**2 / (cooling_w + cooling_w_mm * length_mm) + 1e-9
            column_s = steady_s + (column_s - steady_s) * np.exp(-step_ms / lag_ms)
            inductor_ohm = circuit.inductance_mh / step_ms
            drive_v = circuit.supply_v - contacts.falls_v + inductor_ohm * current_a
            current_a = drive_v / (circuit.resistance_ohm + inductor_ohm + 1 / column_s)
            burning_ms = step_ms * (current_a / contacts.least_current_a).clip(0, 1)
            power_w = current_a * (contacts.falls_v + current_a / column_s)
            results += np.c_[burning_ms, burning_ms * power_w]
        return results

    def miss(logs: Floats) -> float:
        return error(run(logs, training.cases), training)

    start = np.log([20, 20, 0.1])
    best = minimize(miss, start, method="Nelder-Mead", options={"maxfev": evaluations}).x
    return lambda cases: run(best, cases)


class Recurrent(nn.Module):
    """Reads the inputs as a sequence."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(1, 128, 2, batch_first=True, dropout=0.2), nn.Linear(128, 2)

    def forward(self, rows: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.lstm(rows[0, ..., None])[0][:, -1])
        return outputs[None]


class Attending(nn.Module):
    """Each input is a token."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(2, len(ARC), width))
        layer = nn.TransformerEncoderLayer(width, 8, 4 * width, 0.1, batch_first=True)
        self.encoder, self.head = nn.TransformerEncoder(layer, 2), nn.Linear(width, 2)

    def forward(self, rows: Tensor) -> Tensor:
        tokens = rows[0, ..., None] * self.embedding[0] + self.embedding[1]
        outputs: Tensor = self.head(self.encoder(tokens).mean(1))
        return outputs[None]


def direct(
    build: Callable[[], nn.Module], training: Arcs, steps: int, seed: int, device: torch.device
) -> Estimate:
    """A network with no curve, trend or physics."""
    torch.manual_seed(seed)
    network, tables = build(), (training.cases, training.results)
    scalers = [MinMaxScaler((-1, 1)).fit(each) for each in tables]
    inputs, targets = (
        torch.tensor(scaler.transform(table)).float().to(device)
        for scaler, table in zip(scalers, tables, strict=True)
    )
    train(network, nn.functional.l1_loss, inputs, targets, Recipe(steps, BATCH), [seed])

    @torch.no_grad()
    def estimate(cases: Floats) -> Floats:
        outputs = network.eval()(torch.tensor(scalers[0].transform(cases)).float()[None])[0]
        return np.asarray(scalers[1].inverse_transform(outputs.double().numpy()))

    return estimate
