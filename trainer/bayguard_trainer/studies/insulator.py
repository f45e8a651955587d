"""The insulator paper's Figures 10 to 12: six algorithms, over neurons, layers and rates."""

import warnings
from functools import partial
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tabulate import tabulate
from tqdm import tqdm

from bayguard.quantities import Columns, Floats
from bayguard_trainer.insulator.train import TARGET
from bayguard_trainer.learning.descent import ALGORITHMS, Fit, gradient_descent
from bayguard_trainer.learning.flat import Flat
from bayguard_trainer.learning.resampling import SAMPLERS
from bayguard_trainer.strength import scoring

ROWS = 44
RATES = (0.0025, 0.005, 0.0075, 0.01, 0.05)
SECOND_ORDER = ("LM", "BR", "BFGS")  # an epoch of these does several times the work
METRICS = "RMSE, kV", "NRMSE", "MAPE, %", "R"
PUBLISHED: dict[object, str] = {
    ("SCG", (20, 10, 5)): "1.22, 0.19, 10.93",
    ("SCG", (30, 20, 10)): "0.59, 0.069, 5.09",
}


class Protocol(NamedTuple):
    samples: int = 100
    epochs: int = 300  # the paper gives none
    hidden: tuple[tuple[int, ...], ...] = ((5,), (10,), (15,), (20,), (20, 10, 5), (30, 20, 10))


QUICK = Protocol(samples=2, epochs=30, hidden=((5,), (20, 10, 5)))


class Case(NamedTuple):
    algorithm: str
    hidden: tuple[int, ...]
    rate: float | None = None


def scores(case: Case, table: Floats, picks: scoring.Rows, epochs: int, seed: int) -> Floats:
    """The metrics of each bootstrap sample, on the rows that it did not pick."""
    algorithm = partial(gradient_descent, rate=case.rate) if case.rate else None
    epochs //= 3 if case.algorithm in SECOND_ORDER else 1
    network, rng, figures = (
        Flat((table.shape[1] - 1, *case.hidden)),
        np.random.default_rng(seed),
        [],
    )
    for rows in picks:
        largest = np.abs(table[rows]).max(0)
        scaled, start = table / (largest + (largest == 0)), network.start(rng)
        fit, unseen = Fit(network, scaled[rows, :-1], scaled[rows, -1]), np.delete(scaled, rows, 0)
        with warnings.catch_warnings(action="ignore"):  # one that diverges scores what it earns
            path = islice((algorithm or ALGORITHMS[case.algorithm])(fit, start), epochs)
            got, wanted = network([start, *path][-1], unseen[:, :-1]), unseen[:, -1]
            rmse = np.square(got - wanted).mean() ** 0.5
            mape, r = 100 * np.abs(got / wanted - 1).mean(), np.corrcoef(got, wanted)[0, 1]
            figures.append([rmse * largest[-1], rmse / np.ptp(wanted), mape, r])
    return np.array(figures)


def run(protocol: Protocol, tests: Columns, seed: int) -> None:
    inputs, whole = [name for name in tests if name != TARGET], scoring.completed(tests)
    table = np.column_stack([whole[name] for name in (*inputs, TARGET)])
    size = min(ROWS, len(table))
    picks = [
        (sampler(seed, protocol.samples * size) * len(table)).astype(np.intp).reshape(-1, size)
        for sampler in SAMPLERS.values()
    ]
    cases = [Case(*each) for each in product(ALGORITHMS, protocol.hidden)]
    cases += [Case("GD", (10,), rate) for rate in RATES]
    jobs = [delayed(scores)(c, table, p, protocol.epochs, seed) for c, p in product(cases, picks)]
    outcomes = tqdm(
        Parallel(-1, return_as="generator")(jobs), "training", len(jobs), disable=None, leave=False
    )
    figures = np.reshape(list(outcomes), (len(cases), len(picks), protocol.samples, -1))

    def cell(values: Floats) -> str:
        return f"{values.mean():.3g} ± {values.std(ddof=1):.2g}"

    rows = [
        [
            case.algorithm + f", rate {case.rate}" * bool(case.rate),
            list(case.hidden),
            *map(cell, chaotic.T),
            cell(ordinary[:, 2]),
            PUBLISHED.get((case.algorithm, case.hidden), ""),
        ]
        for case, (chaotic, ordinary) in zip(cases, figures, strict=True)
    ]
    heads = ["Algorithm", "Neurons", *METRICS, "MAPE, ordinary", "The paper's RMSE, NRMSE, MAPE"]
    mapes = figures[..., 2].mean(2)
    best = rows[np.nanargmin(mapes[:, 0])]
    print(
        f"{len(table)} rows, with {', '.join(inputs)}, each scaled by its maximum.",
        f"{protocol.samples} samples of {size} rows by TD-ERCS, each scored on the other rows: "
        "mean ± standard deviation.",
        f"{protocol.epochs} epochs; a third of that for {', '.join(SECOND_ORDER)}.",
        "The paper's figures are from its own unpublished tests.\n",
        tabulate(rows, heads, disable_numparse=True),
        f"\nThe lowest MAPE is that of {best[0]} with {best[1]}: {best[4]} %.",
        f"TD-ERCS has the lower MAPE in {np.sum(mapes[:, 0] < mapes[:, 1])} of {len(cases)} rows.",
        sep="\n",
    )
