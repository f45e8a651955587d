"""Rule 4 with a counter, a contact or an RMS current for each pole."""

import math

import pytest

from bayguard import config
from bayguard.core.readings import Reading
from bayguard.core.site import Site
from support import Bay, configure, means_c

KINDS = {"n": 'type = "uint64"', "z": "bit = 0", "i": 'type = "float32"'}
POINTS = {
    f"{k}{pole}": f'{{ table = "input", address = 0, {keys} }}'
    for k, keys in KINDS.items()
    for pole in "abc"
}
CURRENT = {"current": "i", "rated_current_a": 4000}
TIME_CONSTANT_S = 151 * 60


@pytest.fixture
def make(tmp_path):
    def make(**keys):
        for key in ("counter", "position", "current"):
            if keys.get(key) in KINDS:
                keys[key] = (
                    "{ " + ", ".join(f'{p} = "io.{keys[key]}{p.lower()}"' for p in "ABC") + " }"
                )
        return Bay(tmp_path, POINTS, **keys)

    return make


def test_rule_4_a_poles_own_counter_books_that_pole(make):
    bay = make(counter="n")
    state = bay.at(10, nb=1)
    assert (bay.booked(), state["permit"], state["inputs"]["counter_b"]["value"]) == (
        ["none design none"],
        False,
        1,
    )
    bay.at(100)
    assert bay.alarms() == set()


@pytest.mark.parametrize(
    ("apart_s", "booked"), [(1, ["design"]), (1.1, ["design none none", "none design design"])]
)
def test_rule_4_counters_that_step_together_are_one_closing(make, apart_s, booked):
    bay = make(counter="n")
    bay.at(10, na=1)
    bay.at(10 + apart_s, nb=1, nc=1)
    assert (bay.booked(), len(bay.closings())) == (booked, len(booked))


def test_rule_6_closings_missed_on_each_pole_are_all_booked(make):
    bay = make(counter="n")
    bay.at(10, na=2, nb=1, nc=2)
    assert bay.booked() == ["design", "design none design"]


def test_rule_5_a_waveforms_count_is_its_own_poles(make):
    bay = make(counter="n")
    bay.at(10, na=1), bay.at(20, na=2, nb=1)
    bay.waveform(100, "B", count=1), bay.waveform(100, "A", count=1)
    assert bay.booked() == ["light none none", "design light none"]


def test_rule_5_a_waveform_of_another_pole_is_another_closing(make):
    bay = make(counter="n")
    bay.at(10, na=1)
    bay.waveform(20, "B", count=1)
    assert bay.booked() == ["design none none", "design light design"]
    bay.at(21, nb=1)
    assert bay.booked() == ["design none none", "none light none"]


def test_rule_4_a_pole_that_its_counter_missed_is_booked_by_its_contact(make):
    bay = make(counter="n", position="z")
    bay.at(10, na=1, za=1, zb=1)
    bay.at(41)
    assert (bay.booked(), "closing_uncounted" in bay.alarms()) == (["design design none"], True)


def test_rule_4_beside_one_counter_contacts_free_no_pole(make):
    bay = make(position="z")
    bay.at(10, closings=1, za=1)
    assert bay.booked() == ["design"]


def test_rule_4_contacts_alone_book_their_own_poles(make):
    bay = make(counter=None, position="z", position_latched="true")
    bay.at(10, zc=1), bay.at(20, za=1, zb=1)
    assert bay.booked() == ["none none design", "design design none"]


def test_rule_7_one_lost_counter_blocks(make):
    bay = make(counter="n")
    assert "counter io.nc: bad reading" in bay.at(10, nc=None)["reason"]
    assert bay.alarms() == {"counter_lost"}


def test_rule_6_one_reset_counter_gives_the_worst_state(make):
    assert means_c(make(counter="n").at(10, nb=9)) == [320] * 3


def test_rule_4_a_64_bit_count_loses_no_step(make):
    bay = make(counter='"io.na"')
    bay.at(10, na=2**64 - 2)
    bay.at(11, na=2**64 - 1), bay.at(12, na=0)
    assert [each["count"] for each in bay.closings()] == [2**64 - 1, 0]


@pytest.mark.parametrize(("step_s", "live_s"), [(10, 10), (10, 40), (12, 10)])
def test_rule_4_current_that_comes_with_a_count_is_that_closing(make, step_s, live_s):
    bay = make(**CURRENT)
    for now_s in sorted({step_s, live_s}):
        bay.at(
            now_s,
            closings=int(now_s >= step_s),
            **dict.fromkeys(["ia", "ib", "ic"], 20 * (now_s >= live_s)),
        )
    bay.at(100)
    assert (bay.booked(), bay.alarms()) == (["design"], set())


