from itertools import product

import numpy as np
import pytest

from bayguard.cli import main as agent
from bayguard.models.estimator import as_columns
from bayguard.models.insulator import InsulatorModel
from bayguard.models.runner import BUNDLED
from bayguard.tables.options import Options
from bayguard_trainer.cli import main
from bayguard_trainer.insulator import train
from support import INSULATOR, SHARED, configure, needs_shared


def law_kv(esdd, nsdd, humidity_pct, temperature_c):
    return 20 * esdd**-0.25 * nsdd**-0.1 * (80 / humidity_pct) * (1.1 - temperature_c / 200)


@pytest.mark.usefixtures("brief_training")
def test_a_model_of_the_papers_inputs_learns_a_known_law(tmp_path, capsys):
    cases = product((0.05, 0.1, 0.2, 0.3), (0.3, 0.6, 1), (70, 80, 95), (5, 20, 40))
    rows = [",".join(map(str, [*case, law_kv(*case)])) for case in cases]
    (tmp_path / "fog.csv").write_text("\n".join(["ESDD,NSDD,RH (%),Temp,FOV (kV)", *rows]))
    assert (
        main(["insulator", "--data", str(tmp_path / "fog.csv"), "--out", str(tmp_path / "m")]) == 0
    )

    model = InsulatorModel.load(tmp_path / "m")
    assert model.used == ["esdd_mg_cm2", "nsdd_mg_cm2", "humidity_pct", "temperature_c"]
    mapes = {name: each["mape_pct"] < 5 for name, each in model.manifest.errors.items()}
    assert mapes == {"grouped_folds": True, "unseen_pollution": True}
    cases = [(0.15, 0.5, 85, 30), (0.15, 0.5, 85, 5), (0.15, 0.5, 85, -20), (0.15, 0.5, 85, 60)]
    columns = as_columns([dict(zip(model.used, case, strict=True)) for case in cases])
    inside_kv, coldest_kv, colder_kv, hotter_kv = model.estimate(columns)[:, 0]
    assert (inside_kv, hotter_kv) == pytest.approx([law_kv(*cases[0]), law_kv(*cases[3])], rel=0.05)
    assert colder_kv == coldest_kv

    point = 'humidity = { table = "holding", address = 1, type = "uint16" }'
    config = configure(tmp_path, io=point, extra=INSULATOR + 'model = "m"')
    assert agent(["check", "--config", str(config)]) == 0
    assert "no creepage_mm to check it against" in capsys.readouterr().out


def test_too_few_conditions_are_refused(tmp_path, capsys):
    (tmp_path / "fog.csv").write_text("esdd,flashover_kv\n" + "0.1,50\n0.2,40\n" * 20)
    assert main(["insulator", "--data", str(tmp_path / "fog.csv")]) == 2
    assert "has 2 test conditions" in capsys.readouterr().err


@needs_shared
def test_the_published_workbook_its_splits_and_the_bundled_model():
    lengths = dict.fromkeys(("creepage_mm", "arcing_mm"), "mm")  # its headings say cm
    tests = train.read(
        SHARED / "data/flashover.xlsx", Options(sheet="Whole samples", units=lengths)
    )
    tidy = train.read(SHARED / "data/flashover.csv", Options())
    assert (list(tests), np.allclose([*tests.values()], [*tidy.values()])) == (list(tidy), True)

    kept_apart = {
        "grouped_folds": ("creepage_mm", "humidity_pct", "ageing_days", "esdd_mg_cm2"),
        "unseen_insulator": ("creepage_mm",),
        "unseen_pollution": ("esdd_mg_cm2",),
    }
    splits = train.splits(tests, 0)
    for name, keys in kept_apart.items():
        for sides in splits[name]:
            seen, unseen = (
                set(zip(*(tests[k][rows] for k in keys), strict=True)) for rows in sides
            )
            assert seen.isdisjoint(unseen)
    assert ([len(each) for each in splits.values()], unseen) == ([5, 4, 1], {(0.14,)})
    estimates_kv = InsulatorModel.load(BUNDLED / "insulator").estimate(tests)[:, 0]
    assert np.abs(estimates_kv - tests["flashover_kv"]).mean() < 2
