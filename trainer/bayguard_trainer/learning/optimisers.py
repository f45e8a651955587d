"""Population optimisers. Each yields tables of candidates and is sent their values, so that a
generation can be evaluated as one batch, or be shared among workers."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, count

import numpy as np

from bayguard.quantities import Floats

Moves = Generator[Floats, Floats, None]

# The paper gives no constants for its Ornstein-Uhlenbeck process. These make its spread 0.37.
OU_PULL, OU_NOISE = 0.15, 0.2


@dataclass
class Problem:
    low: Floats
    high: Floats
    population: int
    evaluations: int
    rng: np.random.Generator

    def anywhere(self, points: int) -> Floats:
        return self.rng.uniform(self.low, self.high, (points, len(self.low)))


Optimiser = Callable[[Problem], Moves]


def minimise(
    optimiser: Optimiser, function: Callable[[Floats], Floats], problem: Problem
) -> tuple[Floats, float]:
    """The best point and its value, after exactly the problem's number of evaluations."""
    moves, left = optimiser(problem), problem.evaluations
    points = next(moves)
    best, lowest = points[0], np.inf
    while True:
        values = function(points[:left])
        if values.min() < lowest:
            best, lowest = points[values.argmin()].copy(), float(values.min())
        if (left := left - len(points)) <= 0:
            return best, lowest
        points = moves.send(values)


class _Flock:
    """Each member's best place so far."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.places = problem.anywhere(problem.population)
        self.values = np.full(problem.population, np.inf)

    @property
    def best(self) -> Floats:
        return np.array(self.places[self.values.argmin()])

    def consider(
        self, places: Floats, first: int = 0
    ) -> Generator[Floats, Floats, tuple[Floats, Floats]]:
        """Members from `first` on move to these places, where they are better."""
        places = np.clip(places, self._problem.low, self._problem.high)
        values = yield places
        [better] = np.nonzero(values < self.values[first : first + len(places)])
        self.places[first + better], self.values[first + better] = places[better], values[better]
        return places, values


def coati(problem: Problem, mutates: bool = False) -> Moves:
    """COA by equations 8 to 14 of the resistor paper; with the mutation of 15 to 17, ICOA."""
    flock, rng, size, half = (
        _Flock(problem),
        problem.rng,
        problem.population,
        problem.population // 2,
    )
    yield from flock.consider(flock.places)
    iterations = problem.evaluations // (3 * size - half + size * mutates) + 1
    noise = rng.normal(0, OU_NOISE, iterations * size * mutates)
    ou = np.array([*accumulate(noise, lambda level, kick: (1 - OU_PULL) * level + kick, initial=0)])
    for t in count(1):
        climbers, waiters = flock.places[:half], flock.places[half:]
        r, pull = rng.random((size, 1)), rng.integers(1, 3, (size, 1))
        yield from flock.consider(climbers + r[:half] * (flock.best - pull[:half] * climbers))

        fallen = problem.anywhere(size - half)
        tempting = (yield fallen)[:, None] < flock.values[half:, None]
        way = np.where(tempting, fallen - pull[half:] * waiters, waiters - fallen)
        yield from flock.consider(waiters + r[half:] * way, half)

        yield from flock.consider(
            flock.places + (1 - 2 * rng.random((size, 1))) * problem.anywhere(size) / t
        )

        if mutates:
            mutants = flock.best * (1 + ou[t * np.arange(1, size + 1), None])
            values = yield (mutants := np.clip(mutants, problem.low, problem.high))
            if values.min() < flock.values[leader := flock.values.argmin()]:
                flock.places[leader], flock.values[leader] = mutants[values.argmin()], values.min()


improved_coati = partial(coati, mutates=True)


def dung_beetle(problem: Problem) -> Moves:
    """DBO (Xue and Shen): rollers, breeders, foragers and thieves, as 6, 6, 7 and 11 of 30."""
    flock, rng, size = _Flock(problem), problem.rng, problem.population
    latest, values = yield from flock.consider(flock.places)
    earlier, role = (
        flock.places.copy(),
        np.digitize(np.arange(size) / size, [6 / 30, 12 / 30, 19 / 30]),
    )
    for t in count(1):
        x, best, leader = flock.places, flock.best, latest[values.argmin()]
        reach = 1 - t * size / problem.evaluations
        if rng.random() < 0.9:
            drift = 0.1 * rng.choice([1, -1], (size, 1), p=[0.9, 0.1]) * earlier
            rolled = x + 0.3 * np.abs(x - latest[values.argmax()]) + drift
        else:
            rolled = x + np.tan(rng.uniform(0, np.pi, (size, 1))) * np.abs(x - earlier)
        nest, field = (
            np.sort([each * (1 - reach), each * (1 + reach)], 0) for each in (leader, best)
        )
        bred = np.clip(
            leader + sum(rng.random(x.shape) * (x - edge) for edge in nest), nest[0], nest[1]
        )
        foraged = (
            x + rng.normal(size=(size, 1)) * (x - field[0]) + rng.random(x.shape) * (x - field[1])
        )
        stolen = best + rng.normal(size=x.shape) * (np.abs(x - leader) + np.abs(x - best)) / 2
        earlier = x.copy()
        latest, values = yield from flock.consider(
            np.choose(role[:, None], [rolled, bred, foraged, stolen])
        )


def pigeon(problem: Problem) -> Moves:
    """PIO (Duan and Qiao): by map and compass for three quarters of the way, then by landmarks."""
    flock, rng = _Flock(problem), problem.rng
    places, values = yield from flock.consider(flock.places)
    speed = np.zeros_like(places)
    for t in range(3 * problem.evaluations // (4 * problem.population)):
        speed = speed * np.exp(-0.2 * t) + rng.random(places.shape) * (flock.best - places)
        places, values = yield from flock.consider(places + speed)
    while True:
        kept = values.argsort()[: max(2, len(values) // 2)]
        centre = np.average(places[kept], 0, weights=1 / (1 + values[kept] - values.min()))
        places = places[kept] + rng.random(places[kept].shape) * (centre - places[kept])
        values = yield places


def grey_wolf(problem: Problem) -> Moves:
    """GWO (Mirjalili): each wolf moves to the mean of three steps, one towards each leader."""
    rng, places = problem.rng, problem.anywhere(problem.population)
    leaders, lowest = places[:0], np.empty(0)
    for t in count():
        values = np.append(lowest, (yield places))
        first = values.argsort()[:3]
        leaders, lowest = np.vstack([leaders, places])[first], values[first]
        reach = 2 * (1 - t * problem.population / problem.evaluations)
        a, c = rng.random((2, 3, *places.shape))
        prey = leaders[:, None]
        steps = prey - reach * (2 * a - 1) * np.abs(2 * c * prey - places)
        places = steps.mean(0).clip(problem.low, problem.high)


def genetic(problem: Problem, mutating: float = 0.1) -> Moves:
    """Parents by tournament, uniform crossover and Gaussian mutation. The least fit make room."""
    rng, size = problem.rng, problem.population
    children = problem.anywhere(size)
    places, values = children[:0], np.empty(0)
    while True:
        values = np.append(values, (yield children))
        fittest = values.argsort()[:size]
        places, values = np.vstack([places, children])[fittest], values[fittest]
        mothers, fathers = places[rng.integers(size, size=(2, 2, size)).min(0)]
        crossed, mutated = rng.random((2, *places.shape))
        kicks = rng.normal(0, (problem.high - problem.low) / 50, places.shape)
        children = np.where(crossed < 0.5, mothers, fathers) + kicks * (mutated < mutating)
        children = children.clip(problem.low, problem.high)
