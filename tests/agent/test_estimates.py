"""The advisory estimates, in virtual time."""

import shutil

import pytest

from bayguard import config
from bayguard.cli import main
from bayguard.core.laboratory import DAY_S, YEAR_S
from bayguard.core.readings import Reading
from bayguard.errors import InputError, ModelError
from bayguard.models.oil import OilModel
from bayguard.models.runner import BUNDLED
from support import INSULATOR, Bay, configure

POINT = '{ table = "holding", address = 50, type = "float32" }'


def tank(tmp_path, *lines, points=()):
    extra = "\n".join(["[transformers.t2]", "voltage_kv = 525", *lines])
    return Bay(tmp_path, dict.fromkeys(points, POINT), extra=extra)


def oil(bay, now_s, name="t1", **points):
    bay.at(now_s, **points)
    return bay.last["transformers"][name]


def lab(bay, now_s, asset="t1", days_ago=0, **values):
    values = {name: float(value) for name, value in values.items()}
    bay.order(now_s, "lab", asset=asset, values=values, days_ago=days_ago)
    return (bay.last["transformers"] | bay.last.get("insulators", {}))[asset]


def test_water_that_is_harmless_when_hot_is_not_once_the_oil_cools(bay):
    state = oil(bay, 1, water=18, ambient=70)
    assert state["bdv_cold_kv"] + 15 < state["bdv_kv"] < state["bdv_in_service_kv"] - 10
    assert state["saturation_pct"] == 5.4
    frozen = oil(bay, 2, ambient=-10)
    assert frozen["bdv_cold_kv"] == frozen["bdv_in_service_kv"] < state["bdv_cold_kv"]


@pytest.mark.parametrize(("key", "reading"), [("saturation_pct", 5.4), ("water_activity", 0.054)])
def test_a_saturation_gives_the_estimate_of_its_ppm(tmp_path, key, reading):
    bay = tank(tmp_path, f'{key} = "io.rs"', 'oil_temperature = "io.ambient"', points=["rs"])
    state = oil(bay, 1, "t2", rs=reading, water=18, ambient=70)
    assert (state["water_ppm"], state["bdv_kv"]) == (18, oil(bay, 1)["bdv_kv"])
    assert oil(bay, 2, "t2", ambient=None)["bdv_kv"] is None


def test_an_ester_is_judged_at_the_same_saturation(tmp_path):
    bay = tank(tmp_path, 'water_ppm = "io.wet"', 'oil_type = "natural_ester"', points=["wet"])
    for now_s, (mineral_ppm, verdict) in enumerate([(6, "good"), (17, "fair"), (21, "poor")]):
        ester = oil(bay, now_s, "t2", water=mineral_ppm, wet=mineral_ppm * 16.67)
        assert ester["iec_60422_class"] == oil(bay, now_s)["iec_60422_class"] == verdict
        assert ester["bdv_kv"] == pytest.approx(oil(bay, now_s)["bdv_kv"], abs=0.4)
    assert (ester["bdv_in_service_kv"], ester["saturation_pct"]) == (None, None)


def test_particles_lower_the_estimate_and_their_loss_does_not_end_it(tmp_path):
    bay = tank(tmp_path, 'water_ppm = "io.water"', 'particles_iso = "io.iso"', points=["iso"])
    clean, dirty, lost = (
        oil(bay, n, "t2", iso=iso)["bdv_kv"] for n, iso in enumerate([10, 20, None])
    )
    assert (dirty / clean, lost) == (pytest.approx((113 / 120) ** 3, abs=0.002), clean)


def test_a_breakdown_test_moves_the_estimate_part_of_the_way_and_fades(bay):
    model_kv = oil(bay, 1)["bdv_kv"]
    share = 55 / model_kv
    assert lab(bay, 2, bdv_kv=5.5)["bdv_kv"] < 25
    corrected = lab(bay, 60, bdv_kv=55)
    assert corrected["bdv_kv"] == pytest.approx(model_kv * share ** (1 / 2), abs=0.1)
    assert corrected["iec_60422_class"] == "fair"
    again = lab(bay, DAY_S, bdv_kv=55)
    assert again["bdv_kv"] == pytest.approx(model_kv * share ** (2 / 3), abs=0.1)
    later = oil(bay, 4 * YEAR_S)
    assert later["bdv_kv"] == pytest.approx(model_kv * share ** (1 / 3), abs=0.1)
    assert later["entered"] == {"bdv_kv": {"value": 55, "age_days": 1459}}


