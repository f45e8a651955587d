"""The studies, at their quick settings."""

import re

import numpy as np
import pytest
import torch

from bayguard_trainer.arc import tuning
from bayguard_trainer.cli import main
from bayguard_trainer.learning.device import CPU
from bayguard_trainer.studies import coati
from bayguard_trainer.studies.resistor import Dataset


def study(capsys, name):
    assert main(["study", name, "--quick", "--device", "cpu"]) == 0
    return capsys.readouterr().out


def test_the_resistor_study_sets_ours_beside_the_papers_and_ends_on_the_deployed_model(capsys):
    out = study(capsys, "resistor")
    rows = re.findall(
        r"(?m)^(LSTM|GRU|BP) +(MSE|smooth L1|MAE|RSL).*? [\d.]+ ± ([\d.]+) \[([\d.]+)\]", out
    )
    assert (len(rows), rows[3][:2], rows[3][3]) == (12, ("LSTM", "RSL"), "0.291")
    assert min(float(row[2]) for row in rows) > 0
    assert out.count("on validation runs RSL") == 3
    assert 0 < float(re.match(r"Deployed int8 model +(\S+)", out.splitlines()[-1])[1]) <= 0.03


def test_the_papers_rows_and_metrics():
    data = Dataset.solve(100, 0, CPU)
    shapes = [
        tuple(table.shape) for rows in (data.training, data.validation, data.test) for table in rows
    ]
    assert shapes == [(63, 133), (63, 31), (7, 133), (7, 31), (30, 133), (30, 31)]
    mae_k, mse, rmse, mape, r2 = data.metrics(lambda _: data.test.targets + 2 / data.scale_k)
    assert (mae_k, mse, rmse) == pytest.approx((2, 4, 2), rel=1e-4)
    assert mape == pytest.approx(np.mean(200 / (data.test_c + 273.15)), rel=1e-4)
    assert r2 == pytest.approx(1 - 4 / data.test_c.var())


def test_the_coati_study_has_eight_optimisers_on_and_off_the_origin(capsys):
    out = study(capsys, "coati")
    rivals = re.findall(r"(?m)^([A-Z]+) +(\S+) ±", out)
    assert [name for name, _ in rivals] == [
        "ICOA",
        "COA",
        "GWO",
        "SSA",
        "DBO",
        "WOA",
        "ZOA",
        "PIO",
    ] * 2
    assert float(rivals[8][1]) > 100 * float(rivals[0][1])


def test_the_four_functions_by_hand():
    values = [float(function(np.array([1.0, -3, 4]))) for _, function in coati.FUNCTIONS.values()]
    assert values == [26, 8 + 12, 1 + 4 + 4, 4]


def test_the_mesh_study_converges(capsys):
    gaps_k = [
        float(each) for each in re.findall(r"(?m)(\d+\.\d{3}) +\d+\.\d{3}$", study(capsys, "mesh"))
    ]
    assert gaps_k[1] > gaps_k[2] == 0  # 2 x 2 and 4 x 4
    assert 0.2 > gaps_k[3] > gaps_k[4] > gaps_k[5] == 0


@pytest.mark.parametrize("command", ["resistor", "quick", "evaluate resistor", "study coati"])
def test_a_gpu_that_is_not_there_is_bad_input(capsys, command):
    assert main([*command.split(), "--device", "cuda:99"]) == 2
    assert f"finds {torch.cuda.device_count()} CUDA devices" in capsys.readouterr().err


def test_the_arc_study_has_every_rival_and_says_what_helps(capsys, monkeypatch):
    monkeypatch.setattr(tuning, "RUNG_STEPS", 2)
    monkeypatch.setattr(tuning, "SAMPLES", 200)
    out = study(capsys, "arc")
    errors_ms = dict(re.findall(r"(?m)^(\S.*?)  +(\d+\.\d{4}) ", out))
    assert len(errors_ms) == 8 + 4 + 3 + 2 + 16
    assert float(errors_ms["Cubic polynomial"]) < 0.01 < float(errors_ms["GMM-GM(1,N)"])
    assert re.search(r"against the polynomial: [\d.]+, which is no help", out)
