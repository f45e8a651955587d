"""Restarts: the core, the store and the clock together."""

import sqlite3
from contextlib import closing
from unittest.mock import Mock

import pytest

from bayguard import config
from bayguard.bench.substation import closing_message
from bayguard.clock import Clock
from bayguard.core.readings import Reading
from bayguard.core.requests import Commission, Shelve
from bayguard.core.site import Site
from bayguard.errors import CheckError, ModelError
from bayguard.models.resistor import ResistorModel
from bayguard.sources.messages import waveform
from bayguard.store import InUseError, Store, events
from support import configure, means_c


class Life:
    """One run of the agent, from loading the store to saving it."""

    def __init__(self, folder, now_s, count, **changes):
        self.config = config.load(configure(folder, **changes))
        with Store(self.config.state_dir) as store:
            self.stored = store.load()
        self.site = Site(self.config, Reading.awaited(now_s, 5), self.stored.site)
        self.state = self.read(now_s, count)

    def read(self, now_s, count):
        values = {"io.ambient": 20, "io.closings": count}
        self.site.read(
            now_s, {point: Reading(value, now_s, now_s + 1) for point, value in values.items()}
        )
        return self.site.report_breaker(now_s, "q1")

    def save(self):
        new = self.stored.number(self.site.events)
        with Store(self.config.state_dir) as store:
            return store.save(self.stored.capture(self.site, Clock()), new, 1)


@pytest.fixture
def cold(tmp_path):
    life = Life(tmp_path, 0, 7)
    life.site.obey(0, Commission(breaker="q1", by="test"), "cli")
    assert life.save()
    return life


@pytest.fixture
def hot(cold):
    state = cold.read(0.5, 8)
    cold.save()
    return state


def test_rule_6_no_history_is_the_worst_state(tmp_path):
    state = Life(tmp_path, 0, 7).state
    assert means_c(state) == [320] * 3
    assert state["wait_s"] > 3 * 3600
    assert state["reason"].endswith("assumed at its limit: no usable history")


def test_rule_6_no_cooling_is_earned_before_the_first_count(tmp_path):
    life = Life(tmp_path, 0, None)
    assert "history_lost" in life.site.alarms.standing("q1")
    assert means_c(life.read(50_000, 7)) == [320] * 3


def test_rule_7_a_count_is_stale_when_it_expires(cold):
    assert cold.site.decide(0.99, "q1").permit
    assert cold.site.decide(1, "q1").cause == "blind"


def test_rule_6_a_stale_ambient_earns_no_cooling_while_the_agent_is_frozen(tmp_path, cold, hot):
    restarted = Life(tmp_path, 3600, 8).state
    assert means_c(cold.read(3600, 8)) == pytest.approx(means_c(restarted), abs=0.05)


def test_rule_6_a_restart_changes_nothing(tmp_path, hot):
    state = Life(tmp_path, 0.5, 8).state
    assert (state["wait_s"], state["poles"]) == (hot["wait_s"], hot["poles"])


def test_rule_6_time_while_down_cools_towards_the_high_ambient(tmp_path, hot):
    assert hot["wait_s"] - 3600 + 300 < Life(tmp_path, 3600, 8).state["wait_s"] < hot["wait_s"]


def test_rule_6_closings_missed_while_down_are_booked_as_of_now(tmp_path, cold):
    life = Life(tmp_path, 60, 8)
    assert min(means_c(life.state)) > 191
    assert [event["count"] for event in life.site.events if event["kind"] == "closing"] == [8]


def test_a_booking_can_be_lowered_after_a_restart_and_a_repeat_is_still_known(tmp_path, hot):
    for outcome in (None, "is a repeat"):
        life = Life(tmp_path, 60, 8)
        proof = waveform(closing_message("x", "A", 170, 8), life.config.breakers["q1"])
        assert life.site.read_waveform(60, "q1", proof) == outcome
        assert means_c(life.read(60, 8))[0] < 23
        life.save()


def test_a_changed_rating_keeps_a_cold_stack_permitted(tmp_path, cold):
    assert Life(tmp_path, 1, 7, design_i2t_a2s=27_000).state["permit"]


def test_rule_6_a_changed_rating_on_a_hot_stack_is_the_worst_state(tmp_path, hot):
    assert means_c(Life(tmp_path, 1, 8, design_i2t_a2s=27_000).state) == [320] * 3


def test_rule_6_the_alarm_for_a_changed_rating_says_so(tmp_path, hot):
    assert "a rating changed" in Life(tmp_path, 1, 8, design_i2t_a2s=20_000).state["reason"]


def test_another_limit_changes_no_temperature_unless_the_stack_was_taken_to_be_at_it(tmp_path, hot):
    life = Life(tmp_path, 0.5, 8, limit_c=330)
    assert life.state["poles"] == hot["poles"]
    assert means_c(life.read(0.5, 100)) == [330] * 3
    life.save()
    assert means_c(Life(tmp_path, 0.5, 100, limit_c=340).state) == [340] * 3


def test_rule_6_a_breaker_that_was_distrusted_leaves_no_row_behind(tmp_path, cold):
    cold.stored.distrust()
    cold.site = Site(
        cold.config.model_copy(update={"breakers": {}}), Reading.awaited(1, 5), cold.stored.site
    )
    cold.save()
    assert means_c(Life(tmp_path, 1, 7).state) == [320] * 3