def test_a_test_is_set_against_the_water_and_metal_of_its_own_sample(bay):
    wet_kv, dry_kv = (oil(bay, n, water=water)["bdv_kv"] for n, water in enumerate([30, 5]))
    assert lab(bay, 2, bdv_kv=wet_kv, water_ppm=30)["bdv_kv"] == pytest.approx(dry_kv, abs=0.15)
    state = lab(bay, 3, bdv_kv=dry_kv * 4**-0.07, iron_ppm=3)
    assert state["bdv_kv"] == pytest.approx(dry_kv * 4**-0.07, abs=0.1)
    assert lab(bay, 4, copper_ppm=3)["bdv_kv"] == pytest.approx(dry_kv * 4**-0.12, abs=0.1)
    assert lab(bay, 5, days_ago=9, copper_ppm=0)["entered"]["copper_ppm"]["value"] == 3


def test_a_good_test_on_wet_oil_does_not_promise_the_impossible_for_dry(bay):
    driest_kv = oil(bay, 1, water=0)["bdv_kv"]
    assert lab(bay, 2, bdv_kv=76, water_ppm=50)["bdv_kv"] == driest_kv
    assert lab(bay, 3, bdv_kv=99, water_ppm=50)["bdv_kv"] == 99


def test_within_a_day_the_later_entry_counts(bay):
    lab(bay, DAY_S, bdv_kv=30, copper_ppm=9)
    state = lab(bay, 2 * DAY_S, days_ago=1.01, purified=1, copper_ppm=1)
    assert (state["iec_60422_class"], state["entered"]["copper_ppm"]["value"]) == ("good", 1)
    assert lab(bay, 2 * DAY_S, days_ago=1.02, bdv_kv=30)["iec_60422_class"] == "poor"


def test_a_model_that_fails_in_service_raises_an_alarm_and_leaves_the_permit(bay, monkeypatch):
    def fail(*_):
        raise ModelError("the model's answer is not finite")

    monkeypatch.setattr(OilModel, "estimate", fail)
    assert oil(bay, 1, water=9)["bdv_kv"] is None
    assert (bay.alarms(), bay.at(2)["permit"]) == ({"oil_model_failed"}, True)


def test_a_poor_test_stands_until_the_oil_is_purified(bay):
    model_kv = oil(bay, 1)["bdv_kv"]
    state = lab(bay, 2, bdv_kv=45)
    facts = {"by": "test", "values": {"bdv_kv": 45}, "days_ago": 0}
    assert bay.events[-1] == {"asset": "t1", "kind": "lab", **facts}
    assert (state["bdv_kv"] > 60, state["iec_60422_class"]) == (True, "poor")
    assert bay.at(6)["permit"]
    assert bay.events[-1]["message"].endswith("45 kV when tested (limit 50)")
    purified = lab(bay, 10, purified=1)
    assert purified["bdv_kv"] == pytest.approx(1.05 * model_kv, abs=0.1)
    late = lab(bay, 11, days_ago=3, bdv_kv=30)
    assert (late["bdv_kv"], late["iec_60422_class"]) == (purified["bdv_kv"], "good")
    assert oil(bay, YEAR_S + DAY_S)["bdv_kv"] == model_kv
    assert lab(bay, 2 * YEAR_S, acidity_mg_koh_g=0.2, service_years=9)["iec_60422_class"] == "poor"


def test_the_trend_is_that_of_the_last_month_of_water(bay):
    states = [oil(bay, day * DAY_S, water=5 + max(0, day - 20) / 4) for day in range(61)]
    assert [each["trend_kv_per_month"] for each in states[:4]] == [None, None, None, 0]
    fall_kv = states[59]["bdv_kv"] - states[29]["bdv_kv"]
    assert states[60]["trend_kv_per_month"] == pytest.approx(fall_kv, abs=0.4)
    assert lab(bay, 60 * DAY_S, iron_ppm=9)["trend_kv_per_month"] > fall_kv  # no step in it
    assert len(bay.site.snapshot().findings["t1"].water_ppm) == 31


def test_results_and_the_trend_outlast_a_restart(bay):
    for day in range(4):
        oil(bay, day * DAY_S, water=5 + day)
    before, now_s = lab(bay, 3 * DAY_S, bdv_kv=55, copper_ppm=1), 3 * DAY_S
    readings = {"io.water": Reading(8, now_s, 1e9), "io.ambient": Reading(20, now_s, 1e9)}
    (site := bay.restarted()).read(now_s, readings)
    assert site.report_estimate(now_s, "t1") == before


@pytest.fixture
def yard(tmp_path):
    return Bay(tmp_path, {"humidity": POINT}, extra=INSULATOR)


def insulator(bay, now_s, **points):
    assert bay.at(now_s, **points)["permit"]
    return bay.last["insulators"]["i1"]


