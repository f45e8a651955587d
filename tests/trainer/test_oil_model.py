import numpy as np
import pytest

from bayguard.models.estimator import as_columns
from bayguard.models.oil import OilModel
from bayguard.models.runner import BUNDLED
from bayguard.tables.options import Options
from bayguard_trainer.cli import main
from bayguard_trainer.learning.device import CPU
from bayguard_trainer.oil import lab, train
from bayguard_trainer.strength.scoring import Held, grouped_folds
from support import SHARED, needs_shared


def fleet(rows):
    """Simulated. Its step in iron is nothing like the curve that the network starts from."""
    rng = np.random.default_rng(0)
    water_ppm, iron_ppm = rng.uniform(2, 50, rows), rng.uniform(0, 10, rows)
    bdv_kv = 80 * np.exp(-water_ppm / 60) - 15 / (1 + np.exp(10 - 2 * iron_ppm))
    return {
        "bdv_kv": bdv_kv + rng.normal(0, 1.5, rows),
        "water_ppm": water_ppm,
        "iron_ppm": iron_ppm,
    }


@pytest.mark.usefixtures("brief_training")
def test_a_fleets_own_model_uses_the_inputs_that_it_has(tmp_path, capsys):
    rows = [
        f"T{n // 3},{a:.1f},{b:.1f},{c:.1f}"
        for n, (a, b, c) in enumerate(zip(*fleet(300).values(), strict=True))
    ]
    (tmp_path / "lab.csv").write_text(
        "\n".join(["Trafo,BDV (kV),Moisture,Fe", *rows, "T1,N/A,5,1"])
    )
    options = ["--data", str(tmp_path / "lab.csv"), "--out", str(tmp_path / "oil")]
    assert (main(["oil", *options]), "no column unit" in capsys.readouterr().err) == (2, True)
    assert main(["oil", *options, "--column", "unit=trafo", "--credit", "<b>"]) == 0
    assert "1 rows are left out; the first is line 302: bdv_kv" in capsys.readouterr().err

    model = OilModel.load(tmp_path / "oil")
    errors = model.manifest.errors["folds_grouped_by_transformer"]
    assert errors["mae_kv"] < 2.5 < errors["mae_of_line_kv"]
    assert 0.85 <= errors["coverage"] <= 0.95
    samples = as_columns([{"water_ppm": 10, "iron_ppm": iron_ppm} for iron_ppm in (2, 8)])
    assert model.estimate(samples)[:, 0] == pytest.approx([67.7, 52.7], abs=3)
    assert model.manifest.assumed == ["copper_ppm", "particles_iso", "purified"]
    page = (tmp_path / "oil/report.html").read_text()
    assert (
        "Folds grouped by transformer: the network" in page,
        "&lt;b&gt;" in page,
        "<b>" in page,
    ) == (1, 1, 0)


@pytest.mark.usefixtures("brief_training")
def test_a_table_without_water_gives_a_model_that_needs_none():
    results = fleet(100)
    del results["water_ppm"]
    manifest, graph = train.fit(results, np.arange(100), "", 0, CPU)
    model = OilModel(manifest, {"strength": graph.graph})
    clean_kv, dirty_kv = model.estimate({"iron_ppm": np.array([1.0, 9.0])})[:, 0]
    assert ("iron_ppm" in model.required[0], clean_kv - dirty_kv > 8) == (True, True)


def test_a_network_that_does_not_beat_a_baseline_is_told_so():
    baselines_kv = {"median": np.array([55.0]), "line": np.array([51.0])}
    held = Held(np.array([50.0]), np.array([[52.0, 40, 60]]), baselines_kv)
    assert held.verdict() == "the network (2.00 kV) does not beat line (1.00 kV)"


def test_no_transformer_is_on_both_sides_of_a_fold():
    units = np.arange(60) // 4
    folds = grouped_folds(units, 0)
    assert not any(set(units[seen]) & set(units[unseen]) for seen, unseen in folds)
    assert sorted(np.concatenate([unseen for _, unseen in folds])) == list(range(60))


def test_water_is_taken_in_either_form_and_a_row_without_it_is_left_out(tmp_path):
    rows = ["T1,60,11.1,,1", "T2,60,,20,1", "T3,60,,,1"] * 13
    (tmp_path / "lab.csv").write_text("\n".join(["unit,bdv,water,saturation,iron", *rows]))
    results, units = lab.read(tmp_path / "lab.csv", Options())
    assert (results["water_ppm"], set(units)) == (
        pytest.approx([11.1] * 26, abs=0.01),
        {"T1", "T2"},
    )


def test_a_bad_cell_is_named(tmp_path, capsys):
    (tmp_path / "lab.csv").write_text("unit,bdv_kv,water_ppm\nT1,60,5\nT2,sixty,5\n")
    assert main(["oil", "--data", str(tmp_path / "lab.csv")]) == 2
    assert "line 3: bdv_kv" in capsys.readouterr().err


@needs_shared
def test_the_bundled_model_is_calibrated_on_the_measured_fleet():
    results, _ = lab.read(SHARED / "data/oil_lab.csv", Options())
    estimates_kv = OilModel.load(BUNDLED / "oil").estimate(results)
    figures = Held(results["bdv_kv"], estimates_kv, {}).figures()
    assert (figures["mae_kv"] < 10.5, 0.85 <= figures["coverage"] <= 0.95) == (True, True)
