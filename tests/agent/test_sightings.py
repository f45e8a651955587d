"""Rule 5 for a relay's records, which are tied to a closing by their clock alone."""

import numpy as np
import pytest

from bayguard.core.operations import Segment, find_operations
from bayguard.core.sightings import UNCONFIRMED, UNTRUSTED, Sighting
from recorder import currents
from support import RATINGS, Bay

NO_FIT = "does not fit the time of exactly one counted closing"


@pytest.fixture
def bay(tmp_path):
    return Bay(tmp_path, records='{ folder = ".", clock_offset_s = 3600 }')


@pytest.fixture
def learner(tmp_path):
    return Bay(tmp_path, records='{ folder = "." }')


def record(bay, now_s, closed_s, poles=(170, 170, 170), offset_s=3600, source="record"):
    [operation] = find_operations(Segment(np.arange(3000) / 5000, currents(*poles)), RATINGS)
    bay.at(now_s)
    sighting = Sighting(source, operation, 1e9 + closed_s + offset_s, closed_s + offset_s)
    verdict = bay.site.read_sighting(now_s, "q1", sighting)
    bay.at(now_s)
    return verdict


@pytest.mark.parametrize("error_s", [-2, 0, 2])
def test_rule_5_a_record_that_fits_lowers_its_closing(bay, error_s):
    bay.step(10)
    assert record(bay, 100, 10 + error_s) == (None, 1, 3600 + error_s)
    assert bay.booked() == ["light"]
    assert bay.at(190)["permit"]


@pytest.mark.parametrize("error_s", [-3600, -2.1, 2.1, 1e9])
def test_rule_5_a_record_that_does_not_fit_neither_lowers_nor_doubles(bay, error_s):
    bay.step(10)
    assert record(bay, 100, 10 + error_s).doubt == NO_FIT
    assert bay.booked() == ["design"]


def test_rule_5_a_record_that_does_not_fit_raises_the_latest_closing(bay):
    bay.step(10)
    before_c = bay.step(20)["poles"]["A"]["mean_c"]
    assert record(bay, 21, 500, (2200, 170, 170)).closing == 2
    assert bay.at(21)["poles"]["A"]["mean_c"] > before_c + 10


def test_rule_5_a_late_record_lowers_its_own_closing_and_not_the_latest(bay):
    bay.step(10), bay.step(200)
    record(bay, 201, 10)
    assert bay.booked() == ["light", "design"]


def test_rule_5_a_record_that_fits_two_closings_lowers_neither(bay):
    bay.step(10), bay.step(11)
    assert [record(bay, 20, at_s)[:2] for at_s in (10, 11)] == [(NO_FIT, 1), (NO_FIT, 2)]
    assert bay.booked() == ["design", "design"]


def test_rule_5_a_second_closing_that_fits_withdraws_the_proof(bay):
    bay.step(10)
    record(bay, 10.5, 10)
    bay.step(11)
    assert bay.booked() == ["design", "design"]


def test_rule_5_a_record_may_come_before_its_count(bay):
    assert record(bay, 10.5, 10) == (NO_FIT, 1, None)
    assert bay.booked() == ["design"]
    bay.step(11)
    assert bay.booked() == ["light"]


def test_rule_5_a_closing_counted_after_blindness_has_no_time_to_fit(bay):
    bay.at(9, closings=None)
    bay.step(10)
    assert record(bay, 11, 10).doubt == NO_FIT


@pytest.mark.parametrize(("now_s", "closings"), [(3610, 1), (3611, 2)])
def test_rule_4_a_record_of_no_recent_closing_is_a_new_one(bay, now_s, closings):
    bay.step(10)
    record(bay, now_s, now_s - 5)
    bay.at(now_s + 31)
    assert (len(bay.closings()), "closing_uncounted" in bay.alarms()) == (closings, closings == 2)


def test_rule_4_one_count_does_not_cover_two_recorded_closings(bay):
    bay.step(10)
    record(bay, 20, 10), record(bay, 20, 10.4)
    assert bay.booked() == ["light", "design"]


def test_rule_5_repeats_and_overlapping_records_are_one_closing(bay):
    bay.step(10)
    record(bay, 11, 10)
    bay.step(200)
    assert record(bay, 201, 10) == ("is a repeat", None, None)
    assert record(bay, 202, 10.09, (171, 170, 170))[:2] == (None, 1)
    assert bay.booked() == ["light", "design"]


@pytest.mark.parametrize(("rms_a", "booked"), [(170, "light"), (9000, "design none none")])
def test_rule_5_a_single_pole_record_frees_the_other_poles(bay, rms_a, booked):
    bay.step(10)
    record(bay, 11, 10, (rms_a, "live", "live"))
    assert bay.booked() == ["light none none" if booked == "light" else booked]


def test_rule_5_a_pole_is_not_freed_against_its_own_evidence(bay):
    bay.step(10)
    record(bay, 11, 10, (170, "live", "live"))
    bay.waveform(12, "B", flaw="zeros")
    assert bay.booked() == ["light design none"]


