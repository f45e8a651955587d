"""The oil and insulator papers' algorithms, on problems with known answers."""

from functools import partial
from itertools import islice

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import BayesianRidge

from bayguard_trainer.cli import main
from bayguard_trainer.learning import descent, optimisers, resampling
from bayguard_trainer.learning.descent import ALGORITHMS, Fit
from bayguard_trainer.learning.flat import Flat


def trained(algorithm, fit, epochs):
    return list(islice(algorithm(fit, fit.network.start(np.random.default_rng(1))), epochs))[-1]


def test_the_derivatives_are_those_of_finite_differences():
    rng = np.random.default_rng(0)
    fit = Fit(Flat((3, 4, 2)), rng.normal(size=(7, 3)), rng.normal(size=7))
    weights = fit.network.start(rng)
    assert fit.gradient(weights)[1] == pytest.approx(approx_fprime(weights, fit.error), abs=1e-5)
    slopes = fit.network.jacobian(weights, fit.inputs)
    assert slopes == pytest.approx(approx_fprime(weights, fit.misses), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "epochs"), [("GD", 2000), ("LM", 3), ("SCG", 8), ("BFGS", 20), ("RP", 100)]
)
def test_each_finds_a_least_squares_plane_at_its_own_pace(name, epochs):
    inputs, noise = np.split(
        np.random.default_rng(0).normal(size=(40, 5)) * [1, 2, 3, 1, 1], [4], 1
    )
    fit = Fit(Flat((4,)), inputs, inputs @ [1, -2, 3, 0.5] + 4 + noise[:, 0])
    exact = np.linalg.lstsq(np.column_stack([inputs, np.ones(40)]), fit.targets)[0]
    assert trained(ALGORITHMS[name], fit, epochs) == pytest.approx(exact, abs=1e-4)


def test_bayesian_regularisation_finds_the_ridge_of_the_greatest_evidence():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(30, 10))
    fit = Fit(Flat((10,)), inputs, inputs @ rng.normal(size=10) + rng.normal(0, 2, 30))
    vague = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    ridge = BayesianRidge(fit_intercept=False, tol=1e-9, **vague)
    ridge.fit(np.column_stack([inputs, np.ones(30)]), fit.targets)
    assert trained(ALGORITHMS["BR"], fit, 100) == pytest.approx(ridge.coef_, abs=1e-3)
    assert np.abs(trained(ALGORITHMS["LM"], fit, 100) - ridge.coef_).max() > 0.1


@pytest.mark.parametrize("name", ALGORITHMS)
def test_each_learns_a_curve_that_no_line_can(name):
    x = np.linspace(-2, 2, 30)
    fit = Fit(Flat((1, 6)), x[:, None], np.exp(-x * x))
    algorithm = partial(descent.gradient_descent, rate=0.2) if name == "GD" else ALGORITHMS[name]
    assert (
        fit.error(trained(algorithm, fit, 5000 if name == "GD" else 300)) < fit.targets.var() / 50
    )


@pytest.mark.parametrize("optimiser", [optimisers.genetic, optimisers.grey_wolf])
def test_a_population_finds_a_bowl_that_is_off_the_origin(optimiser):
    centre, edge = np.array([3.0, -2, 1, 4]), np.full(4, 5.0)
    problem = optimisers.Problem(-edge, edge, 10, 5000, np.random.default_rng(0))
    best, _ = optimisers.minimise(optimiser, lambda x: np.square(x - centre).sum(1), problem)
    assert best == pytest.approx(centre, abs=0.03)


def test_the_chaotic_map_is_a_billiard_until_its_delay_and_then_is_evenly_spread():
    mu, start = 0.7123, 0.7654
    x = np.array([start, *islice(resampling.td_ercs(start, mu, 0.9876, delay=2), 200_000)])
    counts = np.histogram(np.arccos(x) / np.pi, 10, (0, 1))[0]
    assert counts / counts.mean() == pytest.approx(np.ones(10), abs=0.03)
    nudged = list(islice(resampling.td_ercs(start + 1e-9, mu, 0.9876, delay=2), 200))
    assert abs(nudged[0] - x[1]) < 1e-7 < 0.5 < np.abs(nudged - x[1:201]).max()
    # With no delay it is a plain billiard: a ray in a circle leaves at its angle of arrival.
    angles = np.arccos(list(islice(resampling.td_ercs(0, 1, np.pi / 4, delay=0), 4)))
    assert np.cos(angles) == pytest.approx([1, 0, -1, 0], abs=1e-6)


def test_both_studies_run_on_a_users_table(tmp_path, capsys):
    water_ppm = np.random.default_rng(0).uniform(2, 50, 60)
    rows = [
        f"{each:.1f},{90 - each:.1f},{each / 100:.3f},{9 / each**0.25:.2f}" for each in water_ppm
    ]
    (tmp_path / "t.csv").write_text("\n".join(["water,bdv,esdd,fov", *rows]))
    options = ["--quick", "--data", str(tmp_path / "t.csv"), "--plot", str(tmp_path / "c.svg")]
    assert main(["study", "oil", *options]) == 0
    lines = capsys.readouterr().out.splitlines()
    wolves, median = (float(line[18:].split()[0]) for line in lines[-2:])
    assert (median < 0 < 0.8 < wolves, "Grey wolves" in (tmp_path / "c.svg").read_text()) == (1, 1)

    assert main(["study", "insulator", *options]) == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if "[" in line]
    assert len(lines) == 6 * 2 + 5 + 1
    assert float(lines[-1].rpartition(": ")[2].split()[0]) < 5
    assert main(["study", "oil"]) == 2
