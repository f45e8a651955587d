"""The insulator paper's six training algorithms. Each yields the weights after every epoch, and
ends when it can do no better."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import BFGS

from bayguard.quantities import Floats
from bayguard_trainer.learning.flat import Flat

FLAT_ENOUGH = 1e-9  # a gradient's length


class Fit(NamedTuple):
    network: Flat
    inputs: Floats
    targets: Floats

    def misses(self, weights: Floats) -> Floats:
        return self.network(weights, self.inputs) - self.targets

    def error(self, weights: Floats) -> Floats:
        return np.asarray(np.square(self.misses(weights)).mean(-1))

    def gradient(self, weights: Floats) -> tuple[float, Floats]:
        return self.network.gradient(weights, self.inputs, self.targets)


Algorithm = Callable[[Fit, Floats], Iterator[Floats]]


def gradient_descent(fit: Fit, weights: Floats, rate: float = 0.01) -> Iterator[Floats]:
    while True:
        yield (weights := weights - rate * fit.gradient(weights)[1])


def resilient(fit: Fit, weights: Floats) -> Iterator[Floats]:
    """Riedmiller and Braun: each weight's step grows while its gradient keeps its sign."""
    steps, last = np.full_like(weights, 0.07), np.zeros_like(weights)
    while True:
        signs = np.sign(fit.gradient(weights)[1])
        steps = np.minimum(
            steps * np.select([signs * last > 0, signs * last < 0], [1.2, 0.5], 1), 50
        )
        last = signs * (signs * last >= 0)
        yield (weights := weights - last * steps)


def scaled_conjugate(fit: Fit, weights: Floats) -> Iterator[Floats]:
    """Møller: a damped estimate of the curvature takes the place of a line search."""
    (error, gradient), damping = fit.gradient(weights), 5e-7
    way = -gradient
    while np.linalg.norm(gradient) > FLAT_ENOUGH and damping < 1e10:
        length = float(way @ way)
        probe = 5e-5 / length**0.5
        curvature = way @ (fit.gradient(weights + probe * way)[1] - gradient) / probe
        damping = max(damping, -2 * curvature / length)
        fall, curvature = -way @ gradient, curvature + damping * length
        new_error, new_gradient = fit.gradient(tried := weights + fall / curvature * way)
        agreement = 2 * curvature * (error - new_error) / fall**2
        if agreement >= 0:
            way = new_gradient @ (new_gradient - gradient) / fall * way - new_gradient
            weights, error, gradient = tried, new_error, new_gradient
            way = way if way @ gradient < 0 else -gradient
        if agreement >= 0.75:
            damping /= 4
        elif agreement < 0.25:
            damping += curvature * (1 - agreement) / length
        yield weights


def quasi_newton(fit: Fit, weights: Floats) -> Iterator[Floats]:
    """BFGS. SciPy's `minimize` spends the cube of the number of weights on each update."""
    (inverse := BFGS()).initialize(len(weights), "inv_hess")
    error, gradient = fit.gradient(weights)
    while np.linalg.norm(gradient) > FLAT_ENOUGH:
        step = -inverse.dot(gradient)
        while not (new := fit.gradient(weights + step))[0] < error + 1e-4 * step @ gradient:
            if np.linalg.norm(step := step / 2) < 1e-12:
                return
        inverse.update(step, new[1] - gradient)
        weights, (error, gradient) = weights + step, new
        yield weights


def levenberg_marquardt(fit: Fit, weights: Floats, bayesian: bool = False) -> Iterator[Floats]:
    """If Bayesian, it also pays for large weights, at the price that the evidence suggests
    (MacKay; Foresee and Hagan)."""
    damping, price = 1e-3, 0.0

    def cost(weights: Floats) -> float:
        return float(np.square(fit.misses(weights)).sum() + price * weights @ weights)

    while True:
        slopes = fit.network.jacobian(weights, fit.inputs)
        _, gains, axes = np.linalg.svd(slopes, full_matrices=False)
        along = axes @ (pull := slopes.T @ fit.misses(weights) + price * weights)
        while True:
            ridge = price + damping
            step = axes.T @ (along / (gains**2 + ridge)) + (pull - axes.T @ along) / ridge
            if cost(weights - step) < cost(weights):
                break
            if (damping := damping * 10) > 1e10:
                return
        weights, damping = weights - step, max(damping / 10, 1e-12)
        if bayesian:
            fixed = (gains**2 / (gains**2 + price + 1e-12)).sum()  # weights that the data fixes
            noise = np.square(fit.misses(weights)).sum() / max(len(fit.targets) - fixed, 1)
            # It rises gradually, or an untrained network would pass all its data off as noise.
            price = min(noise * fixed / (weights @ weights), 2 * price + 1e-6)
        yield weights


ALGORITHMS: dict[str, Algorithm] = {
    "GD": gradient_descent,
    "LM": levenberg_marquardt,
    "SCG": scaled_conjugate,
    "BFGS": quasi_newton,
    "RP": resilient,
    "BR": partial(levenberg_marquardt, bayesian=True),
}
