"""Alarm states, and the conditions that raise them, in virtual time."""

import pytest
from pydantic import ValidationError

from bayguard import config
from bayguard.core.alarms import Alarms
from bayguard.core.requests import ALARM_REQUEST
from bayguard.errors import InputError
from support import Bay, configure


class Panel:
    """The alarms alone. Time passes by the second."""

    def __init__(self, folder, saved=None, **changes):
        self.events, self.now_s = [], 0
        settings = config.load(configure(folder, **changes))
        self.alarms = Alarms(settings, 0, saved or {}, self.events.append)

    def hold(self, for_s, asset="q1", **conditions):
        for self.now_s in range(self.now_s, self.now_s + for_s + 1):  # noqa: B020
            self.alarms.update(self.now_s, asset, conditions)

    def ask(self, action, alarm="counter_lost", **more):
        fields = {"action": action, "asset": "q1", "alarm": alarm, "by": "test"} | more
        return self.alarms.obey(self.now_s, ALARM_REQUEST.validate_python(fields), "cli")

    def shown(self, alarm="counter_lost", asset="q1"):
        return self.alarms.report(self.now_s)[asset][alarm]

    def play(self, moves):
        for move in moves.split():
            if move in ("raise", "clear"):
                self.hold(2, counter_lost="why" if move == "raise" else None)
            elif move == "expire":
                self.hold(60)
            else:
                self.ask(move, **({"minutes": 1} if move == "shelve" else {}))
        return self.shown()["state"], self.shown()["active"]


@pytest.fixture
def panel(tmp_path):
    return Panel(tmp_path)


U, A, R = "unacknowledged", "acknowledged", "returned_unacknowledged"
MOVES = ["raise", "clear", "acknowledge", "shelve", "unshelve", "expire"]
# How to reach each state, and where each move then leads.
TRANSITIONS = {
    "": [U, "normal", "normal", "shelved", "normal", "normal"],
    "raise": [U, R, A, "shelved", U, U],
    "raise acknowledge": [A, "normal", A, "shelved", A, A],
    "raise clear": [U, R, "normal", "shelved", R, R],
    "raise acknowledge shelve": ["shelved"] * 4 + [U, U],
    "shelve raise clear": ["shelved"] * 4 + ["normal", "normal"],
}


@pytest.mark.parametrize("start", TRANSITIONS)
def test_every_state_against_every_move(tmp_path, start):
    assert [Panel(tmp_path).play(f"{start} {move}")[0] for move in MOVES] == TRANSITIONS[start]


def test_each_change_is_one_event_that_says_who_made_it(panel):
    panel.play("raise raise acknowledge acknowledge shelve shelve clear expire")
    assert [(e["state"], e["active"], e.get("action"), e.get("by")) for e in panel.events] == [
        (U, True, None, None),
        (A, True, "acknowledge", "test"),
        ("shelved", True, "shelve", "test"),
        ("shelved", True, "shelve", "test"),
        ("shelved", False, None, None),
        ("normal", False, None, None),
    ]


def test_a_shelved_alarm_comes_back_on_time(panel):
    panel.play("raise shelve")
    panel.hold(59)
    assert (panel.shown()["state"], panel.shown()["shelved_until"]) == ("shelved", 1)
    panel.hold(1)
    assert (panel.shown()["state"], panel.shown()["shelved_until"]) == (U, None)


def test_a_returned_alarm_still_says_what_it_was_and_what_to_do(panel):
    panel.play("raise clear")
    assert panel.shown()["message"].endswith("blocked: why")
    assert panel.shown()["remedy"].startswith("Restore")


def test_a_condition_must_outlast_its_delay_both_ways(tmp_path):
    panel = Panel(tmp_path, extra="[alarms.counter_lost]\non_delay_s = 5\noff_delay_s = 8")
    for for_s, detail, active in [
        (4, "why", False),
        (0, None, False),
        (4, "why", False),
        (1, "why", True),
        (7, None, True),
        (0, "why", True),
        (7, None, True),
        (1, None, False),
    ]:
        panel.hold(for_s, counter_lost=detail)
        assert panel.shown()["active"] == active
    assert len(panel.events) == 2