def test_a_setting_that_changes_no_temperature_keeps_the_history(tmp_path, hot):
    assert Life(tmp_path, 0.5, 8, match_s=10).state["poles"] == hot["poles"]


def test_rule_6_a_model_that_fails_in_service_leaves_no_history_to_trust(
    tmp_path, cold, monkeypatch
):
    life = Life(tmp_path, 1, 7)
    life.read(1, 8)
    monkeypatch.setattr(ResistorModel, "cool", Mock(side_effect=ModelError))
    assert life.save()
    monkeypatch.undo()
    assert means_c(Life(tmp_path, 2, 8).state) == [320] * 3


def test_a_restart_clears_no_alarm_before_the_first_reading(tmp_path, cold):
    cold.site.read(1, {"io.water": Reading(None, 1, 2, "dead")})
    for now_s in (2, 6):
        cold.site.report_breaker(now_s, "q1")
        cold.site.report_estimate(now_s, "t1")
    site = Site(cold.config, Reading.awaited(6, 5), cold.site.snapshot())
    for now_s in (6, 10):
        site.report_breaker(now_s, "q1")
        site.report_estimate(now_s, "t1")
    assert site.events == []
    assert site.alarms.standing("q1") == {"counter_lost", "ambient_lost"}
    assert site.alarms.standing("t1") == {"oil_input_lost"}


def test_a_closing_before_the_first_decision_had_no_permit(tmp_path, cold):
    life = Life(tmp_path, 60, 8)
    assert [e["permitted"] for e in life.site.events if e["kind"] == "closing"] == [False]


def test_a_removed_breakers_shelved_alarm_does_not_stop_the_start(cold):
    cold.site.obey(0, Shelve(asset="q1", alarm="counter_lost", by="test", minutes=1), "cli")
    without = cold.config.model_copy(update={"breakers": {}})
    site = Site(without, Reading.awaited(1, 5), cold.site.snapshot())
    assert ("counter_lost", "normal") in [(e["name"], e["state"]) for e in site.events]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"x" * len(data),
        lambda data: data.replace(b"q1", b"q2"),
    ],
    ids=["truncated", "garbled", "one letter"],
)
def test_rule_6_a_damaged_store_is_set_aside(tmp_path, cold, damage):
    path = tmp_path / "state/bayguard.db"
    path.write_bytes(damaged := damage(path.read_bytes()))
    life = Life(tmp_path, 1, 7)
    assert means_c(life.state) == [320] * 3
    assert [len(each.read_bytes()) for each in path.parent.glob("damaged-*")] == [len(damaged)]
    assert life.save()


def test_rule_6_a_store_that_missed_a_write_is_not_current(tmp_path, cold):
    with closing(sqlite3.connect(tmp_path / "state/bayguard.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert not cold.save()
    life = Life(tmp_path, 1, 7)
    assert means_c(life.state) == [320] * 3
    assert life.stored.stream != cold.stored.stream  # its numbers may have been published


def test_a_newer_format_is_left_alone(tmp_path, cold):
    with closing(sqlite3.connect(tmp_path / "state/bayguard.db")) as other:
        other.execute("PRAGMA user_version = 2")
    with pytest.raises(CheckError, match="has format 2"):
        Life(tmp_path, 1, 7)


def test_undelivered_events_survive(tmp_path, hot):
    kinds = [event["kind"] for event in events.read(tmp_path / "state")]
    assert [kind for kind in kinds if kind != "alarm"] == ["commission", "closing"]


@pytest.mark.parametrize(
    ("kept", "left"),
    [
        (7, "aca-AC-A"),
        (6, "aca-AC-A"),
        (5, "-ca-AC-A"),
        (3, "----AC-A"),
        (2, "----A--A"),
        (1, "-------A"),
    ],
)
def test_a_full_log_drops_refusals_first_and_undelivered_alarms_last(
    tmp_path, monkeypatch, kept, left
):
    """Alarms, closings and refusals; the undelivered ones in capitals."""
    monkeypatch.setattr(events, "KEPT", kept)
    monkeypatch.setattr(events, "PRUNED", int(kept == 7))
    kinds = {"a": "alarm", "c": "closing", "r": "refused"}
    log = [{"seq": n, "kind": kinds[k.lower()], "as": k} for n, k in enumerate("acarACRA", start=1)]
    with Store(tmp_path) as store:
        assert store.save({}, log, undelivered_seq=5)
    found = {event["seq"]: event["as"] for event in events.read(tmp_path)}
    assert "".join(found.get(seq, "-") for seq in range(1, 9)) == left


def test_a_folder_that_cannot_be_locked_is_not_used(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("os.open", Mock(side_effect=PermissionError))
        with pytest.raises(PermissionError):
            Store(tmp_path)


def test_one_process_holds_the_folder(tmp_path):
    with Store(tmp_path), pytest.raises(InUseError):
        Store(tmp_path)


@pytest.mark.parametrize(("boot", "elapsed_s"), [({}, 100), ({"boot_id": "an earlier one"}, 0)])
def test_rule_6_only_time_within_one_boot_is_proved(boot, elapsed_s):
    clock = Clock()
    now = clock.stamp()
    clock.resume(now._replace(uptime_s=now.uptime_s - 100, core_s=5000, **boot))
    assert clock.now_s() == pytest.approx(5000 + elapsed_s, abs=5)