def test_a_wash_is_due_by_wet_weather_whatever_the_weather_now(yard):
    assert insulator(yard, 1, humidity=70)["flashover_kv"] is None
    insulator(yard, 5)
    assert yard.alarms() == {"pollution_unmeasured"}
    clean = lab(yard, 6, "i1", esdd_mg_cm2=0.03)
    assert clean["margin_pct"] == pytest.approx(100 * (clean["flashover_kv"] / 36 - 1), abs=0.2)
    assert clean["flashover_low_kv"] < clean["flashover_kv"] < clean["flashover_high_kv"]

    salted = lab(yard, 10, "i1", esdd_mg_cm2=0.14)
    assert (salted["margin_pct"] > 90, salted["wet_margin_pct"] < 0) == (True, True)
    dry = insulator(yard, 14, humidity=30)
    assert (dry["beyond_data"], yard.alarms()) == (["humidity_pct"], {"wash_due"})
    assert dry["flashover_kv"] == insulator(yard, 15, humidity=65)["flashover_kv"]
    assert insulator(yard, 16, humidity=100)["wet_margin_pct"] < salted["wet_margin_pct"]

    blind = insulator(yard, 17, humidity=None)
    assert (blind["flashover_kv"], blind["wet_margin_pct"]) == (None, salted["wet_margin_pct"])
    assert lab(yard, 20, "i1", esdd_mg_cm2=0)["wet_margin_pct"] == clean["wet_margin_pct"]
    insulator(yard, 30)
    assert yard.alarms() == {"insulator_input_lost"}
    site = yard.restarted()
    states = [site.report_estimate(now_s, "i1") for now_s in (30, 34)]
    assert (states[1]["wet_margin_pct"], site.events) == (clean["wet_margin_pct"], [])
    for now_s in (181 * DAY_S, 182 * DAY_S):
        insulator(yard, now_s, humidity=70)
    assert yard.alarms() == {"pollution_unmeasured"}


def test_a_wash_alarm_has_a_deadband_and_outlasts_its_sensor(tmp_path):
    extra = INSULATOR + 'esdd_mg_cm2 = "io.esdd"\nwash_margin_pct = 10'
    bay = Bay(tmp_path, {"humidity": POINT, "esdd": POINT}, extra=extra)
    margins = {
        n / 1000: insulator(bay, 0, humidity=70, esdd=n / 1000)["wet_margin_pct"]
        for n in range(140, 30, -2)
    }
    low, near, clear = (next(k for k, v in margins.items() if v > pct) for pct in (5, 11, 16))
    for n, (esdd, due) in enumerate([(near, 0), (low, 1), (near, 1), (None, 1), (clear, 0)], 1):
        insulator(bay, 10 * n, esdd=esdd)
        insulator(bay, 10 * n + 6)
        assert ("wash_due" in bay.alarms()) == due
    with pytest.raises(InputError, match="esdd_mg_cm2 cannot be entered"):
        lab(bay, 99, "i1", esdd_mg_cm2=0)


@pytest.mark.parametrize(
    ("asset", "values", "message"),
    [
        ("t1", {"esdd_mg_cm2": 0.1}, "a transformer has no esdd_mg_cm2"),
        ("t1", {"water_ppm": 5}, "only with its bdv_kv"),
        ("t1", {"bdv_kv": 50, "iron_ppm": 1}, "needs its water_ppm"),
        ("i1", {"bdv_kv": 50}, "bdv_kv cannot be entered"),
        ("q1", {"bdv_kv": 50}, "there are: t1, i1"),
    ],
)
def test_a_result_that_does_not_fit_changes_nothing(yard, asset, values, message):
    yard.at(1, water=None)
    with pytest.raises(InputError, match=message):
        lab(yard, 2, asset, **values)
    assert [each.entered for each in yard.site.snapshot().findings.values()] == [{}, {}]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_model_that_is_damaged_or_of_another_insulator_gives_no_estimate(
    tmp_path, capsys, damaged
):
    (shutil.copytree(BUNDLED / "insulator", tmp_path / "mine") / "strength.onnx").unlink()
    extra = INSULATOR + 'model = "mine"' if damaged else INSULATOR.replace("668", "13750")
    bay = Bay(tmp_path, {"humidity": POINT}, extra=extra)
    assert lab(bay, 1, "i1", esdd_mg_cm2=0.1)["wet_margin_pct"] is None
    assert (bay.alarms(), bay.at(2)["permit"]) == ({"insulator_model_failed"}, True)
    assert main(["check", "--config", str(tmp_path / "bayguard.toml")]) == 1
    cause = "strength.onnx" if damaged else "creepage_mm: 13750 is far from the model's data"
    assert cause in capsys.readouterr().err.partition("insulators.i1.model")[2]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ('saturation_pct = "io.water"', "exactly one of"),
        (
            '[transformers.t2]\nvoltage_kv = 66\nwater_activity = "io.water"',
            "Needs oil_temperature",
        ),
        (INSULATOR.replace("289", "900"), "arcing_mm: Cannot be longer"),
        (INSULATOR.replace("668", "0.668"), "creepage_mm: 0.668 is outside"),
        (INSULATOR.replace("i1", "t1"), "insulators.t1: Another asset"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, extra, message):
    with pytest.raises(InputError, match=message):
        config.load(configure(tmp_path, io=f"humidity = {POINT}", extra=extra))
