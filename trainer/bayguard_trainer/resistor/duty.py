"""Random duty for a stack, and what the solver makes of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from bayguard.quantities import Floats
from bayguard_trainer.resistor.heating import sine_i2t_a2s
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import reference_stack
from bayguard_trainer.resistor.stack import Stack

REAL_AMBIENT_C = (-40.0, 55.0)
PAPER_RANGE_C = (20.0, 330.0)  # of the stack before a closing, and of the ambient too
HEAVY_RISE_K = 300
HEAVIEST_VOLTAGE_I2T_A2S = 42e3  # the paper's design closing at the worst angle and tolerances


@dataclass(frozen=True)
class Duty:
    """A batch of runs. Tables are minutes x runs, and a closing comes at its minute's start."""

    stack_c: Floats
    enclosure_c: Floats
    ambient_c: Floats
    i2t_a2s: Floats
    by_voltage: NDArray[np.bool_]

    def suited(self, stack: Stack) -> "Duty":
        return replace(self, i2t_a2s=self.i2t_a2s * scale(stack))


Kind = Callable[[Generator, int], Duty]
Purpose = Literal["training", "validation", "test", "fresh", "study"]


def scale(stack: Stack) -> float:
    """Closings are drawn for the paper's stack. This many times their I²t warms another as much."""
    return stack.i2t_a2s(HEAVY_RISE_K) / reference_stack().i2t_a2s(HEAVY_RISE_K)


def stream(purpose: Purpose, seed: int, kind: Kind | None = None) -> Generator:
    """Random numbers that no other purpose draws, whatever its seed."""
    return np.random.default_rng([*f"{purpose}{kind.__name__ if kind else ''}".encode(), seed])


def closed_once(stack_c: Floats, ambient_c: Floats, i2t_a2s: Floats) -> Duty:
    closings_a2s = np.zeros((30, len(stack_c)))
    closings_a2s[0] = i2t_a2s
    return Duty(stack_c, ambient_c, np.tile(ambient_c, (30, 1)), closings_a2s, closings_a2s < 0)


def one_closing(rng: Generator, runs: int) -> Duty:
    """The paper's runs, of 30 minutes. Half have its range of ambients, and half a real one."""
    ambient_c = np.where(
        rng.random(runs) < 0.5,
        rng.uniform(*PAPER_RANGE_C, runs),
        rng.uniform(*REAL_AMBIENT_C, runs),
    )
    i2t_a2s = _paper_closings_a2s(rng, runs)
    return closed_once(rng.uniform(*PAPER_RANGE_C, runs), ambient_c, i2t_a2s)


def day(rng: Generator, runs: int) -> Duty:
    """24 hours from cold, with 30 closings, a daily swing of the ambient and a sudden front."""
    minute = np.arange(1440)[:, None]
    swing_k = rng.uniform(0, 12, runs) * np.sin(2 * np.pi * (minute / 1440 + rng.random(runs)))
    front_k = rng.uniform(-15, 15, runs) * (minute > rng.integers(1440, size=runs))
    ambient_c = np.clip(rng.uniform(*REAL_AMBIENT_C, runs) + swing_k + front_k, *REAL_AMBIENT_C)
    closes = rng.permuted(np.tile(minute < 30, runs), axis=0)
    return Duty(ambient_c[0], ambient_c[0], ambient_c, *_mixed_closings(rng, closes))


def rough_shift(rng: Generator, runs: int) -> Duty:
    """Six hours of all that the agent may assume: any start, jumps of ambient, idle to abusive."""
    steps_k = rng.normal(0, 4, (36, runs)).cumsum(0) + 40 * rng.normal(size=(36, runs)) * (
        rng.random((36, runs)) < 0.1
    )
    ambient_c = np.clip(rng.uniform(-40, 70, runs) + steps_k, -40, 100).repeat(10, axis=0)
    stack_c = ambient_c[0] + rng.uniform(0, 380, runs) * (rng.random(runs) < 0.6)
    enclosure_c = np.where(rng.random(runs) < 0.5, stack_c, ambient_c[0])
    closes = rng.random((360, runs)) < rng.uniform(0, 0.25, runs) ** 2
    return Duty(stack_c, enclosure_c, ambient_c, *_mixed_closings(rng, closes))


def overload(rng: Generator, runs: int) -> Duty:
    """An hour of what the other kinds of duty seldom show, and a law would go wrong in. A third
    each: heavy closings by voltage, whose current crowds into the hot core; a scorching enclosure;
    and a cold stack in the paper's hottest air."""
    kind = rng.integers(3, size=runs)
    air_c = rng.uniform(-40, 100, runs)
    ambient_c = np.where(kind == 2, rng.uniform(230, 370, runs), air_c)
    stack_c = np.choose(
        kind, [air_c + rng.uniform(0, 300, runs), rng.uniform(250, 520, runs), air_c]
    )
    closes = rng.random((60, runs)) < 0.12
    closes[0] |= kind == 2
    closes[1:] &= kind != 2
    i2t_a2s = rng.uniform(0.4, 1, closes.shape) * HEAVIEST_VOLTAGE_I2T_A2S * closes
    i2t_a2s[0, kind == 2] *= rng.uniform(0, 2, np.sum(kind == 2))
    enclosure_c = np.where(kind == 1, stack_c, ambient_c)
    return Duty(stack_c, enclosure_c, np.tile(ambient_c, (60, 1)), i2t_a2s, closes & (kind != 2))


def simulate(
    solver: Solver, duty: Duty, interval_s: int = 60, nudges: Iterable[Tensor | float] = repeat(0.0)
) -> Iterator[tuple[Tensor, Tensor]]:
    """The fields at the start (after any closing) and at the end of each interval.

    A closing on a stack above the paper's range is struck out of `duty`: that stack has burst.
    `nudges` are added to the field, one each minute.
    """
    field = solver.start(duty.stack_c, duty.enclosure_c)
    minutes = zip(duty.ambient_c, duty.i2t_a2s, duty.by_voltage, nudges, strict=False)
    for ambient_c, i2t_a2s, by_voltage, nudge in minutes:
        field = field + nudge
        i2t_a2s[solver.mean_c(field).cpu().numpy() > PAPER_RANGE_C[1]] = 0
        if len(runs := i2t_a2s.nonzero()[0]):
            field[runs] = solver.heat(field[runs], i2t_a2s[runs], by_voltage[runs])
        for _ in range(60 // interval_s):
            start, field = field, solver.cool(field, ambient_c, interval_s)
            yield start, field


def _paper_closings_a2s(rng: Generator, shape: Any) -> Floats:
    return sine_i2t_a2s(rng.uniform(200, 2500, shape), rng.uniform(7e-3, 13e-3, shape)).numpy()


def _mixed_closings(rng: Generator, closes: NDArray[np.bool_]) -> tuple[Floats, NDArray[np.bool_]]:
    """A third each: ordinary closings, the paper's currents, and voltage-driven ones."""
    kind = rng.integers(3, size=closes.shape)
    kinds_a2s = [
        rng.uniform(100, 1000, closes.shape),
        _paper_closings_a2s(rng, closes.shape),
        rng.uniform(0, HEAVIEST_VOLTAGE_I2T_A2S, closes.shape),
    ]
    return np.choose(kind, kinds_a2s) * closes, kind == 2
