"""The resistor paper's section 4.3: ICOA against seven optimisers, here also off the origin."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from tabulate import tabulate
from tqdm import tqdm

from bayguard.errors import InputError
from bayguard.quantities import Floats
from bayguard_trainer.learning import optimisers
from bayguard_trainer.learning.optimisers import Problem

DIMENSIONS = POPULATION = 30
SEEDS = 5
Function = Callable[[Floats], Floats]
FUNCTIONS: dict[
    str, tuple[float, Function]
] = {  # Table 1; each has its lowest value, 0, at the origin
    "Sphere": (100, lambda x: np.square(x).sum(-1)),
    "Schwefel 2.22": (10, lambda x: np.abs(x).sum(-1) + np.abs(x).prod(-1)),
    "Schwefel 1.2": (100, lambda x: np.square(x.cumsum(-1)).sum(-1)),
    "Schwefel 2.21": (100, lambda x: np.abs(x).max(-1)),
}


def _own(optimiser: optimisers.Optimiser, function: Function, problem: Problem) -> float:
    return optimisers.minimise(optimiser, function, problem)[1]


def _borrowed(kind: Any, per_iteration: int, function: Function, problem: Problem) -> float:
    """mealpy counts iterations, so it gets just enough, and later evaluations do not count."""
    from mealpy import FloatVar

    values: list[float] = []

    def value(point: Floats) -> float:
        values.append(float(function(point)))
        return values[-1]

    task = {"bounds": FloatVar(problem.low, problem.high), "obj_func": value, "log_to": None}
    optimiser = kind(epoch=problem.evaluations // per_iteration + 1, pop_size=problem.population)
    optimiser.solve(task | {"minmax": "min"}, seed=int(problem.rng.integers(1 << 31)))
    assert len(values) >= problem.evaluations
    return min(values[: problem.evaluations])


def rivals() -> dict[str, Callable[[Function, Problem], float]]:
    try:
        from mealpy import GWO, SSA, WOA, ZOA
    except ModuleNotFoundError as error:
        raise InputError('this study needs the extra: pip install "./trainer[study]"') from error
    return {
        "ICOA": partial(_own, optimisers.improved_coati),
        "COA": partial(_own, optimisers.coati),
        "GWO": partial(_borrowed, GWO.OriginalGWO, POPULATION),
        "SSA": partial(_borrowed, SSA.OriginalSSA, 57),
        "DBO": partial(_own, optimisers.dung_beetle),
        "WOA": partial(_borrowed, WOA.OriginalWOA, POPULATION),
        "ZOA": partial(_borrowed, ZOA.OriginalZOA, 2 * POPULATION),
        "PIO": partial(_own, optimisers.pigeon),
    }


def lowest_values(evaluations: int, seed: int) -> dict[tuple[bool, str, str], list[float]]:
    """For each seed; by whether the function is shifted, the optimiser and the function."""
    results: dict[tuple[bool, str, str], list[float]] = {}
    cases = list(product((False, True), rivals().items(), FUNCTIONS, range(seed, seed + SEEDS)))
    for shifted, (rival, minimise), name, each in tqdm(
        cases, "optimising", disable=None, leave=False
    ):
        (reach, function), rng = FUNCTIONS[name], np.random.default_rng(each)
        centre = shifted * rng.uniform(-0.8 * reach, 0.8 * reach, DIMENSIONS)
        problem = Problem(
            np.full(DIMENSIONS, -reach, float),
            np.full(DIMENSIONS, reach, float),
            POPULATION,
            evaluations,
            rng,
        )
        lowest = minimise(partial(_shifted, function, centre), problem)
        results.setdefault((shifted, rival, name), []).append(lowest)
    return results


def _shifted(function: Function, centre: Floats, points: Floats) -> Floats:
    return function(points - centre)


def run(quick: bool, seed: int) -> None:
    evaluations = 300 if quick else 1000 * POPULATION
    results = lowest_values(evaluations, seed)
    print(f"Lowest value in {evaluations} evaluations: mean ± standard deviation of {SEEDS} seeds.")
    print(
        "The paper has 30 seeds, and 1000 iterations: 105,000 evaluations for ICOA, 30,000 for GWO."
    )
    for shifted, title in ((False, "Optimum at the origin"), (True, "Optimum shifted")):
        table = {rival: [results[shifted, rival, name] for name in FUNCTIONS] for rival in rivals()}
        rows = [
            [rival, *(f"{np.mean(v):.2g} ± {np.std(v, ddof=1):.1g}" for v in row)]
            for rival, row in table.items()
        ]
        means = np.mean(list(table.values()), axis=2)
        best = [", ".join(np.array(list(table))[column == column.min()]) for column in means.T]
        rows.append(["Best here", *best])
        rows.append(["Best in the paper", *["not tried" if shifted else "ICOA"] * len(FUNCTIONS)])
        print("", tabulate(rows, [title, *FUNCTIONS], disable_numparse=True), sep="\n")
        wins = sum("ICOA" in each for each in best)
        print(f"ICOA is best, or equal best, on {wins} of {len(FUNCTIONS)}.")
