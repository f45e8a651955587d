import json
import re
from dataclasses import replace
from functools import wraps

import numpy as np
import pytest
import torch

from bayguard.cli import main as agent
from bayguard.errors import CheckError
from bayguard.models.resistor import ResistorModel
from bayguard_trainer.cli import main
from bayguard_trainer.learning.device import CPU
from bayguard_trainer.resistor import duty, spec, train
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import reference_stack
from support import ROOT, Bay, configure


def evaluate(capsys, *options):
    assert main(["evaluate", "resistor", "--seed", "5", "--json", *options]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_bundled_model_on_fresh_closings(capsys):
    figures = evaluate(capsys, "--cases", "200")
    assert 0 < figures["mae_k"] <= 0.03
    assert max(figures["max_k"], figures["hot_spot_max_k"]) <= 0.5


def test_the_bundled_model_on_fresh_days(capsys):
    figures = evaluate(capsys, "--cases", "8", "--day")
    assert figures["closings"] > 8 * 25
    assert max(figures["max_k"], figures["hot_spot_max_k"]) <= 0.5


def test_rule_3_closing_at_each_release_stays_under_the_limit_at_the_worst_corner(tmp_path):
    """The solver is the breaker: 5 % less resistance and capacity, 3 % more voltage, in the sun."""
    stack = reference_stack()
    weak = replace(stack.disc, heat_capacity_j_kg_k=0.95 * stack.disc.heat_capacity_j_kg_k)
    solver, bay = Solver(replace(stack, disc=weak), refinement=1), Bay(tmp_path)
    exchange = solver.exchange
    solver.exchange = lambda *temperatures: 0.85 * exchange(*temperatures)
    field, peaks_c = solver.start(35, 35), []
    for _ in range(3):
        field = solver.heat(field, 26_845 * 1.03**2 / 0.95, by_voltage=True)
        peaks_c.append(float(solver.hot_spot_c(field)))
        wait_s = 10 * np.ceil(bay.step(bay.now_s)["wait_s"] / 10)
        field = solver.cool(field, 35, wait_s)
        assert bay.at(bay.now_s + wait_s)["permit"]
    assert 310 < max(peaks_c) < 320


@pytest.fixture
def job(monkeypatch):
    """Half an hour stands in for the longer duties."""
    for kind in ("day", "rough_shift"):
        short = wraps(getattr(duty, kind))(lambda rng, runs: duty.one_closing(rng, runs))
        monkeypatch.setattr(duty, kind, short)
    return train.Job(
        1, CPU, effort=train.Effort(100, 0.3, 10, 20, 8, rows=8000, steps=300, trials=7)
    )


@pytest.mark.long
def test_a_users_model_is_written_only_if_good_and_is_the_same_if_resumed(
    tmp_path, job, monkeypatch, capsys
):
    described = spec.load(ROOT / "trainer/examples/long.toml")
    monkeypatch.setattr(train, "TARGETS_K", {"one_closing": {"mae_k": 0.001}})
    with pytest.raises(CheckError, match="not written: one_closing has mae_k"):
        train.train(tmp_path / "model", described, job)
    assert not (tmp_path / "model").exists()
    assert "Not written" in (tmp_path / "model.partial/report.html").read_text()

    monkeypatch.setattr(train, "TARGETS_K", {"one_closing": {"mae_k": 0.3}})
    stages = sorted(
        (tmp_path / "model.partial").glob("*.pt"), key=lambda path: path.stat().st_mtime
    )
    kept = {path.name: torch.load(path, weights_only=False) for path in stages}
    for path in stages[2:]:  # as if it had been killed in its third stage
        path.unlink()
    capsys.readouterr()
    manifest = train.train(tmp_path / "model", described, job).manifest
    assert capsys.readouterr().err.count("kept from the last run") == 2
    [first] = (each for name, each in kept.items() if "training with" in name)
    assert (tmp_path / "model/cool.onnx").read_bytes() == first.onnx
    assert [path.name for path in tmp_path.iterdir()] == ["model"]

    [contest] = (each for name, each in kept.items() if "comparing" in name)
    assert (len(contest), f"loss {min(contest, key=contest.get)})" in manifest.trained_on) == (
        4,
        True,
    )
    assert ResistorModel.load(tmp_path / "model").manifest.error_k == manifest.error_k > 0
    assert manifest.errors["one_closing"] != manifest.errors["one_closing_without_network"]
    assert evaluate(capsys, "--model", str(tmp_path / "model"), "--cases", "20")["mae_k"] < 0.3

    page = (tmp_path / "model/report.html").read_text()
    assert (page.count("<img"), "assumed, for want of a heat run" in page) == (3, True)
    i2t_a2s, *waits_min = re.findall(r"<td>(.*?)</td>", page.partition('id="waits"')[2])[10:15]
    ratings = {"limit_c": 300, "design_current_a": 1000, "design_i2t_a2s": i2t_a2s}
    assert (
        agent(["check", "--config", str(configure(tmp_path, resistor='"model"', **ratings))]) == 0
    )
    assert f"wait after a design closing  {waits_min[2]} min" in capsys.readouterr().out
