"""The safety rules, on the core in virtual time. docs/safety.md numbers them."""

import math
from contextlib import nullcontext
from itertools import permutations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayguard import config
from bayguard.core.interlock import Facts, decide
from bayguard.core.ledger import Ledger, Waveform
from bayguard.core.readings import Reading
from bayguard.errors import CheckError
from bayguard.models.resistor import ResistorModel
from support import Bay, configure, means_c

DESIGN_C = pytest.approx(191.1, abs=1.5)  # the published heat run: 464.28 K
ORDINARY_C = pytest.approx(22, abs=0.5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, "permitted"),
        ({"peak_c": 320}, "hot"),
        ({"peak_c": math.nan}, "hot"),
        ({"interval_left_s": 0.001}, "interval"),
        ({"interval_left_s": math.nan}, "interval"),
        ({"blind": ""}, "blind"),
    ],
)
def test_rule_2_gate_permits_only_when_nothing_objects(change, cause):
    decision = decide(Facts(None, 319.99, 320, 0)._replace(**change))
    assert (decision.cause, decision.permit) == (cause, cause == "permitted")


def test_rule_2_an_ordinary_closing_waits_only_the_minimum_interval(bay):
    assert bay.at(1)["permit"]
    state = bay.close(10, 170)
    assert (state["permit"], state["wait_s"], state["cause"]) == (False, 180, "interval")
    assert means_c(state) == [ORDINARY_C] * 3
    assert not bay.at(189.9)["permit"]
    assert bay.at(190)["wait_s"] == 0


@settings(max_examples=25)
@given(st.floats(-40, 55), st.integers(1, 3), st.floats(0, 500))
def test_rule_2_the_permit_comes_when_the_countdown_ends(tmp_path, ambient_c, steps, later_s):
    bay = Bay(tmp_path)
    bay.at(0, ambient=ambient_c)
    bay.step(100, steps)
    release_s = 100 + later_s + bay.at(100 + later_s)["wait_s"]
    assert not bay.at(release_s - 20)["permit"]
    assert bay.at(release_s)["permit"]


def test_rule_2_the_hottest_pole_decides(bay):
    bay.step(10)
    bay.waveform(10, "A")
    state = bay.waveform(10, "B")
    assert means_c(state) == [ORDINARY_C, ORDINARY_C, DESIGN_C]
    assert state["wait_s"] > 3600


def test_a_block_with_no_end_in_sight_says_so(tmp_path):
    bay = Bay(tmp_path, limit_c=250)
    bay.at(1, ambient=50)
    state = bay.step(2)
    assert state["wait_s"] is None
    assert "no release in sight at 50 °C" in state["reason"]


def test_rule_3_without_the_makers_figure_the_closing_angle_is_the_worst(tmp_path):
    breaker = config.load(configure(tmp_path, design_i2t_a2s=None)).breakers["q1"]
    assert breaker.design_a2s == pytest.approx(35_500, abs=20)


def test_rule_3_a_design_closing_is_driven_by_voltage(bay, tmp_path):
    assert means_c(bay.step(10)) == [DESIGN_C] * 3
    assert max(means_c(Bay(tmp_path).close(10, 1600))) < 182  # the same I²t, as a current


@pytest.mark.parametrize(
    "wider",
    [
        "resistance_pct = 8",
        "heat_capacity_pct = 8",
        "current_pct = 5",
        "cooling_pct = 25",
        "sun_and_load_k = 20",
    ],
)
def test_rule_3_each_tolerance_lengthens_the_wait(bay, tmp_path, wider):
    cautious = Bay(tmp_path, tolerances=f"{{ {wider} }}").step(10)
    usual = bay.step(10)
    assert cautious["wait_s"] > usual["wait_s"] + 60
    assert means_c(cautious) == means_c(usual)


def test_rule_4_every_step_is_a_closing(bay):
    assert min(means_c(bay.step(10, steps=2))) > 350
    assert [event["permitted"] for event in bay.closings()] == [True, False]


def test_rule_4_a_counter_wraps(tmp_path):
    bay = Bay(tmp_path)
    bay.at(1, closings=2**32 - 1)
    assert bay.at(100_000)["permit"]
    assert means_c(bay.at(100_001, closings=0)) == [DESIGN_C] * 3


@pytest.mark.parametrize("count", [None, 1])
@pytest.mark.parametrize("order", list(permutations("ABC#"))[::3])
def test_rule_5_evidence_is_one_closing_in_any_order(bay, order, count):
    for now_s, item in enumerate(order, start=10):
        state = bay.step(now_s) if item == "#" else bay.waveform(now_s, item, count=count)
        assert not state["permit"]
    assert means_c(state) == [ORDINARY_C] * 3
    assert len(bay.closings()) == 1


def test_rule_5_a_count_matches_long_after(bay, tmp_path):
    bay.step(10)
    late = [bay.waveform(1800, pole, count=1) for pole in "ABC"][-1]
    prompt = Bay(tmp_path)
    prompt.close(10, 170)
    assert means_c(late) == pytest.approx(means_c(prompt.at(1800)), abs=0.02)
    assert late["permit"]