def test_a_lost_counter_suppresses_its_consequences_only_while_it_shows(panel):
    panel.hold(2, counter_lost="why", ambient_lost="why")
    assert panel.shown("ambient_lost")["state"] == "suppressed"
    panel.play("shelve expire")
    panel.hold(2, counter_lost=None)
    states = [event["state"] for event in panel.events if event["name"] == "ambient_lost"]
    assert states == ["suppressed", U, "suppressed", U]


def test_out_of_service_keeps_the_condition_on_record(tmp_path):
    panel = Panel(tmp_path, extra='[alarms.counter_lost]\nout_of_service = ["q1"]')
    assert panel.play("raise acknowledge shelve") == ("out_of_service", True)


def test_the_alarms_of_a_removed_asset_are_cleared(tmp_path, panel):
    panel.play("raise")
    after = Panel(tmp_path, saved={"old": panel.alarms.table["q1"]})
    assert [(e["asset"], e["name"], e["state"]) for e in after.events] == [
        ("old", "counter_lost", "normal")
    ]


@pytest.mark.parametrize(
    ("more", "error"),
    [
        ({"alarm": "bypassed"}, InputError),
        ({"alarm": "oil_poor"}, InputError),
        ({"minutes": 1441}, ValidationError),
        ({"minutes": 0}, ValidationError),
        ({"by": " "}, ValidationError),
        ({"by": "a\nINFO forged"}, ValidationError),
        ({"by": "\x1b[2J"}, ValidationError),
    ],
)
def test_a_bad_shelving_is_refused(panel, more, error):
    with pytest.raises(error):
        panel.ask("shelve", **{"minutes": 1} | more)
    assert panel.events == []


def alarms_by(bay, now_s, **points):
    """Once every delay has passed."""
    bay.at(now_s, **points)
    bay.at(now_s + 5)
    return bay.alarms()


def test_a_closing_while_blocked_and_a_hot_resistor_clear_by_themselves(bay):
    bay.step(10)
    assert bay.alarms() == set()  # normal cooling is no alarm
    state = bay.step(1810)
    assert bay.alarms() == {"closed_while_blocked", "resistor_hot"}
    assert alarms_by(bay, 5000) == {"closed_while_blocked"}
    assert alarms_by(bay, 1810 + state["wait_s"]) == set()


def test_a_hot_resistor_has_a_deadband(tmp_path):
    bay = Bay(tmp_path)
    ambients_c = [289.5, 290.5, 280.5, 279.5, 289.5]
    hot = []
    for n, ambient_c in enumerate(ambients_c):
        bay.at(n * 1e6, ambient=ambient_c)
        hot.append("resistor_hot" in alarms_by(bay, n * 1e6 + 5e5))
    assert hot == [False, True, True, False, False]


def test_poor_oil_has_a_deadband_and_leaves_the_permit_alone(bay):
    for n, (water_ppm, alarms) in enumerate(
        [
            (19.5, set()),
            (21, {"oil_poor"}),
            (19.5, {"oil_poor"}),
            (None, {"oil_poor", "oil_input_lost"}),
            (8, set()),
        ]
    ):
        assert alarms_by(bay, 10 * n, water=water_ppm) == alarms
        assert bay.last["breakers"]["q1"]["permit"]


def test_a_waveform_that_the_counter_never_confirms_raises_an_alarm_for_an_hour(bay):
    bay.waveform(10)
    assert alarms_by(bay, 35) == set()
    assert alarms_by(bay, 41) == {"closing_uncounted"}
    assert bay.events[-1]["message"].endswith("closing 1")
    assert alarms_by(bay, 4000) == set()


def test_acknowledging_or_shelving_releases_no_block(bay):
    before = bay.at(10, closings=None)
    bay.order(10, "acknowledge", asset="q1", alarm="counter_lost")
    assert bay.order(10, "shelve", asset="q1", alarm="counter_lost", minutes=5) == before
    assert bay.events[-1]["via"] == "cli"
