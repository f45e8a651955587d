"""What a breaker's state says, and when the core runs its model."""

import math
import random

import pytest

from bayguard.core.ledger import Booking
from bayguard.core.readings import Reading
from bayguard.core.thermal import Thermal
from bayguard.errors import ModelError
from bayguard.models.resistor import ResistorModel
from support import Bay, means_c


def test_a_state_in_full(bay):
    assert bay.at(1)["reason"] == "closing permitted"
    assert bay.close(10, 170)["reason"] == "minimum interval since the last closing"
    assert bay.at(189.5)["wait_s"] == 1
    state = Bay(bay.folder).step(10)
    pole = {"mean_c": pytest.approx(191.1, abs=0.2), "hot_spot_c": pytest.approx(191.2, abs=0.2)}
    assert state == {
        "permit": False,
        "wait_s": pytest.approx(133 * 60, abs=60),
        "cause": "hot",
        "reason": f"resistor too hot: a design closing could take it to {state['peak_c']:.0f} °C, "
        "and the limit is 320 °C",
        "enforced": True,
        "bypassed_until": None,
        "ratings": {"limit_c": 320, "design_i2t_a2s": 26_845, "min_interval_s": 180},
        "peak_c": pytest.approx(437, abs=10),
        "poles": dict.fromkeys("ABC", pole),
        "closings": 1,
        "inputs": {
            "ambient": {"value": 20, "quality": "good", "age_s": 0},
            "counter": {"value": 1, "quality": "good", "age_s": 0},
        },
    }


def test_temperatures_have_two_decimals(bay):
    bay.step(10)
    states = [bay.at(now_s) for now_s in range(100, 1000, 100)]
    for values in ([s["peak_c"] for s in states], [s["poles"]["A"]["hot_spot_c"] for s in states]):
        assert max(len(str(float(value)).partition(".")[2]) for value in values) == 2


@pytest.mark.parametrize(
    ("reading", "qualities"),
    [
        (Reading(None, 10, 15), ["awaited", "stale"]),
        (Reading(1, 10, 15), ["good", "stale"]),
        (Reading(1, 10, 15, "one reply was lost"), ["good", "stale"]),
        (Reading(None, 10, 15, "invalid"), ["bad", "bad"]),
    ],
)
def test_rule_7_a_readings_quality(reading, qualities):
    assert [reading.quality(now_s) for now_s in (14.99, 15)] == qualities
    assert reading.report(11.234)["age_s"] == 1.23


def test_a_point_is_awaited_for_as_long_as_it_is_given():
    assert Reading.awaited(10, 5) == Reading(None, 10, 15)


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
    return calls


def runs_between(bay, estimates, start_s, end_s):
    estimates.clear()
    for tick in range(4 * start_s, 4 * end_s):
        bay.site.decide(tick / 4, "q1")
    return len(estimates)


def test_rule_9_the_model_runs_only_as_often_as_temperatures_move(bay, monkeypatch):
    estimates = count_calls(monkeypatch, Thermal, "now")
    assert runs_between(bay, estimates, 0, 16) == 4  # at 1, 3, 7 and 15 s
    assert runs_between(bay, estimates, 16, 1000) == 7  # and then once a stride
    bay.at(1000, ambient=20.9)
    assert len(estimates) == 7
    bay.at(1000, ambient=21.1)
    assert runs_between(bay, estimates, 1000, 1004) == 2
    bay.step(1004)
    assert 20 < runs_between(bay, estimates, 1004, 1104) <= 100


@pytest.mark.parametrize(("limit_c", "runs"), [(231, 6), (232, 99), (241, 99), (242, 6)])
def test_rule_2_near_the_limit_the_model_runs_every_second(tmp_path, monkeypatch, limit_c, runs):
    bay, estimates = Bay(tmp_path, limit_c=limit_c), count_calls(monkeypatch, Thermal, "now")
    assert bay.at(0)["peak_c"] == pytest.approx(236.2, abs=0.1)
    assert runs_between(bay, estimates, 0, 100) == runs


def test_rule_2_a_kept_estimate_is_never_far_from_a_fresh_one(bay):
    rng, now_s = random.Random(0), 0
    for _ in range(1500):
        now_s += rng.expovariate(1 / 15)
        if rng.random() < 0.005:
            bay.close(now_s, rng.choice([170, 1600]))
        state = bay.at(now_s, **{"ambient": rng.uniform(-30, 55)} if rng.random() < 0.01 else {})
        breaker = bay.site.breakers["q1"]
        fresh_c = breaker._corners.peak_c(breaker.books.thermal.now().state_c)
        assert state["peak_c"] == pytest.approx(fresh_c, abs=0.3)


