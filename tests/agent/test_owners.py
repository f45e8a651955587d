"""The owner's controls, in virtual time."""

import shutil

import pytest
from pydantic import ValidationError

from bayguard import config
from bayguard.clock import Clock
from bayguard.core.requests import StartBypass
from bayguard.errors import CheckError, InputError, ModelError
from bayguard.models.runner import BUNDLED
from bayguard.store.state import State, restored
from support import Bay, configure, means_c


def bypass(bay, now_s, **changes):
    return bay.order(
        now_s, "bypass", **{"breaker": "q1", "reason": "storm", "minutes": 10} | changes
    )


def kinds(bay):
    return [(e["kind"], e["by"]) for e in bay.events if e["kind"].startswith("bypass")]


def test_a_bypass_permits_alarms_keeps_tracking_and_ends_by_itself(bay):
    bay.step(10)
    state = bypass(bay, 20)
    assert (state["permit"], state["wait_s"], state["bypassed_until"]) == (True, 0, 600)
    assert state["reason"].startswith("bypassed by test; without that, resistor too hot")
    assert bay.alarms() == {"bypassed"}
    assert bay.events[-1]["message"].endswith("by test, for this reason: storm")
    assert min(means_c(bay.step(30))) > 350
    assert bay.at(619.9)["permit"]
    state = bay.at(620)
    assert (state["cause"], state["bypassed_until"]) == ("hot", None)
    assert bay.alarms() == {"closed_while_blocked", "resistor_hot"}
    assert [event for event in bay.events if event["kind"].startswith("bypass")] == [
        {"asset": "q1", "kind": "bypass", "by": "test", "reason": "storm", "until": 600},
        {"asset": "q1", "kind": "bypass_ended", "by": None},
    ]


def test_a_bypass_can_be_ended_once(bay):
    bay.at(5, closings=None)
    assert bypass(bay, 10)["permit"]
    assert bay.order(11, "end_bypass", breaker="q1")["cause"] == "blind"
    assert kinds(bay) == [("bypass", "test"), ("bypass_ended", "test")]
    with pytest.raises(CheckError, match="q1 is not bypassed"):
        bay.order(12, "end_bypass", breaker="q1")


def test_a_failed_model_can_be_bypassed_but_not_commissioned(tmp_path):
    (shutil.copytree(BUNDLED / "reference", tmp_path / "mine") / "cool.onnx").unlink()
    bay = Bay(tmp_path, resistor='"mine"')
    with pytest.raises(ModelError):
        bay.order(1, "commission", breaker="q1")
    assert bypass(bay, 1)["permit"]
    assert bay.site.decide(600, "q1").permit
    assert bay.site.decide(601, "q1").cause == "model"


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"minutes": 481}, ValidationError),
        ({"minutes": float("inf")}, ValidationError),
        ({"by": ""}, ValidationError),
        ({"reason": ""}, ValidationError),
        ({"breaker": "q2"}, InputError),
    ],
)
def test_a_bypass_is_named_and_timed(bay, change, error):
    with pytest.raises(error):
        bypass(bay, 10, **change)
    assert bay.at(10)["cause"] == "permitted"


@pytest.mark.parametrize(
    ("between", "cause"),
    [
        (lambda state: None, "bypassed"),
        (lambda state: setattr(state, "stamp", state.stamp._replace(boot_id="other")), "blind"),
        (State.distrust, "blind"),
    ],
    ids=["restart", "reboot", "missed write"],
)
def test_a_bypass_outlasts_a_restart_only_if_its_time_can_be_proved(tmp_path, between, cause):
    settings, state, clock = config.load(configure(tmp_path)), State(), Clock()
    site = state.resume(settings, clock)
    site.obey(clock.now_s(), StartBypass(breaker="q1", by="a", reason="b", minutes=10), "cli")
    between(state := restored(state.capture(site, clock)))
    site = state.resume(settings, clock := Clock())
    assert site.decide(clock.now_s(), "q1").cause == cause


@pytest.mark.parametrize(
    ("changes", "enforced", "alarms"),
    [
        ({}, True, set()),
        ({"advisory": "true"}, False, {"advisory"}),
        ({"permit": None}, False, set()),
    ],
)
def test_advice_is_the_same_decision_and_says_that_it_is_not_enforced(
    tmp_path, changes, enforced, alarms
):
    bay = Bay(tmp_path, **changes)
    state = bay.step(10)
    assert (state["permit"], state["enforced"], bay.alarms()) == (False, enforced, alarms)


def test_commissioning_needs_both_readings_and_force_within_five_time_constants(bay):
    bay.step(1000)
    for point, role in (("closings", "counter"), ("ambient", "ambient")):
        bay.at(1020, **{"closings": 1, "ambient": 20} | {point: None})
        with pytest.raises(CheckError, match=f"cannot read the {role} io.{point}: bad reading"):
            bay.order(1020, "commission", breaker="q1", force=True)
    bay.at(1020, ambient=15)
    with pytest.raises(CheckError, match="closed 750 min ago, and takes 755 min"):
        bay.order(1000 + 45_000, "commission", breaker="q1")
    assert means_c(bay.order(1000 + 45_300, "commission", breaker="q1")) == [15] * 3
    known = {"by": "test", "forced": False, "count": 1, "ambient_c": 15}
    assert [e for e in bay.events if e["kind"] == "commission"] == [
        {"asset": "q1", "kind": "commission"} | known
    ]


def test_rule_2_commissioning_does_not_shorten_the_minimum_interval(bay):
    bay.step(10, steps=2)
    state = bay.order(20, "commission", breaker="q1", force=True)
    assert (state["cause"], state["wait_s"]) == ("interval", 170)
    bay.at(25)
    assert bay.alarms() == set()
