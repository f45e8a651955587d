"""The resistor paper's Tables 5 and 6: three networks, each with four losses."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import torch
from tabulate import tabulate
from torch import Tensor, nn

from bayguard.models.resistor import ResistorModel
from bayguard.models.runner import BUNDLED
from bayguard.quantities import Floats
from bayguard_trainer.learning.loop import Recipe
from bayguard_trainer.learning.losses import Loss
from bayguard_trainer.learning.networks import shallow
from bayguard_trainer.learning.search import Search
from bayguard_trainer.learning.task import Rows, Task
from bayguard_trainer.resistor import duty
from bayguard_trainer.resistor.evaluate import Truth, follow
from bayguard_trainer.resistor.heating import sine_i2t_a2s
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import reference_stack

SEEDS, WIDTH, BATCH, RATE = 5, 256, 8, 1e-4
TEST_SHARE, VALIDATION_SHARE = 0.3, 0.1  # the second is of the rest
BRISK = Recipe(steps=4000, batch=32, rate=4e-3)
METRICS = "MAE, K", "MSE", "RMSE", "MAPE, %", "R²"
TABLE_5 = {
    "LSTM": {
        "MSE": (2.560, 10.445, 3.232, 0.580, 0.998266),
        "smooth L1": (2.463, 9.753, 3.123, 0.558, 0.998381),
        "MAE": (1.660, 4.567, 2.137, 0.374, 0.999242),
        "RSL": (0.291, 0.171, 0.414, 0.065, 0.999972),
    },
    "GRU": {
        "MSE": (1.732, 4.989, 2.234, 0.389, 0.999172),
        "smooth L1": (1.617, 4.382, 2.093, 0.363, 0.999273),
        "MAE": (0.764, 1.250, 1.118, 0.171, 0.999793),
        "RSL": (0.343, 0.257, 0.507, 0.076, 0.999957),
    },
    "BP": {
        "MSE": (5.747, 54.809, 7.403, 1.318, 0.990901),
        "smooth L1": (5.502, 50.173, 7.083, 1.263, 0.991671),
        "MAE": (5.420, 49.203, 7.015, 1.261, 0.991832),
        "RSL": (1.325, 3.033, 1.742, 0.301, 0.999496),
    },
}


class Protocol(NamedTuple):
    runs: int = 6000
    epochs: int = 100  # the paper gives none of these three
    trial_epochs: int = 25
    trials: int = 80


QUICK = Protocol(runs=120, epochs=3, trial_epochs=1, trials=12)


@dataclass(frozen=True)
class Dataset:
    """Each input is standardised, and the outputs together, by the training rows."""

    training: Rows
    validation: Rows
    test: Rows
    scale_k: float
    test_c: Floats
    deployed_c: Floats

    @classmethod
    def solve(cls, runs: int, seed: int, device: torch.device) -> Self:
        rng = duty.stream("study", seed)
        stack_c, ambient_c = rng.uniform(*duty.PAPER_RANGE_C, (2, runs))
        # A closing ends on a sample. Otherwise the inputs would not determine its energy.
        rms_a, last = rng.uniform(200, 2500, (runs, 1)), rng.integers(70, 131, (runs, 1))
        sample = np.arange(131)
        current_a = 2**0.5 * rms_a * np.sin(2 * np.pi * 50 * sample / 1e4) * (sample <= last)
        cases = duty.closed_once(stack_c, ambient_c, sine_i2t_a2s(rms_a, last / 1e4).numpy()[:, 0])
        solved_c = _labels(Truth.solve(Solver(reference_stack(), device=device), cases).solved_c)
        deployed_c = _labels(follow(ResistorModel.load(BUNDLED / "reference"), cases, 4))

        tested = round(runs * (1 - TEST_SHARE))
        trained = round(tested * (1 - VALIDATION_SHARE))
        inputs = np.column_stack([stack_c, ambient_c, current_a])
        inputs = (inputs - inputs[:trained].mean(0)) / np.maximum(inputs[:trained].std(0), 1)
        inputs[:, 2:] /= len(sample) ** 0.5  # or the current would outweigh the two temperatures
        scale_k = float(solved_c[:trained].std())
        targets = (solved_c - solved_c[:trained].mean()) / scale_k
        tables = (
            torch.tensor(each).float().tensor_split([trained, tested]) for each in (inputs, targets)
        )
        training, validation, test = map(Rows, *tables)
        return cls(training, validation, test, scale_k, solved_c[tested:], deployed_c[tested:])

    def task(self, kind: str, device: torch.device) -> Task:
        widths = self.training.inputs.shape[1], WIDTH, self.training.targets.shape[1]
        return Task(partial(shallow, kind, *widths), self.training, self.validation, device)

    def as_in_the_paper(self, epochs: int) -> Recipe:
        return Recipe(epochs * (len(self.training.inputs) // BATCH), BATCH, RATE, cycle=False)

    @torch.no_grad()
    def metrics(self, network: nn.Module | None) -> list[float]:
        """Equations 21 to 25 on the test runs; with no network, for the deployed model."""
        misses_k = self.deployed_c - self.test_c
        if network:
            got: Tensor = network(self.test.inputs)
            misses_k = self.scale_k * (got - self.test.targets).double().numpy()
        mse = np.square(misses_k).mean()
        mape = 100 * np.abs(misses_k / (self.test_c + 273.15)).mean()
        return [np.abs(misses_k).mean(), mse, mse**0.5, mape, 1 - mse / self.test_c.var()]


def _labels(temperatures_c: Floats) -> Floats:
    """The mean just after the closing, and at the end of each minute."""
    return np.vstack([temperatures_c[:1, 0, 0], temperatures_c[:, 1, 0]]).T


def run(protocol: Protocol, seed: int, device: torch.device, storage: str | None) -> None:
    data, seeds = Dataset.solve(protocol.runs, seed, device), range(seed, seed + SEEDS)
    rows, verdicts = [], []
    for kind, published in TABLE_5.items():
        task, name = data.task(kind, device), f"study resistor, {kind}, {protocol}"
        search = Search(name, seed, min(10, protocol.trials // 3), protocol.trials, storage)
        rsl = task.tuned_rsl(data.as_in_the_paper(protocol.trial_epochs), search)
        losses = [Loss("MSE"), Loss("smooth L1", (1,)), Loss("MAE"), rsl]
        networks = task.fit(list(product(losses, seeds)), data.as_in_the_paper(protocol.epochs))
        figures = np.reshape([data.metrics(each) for each in networks], (len(losses), SEEDS, -1))
        errors = np.reshape([task.error(each) for each in networks], (len(losses), SEEDS)).mean(1)
        rows += [
            [kind, loss, *_cells(own, published[loss.name])]
            for loss, own in zip(losses, figures, strict=True)
        ]

        maes_k, winner = figures[:, :, 0].mean(1), losses[errors.argmin()]
        theirs_k = np.array([published[loss.name][0] for loss in losses])
        gains = (
            f"{loss.name} {1 - maes_k[-1] / maes_k[n]:.0%} [{1 - theirs_k[-1] / theirs_k[n]:.0%}]"
            for n, loss in enumerate(losses[:-1])
        )
        outcome = "RSL wins" if winner is rsl else f"RSL does not win; {winner.name} does"
        verdicts.append(
            f"{kind}: on validation runs {outcome}. RSL lowers the MAE of {', '.join(gains)}."
        )

    brisk = BRISK._replace(steps=BRISK.steps * protocol.epochs // Protocol().epochs)
    networks = data.task("LSTM", device).fit([(Loss("MAE"), each) for each in seeds], brisk)
    rows.append(
        ["LSTM, our schedule", "MAE", *_cells(np.array([data.metrics(each) for each in networks]))]
    )
    rows.append(["Deployed int8 model", "", *_cells(np.array([data.metrics(None)]))])
    print(
        f"Simulated: {protocol.runs} runs, split 70/30, with a tenth of the 70 for validation.",
        f"Batches of {BATCH} at a rate of {RATE}, for {protocol.epochs} epochs.",
        f"ICOA tries {protocol.trials} sets of a, b, c; epochs for each: {protocol.trial_epochs}.",
        f"Mean ± standard deviation of {SEEDS} seeds [the paper's, on its unpublished runs].\n",
        *verdicts,
        "",
        tabulate(rows, ["Network", "Loss", *METRICS], disable_numparse=True),
        sep="\n",
    )


def _cells(figures: Floats, published: tuple[float, ...] | None = None) -> list[str]:
    cells = []
    for n, (column, digits) in enumerate(zip(figures.T, (3, 3, 3, 3, 6), strict=True)):
        spread = f" ± {column.std(ddof=1):.{digits}f}" if len(column) > 1 else ""
        cells.append(
            f"{column.mean():.{digits}f}{spread}"
            + (f" [{published[n]:.{digits}f}]" if published else "")
        )
    return cells
