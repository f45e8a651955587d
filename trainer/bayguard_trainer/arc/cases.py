"""Solved cases: how they are drawn, solved in parallel, and kept."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from bayguard.errors import InputError
from bayguard.quantities import ARC_RESULTS, Floats
from bayguard_trainer.arc.solver import Moment, Solver
from bayguard_trainer.arc.spec import Case, Spec

REVISION = 1  # of the solver's answers: raising it retires the kept cases
KNOTS = 25  # evenly spaced, from an arc's start to its end
HEADINGS = [*Case._fields, *ARC_RESULTS, "imbalance", *(f"g{knot}_s" for knot in range(KNOTS))]


class Arcs(NamedTuple):
    cases: Floats
    results: Floats  # duration and energy
    conductance_s: Floats  # at the knots; NaN unless the arc was solved

    @classmethod
    def without_curves(cls, table: Floats) -> Self:
        return cls(table[:, :4], table[:, 4:], np.full((len(table), KNOTS), np.nan))

    @classmethod
    def joined(cls, *parts: "Arcs") -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def some(self, rows: NDArray[np.bool_]) -> "Arcs":
        return Arcs(*(each[rows] for each in self))


class Outcome(NamedTuple):
    duration_ms: float
    energy_mj: float
    imbalance: float  # the share of the energy that the fields do not account for
    conductance_s: Floats

    @classmethod
    def of(cls, solver: Solver, moments: Sequence[Moment]) -> Self:
        first, (before, last) = moments[0], moments[-2:]
        share = solver.margin(before) / (solver.margin(before) - solver.margin(last))
        duration_s = before.time_s + share * (last.time_s - before.time_s)
        energy_j = before.supplied_j + share * (last.supplied_j - before.supplied_j)
        found_j = solver.stored_j(last) - solver.stored_j(first) + last.escaped_j
        curve = np.array([(m.time_s, m.current_a / m.voltage_v) for m in moments[1:]]).T
        conductance_s = np.interp(np.linspace(0, duration_s, KNOTS), *curve)
        return cls(1e3 * duration_s, 1e3 * energy_j, found_j / last.supplied_j - 1, conductance_s)


def solve(spec: Spec, case: Case, refinement: int = 1) -> Outcome:
    solver = Solver(spec, case, refinement)
    return Outcome.of(solver, list(solver.moments()))


def draw(spec: Spec, count: int, outside: float = 0) -> Floats:
    """Always the same cases, so that more of them only add to those kept. If `outside`, every input
    is past an end of its range by up to that share of the range, and by 0.1 less at least."""
    low, high = spec.ranges.ends
    shares = np.random.default_rng(round(100 * outside)).random((count, len(low)))
    cases = low + shares * (high - low)
    if outside:
        past = outside - 0.1 * (2 * shares % 1)
        below, above = low - past * np.minimum(high - low, low), high + past * (high - low)
        cases = np.where(shares < 0.5, below, above)
    return np.asarray(cases.round(4))


def solved(spec: Spec, cases: Floats, folder: Path) -> Arcs:
    """Solves those that neither the trainer nor `folder` has kept, and keeps each there."""
    physics = f"{REVISION} {spec.circuit.model_dump_json()} {spec.contacts.model_dump_json()}"
    path = folder / f"cases-{hashlib.sha256(physics.encode()).hexdigest()[:8]}.csv"
    shipped, own = _read(Path(__file__).with_name(path.name)), _read(path)
    wanted = [Case(*each) for each in cases.tolist()]
    if missing := [
        case for case in dict.fromkeys(wanted) if case not in shipped and case not in own
    ]:
        folder.mkdir(parents=True, exist_ok=True)
        outcomes = Parallel(-1, return_as="generator")(delayed(solve)(spec, c) for c in missing)
        for case, outcome in zip(
            missing, tqdm(outcomes, "solving", len(missing), disable=None), strict=True
        ):
            own[case] = [float(f"{each:.5g}") for each in np.hstack(outcome)]
            rows = [(*case, *values) for case, values in own.items()]
            np.savetxt(
                part := path.with_suffix(".part"),
                rows,
                "%.9g",
                ",",
                header=",".join(HEADINGS),
                comments="",
            )
            part.replace(path)
    known = shipped | own
    table = np.array([known[case] for case in wanted])
    return Arcs(cases, table[:, :2], table[:, 3:])


def _read(path: Path) -> dict[Case, list[float]]:
    try:
        rows = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2, usecols=range(len(HEADINGS)))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise InputError(f"{path}: {error}; delete it to solve those cases again") from error
    return {Case(*row[:4]): row[4:] for row in rows.tolist()}