def test_rule_4_a_pole_that_goes_live_with_no_count_is_a_closing(make):
    bay = make(**CURRENT)
    assert not bay.at(10, ib=-300)["permit"]
    bay.at(41)
    assert (bay.booked(), bay.alarms()) == (["design"], {"closing_uncounted"})


@pytest.mark.parametrize(
    ("currents_a", "closings"),
    [
        ([19.9], 0),
        ([300, 10, 300], 1),
        ([300, 9.9, 15, 20], 2),
        ([None, 300], 1),
        ([100_001], 0),
        ([100_000], 1),
    ],
)
def test_rule_4_dead_is_under_half_of_live(make, currents_a, closings):
    bay = make(**CURRENT)
    for now_s, current_a in enumerate(currents_a, 10):
        bay.at(now_s, ia=current_a)
    assert len(bay.closings()) == closings


def test_a_count_while_the_meter_was_away_explains_the_current(make):
    bay = make(**CURRENT)
    bay.at(5, ia=None), bay.step(10)
    assert "current_lost" in bay.alarms()
    bay.at(1000, ia=300)
    assert len(bay.closings()) == 1


def allowances_k(bay, current_a, *times_s):
    """Beyond that for the rated current."""
    bay.at(0, ia=current_a)
    rated_c = bay.order(0, "commission", breaker="q1", force=True)["peak_c"]
    return [bay.at(now_s)["peak_c"] - rated_c for now_s in times_s]


@pytest.mark.parametrize(
    ("current_a", "load_k"), [(0, -7.5), (2000, -5.625), (4000, 0), (6000, 9.375), (None, 0)]
)
def test_rule_3_the_allowance_for_load_follows_the_square_of_the_current(make, current_a, load_k):
    lag_s = TIME_CONSTANT_S * (2 if load_k < 0 else 1)
    expected_k = [0, load_k * (1 - 1 / math.e), load_k]
    assert allowances_k(make(**CURRENT), current_a, 2, lag_s, 1e6) == pytest.approx(
        expected_k, abs=0.1
    )


def test_rule_6_a_lost_meter_or_a_restart_never_lowers_the_allowance(make):
    overloaded, idle = make(**CURRENT), make(**CURRENT)
    allowances_k(overloaded, 6000, 1e6), allowances_k(idle, 0, 1e6)
    overloaded.at(1e6, ia=None), overloaded.at(2e6)
    loads_k = [bay.restarted().breakers["q1"].tracker.load_k for bay in (overloaded, idle)]
    assert loads_k == pytest.approx([9.375, 0], abs=0.01)


def test_an_overload_does_not_last_for_ever_once_its_meter_is_removed(make, tmp_path):
    allowances_k(bay := make(**CURRENT), 6000, 1e6)
    site = Site(config.load(configure(tmp_path)), Reading.awaited(1e6, 5), bay.site.snapshot())
    assert site.breakers["q1"].tracker.load_k == 0


def test_the_countdown_allows_for_the_load(make):
    waits_s = []
    for current_a in (0, 4000):
        bay = make(**CURRENT)
        allowances_k(bay, current_a, 1e6)
        waits_s.append(wait_s := bay.step(1e6)["wait_s"])
        assert (bay.at(1e6 + wait_s - 30)["permit"], bay.at(1e6 + wait_s)["permit"]) == (
            False,
            True,
        )
    assert waits_s[0] < waits_s[1] - 300


def test_a_restart_keeps_an_alarm_until_every_poles_signal_is_back(make):
    bay = make(**CURRENT)
    bay.at(10, ib=None), bay.at(12)
    site = bay.restarted()
    site.read(12, {"io.ia": Reading(0, 12, 99)})
    site.report_breaker(12, "q1"), site.report_breaker(15, "q1")
    assert "current_lost" in site.alarms.standing("q1")


def test_rule_4_a_count_an_edge_and_a_current_are_one_closing(make):
    bay = make(position="z", **CURRENT)
    bay.at(10, closings=1, za=1, zb=1, ia=300)
    assert len(bay.closings()) == 1
    bay.at(10.5, za=0), bay.at(11, za=1)
    assert len(bay.closings()) == 2


def test_reading_often_does_not_hasten_the_load(make):
    bay = make(**CURRENT)
    allowances_k(bay, 6000, *[0] * 9)
    assert bay.site.breakers["q1"].tracker.load_k == 0
