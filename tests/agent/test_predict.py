import csv
import io

import numpy as np
import pytest

from bayguard.cli import main
from bayguard.models.insulator import InsulatorModel
from bayguard.models.oil import OilModel
from bayguard.models.runner import BUNDLED

OIL = "unit,water_ppm,temperature_c\nT1,5.5,20\nT2,30,20\nT3,30,70\n"
INSULATOR = "creepage_mm,arcing_mm,esdd_mg_cm2,humidity_pct"


@pytest.fixture
def predict(tmp_path, capsys):
    def predict(text, *options, kind="oil"):
        (tmp_path / "table.csv").write_bytes(text.encode())
        code = main(["predict", kind, str(tmp_path / "table.csv"), *options])
        out, predict.said = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(out))) if code == 0 else code

    return predict


def estimates(rows, name="bdv"):
    return [[float(row[f"{name}{end}_kv"]) for end in ("_low", "", "_high")] for row in rows]


def test_strength_follows_relative_saturation(predict):
    dry, wet, hot = estimates(predict(OIL))
    assert dry[0] < dry[1] < dry[2]
    assert wet[1] < 60 < 75 < min(dry[1], hot[1])
    # At 20 °C, mineral oil dissolves 55.5 ppm and natural ester 925.
    table = "water_ppm,saturation_pct,oil_type\n30,,\n,54.07,\n500,,natural ester"
    assert estimates(predict(table)) == [wet] * 3


@pytest.mark.parametrize(
    ("kind", "model", "ranges"),
    [
        (
            "oil",
            OilModel,
            {
                "water_ppm": (0, 120),
                "copper_ppm": (0, 20),
                "iron_ppm": (0, 20),
                "particles_iso": (5, 28),
            },
        ),
        (
            "insulator",
            InsulatorModel,
            {
                **{"creepage_mm": (810, 550), "arcing_mm": (380, 215), "ageing_days": (0, 200)},
                **{"esdd_mg_cm2": (0, 1), "humidity_pct": (5, 105)},
            },
        ),
    ],
)
def test_no_stress_ever_raises_an_estimate(kind, model, ranges):
    rng, model = np.random.default_rng(0), model.load(BUNDLED / kind)
    for name, (mildest, worst) in ranges.items():
        columns = {
            k: (a + (b - a) * rng.random(60) ** 2).repeat(400) for k, (a, b) in ranges.items()
        }
        columns[name] = np.tile(np.linspace(mildest, worst, 400), 60)
        lines_kv = model.estimate(columns).reshape(60, 400, 3)
        assert np.diff(lines_kv, axis=1).max() <= 1e-4  # float32's rounding
        assert (lines_kv[:, -1].mean(0) < 0.95 * lines_kv[:, 0].mean(0)).all()
        assert lines_kv.min() > 0


def test_a_bad_row_says_why_and_stops_no_other(predict):
    rows = predict("unit,water_ppm\nT1,nan\nT2,\nT3,5,5\nT4,5\nT5")
    assert [row["note"] for row in rows] == [
        "line 2: water_ppm: 'nan' is not a number",
        "line 3: water_ppm: no value",
        "line 4: more cells than the header has names",
        "",
        "line 6: water_ppm: no value",
    ]
    assert ([bool(row["bdv_kv"]) for row in rows], rows[2]["water_ppm"]) == ([0, 0, 0, 1, 0], "5,5")
    assert "4 of 5 rows have no estimate" in predict.said
    assert predict("water_ppm\nwet") == predict("unit,ppm\nT1,5") == 2


def test_the_users_columns_are_kept_and_stay_text(predict):
    [row] = predict("BDV (kV),input_bdv_kv,H2O,=remark,temperature_c\n61,60,5,=1+1,-5\n")
    assert list(row.items())[:5] == [
        ("input_input_bdv_kv", "61"),
        ("input_bdv_kv", "60"),
        ("H2O", "5"),
        ("'=remark", "'=1+1"),
        ("temperature_c", "-5"),
    ]


def test_it_says_what_it_ignores_and_assumes(predict):
    table = "wet,service_years,iron_ppm\n5,many,1"
    assert predict(table, "--column", "water_ppm=WET")[0]["note"] == ""
    assert predict.said.splitlines() == [
        "This model takes no account of service_years",
        "This model only assumes the effect of iron_ppm",
        "For want of a column, it takes temperature_c = 20",
    ]
    assert (predict(table, "--column", "h2o=wet"), "not one of our" in predict.said) == (2, True)


def test_an_insulator_beyond_the_data_is_flagged_and_never_better_for_it(predict):
    cases = ["668,289,0.03,65", "668,289,0,20", "668,289,0.14,90", "668,289,0.3,100"]
    rows = predict("\n".join([INSULATOR, *cases, "13750,4400,0.03,65"]), kind="insulator")
    best, milder, worst, harsher = estimates(rows[:4], "flashover")
    assert best == milder
    assert harsher[1] < 0.8 * worst[1] < 0.5 * best[1]
    assert [row["note"].count("beyond the data") for row in rows[:4]] == [0, 2, 0, 2]
    assert (rows[4]["flashover_kv"], rows[4]["note"]) == (
        "",
        "line 6: creepage_mm: 13750 is far from the model's data, 642 to 708",
    )


def test_an_unknown_input_widens_the_interval_over_all_its_values(predict):
    table = f"{INSULATOR},ageing_days,j,k\n"
    table += "\n".join(f"668,289,0.06,80,{rest}" for rest in (",,", "0,1,0", "45,15,40"))
    unknown, new, old = estimates(predict(table, kind="insulator"), "flashover")
    assert (unknown[0], unknown[2]) == (old[0], new[2])
    assert old[1] < unknown[1] < new[1]


def test_arcs_are_estimated_and_flagged_outside_their_ranges(predict):
    table = (
        "Diameter (mm),height_mm,Gap (µm),breaking_ms\n5,2,200,3\n5,2,200,4.5\n5,2,900,3\n5,2,,3"
    )
    nominal, slow, wide, lacking = predict(table, kind="arc")
    assert float(nominal["duration_ms"]) == pytest.approx(3.07, abs=0.02)
    assert float(nominal["energy_mj"]) == pytest.approx(312.3, abs=1.5)
    assert (nominal["note"], slow["note"]) == ("", "breaking_ms is beyond the data (2 to 4)")
    assert float(slow["duration_ms"]) > 3.9
    assert wide["note"] == "line 4: gap_mm: 0.9 is far from the model's data, 0.1 to 0.5"
    assert (wide["energy_mj"], lacking["note"]) == ("", "line 5: gap_mm: no value")
