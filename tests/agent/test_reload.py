"""A running core takes another configuration."""

import math

import pytest

from bayguard import config
from bayguard.bench.substation import closing_message
from bayguard.core.readings import Reading
from bayguard.errors import ModelError
from bayguard.models.resistor import ResistorModel
from bayguard.sources.messages import waveform
from support import INSULATOR, RATINGS, Bay, configure, means_c, resealed

LONE_CONTACT = {"counter": None, "position": '"io.closed"', "position_latched": "true"}
METERED = {"current": '"io.amps"', "rated_current_a": 1000}
AMPS = {"amps": '{ table = "holding", address = 9, type = "uint16" }'}


@pytest.mark.parametrize("signals", [{}, LONE_CONTACT], ids=["counter", "contact"])
@pytest.mark.parametrize(
    "change", [{}, {"limit_c": 300}, {"match_s": 10}, {"design_i2t_a2s": 27_000}]
)
def test_a_permit_stands_without_a_new_reading(tmp_path, signals, change):
    bay = Bay(tmp_path, **signals)
    before = bay.at(100)
    state = bay.reload(**signals, **change)
    assert (state["permit"], state["inputs"]) == (True, before["inputs"])
    assert bay.at(101)["permit"]


def test_a_warm_stack_keeps_its_permit_and_its_temperatures_under_another_limit(bay):
    bay.step(10)
    before = bay.at(9000)
    state = bay.reload(limit_c=325, tolerances="{ sun_and_load_k = 10 }")
    assert (state["permit"], state["poles"]) == (True, before["poles"])


def test_rule_2_a_stricter_rating_blocks_at_once(bay):
    assert bay.reload(limit_c=230)["cause"] == "hot"


@pytest.mark.parametrize(
    ("rms_a", "change"),
    [
        (170, {"min_interval_s": 1}),
        (1600, {"limit_c": 450}),
        (1600, {"tolerances": "{ sun_and_load_k = 0 }"}),
    ],
)
def test_rule_6_a_reload_shortens_no_wait(bay, rms_a, change):
    bay.close(10, rms_a)
    end_s = 20 + bay.at(20)["wait_s"]
    assert 20 + bay.reload(**change)["wait_s"] == pytest.approx(end_s, abs=1)
    assert bay.reload(**change, match_s=5)["wait_s"] == pytest.approx(end_s - 20, abs=1)
    assert bay.restarted().breakers["q1"].books.held_s() == pytest.approx(end_s - 20, abs=1)
    state = bay.at(end_s - 1.5)
    assert (state["cause"], state["reason"]) == (
        "interval",
        "the wait from before the settings changed still runs",
    )
    assert bay.at(end_s)["permit"]


@pytest.mark.parametrize(
    ("rms_a", "change"),
    [
        (170, {"min_interval_s": 1}),
        (1600, {"limit_c": 450}),
        (1600, {"limit_c": 322}),
        (1600, {"tolerances": "{ sun_and_load_k = 0 }"}),
    ],
)
def test_rule_6_nor_does_a_restart_with_other_settings(bay, rms_a, change):
    bay.close(10, rms_a)
    wait_s = bay.at(20)["wait_s"]
    site = bay.restarted(**change)
    site.read(
        20, {"io.closings": Reading(1, 20, math.inf), "io.ambient": Reading(20, 20, math.inf)}
    )
    assert site.report_breaker(20, "q1")["wait_s"] == pytest.approx(wait_s, abs=1)
    assert site.decide(21 + wait_s, "q1").permit


@pytest.mark.parametrize("change", [{}, {"limit_c": 310}, {"match_s": 20}])
def test_a_restart_holds_no_wait_that_it_would_not_cut(bay, change):
    bay.step(10)
    assert bay.restarted(**change).breakers["q1"].books.held_s() == 0


def test_a_restart_with_the_same_settings_holds_no_forecast(bay):
    bay.step(10)
    bay.at(11, ambient=19.6)  # too small a change for a new one
    assert bay.restarted().breakers["q1"].books.held_s() == 0