def test_a_forecast_is_kept_for_a_quarter_of_its_wait_unless_the_ambient_moves(bay, monkeypatch):
    forecasts = count_calls(monkeypatch, Thermal, "wait_s")
    bay.step(10)
    for now_s, ambient_c, made in [(20, 20.4, 1), (1990, 20, 1), (2030, 20, 2), (2031, 20.5, 3)]:
        bay.at(now_s, ambient=ambient_c)
        assert len(forecasts) == made


def test_a_forecast_that_has_run_out_is_made_again(tmp_path):
    bay = Bay(tmp_path)
    release_s = 10 + bay.step(10)["wait_s"]
    bay.at(release_s - 5)
    bay.site.breakers["q1"].books.thermal.book(None, Booking((False,) * 3, (20, 0, 0)))
    assert bay.at(release_s + 1)["wait_s"] > 5


def test_the_interval_needs_no_forecast(bay, monkeypatch):
    bay.close(10, 170)
    forecasts = count_calls(monkeypatch, Thermal, "wait_s")
    assert (bay.at(100)["wait_s"], forecasts) == (90, [])


@pytest.mark.parametrize("first", ["read", "waveform", "record", "decide", "report", "snapshot"])
def test_rule_7_a_model_that_fails_in_service_blocks(bay, monkeypatch, first):
    def fail(*_):
        raise ModelError("not finite")

    site = bay.site
    monkeypatch.setattr(ResistorModel, "cool", fail)
    {
        "read": lambda: site.read(1000, {"io.ambient": Reading(20, 0, 1)}),
        "waveform": lambda: site.read_waveform(1000, "q1", None),
        "record": lambda: site.read_sighting(1000, "q1", None),
        "decide": lambda: site.decide(1000, "q1"),
        "report": lambda: site.report_breaker(1000, "q1"),
        "snapshot": site.snapshot,
    }[first]()
    monkeypatch.undo()
    assert bay.at(1000)["cause"] == "model"
    assert bay.events[-1]["message"].endswith("blocked: not finite")
    assert site.read_waveform(1000, "q1", None) == "cannot be booked without a model"


@pytest.mark.parametrize(
    ("ambient_c", "quality"), [(-60.1, "bad"), (-60, "good"), (330, "good"), (330.1, "bad")]
)
def test_rule_6_an_ambient_must_be_plausible(bay, ambient_c, quality):
    assert bay.at(1, ambient=ambient_c)["inputs"]["ambient"]["quality"] == quality


def test_whatever_must_be_stored_moves_the_revision_on(bay):
    for change in (
        lambda: bay.step(10),
        lambda: bay.waveform(5000, count=1),
        lambda: bay.at(5001, closings=0),
        lambda: bay.order(5002, "commission", breaker="q1", force=True),
    ):
        before = bay.site.revision("q1")
        change()
        assert bay.site.revision("q1") > before
    assert means_c(bay.at(5003)) == [20] * 3


def test_a_forecast_allows_for_the_time_since_the_last_stride(bay):
    release_s = 10 + bay.step(10)["wait_s"]
    assert 2200 + bay.at(2200)["wait_s"] == pytest.approx(release_s, abs=2)


def test_rule_2_the_load_counts_towards_being_near_the_limit(tmp_path, monkeypatch):
    amps = {"amps": '{ table = "holding", address = 9, type = "uint16" }'}
    bay = Bay(tmp_path, amps, current='"io.amps"', rated_current_a=1000, limit_c=230)
    assert bay.at(100_000)["peak_c"] == pytest.approx(228.7, abs=0.2)
    assert runs_between(bay, count_calls(monkeypatch, Thermal, "now"), 100_000, 100_020) == 19


def test_rule_3_the_load_fades_by_the_time_that_has_passed(tmp_path):
    amps = {"amps": '{ table = "holding", address = 9, type = "uint16" }'}
    bay = Bay(tmp_path, amps, current='"io.amps"', rated_current_a=1000)
    tracker = bay.site.breakers["q1"].tracker
    for tick in range(2000):
        tracker.advance(tick / 2)
    lag_s = 2 * bay.site.breakers["q1"].model.manifest.time_constant_s
    assert tracker.load_k == pytest.approx(-7.5 * (1 - math.exp(-999.5 / lag_s)))
