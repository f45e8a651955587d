"""Fits a stack's unknown properties to a heat run, and says how far the run determines each."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from tqdm import tqdm

from bayguard.errors import CheckError
from bayguard.quantities import Floats
from bayguard_trainer.resistor.convergence import longest_step_s
from bayguard_trainer.resistor.heating import sine_i2t_a2s
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import HeatRun, Spec
from bayguard_trainer.resistor.stack import Stack

DETERMINED = 0.5  # of its spread before the run, at most
WORST_MISS = 3  # uncertainties
MOST_STEPS = 15
HOTTEST_C = 600


class Property(NamedTuple):
    value: float
    low: float
    high: float
    spread: float | None  # one standard deviation; None without a heat run

    @property
    def determined(self) -> bool:
        return (
            self.spread is not None and self.spread < DETERMINED * (self.high - self.low) / 12**0.5
        )


class Point(NamedTuple):
    time_s: float
    place: str
    measured_c: float
    solved_c: float


class Fit(NamedTuple):
    stack: Stack
    properties: dict[str, Property]
    points: list[Point]

    def told(self) -> list[str]:
        lines = []
        for key, each in self.properties.items():
            how = "assumed, for want of a heat run"
            if each.spread is not None:
                how = (
                    "fitted" if each.determined else "fitted, but the heat run cannot determine it"
                )
                how = f"± {each.spread:.2g}, {how}"
            lines.append(f"{key} = {each.value:.4g} {how} (range {each.low:g} to {each.high:g})")
        if self.points:
            worst_k = max(abs(each.solved_c - each.measured_c) for each in self.points)
            kind = "a fit, and no check" if self.properties else "a check: nothing was fitted"
            lines.append(f"The heat run is met within {worst_k:.2f} K ({kind})")
        return lines


def simulate(stack: Stack, run: HeatRun, step_s: float) -> list[Point]:
    solver = Solver(stack := replace(stack, discs=run.discs or stack.discs), step_s=step_s)
    discs = solver.mesh.bodies["discs"]
    surface = int(np.hypot(discs.r_m - stack.outer_radius_m, discs.z_m).argmin())
    field, now_s, points = solver.start(run.ambient_c, run.ambient_c), 0.0, []
    for row in run.rows:
        for _ in range(steps := math.ceil((row.time_s - now_s) / step_s)):
            field = solver.step(field, run.ambient_c, (row.time_s - now_s) / steps)
        now_s = row.time_s
        if row.duration_ms:
            rms_a = row.current_a or 1000 * (row.voltage_kv or 0) / stack.resistance_ohm
            i2t_a2s = sine_i2t_a2s(rms_a, row.duration_ms / 1000, run.frequency_hz)
            field = solver.heat(field, i2t_a2s, by_voltage=not row.current_a)
            if not solver.mean_c(field) < HOTTEST_C:
                raise CheckError(
                    f"heat_run.rows: the closing at {now_s:g} s takes it past {HOTTEST_C} °C"
                )
        if row.mean_c is not None:
            points.append(Point(now_s, "mean", row.mean_c, float(solver.mean_c(field))))
        if row.surface_c is not None:
            surface_c = float(solver.temperatures_c(field)[0, surface])
            points.append(Point(now_s, "surface", row.surface_c, surface_c))
    return points


def fit(spec: Spec) -> Fit:
    """A run seldom fixes every unknown, so each is also drawn gently to its range's middle."""
    if not (run := spec.heat_run):
        assumed = {
            key: Property(low, low, high, None) for key, (low, high) in spec.unknowns.items()
        }
        return Fit(spec.stack(), assumed, [])
    low, high = np.array(list(spec.unknowns.values())).reshape(-1, 2).T

    def stack(shares: Floats) -> Stack:
        return spec.stack(
            dict(zip(spec.unknowns, (low + shares * (high - low)).tolist(), strict=True))
        )

    def residuals(shares: Floats) -> Floats:
        bar.update()
        misses_k = [
            each.solved_c - each.measured_c for each in simulate(stack(shares), run, step_s)
        ]
        return np.append(np.divide(misses_k, run.uncertainty_k), shares - 0.5)

    shares, spreads = np.full(len(low), 0.5), np.zeros(len(low))
    step_s = longest_step_s(stack(shares))
    if spec.unknowns:
        with tqdm(desc="fitting", unit=" runs", disable=None, leave=False) as bar:
            best = least_squares(
                residuals, shares, bounds=(0, 1), xtol=1e-3, ftol=1e-3, max_nfev=MOST_STEPS
            )
        # Before the run, each unknown was spread evenly over its range: a variance of 1/12.
        slopes, shares = np.asarray(best.jac)[: -len(low)], best.x
        spreads = np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes + 12 * np.eye(len(low)))))

    points = simulate(stack(shares), run, step_s)
    worst = max(points, key=lambda each: abs(each.solved_c - each.measured_c))
    # Among many readings, some stray further by chance alone.
    allowed_k = run.uncertainty_k * max(WORST_MISS, 1 + math.sqrt(2 * math.log(len(points))))
    if not abs(worst.solved_c - worst.measured_c) <= allowed_k:
        raise CheckError(
            f"heat_run: at {worst.time_s:g} s it has {worst.measured_c:g} °C, and the best that "
            f"this spec gives is {worst.solved_c:.1f} °C; check both, or widen a range "
            "or uncertainty_k"
        )
    table = np.column_stack([low + shares * (high - low), low, high, spreads * (high - low)])
    properties = {
        key: Property(*row) for key, row in zip(spec.unknowns, table.tolist(), strict=True)
    }
    return Fit(stack(shares), properties, points)