def test_the_wait_under_new_settings_allows_for_the_load_too(tmp_path):
    bay = Bay(tmp_path, AMPS, **METERED)
    bay.at(0, amps=2000)
    bay.step(20_000)
    bay.reload(**METERED, match_s=5)
    assert bay.site.breakers["q1"].books.held_s() == 0


def test_a_forecast_that_a_waveform_or_the_cold_has_overtaken_is_not_held(bay):
    bay.step(10)
    for pole in "ABC":
        bay.site.read_waveform(10, "q1", waveform(closing_message(1, pole, 1500, 1), RATINGS))
    assert bay.restarted(limit_c=450).breakers["q1"].books.held_s() == 0
    end_s = 10 + bay.at(10)["wait_s"]
    bay.site.read(10, {"io.ambient": Reading(-40, 10, math.inf)})
    assert bay.site.decide(end_s - 600, "q1").permit
    bay.now_s = end_s - 600
    assert bay.restarted(limit_c=450).breakers["q1"].books.held_s() == 0


def test_rule_6_nor_does_a_reload_while_the_count_is_lost(bay):
    bay.close(10, 170)
    bay.at(20, closings=None)
    bay.reload(min_interval_s=1)
    assert bay.at(30, closings=1)["wait_s"] == 160


def test_commissioning_ends_a_wait_that_was_held(bay):
    bay.step(10)
    bay.reload(limit_c=450)
    assert bay.order(200, "commission", breaker="q1", force=True)["permit"]


def test_a_reload_does_not_keep_a_waveform_from_lowering_its_booking(bay):
    bay.step(10)
    bay.reload(match_s=20)
    assert [bay.waveform(11, pole, count=1)["wait_s"] for pole in "ABC"][-1] == 179


def test_rule_6_another_model_never_cools_the_stack(bay, tmp_path):
    resealed(tmp_path / "mine", error_k=0.1)
    before = bay.step(10)
    state = bay.reload(resistor='"mine"')
    assert means_c(state) == [320] * 3
    assert state["wait_s"] > before["wait_s"]


@pytest.mark.parametrize("moved", [{"modbus_port": 5021}, {"counter": '"io.amps"'}])
def test_rule_7_a_count_from_another_place_is_awaited(tmp_path, moved):
    assert Bay(tmp_path, AMPS).reload(**moved)["cause"] == "blind"


def test_rule_4_a_contact_that_takes_over_the_count_has_not_been_watching(tmp_path):
    bay = Bay(tmp_path, position='"io.closed"', position_latched="true")
    bay.reload(**LONE_CONTACT)
    assert means_c(bay.at(1)) == [320] * 3


def test_the_measured_load_and_a_dead_line_are_remembered(tmp_path):
    bay = Bay(tmp_path, AMPS, **METERED)
    peak_c = bay.at(100_000)["peak_c"]
    assert bay.reload(**METERED, match_s=5)["peak_c"] == peak_c
    assert bay.reload(**METERED | {"rated_current_a": 500})["peak_c"] > peak_c + 7
    bay.site.read(100_000, {"io.amps": Reading(300, 100_000, 100_001)})
    assert bay.site.report_breaker(100_000, "q1")["closings"] == 1


def test_a_breaker_that_is_left_out_keeps_its_history_and_loses_its_bypass(bay):
    bay.step(10)
    bay.order(10, "bypass", breaker="q1", minutes=60, reason="test")
    bay.reconfigure(bay.site.config.model_copy(update={"breakers": {}}))
    assert bay.site.snapshot().breakers["q1"].hottest_c > 190
    assert (bay.site.revision("q1"), bay.site.snapshot(omit=["q1"]).breakers) == (0, {})
    bay.reload()
    state = bay.at(11)
    assert (state["cause"], means_c(state)) == ("hot", pytest.approx([191] * 3, abs=1))


