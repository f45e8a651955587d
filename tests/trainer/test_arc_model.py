"""The arc solver as a whole, its kept cases, and the models that are trained on them."""

import numpy as np
import pytest
import torch

from bayguard.errors import CheckError
from bayguard.models.arc import ArcModel
from bayguard.models.runner import BUNDLED
from bayguard.quantities import ARC
from bayguard_trainer.arc import cases, solver, spec, train, tuning
from bayguard_trainer.arc.network import Conductance, Settings
from bayguard_trainer.cli import main

PAPER = spec.load(spec.PAPER)
HEADER = "diameter_mm,height_mm,gap_mm,breaking_ms,duration_ms,energy_mj"


def kept(count=400, outside=0):
    return cases.solved(PAPER, cases.draw(PAPER, count, outside), BUNDLED / "nowhere")


def estimates(folder, table):
    return ArcModel.load(folder).estimate(dict(zip(ARC, table.T, strict=True)))


@pytest.fixture
def coarse(monkeypatch):
    """And in this process, where the patches hold."""
    monkeypatch.setattr(solver, "RINGS", 8)
    monkeypatch.setattr(solver, "LAYERS", 2)
    monkeypatch.setattr(solver, "STEPS", 10)
    monkeypatch.setattr(solver, "LARGEST_FALL", 0.4)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def test_the_nominal_case_is_as_measured_and_is_converged():
    ours, finer = (cases.solve(PAPER, spec.Case(5, 2, 0.2, 3), n) for n in (1, 2))
    assert ours.duration_ms == pytest.approx(3.07, abs=0.02)
    assert ours.energy_mj == pytest.approx(312.27, abs=1)
    assert finer[:2] == pytest.approx(ours[:2], rel=0.02)
    assert abs(ours.imbalance) < 1e-5


def test_the_kept_cases_are_this_solvers():
    arcs = kept(1)
    outcome = cases.solve(PAPER, spec.Case(*arcs.cases[0]))
    assert outcome[:2] == pytest.approx(arcs.results[0], rel=1e-3)
    assert outcome.conductance_s == pytest.approx(arcs.conductance_s[0], rel=0.01)


def test_solving_resumes_and_another_material_shares_nothing(tmp_path, coarse, monkeypatch):
    def of(falls_v):
        contacts = PAPER.contacts.model_copy(update={"falls_v": falls_v})
        return PAPER.model_copy(update={"contacts": contacts})

    solve, solved = cases.solve, []
    monkeypatch.setattr(cases, "solve", lambda *given: solved.append(given) or solve(*given))
    first, more = (cases.solved(of(13), cases.draw(PAPER, n), tmp_path) for n in (1, 2))
    assert len(solved) == 2
    assert more.results[0].tolist() == first.results[0].tolist()
    assert cases.solved(of(18), first.cases, tmp_path).results[0, 0] < 0.9 * first.results[0, 0]


def test_an_arc_that_does_not_go_out_is_told(coarse):
    slow = PAPER.model_copy(
        update={"contacts": PAPER.contacts.model_copy(update={"travel_mm": 0.1})}
    )
    with pytest.raises(CheckError, match="still burns after 4 breaking times"):
        cases.solve(slow, spec.Case(5, 2, 0.1, 3))


def test_an_arc_of_microseconds_is_resolved_too(coarse, monkeypatch):
    monkeypatch.setattr(solver, "LARGEST_FALL", 0.06)
    resistive = spec.Circuit(supply_v=24, resistance_ohm=12, inductance_mh=0.01)
    moments = list(
        solver.Solver(PAPER.model_copy(update={"circuit": resistive}), PAPER.middle).moments()
    )
    assert moments[-1].time_s < 1e-5
    assert len(moments) > 15


def test_cases_outside_are_so_in_every_input():
    low, high = PAPER.ranges.ends
    table = kept(40, 0.3).cases
    past = np.maximum((low - table) / np.minimum(high - low, low), (table - high) / (high - low))
    assert 0.199 < past.min() < past.max() < 0.301


def test_duration_and_energy_follow_from_the_solvers_curve():
    arcs, network = kept(), Conductance(PAPER, Settings())
    curves = torch.tensor(np.c_[arcs.results[:, 0], arcs.conductance_s]).log()
    results = network.results(curves, network.currents_a(curves)).exp().numpy()
    assert results == pytest.approx(arcs.results, rel=0.015)


def test_a_curve_that_obeys_mayr_has_no_physics_loss():
    """A steady arc, on a circuit so stiff that its current stays."""
    stiff = PAPER.model_copy(
        update={"circuit": PAPER.circuit.model_copy(update={"inductance_mh": 1e9})}
    )
    network = Conductance(stiff, Settings(physics=1, boundary=0))
    network.mayr.data = torch.tensor([200, 0.5]).log()
    time_ms = torch.linspace(0, 2, cases.KNOTS)

    def loss(lag_ms):
        conductance_s = 0.5 + 0.3 * (-time_ms / lag_ms).exp()
        curve = torch.cat([time_ms[-1:], conductance_s]).log()
        return network.loss(curve, torch.zeros(2 + cases.KNOTS)).item()

    assert loss(0.5) < 1e-6 < 1e-3 < loss(1.0)


