"""A user's spec, and the fit to its heat run."""

import re

import pytest

from bayguard.errors import CheckError, InputError
from bayguard_trainer.cli import main
from bayguard_trainer.resistor import convergence, heat_run, spec
from bayguard_trainer.resistor.solver import Solver
from support import ROOT

PRINTED = spec.PAPER.read_text()
WITH_RUN = re.sub(r"(?m)^# (?=\[heat_run|\w+ = |  \{|\])", "", PRINTED)
EXAMPLES = ROOT / "trainer/examples"


def without(text, *keys):
    for key in keys:
        text = re.sub(rf"(?m)^{key} = .*\n", "", text, count=1)
    return text


def loaded(folder, text):
    (folder / "stack.toml").write_text(text)
    return spec.load(folder / "stack.toml")


def test_the_printed_spec_is_the_bundled_models_stack(tmp_path, capsys):
    assert main(["resistor", "--print-spec"]) == 0
    stack = loaded(tmp_path, capsys.readouterr().out).stack()
    assert stack == spec.reference_stack()
    assert (stack.resistance_ohm, stack.gas_density_kg_m3) == (175, pytest.approx(30, abs=1e-3))
    assert stack.disc_capacity_j_k == pytest.approx(35 * 0.985 * 775, rel=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("thickness_mm = 25.4", "thickness_mm = -25.4", "disc.thickness_mm: "),
        ("thickness_mm = 25.4", "thickness_mm = 0.0254", "disc.thickness_mm: "),
        ("thickness_mm = 25.4", "thicknes_mm = 25.4", "disc.thicknes_mm: Unknown key"),
        ("count = 35", "count = 0", "disc.count: "),
        ("inner_diameter_mm = 34", "inner_diameter_mm = 152", "disc.inner_diameter_mm: "),
        ("inner_diameter_mm = 440", "inner_diameter_mm = 150", "enclosure.inner_diameter_mm: "),
        ("emissivity = 0.706", "emissivity = 1.2", "disc.emissivity: "),
        ("emissivity = 0.706", "emissivity = [0.9, 0.5]", "disc.emissivity: .*rising range"),
        ("emissivity = 0.706", "emissivity = nan", "disc.emissivity: "),
        ("pressure_mpa = 0.47119", "pressure_mpa = 6", "gas.pressure_mpa: "),
        ("slope_per_k = -5e-4", "slope_per_k = -0.05", "disc.conductivity_slope_per_k: "),
        ("time_s = 1800, mean_c", "time_s = 1900, mean_c", "heat_run.rows: time_s goes back"),
        ("time_s = 0, voltage_kv = 136,", "time_s = 0,", "heat_run.rows.0: A closing needs"),
        ("rows = [", 'rows = "nowhere.csv"\nx = [', "heat_run.rows: .*nowhere.csv"),
        ("[gas]", "[gas", "line"),
    ],
)
def test_an_impossible_spec_names_its_key(tmp_path, capsys, old, new, cause):
    assert old in WITH_RUN
    (tmp_path / "stack.toml").write_text(WITH_RUN.replace(old, new))
    assert (
        main(["resistor", "--spec", str(tmp_path / "stack.toml"), "--out", str(tmp_path / "m")])
        == 2
    )
    assert re.search(cause, capsys.readouterr().err)
    assert [path.name for path in tmp_path.iterdir()] == ["stack.toml"]


def test_a_heat_run_may_be_an_untidy_table(tmp_path):
    table = "Type test\n\nTime (s);Voltage (kV);Duration (ms);Mean (°C)\n"
    table += "0;136;12;191,13\n;;;\n1800;;;138,94\n1800;136;12;306,76\n"
    (tmp_path / "run.csv").write_text(table)
    text = WITH_RUN.partition("rows = [")[0] + 'rows = "run.csv"'
    assert loaded(tmp_path, text) == loaded(tmp_path, WITH_RUN)
    (tmp_path / "run.csv").write_text(table.replace("138,94", "warm"))
    with pytest.raises(InputError, match=r"run.csv: line 6: mean_c: 'warm'"):
        loaded(tmp_path, text)


def test_the_papers_heat_run_gives_the_printed_values_and_cannot_determine_them_all(tmp_path):
    unknown = "heat_capacity_j_kg_k", "heat_capacity_slope_per_k", "resistance_slope_per_k"
    fit = heat_run.fit(
        loaded(tmp_path, without(WITH_RUN, *unknown, "emissivity", "convection_share"))
    )
    printed = spec.load(spec.PAPER).ranges
    for key, each in fit.properties.items():
        assert each.value == pytest.approx(printed[key][0], rel=0.01)
    assert [each.solved_c + 273.15 for each in fit.points] == pytest.approx(
        [464.28, 412.09, 579.91], abs=0.1
    )
    assert (
        fit.properties["gas.convection_share"].determined,
        fit.properties["disc.emissivity"].determined,
    ) == (True, False)
    assert re.search("emissivity = .* cannot determine", "\n".join(fit.told()))


@pytest.mark.long
def test_a_fit_recovers_what_a_noisy_run_determines():
    found = heat_run.fit(spec.load(EXAMPLES / "slim.toml")).properties
    truths = {
        "disc.heat_capacity_j_kg_k": 860,
        "disc.conductivity_w_m_k": 3,
        "gas.convection_share": 0.9,
    }
    assert {key for key, each in found.items() if each.determined} == truths.keys()
    for key, truth in truths.items():
        assert found[key].value == pytest.approx(truth, abs=2 * found[key].spread)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("138.94", "120", "at 1800 s it has 120 °C.* gives is 138.9"),
        ("kv = 136", "kv = 1360", "past 600 °C"),
    ],
)
def test_a_heat_run_that_the_spec_cannot_give_is_refused(tmp_path, old, new, cause):
    assert "a check: nothing was fitted" in heat_run.fit(loaded(tmp_path, WITH_RUN)).told()[0]
    with pytest.raises(CheckError, match=cause):
        heat_run.fit(loaded(tmp_path, WITH_RUN.replace(old, new)))


def test_with_no_heat_run_each_unknown_is_taken_at_its_hottest():
    described = spec.load(EXAMPLES / "long.toml")
    fit = heat_run.fit(described)

    def hot_spot_c(stack):
        solver = Solver(stack, 1)
        field = solver.cool(solver.heat(solver.start(20, 20), 5000, True), 20, 300)
        return float(solver.hot_spot_c(field))

    assert all("assumed" in line for line in fit.told())
    others_c = [
        hot_spot_c(described.stack({key: high})) for key, (_, high) in described.unknowns.items()
    ]
    assert len(others_c) == 5
    assert max(others_c) < hot_spot_c(fit.stack)


def test_a_narrow_enclosure_gets_a_shorter_step_or_is_refused(tmp_path):
    def step_s(diameter_mm, share):
        text = PRINTED.replace("= 440", f"= {diameter_mm}").replace("= 0.204", f"= {share}")
        return convergence.longest_step_s(
            loaded(tmp_path, text.replace("end_gap_mm = 100", "end_gap_mm = 5")).stack()
        )

    assert (step_s(440, 0.2), step_s(190, 1)) == (10, 5)
    with pytest.raises(CheckError, match=r"enclosure\.inner_diameter_mm"):
        step_s(162, 1.5)


def test_the_i2t_for_a_rise_gives_that_rise():
    solver = Solver(spec.load(EXAMPLES / "wide.toml").stack(), 1)
    field = solver.heat(solver.start(20, 20), solver.stack.i2t_a2s(200), False)
    assert float(solver.mean_c(field)) == pytest.approx(220, abs=0.05)