@pytest.mark.parametrize("when", ["outlook", "forecast", "retiring", "taking over"])
def test_rule_7_a_model_that_fails_blocks_whatever_was_being_done(bay, monkeypatch, when):
    def fail(*_, **__):
        raise ModelError("worn out")

    site = bay.site
    if when != "taking over":
        bay.step(10)
    monkeypatch.setattr(ResistorModel, "heat" if when == "taking over" else "cool", fail)
    if when == "outlook":
        assert list(site.outlook(10, "q1", 600)) == []
    elif when == "forecast":
        assert site.forecast_job(20, "q1") is None
    else:
        bay.reconfigure(config.load(configure(bay.folder, match_s=5)))
    monkeypatch.undo()
    assert site.decide(20, "q1").cause == "model"
    assert (site.forecast_job(20, "q1"), list(site.outlook(20, "q1", 600))) == (None, [])
    assert site.read(20, {"io.closings": Reading(1, 20, 21)}) == ["q1"]
    assert site.read(20, {"io.water": Reading(1, 20, 21)}) == []


def test_rule_6_a_model_that_is_replaced_in_its_folder_is_noticed_and_the_same_one_is_not(tmp_path):
    resealed(tmp_path / "mine")
    bay = Bay(tmp_path, resistor='"mine"')
    bay.step(10)
    breaker = bay.site.breakers["q1"]
    bay.reload(resistor='"mine"')
    assert bay.site.breakers["q1"] is breaker
    resealed(tmp_path / "mine", error_k=0.1)
    assert means_c(bay.reload(resistor='"mine"')) == [320] * 3


def test_a_new_signal_is_awaited_and_the_others_go_on(tmp_path):
    state = Bay(tmp_path, AMPS).reload(**METERED)
    assert (state["permit"], state["inputs"]["current"]["quality"]) == (True, "awaited")


def test_rule_6_a_held_wait_outlasts_a_reload_that_also_loses_the_history(bay):
    bay.reload(min_interval_s=50_000)
    bay.step(10)
    bay.reload(min_interval_s=1)
    assert bay.reload(min_interval_s=1, design_i2t_a2s=27_000)["wait_s"] == 50_000


def test_a_forecast_can_be_made_aside_and_allows_for_the_load(tmp_path):
    bay = Bay(tmp_path, AMPS, **METERED)
    bay.at(0, amps=2000)
    bay.at(5000)
    bay.site.read(5100, {"io.closings": Reading(1, 5100, math.inf)})
    *_, peak_c = next(bay.site.outlook(5100, "q1", 0))
    assert peak_c == pytest.approx(bay.site.breakers["q1"].peak_c(5100))
    bay.site.forecast_job(5100, "q1")()
    assert bay.site.forecast_job(5200, "q1") is None
    assert bay.site.forecast_job(5900, "q1")  # the load has added 0.5 K


def test_an_outlook_has_a_limit(bay):
    assert len(list(bay.site.outlook(0, "q1", 1e5))) == 200


def test_an_estimate_keeps_its_readings_and_a_new_asset_starts(bay):
    oil = bay.last["transformers"]["t1"]
    bay.reload(extra=INSULATOR.replace("io.humidity", "io.water"))
    states = bay.site.report_estimates(0)
    assert states["transformers"]["t1"] == oil
    assert states["insulators"]["i1"]["inputs"]["humidity_pct"]["value"] is None


def test_the_outlook_is_what_then_happens(bay):
    assert bay.site.forecast_job(0, "q1") is None
    bay.step(10)
    *_, (later_s, *hot_spots_c, peak_c) = rows = list(bay.site.outlook(10, "q1", 3600))
    assert (rows[0][0], later_s) == (0, pytest.approx(3500, abs=100))
    state = bay.at(10 + later_s)
    assert [pole["hot_spot_c"] for pole in state["poles"].values()] == pytest.approx(
        hot_spots_c, abs=0.1
    )
    assert state["peak_c"] == pytest.approx(peak_c, abs=0.1)