def test_rule_5_a_record_of_a_settled_closing_can_only_add(bay):
    bay.step(10)
    before = bay.at(9000)["poles"]
    assert record(bay, 9000, 10, (170, 2400, 170)).doubt == "came too late to lower its booking"
    after = bay.at(9000)["poles"]
    assert (after["A"], after["B"]["mean_c"] > before["B"]["mean_c"] + 100) == (before["A"], True)


def close_and_record(bay, at_s, offset_s):
    bay.step(at_s)
    return record(bay, at_s + 60, at_s, offset_s=offset_s).doubt


@pytest.mark.parametrize(
    ("offsets_s", "doubts"),
    [
        ([-50, -50, -50], [UNCONFIRMED, UNCONFIRMED, None]),
        ([0, 2, 4, 6], [UNCONFIRMED, UNCONFIRMED, None, None]),  # it follows a drift
        ([0, 2.1, 2.1, 2.1], [UNCONFIRMED] * 3 + [None]),
        ([0, 0, 3600, 3600, 3600], [UNCONFIRMED, UNCONFIRMED, NO_FIT, UNCONFIRMED, None]),
    ],
)
def test_rule_5_two_earlier_closings_confirm_a_clock(learner, offsets_s, doubts):
    assert [close_and_record(learner, 200 * n, s) for n, s in enumerate(offsets_s, 1)] == doubts


def test_rule_5_records_that_lag_a_regular_duty_confirm_nothing(learner):
    learner.step(600)
    for at_s in range(1200, 12_000, 600):
        learner.step(at_s)
        assert record(learner, at_s + 5, at_s - 600).doubt == UNCONFIRMED


def test_rule_5_only_a_watched_count_confirms_a_clock(learner):
    for at_s in (4000, 8000, 12_000):
        learner.at(at_s - 1, closings=None)
        assert close_and_record(learner, at_s, 0) == UNCONFIRMED


def test_rule_5_uncounted_records_and_streams_confirm_no_clock(learner):
    for at_s in (4000, 8000):
        record(learner, at_s, at_s, offset_s=0)
    for at_s in (12_000, 16_000):
        learner.step(at_s)
        record(learner, at_s, at_s, offset_s=0, source="stream")
    assert close_and_record(learner, 20_000, 0) == UNCONFIRMED


def test_rule_5_an_untrusted_stream_proves_nothing_and_spoils_no_record(tmp_path):
    bay = Bay(tmp_path, trust_mqtt_waveforms=None, records='{ folder = ".", clock_offset_s = 0 }')
    bay.step(10)
    assert record(bay, 10.2, 10, offset_s=0, source="stream").doubt == UNTRUSTED
    assert bay.booked() == ["design"]
    record(bay, 60, 10, offset_s=0)
    assert bay.booked() == ["light"]


def test_rule_5_a_stream_and_a_message_of_one_closing_agree(bay):
    bay.step(10)
    assert record(bay, 10.2, 10, offset_s=0, source="stream").doubt is None
    bay.waveform(11)
    assert bay.booked() == ["light"]


def test_rule_4_a_stream_is_prompt_so_what_it_shows_later_is_another_closing(bay):
    bay.step(10)
    record(bay, 41, 41, offset_s=0, source="stream")
    assert bay.booked() == ["design", "design"]


def test_rule_7_a_record_needs_a_model(bay):
    bay.site.breakers.clear()
    assert bay.site.read_sighting(0, "q1", None).doubt == "cannot be booked without a model"


@pytest.mark.parametrize(
    ("error_s", "doubt"), [(-1.96, None), (1.96, None), (-2.04, NO_FIT), (2.04, NO_FIT)]
)
def test_rule_5_a_stream_has_no_offset_and_two_seconds_of_tolerance(bay, error_s, doubt):
    bay.step(10), bay.step(20)
    verdict = record(bay, 21, 10 + error_s, (170, "dead", "dead"), 0, "stream")
    assert verdict[:2] == (doubt, 2 if doubt else 1)


def test_rule_5_the_same_time_with_other_samples_is_no_repeat(bay):
    bay.step(10)
    assert record(bay, 11, 10.34).clock_offset_s == 3600.3
    assert record(bay, 12, 10.34, (9000, 170, 170)).closing == 1
    assert bay.booked() == ["design light light"]


def test_rule_5_with_a_counter_for_each_pole_a_record_cannot_free_one_that_stepped(tmp_path):
    points = dict.fromkeys("abc", '{ table = "input", address = 0, type = "uint16" }')
    counter = '{ A = "io.a", B = "io.b", C = "io.c" }'
    bay = Bay(tmp_path, points, counter=counter, records='{ folder = ".", clock_offset_s = 3600 }')
    bay.at(10, a=1, b=1)
    record(bay, 11, 10, (170, "live", "live"))
    bay.at(50)
    assert (bay.booked(), bay.alarms()) == (["light design none"], set())


def test_rule_5_a_settled_booking_is_topped_up_once(bay):
    bay.step(10)
    bay.waveform(11)
    bay.at(9000)
    for name in ("doubtful", "again"):
        bay.waveform(9000, flaw="zeros", count=1, name=name)
        assert bay.booked() == ["design none none"]