def test_rule_5_a_count_keeps_a_late_waveform_off_the_next_closing(bay):
    release_s = 10 + bay.step(10)["wait_s"]
    before_c = means_c(bay.step(release_s))
    for name, pole in product(("late", "sent again"), "ABC"):
        assert means_c(bay.waveform(release_s, pole, count=1, name=name)) == before_c


def test_rule_5_a_settled_booking_is_raised_but_not_lowered(bay):
    bay.step(10)
    before_c = means_c(bay.at(5000))
    bay.waveform(5000, "A", count=1)
    after_c = means_c(bay.waveform(5000, "B", 2400, count=1))
    assert after_c[0] == before_c[0]
    assert after_c[1] > before_c[1] + 200
    assert len(bay.closings()) == 1


def test_rule_5_doubt_about_a_settled_proof_books_the_design_closing(bay):
    bay.close(10, 170)
    state = bay.waveform(5000, "A", 12_000, count=1)
    assert means_c(state) == [DESIGN_C, pytest.approx(21, abs=1), pytest.approx(21, abs=1)]


def test_rule_5_a_settled_proof_is_topped_up_only_by_more_on_its_own_pole(bay):
    bay.step(10)
    for pole, rms_a in (("B", 2000), ("C", 170), ("A", 1000)):
        bay.waveform(10, pole, rms_a, count=1)
    before_c = means_c(bay.at(5000))
    assert means_c(bay.waveform(5000, "A", 1000, count=1, name="again")) == before_c
    assert means_c(bay.waveform(5000, "C", 1000, count=1, name="more"))[2] > before_c[2] + 50
    assert means_c(bay.waveform(5000, "C", 1000, count=1, name="same")) == means_c(bay.at(5000))
    assert means_c(bay.at(5000))[2] < before_c[2] + 80


def test_rule_5_a_waveform_with_no_count_says_whether_it_is_proof(bay):
    bay.step(10)
    proof = Waveform("digest", "A", None, 300, None)
    assert bay.site.read_waveform(11, "q1", proof) is None


def test_rule_5_a_recorder_that_counts_ahead_cannot_hide_the_next_closing(bay):
    for pole in "ABC":
        bay.waveform(10, pole, count=1)
    assert bay.at(500)["permit"]
    state = bay.step(500)
    assert means_c(state) == [DESIGN_C] * 3


def test_rule_5_an_early_waveform_does_not_start_the_interval_early(bay):
    for pole in "ABC":
        bay.waveform(10, pole)
    assert bay.step(35)["wait_s"] == 180


def test_rule_5_a_second_step_withdraws_a_proof_that_has_no_count(bay):
    bay.step(10)
    assert means_c(bay.waveform(11))[0] == ORDINARY_C
    assert means_c(bay.step(12))[0] > 350


def test_rule_5_two_waveforms_of_one_pole_are_two_closings(bay):
    bay.step(10)
    bay.waveform(11, name="first")
    bay.waveform(12, name="second")
    assert len(bay.closings()) == 2


def test_rule_5_a_count_that_comes_again_after_a_reset_is_a_new_closing(bay):
    bay.waveform(10, count=3)
    bay.at(11, closings=100)
    bay.at(12, closings=2)
    bay.at(13, closings=3)
    assert len(bay.closings()) == 2


def test_rule_5_two_steps_are_never_one_closing():
    ledger = Ledger()
    assert ledger.step(0, 7, 0, True, 30) is not ledger.step(1, 7, 1, True, 30)


def test_rule_5_a_step_seen_after_blindness_is_lowered_only_by_count(bay):
    bay.at(10, closings=None)
    bay.step(600)
    assert means_c(bay.waveform(601, "A"))[0] == DESIGN_C
    assert means_c(bay.waveform(601, "B", count=1))[1] == ORDINARY_C


def test_rule_5_a_repeat_changes_nothing_and_a_reused_id_is_new(bay):
    bay.step(10)
    bay.waveform(10, rms_a=1000)
    before_c = means_c(bay.at(500))
    assert means_c(bay.waveform(500, rms_a=1000)) == before_c
    assert means_c(bay.waveform(500, rms_a=1001))[0] > before_c[0] + 50
    assert len(bay.closings()) == 2


def test_rule_5_of_waveforms_with_one_count_the_heaviest_stands(bay):
    bay.step(10)
    heavy_c = means_c(bay.waveform(10, rms_a=2400, count=1))[0]
    for name in range(6):
        assert means_c(bay.waveform(10, count=1, name=name))[0] == heavy_c


def test_rule_5_by_default_a_waveform_raises_and_never_lowers(tmp_path):
    bay = Bay(tmp_path, trust_mqtt_waveforms=None)
    bay.step(10)
    bay.waveform(10, "A", count=1)
    light_c, heavy_c, _ = means_c(bay.waveform(10, "B", 2400, count=1))
    assert light_c == DESIGN_C
    assert heavy_c > 300


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"current_a": [0, math.nan]}, "current_a.1: Input should be"),
        ({"current_a": [1e300]}, "current_a.0"),
        ({"current_a": [0] * 100_001}, "at most 100000"),
        ({"current_a": []}, "at least 1"),
        ({"sample_rate_hz": 0}, "sample_rate_hz"),
        ({"sample_rate_hz": "10000"}, "sample_rate_hz"),
        ({"id": None}, "id"),
    ],
)
def test_a_malformed_waveform_is_refused_and_lowers_nothing(bay, change, cause):
    before_c = means_c(bay.step(10))
    assert means_c(bay.waveform(10, count=1, **change)) == before_c
    assert cause in bay.last["refused"]


