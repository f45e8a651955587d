"""The losses, networks, loop and optimisers, each against something outside itself."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from bayguard_trainer.learning import optimisers
from bayguard_trainer.learning.device import CPU
from bayguard_trainer.learning.loop import Recipe
from bayguard_trainer.learning.losses import FORMULAS, Loss
from bayguard_trainer.learning.networks import Gru, Lstm, shallow
from bayguard_trainer.learning.optimisers import Problem, minimise
from bayguard_trainer.learning.search import Search
from bayguard_trainer.learning.task import Rows, Task

INPUTS = torch.randn(40, 5, generator=torch.Generator().manual_seed(0))
ROWS = Rows(INPUTS, INPUTS[:, :2] * INPUTS[:, 2:4])
LOSSES = [
    Loss("MSE"),
    Loss("smooth L1", (0.5,)),
    Loss("MAE"),
    Loss("RSL", (1, 0.1, 0.2)),
    Loss("RSL", (3, 0, 0.05)),
]
OPTIMISERS = [
    optimisers.coati,
    optimisers.improved_coati,
    optimisers.dung_beetle,
    optimisers.pigeon,
]


def test_the_losses_are_pytorchs_and_equation_7():
    got, wanted = INPUTS[:, 0], INPUTS[:, 1]
    theirs = nn.MSELoss(), nn.SmoothL1Loss(beta=0.5), nn.L1Loss()
    for loss, their in zip(LOSSES, theirs, strict=False):
        assert FORMULAS[loss.name](got, wanted, *loss.parameters).mean() == pytest.approx(
            their(got, wanted)
        )
    rsl = FORMULAS["RSL"](torch.tensor(-2.0), torch.tensor(1.0), 1, 0.1, 0.2)
    assert rsl == pytest.approx(3 / 4 + 0.1 * 2 + 0.2 * 4)


@torch.no_grad()
@pytest.mark.parametrize(
    ("ours", "theirs", "used"), [(Lstm, nn.LSTM, [0, 2, 3]), (Gru, nn.GRU, [0, 1, 2])]
)
def test_a_recurrent_layer_is_pytorchs_for_one_step(ours, theirs, used):
    ours, theirs = ours(5, 7), theirs(5, 7)
    hidden_bias = theirs.bias_hh_l0.clone()
    if isinstance(ours, Gru):
        ours.bias.weight.copy_(hidden_bias[14:, None])
        hidden_bias[14:] = 0
    ours.gates.weight.copy_(theirs.weight_ih_l0.view(-1, 7, 5)[used].flatten(0, 1))
    ours.gates.bias.copy_((theirs.bias_ih_l0 + hidden_bias).view(-1, 7)[used].flatten())
    assert torch.allclose(ours(INPUTS), theirs(INPUTS[None])[0][0], atol=1e-6)


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "BP"])
def test_networks_in_a_batch_learn_as_each_would_in_a_plain_loop(kind):
    members, build = (
        [(loss, seed) for loss in LOSSES for seed in (1, 2)],
        partial(shallow, kind, 5, 9, 2),
    )
    batch = Task(build, ROWS, ROWS, CPU).fit(members, Recipe(10, 8, 1e-2, cycle=False))
    for (loss, seed), member in zip(members, batch, strict=True):
        torch.manual_seed(seed)
        alone, shuffling = build(), torch.Generator().manual_seed(seed)
        optimiser = torch.optim.Adam(alone.parameters(), 1e-2)
        for rows in torch.cat([torch.randperm(40, generator=shuffling) for _ in range(2)]).split(8):
            optimiser.zero_grad()
            FORMULAS[loss.name](
                alone(INPUTS[rows]), ROWS.targets[rows], *loss.parameters
            ).mean().backward()
            optimiser.step()
        assert torch.allclose(member(INPUTS), alone(INPUTS), atol=1e-4)


def test_the_rate_rises_for_three_tenths_and_falls_to_nothing():
    rates = Recipe(1000, rate=2).rates()
    assert rates[[0, 150, 300, 650, 999]].tolist() == pytest.approx([0, 1, 2, 1, 0], abs=0.01)


def problem(evaluations, seed=0):
    return Problem(
        np.array([-5.0, 0]), np.array([5.0, 9]), 20, evaluations, np.random.default_rng(seed)
    )


@pytest.mark.parametrize("optimiser", OPTIMISERS)
@pytest.mark.parametrize("evaluations", [7, 2003])
def test_an_optimiser_keeps_to_its_bounds_and_budget_and_finds_a_shifted_bowl(
    optimiser, evaluations
):
    tried = []

    def bowl(points):
        tried.extend(points.tolist())
        return np.square(points - [3, 7]).sum(1)

    best, lowest = minimise(optimiser, bowl, problem(evaluations))
    assert len(tried) == evaluations
    assert (np.clip(tried, [-5, 0], [5, 9]) == tried).all()
    assert lowest == bowl(np.array(tried)).min() == bowl(best[None])
    assert evaluations == 7 or best == pytest.approx([3, 7], abs=0.05)


def test_icoas_mutation_scales_the_best_point_and_keeps_only_a_gain():
    moves, generations = optimisers.improved_coati(problem(500)), []
    points = next(moves)
    for _ in range(5):
        generations.append(points)
        points = moves.send(np.square(points - [1, 2]).sum(1))
    assert [len(each) for each in (*generations, points)] == [20, 10, 10, 10, 20, 20]
    held = np.vstack([generations[n] for n in (0, 1, 3, 4)])  # the third are iguanas
    factors = points / held[np.square(held - [1, 2]).sum(1).argmin()]
    assert factors[:, 0] == pytest.approx(factors[:, 1])
    assert factors.min() < 1 < factors.max()


def test_the_search_for_rsl_beats_the_middle_of_its_ranges_on_validation_rows():
    task, recipe = Task(partial(shallow, "BP", 5, 30, 2), ROWS, ROWS, CPU), Recipe(80, 40, 3e-2)
    found = task.tuned_rsl(recipe, Search("test", 0, 6, 27))
    tuned, middle = map(
        task.error, task.fit([(found, 0), (Loss("RSL", (2.55, 0.25, 0.275)), 0)], recipe)
    )
    assert tuned < 0.7 * middle
