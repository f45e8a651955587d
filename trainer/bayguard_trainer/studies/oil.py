"""The oil paper's Table 4: one network, trained by gradient descent, a GA and GWO."""

from collections.abc import Callable
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from tabulate import tabulate
from tqdm import tqdm

from bayguard.quantities import Columns, Floats
from bayguard_trainer import pages
from bayguard_trainer.learning import optimisers
from bayguard_trainer.learning.descent import Fit, gradient_descent
from bayguard_trainer.learning.flat import Flat
from bayguard_trainer.oil.lab import TARGET
from bayguard_trainer.strength import scoring

INPUTS = ("service_years", "temperature_c", "water_ppm", "copper_ppm", "iron_ppm", "purified")
HIDDEN, POPULATION = 10, 10
RATE, REACH = 0.1, 5.0  # the paper's rate is illegible, and it gives no bound on the weights
METRICS = {"R²": r2_score, "RMSE, kV": root_mean_squared_error, "MAE, kV": mean_absolute_error}
TABLE_4 = {
    "Gradient descent": (0.996, 0.296, 0.238),
    "Genetic algorithm": (-2.26, None, None),
    "Grey wolves": (0.971, None, None),
    "The median": (None, None, None),
}

Trained = tuple[Floats, Floats]  # the weights, and the training error after each iteration


class Protocol(NamedTuple):
    runs: int = 10
    iterations: int = 5000


QUICK = Protocol(runs=2, iterations=100)


def descended(fit: Fit, iterations: int, rng: np.random.Generator) -> Trained:
    path = list(islice(gradient_descent(fit, fit.network.start(rng), RATE), iterations))
    return path[-1], np.array([fit.error(weights) for weights in path])


def evolved(
    optimiser: optimisers.Optimiser, fit: Fit, iterations: int, rng: np.random.Generator
) -> Trained:
    def errors(population: Floats) -> Floats:
        lowest.append((values := fit.error(population)).min())
        return values

    lowest, edge = list[float](), np.full_like(fit.network.start(rng), REACH)
    problem = optimisers.Problem(-edge, edge, POPULATION, POPULATION * iterations, rng)
    return optimisers.minimise(optimiser, errors, problem)[0], np.minimum.accumulate(lowest)


METHODS: dict[str, Callable[[Fit, int, np.random.Generator], Trained]] = {
    "Gradient descent": descended,
    "Genetic algorithm": partial(evolved, optimisers.genetic),
    "Grey wolves": partial(evolved, optimisers.grey_wolf),
}


def cross_validated(
    method: str, table: Floats, folds: scoring.Split, iterations: int, seed: int
) -> tuple[Floats, Floats]:
    """Each row's estimate from the fold that left it out, and the mean convergence curve."""
    estimates_kv, curves, rng = np.zeros(len(table)), [], np.random.default_rng(seed)
    for seen, unseen in folds:
        low, span = table[seen].min(0), np.ptp(table[seen], axis=0)
        scaled = (table - low) / (span + (span == 0))
        fit = Fit(Flat((table.shape[1] - 1, HIDDEN)), scaled[seen, :-1], scaled[seen, -1])
        weights, curve = METHODS[method](fit, iterations, rng)
        estimates_kv[unseen] = low[-1] + span[-1] * fit.network(weights, scaled[unseen, :-1])
        curves.append(curve)
    return estimates_kv, np.mean(curves, axis=0)


def run(protocol: Protocol, results: Columns, units: list[str], seed: int, plot: Path) -> None:
    known, seeds = (
        scoring.completed(scoring.mostly_known(results)),
        range(seed, seed + protocol.runs),
    )
    inputs = [name for name in INPUTS if name in known] or sorted(known.keys() - {TARGET})
    table = np.column_stack([known[name] for name in (*inputs, TARGET)])
    grouped = len(set(units)) >= scoring.FOLDS
    folds = {n: scoring.grouped_folds(units if grouped else range(len(units)), n) for n in seeds}
    cases = list(product(METHODS, seeds))
    jobs = (delayed(cross_validated)(m, table, folds[n], protocol.iterations, n) for m, n in cases)
    outcomes = Parallel(-1, return_as="generator")(jobs)
    estimates_kv, curves = zip(
        *tqdm(outcomes, "training", len(cases), disable=None, leave=False), strict=True
    )
    medians_kv = np.zeros((protocol.runs, len(table)))
    for row, split in zip(medians_kv, folds.values(), strict=True):
        for seen, unseen in split:
            row[unseen] = np.median(table[seen, -1])

    rows = []
    runs_kv = np.vstack([*estimates_kv, medians_kv]).reshape(len(TABLE_4), protocol.runs, -1)
    for (method, published), own_kv in zip(TABLE_4.items(), runs_kv, strict=True):
        figures = [[metric(table[:, -1], each) for each in own_kv] for metric in METRICS.values()]
        cells = (
            f"{np.mean(each):.2f} ± {np.std(each, ddof=1):.2f}" + f" [{theirs}]" * bool(theirs)
            for each, theirs in zip(figures, published, strict=True)
        )
        rows.append([method, *cells])
    print(
        f"{len(table)} rows, with {', '.join(inputs)}. One sigmoid layer of {HIDDEN}.",
        f"{protocol.runs} runs of {scoring.FOLDS} folds, "
        f"{'grouped by transformer' if grouped else 'at random'}.",
        f"{protocol.iterations} iterations, and a population of {POPULATION}.",
        "Mean ± standard deviation of the runs [the paper's, on its unpublished samples].\n",
        tabulate(rows, ["Training", *METRICS], disable_numparse=True),
        sep="\n",
    )
    pages.save(_convergence(np.reshape(curves, (len(METHODS), protocol.runs, -1))), plot)


def _convergence(curves: Floats) -> Figure:
    axes = (figure := Figure((8, 4.5), layout="constrained")).subplots()
    iterations = np.arange(1, curves.shape[-1] + 1)
    for method, runs in zip(METHODS, curves, strict=True):
        axes.loglog(iterations, runs.mean(0), label=method)
        axes.fill_between(iterations, runs.min(0), runs.max(0), alpha=0.2)
    axes.set(xlabel="iteration", ylabel="mean squared error in training, scaled from 0 to 1")
    axes.legend()
    return figure