@pytest.mark.parametrize("count", [0, 50])
def test_rule_6_a_reset_or_a_jump_gives_the_worst_state_which_cools(bay, count):
    bay.close(10, 170)
    state = bay.at(1000, closings=count)
    assert means_c(state) == [320] * 3
    assert f"from 1 to {count}" in state["reason"]
    assert bay.alarms() == {"history_lost"}
    assert bay.at(1000 + state["wait_s"])["permit"]
    assert bay.alarms() == set()


@pytest.mark.parametrize(("count", "closings"), [(8, 3), (9, 0)])
def test_rule_6_three_missed_closings_are_still_a_history(tmp_path, count, closings):
    bay = Bay(tmp_path)
    bay.at(1, closings=5)
    bay.at(2, closings=count)
    assert len(bay.closings()) == closings


@pytest.mark.parametrize(
    ("count", "outcome"), [(0, nullcontext()), (50, pytest.raises(CheckError))]
)
def test_rule_6_a_jump_is_a_known_closing_and_a_reset_is_not(bay, count, outcome):
    bay.step(10)
    bay.at(100_000, closings=count)
    with outcome:
        assert bay.order(100_000, "commission", breaker="q1")["permit"]


def test_rule_6_a_lost_history_starts_the_minimum_interval(tmp_path):
    bay = Bay(tmp_path, min_interval_s=80_000)
    bay.step(10)
    assert bay.at(100_000, closings=0)["wait_s"] == 80_000


def test_rule_6_a_reset_does_not_cool_a_stack_that_is_over_its_limit(bay):
    before_c = means_c(bay.step(10, steps=3))
    assert means_c(bay.at(10, closings=0)) == before_c


@pytest.mark.parametrize("lost", [None, -3276.8, math.inf])
def test_rule_6_a_lost_ambient_is_replaced_by_a_high_one(bay, tmp_path, lost):
    usual_s = bay.step(10)["wait_s"]
    wait_s = bay.at(10, ambient=lost)["wait_s"]
    bay.at(11)
    assert "ambient_lost" in bay.alarms()
    hot = Bay(tmp_path)
    hot.step(10)
    assert usual_s < wait_s == hot.at(10, ambient=55)["wait_s"]


@pytest.mark.parametrize("bad", [None, 0.5])
def test_rule_7_a_bad_count_blocks_and_says_why(bay, bad):
    state = bay.at(10, closings=bad)
    assert (state["permit"], state["wait_s"]) == (False, None)
    assert "io.closings" in state["reason"]
    assert bay.alarms() == {"counter_lost"}
    assert bay.at(11, closings=0)["permit"]
    bay.at(13)
    assert bay.alarms() == set()


def test_the_result_does_not_depend_on_how_often_the_core_is_asked(bay, tmp_path):
    seldom = Bay(tmp_path)
    for each in (bay, seldom):
        each.step(10)
    for now_s in range(17, 3000, 7):
        bay.at(now_s)
    assert means_c(bay.at(3000)) == pytest.approx(means_c(seldom.at(3000)), abs=0.06)


def test_an_idle_stack_settles_at_the_ambient(bay):
    bay.step(10)
    bay.at(20, ambient=-15)
    assert means_c(bay.at(1e9)) == pytest.approx([-15] * 3, abs=0.1)


def test_rule_9_a_closing_bars_the_breaker_before_its_heat_is_worked_out(bay, monkeypatch):
    site = bay.site
    assert (site.barred("q1"), site.barred("q9")) == (False, False)
    monkeypatch.delattr(ResistorModel, "heat")
    site.read(10, {"io.closings": Reading(1, 10, math.inf)})
    assert site.barred("q1")
    monkeypatch.undo()
    assert site.decide(10, "q1").cause == "hot"


def test_a_breaker_is_barred_for_its_minimum_interval_unless_it_is_bypassed(bay):
    bay.close(10, 170)
    assert [(bay.at(now_s)["permit"], bay.site.barred("q1")) for now_s in (189.9, 190)] == [
        (False, True),
        (True, False),
    ]
    bay.step(200)
    bay.order(200, "bypass", breaker="q1", minutes=1, reason="test")
    assert not bay.site.barred("q1")


def test_with_no_minimum_interval_a_second_closing_is_judged_by_the_heat_of_the_first(tmp_path):
    bay = Bay(tmp_path, min_interval_s=0)
    bay.step(10, steps=2)
    assert [each["permitted"] for each in bay.closings()] == [True, False]


def test_a_fault_that_is_not_the_models_is_not_swallowed(bay, monkeypatch):
    monkeypatch.delattr(ResistorModel, "cool")
    with pytest.raises(AttributeError):
        bay.site.decide(1000, "q1")
