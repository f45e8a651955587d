"""The GPU against the CPU. `make gpu` runs these where there is one."""

import json

import numpy as np
import pytest
import torch

from bayguard.models.insulator import InsulatorModel
from bayguard_trainer.cli import main
from bayguard_trainer.insulator import train as insulator
from bayguard_trainer.learning.device import CPU, choose
from bayguard_trainer.learning.loop import Recipe
from bayguard_trainer.learning.losses import Loss
from bayguard_trainer.resistor import duty
from bayguard_trainer.resistor.evaluate import Truth
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import reference_stack
from bayguard_trainer.studies.resistor import Dataset
from support import bayguard, configure

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def test_the_solver_gives_the_cpus_temperatures():
    ours, cpus = (
        Truth.solve(
            Solver(reference_stack(), device=device), duty.rough_shift(duty.stream("fresh", 0), 8)
        )
        for device in (choose("auto"), CPU)
    )
    assert ours.solved_c == pytest.approx(cpus.solved_c, abs=1e-6)


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "BP"])
def test_recorded_steps_learn_what_the_cpus_do_and_the_same_each_time(kind):
    data, members = (
        Dataset.solve(100, 0, choose("auto")),
        [(Loss("MSE"), 1), (Loss("smooth L1", (1,)), 2)],
    )
    first, again, cpus = (
        [
            data.metrics(each)[0]
            for each in data.task(kind, device).fit(members, Recipe(60, 8, 1e-3))
        ]
        for device in (choose("auto"), choose("auto"), CPU)
    )
    assert first == again == pytest.approx(cpus, rel=1e-3)


def test_a_model_from_the_gpu_passes_the_agents_checks(tmp_path, capsys):
    torch.cuda.reset_peak_memory_stats()
    assert main(["resistor", "--out", str(model := tmp_path / "model")]) == 0
    assert torch.cuda.max_memory_allocated() > 1e8
    checked = bayguard("check", "--config", configure(tmp_path, resistor='"model"'))
    assert (checked.returncode, "its rise                     171." in checked.stdout) == (0, True)
    capsys.readouterr()
    assert main(["evaluate", "resistor", f"--model={model}", "--device=cpu", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mae_k"] <= 0.03


def test_a_monotone_network_learns_what_it_does_on_the_cpu():
    esdd = np.linspace(0.02, 0.3, 200)
    tests = {"esdd_mg_cm2": esdd, "flashover_kv": 30 * esdd**-0.25}
    manifest, graph = insulator.fit(tests, 0, choose("auto"))
    estimates_kv = InsulatorModel(manifest, {"strength": graph.graph}).estimate(tests)
    assert estimates_kv[:, 0] == pytest.approx(tests["flashover_kv"], rel=0.02)