def test_the_mixture_stays_with_its_training_rows():
    training = train.split(kept())[0]
    drawn = tuning.augmented(training, 0, most_gaussians=4).some(slice(len(training.cases), None))
    assert len(drawn.cases) > 7000
    assert estimates(BUNDLED / "arc", drawn.cases) == pytest.approx(drawn.results, rel=0.05)


@pytest.mark.parametrize(("outside", "least_r2"), [(0, 0.99), (0.3, 0.95)])
def test_the_bundled_model_meets_its_targets(outside, least_r2):
    arcs = kept(40, outside) if outside else train.split(kept())[2]
    found = train.figures(estimates(BUNDLED / "arc", arcs.cases), arcs)
    assert min(found["r2_duration_ms"], found["r2_energy_mj"]) >= least_r2
    if not outside:
        assert found["mae_duration_ms"] <= 0.04
        assert found["mae_energy_mj"] <= 0.06 * found["sd_energy_mj"]


def measurements(path, arcs, duration, energy):
    rows = np.c_[arcs.cases, arcs.results * [duration, energy]]
    np.savetxt(path, rows, "%.4f", ",", header=HEADER, comments="")
    return str(path)


def test_training_takes_measured_rows_and_reports_on_those_held_out(tmp_path, coarse, monkeypatch):
    monkeypatch.setattr(tuning, "RUNG_STEPS", 5)
    monkeypatch.setattr(tuning, "SAMPLES", 200)
    data = measurements(tmp_path / "measured.csv", kept().some(slice(-20, None)), 1, 1)
    options = "--cases", "50", "--trials", "2", "--data", data, "--out", str(tmp_path / "model")
    assert main(["arc", *options]) == 0
    manifest = ArcModel.load(tmp_path / "model").manifest
    assert manifest.trained_on.startswith("35 simulated arcs and 14 measured ones, at 36 V")
    assert manifest.errors["measured"]["rows"] == 2
    assert manifest.errors["solver"]["mae_duration_ms"] < 0.06
    assert "data:image/png" in (tmp_path / "model/report.html").read_text()


def test_fine_tuning_follows_another_material_and_leaves_the_lower_layers(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "FOLDS", 2)
    data = measurements(tmp_path / "measured.csv", kept(20), 0.8, 0.83)
    assert main(["arc", "--from", "arc", "--data", data, "--out", str(tmp_path / "new")]) == 0
    unseen = kept().some(slice(300, None))
    assert estimates(tmp_path / "new", unseen.cases) == pytest.approx(
        unseen.results * [0.8, 0.83], 0.03
    )
    errors = ArcModel.load(tmp_path / "new").manifest.errors
    assert errors["measured"]["mae_duration_ms"] < errors["measured_before"]["mae_duration_ms"] / 10


@pytest.mark.parametrize(
    ("rows", "told"),
    [
        ("5,2,0.2,3,3,312\n" * 30, "has 1 geometries, and needs 10"),
        ("5,2,2,3,3,312", "gap_mm of 2 is far from its range"),
        ("5,2,0.2,3,3,900", "in 3 ms the circuit can give 377 mJ, not 900"),
        ("5,2,0.2,3,long,312", "line 2: duration_ms: 'long' is not a number"),
    ],
)
def test_rows_that_cannot_tune_a_model_are_refused(tmp_path, capsys, rows, told):
    (data := tmp_path / "measured.csv").write_text(f"{HEADER}\n{rows}")
    assert main(["arc", "--from", "arc", "--data", str(data), "--out", str(tmp_path / "new")]) == 2
    assert told in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("falls_v = 12", "fall_v = 12", "contacts.fall_v: Unknown key"),
        ("[0.1, 0.5]", "[0.5, 0.1]", "ranges.gap_mm: Should be a number or a rising range"),
        ("resistance_ohm = 3.6", "resistance_ohm = 360", "the current is 0.1 A"),
    ],
)
def test_a_spec_names_its_mistake(tmp_path, capsys, old, new, told):
    assert main(["arc", "--print-spec"]) == 0
    (path := tmp_path / "spec.toml").write_text(capsys.readouterr().out.replace(old, new))
    assert main(["arc", "--spec", str(path)]) == 2
    assert told in capsys.readouterr().err


def test_one_case_is_drawn(tmp_path, coarse):
    assert main(["arc", "--draw", str(tmp_path / "arc.svg"), "--case", "4,1,0.3,2"]) == 0
    assert "4 x 1 mm, a gap of 0.3 mm, breaking in 2 ms: 2." in (tmp_path / "arc.svg").read_text()
