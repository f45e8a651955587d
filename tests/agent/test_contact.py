"""Rule 4 with a position contact: beside a counter, and alone."""

import pytest

from bayguard.core.contact import Contact
from bayguard.core.readings import Reading
from support import Bay, means_c

DESIGN_C, ORDINARY_C = pytest.approx(191.1, abs=1.5), pytest.approx(22, abs=0.5)


def signs(samples, latched=False, every_ms=20):
    """0 and 1 are samples, ! a lost reply, and each dot a poll that did not happen."""
    contact, found = Contact(latched), []
    for n, sample in enumerate(samples):
        at_s = n * every_ms / 1000
        if sample != ".":
            reading = Reading(int(sample == "1"), at_s, at_s + 1, "no reply" * (sample == "!"))
            found.append(contact.read(at_s, reading))
    assert found[0] == "unwatched"
    return [sign for sign in found[1:] if sign != "nothing"]


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("0001100", ["edge"]),  # a close-open of 50 ms
        ("0101011111", ["edge"]),  # it bounces as it closes
        ("1110101000", []),  # and as it opens
        ("1" + "0" * 6 + "1", []),
        ("1" + "0" * 7 + "1", ["edge"]),
        ("01" + "0" * 15 + "1", ["edge", "edge"]),  # the rated dead time
        ("0.0", []),
        ("0..0", ["gap"]),
        ("0!!0", ["gap"]),
        ("0....1", ["edge"]),
        ("1......1", []),
        ("1.......1", ["gap"]),
        ("0" + "." * 48 + "0", ["gap"]),
        ("0" + "." * 49 + "0", ["unwatched"]),
    ],
)
def test_rule_4_a_polled_contact(samples, expected):
    assert signs(samples) == expected


@pytest.mark.parametrize(
    ("samples", "expected"),
    [("0101", ["edge", "edge"]), ("0....0", []), ("0!000", ["gap"]), ("1!11", ["gap"])],
)
def test_rule_4_a_latched_contact(samples, expected):
    assert signs(samples, latched=True) == expected


@pytest.fixture
def both(tmp_path):
    return Bay(tmp_path, position='"io.closed"')


@pytest.fixture
def alone(tmp_path):
    return Bay(tmp_path, position='"io.closed"', counter=None, position_latched="true")


@pytest.mark.parametrize("order", ["edge step", "step edge"])
def test_rule_5_an_edge_and_a_step_are_one_closing(both, order):
    for now_s, item in enumerate(order.split(), start=10):
        state = both.step(now_s) if item == "step" else both.at(now_s, closed=1)
        assert means_c(state) == [DESIGN_C] * 3
    assert means_c(both.waveform(12, count=1))[0] == ORDINARY_C
    both.at(100)
    assert (len(both.closings()), both.alarms()) == (1, set())


def test_an_edge_after_its_step_does_not_start_the_interval_again(both):
    both.close(10, 170)
    assert both.at(20, closed=1)["wait_s"] == 170


@pytest.mark.parametrize(("latched", "closings"), [("true", 2), ("false", 1)])
def test_rule_4_only_an_unlatched_contact_is_debounced(tmp_path, latched, closings):
    bay = Bay(tmp_path, position='"io.closed"', position_latched=latched)
    for now_s, closed in ((10, 1), (10.02, 0), (10.04, 1)):
        bay.at(now_s, closed=closed)
    assert len(bay.closings()) == closings


def test_rule_4_two_edges_are_two_closings_though_the_counter_shows_one(both):
    both.at(10, closed=1, closings=1)
    both.at(10.1, closed=0)
    assert min(means_c(both.at(10.4, closed=1))) > 350
    both.at(50)
    assert "closing_uncounted" in both.alarms()


def test_rule_5_an_edge_long_after_a_step_is_another_closing(both):
    both.step(10)
    both.at(41, closed=1)
    assert len(both.closings()) == 2


def test_beside_a_counter_a_lost_contact_only_raises_an_alarm(both):
    both.at(10, closed=None)
    assert both.at(12)["permit"]
    assert both.alarms() == {"position_lost"}
    assert both.at(13, closed=0)["permit"]


def test_rule_4_a_contact_alone_counts_and_its_closing_can_be_lowered(alone):
    assert alone.at(5)["permit"]
    assert means_c(alone.at(10, closed=1)) == [DESIGN_C] * 3
    assert means_c(alone.waveform(11))[0] == ORDINARY_C
    alone.at(100)
    assert (len(alone.closings()), alone.alarms()) == (1, set())


def test_rule_5_with_no_counter_a_waveforms_count_proves_nothing(alone):
    for now_s, closed in enumerate([1, 0, 1], start=10):
        hot_c = means_c(alone.at(now_s, closed=closed))[0]
    assert means_c(alone.waveform(12, count=2))[0] == hot_c


def test_rule_5_an_old_waveform_does_not_absorb_a_new_edge(alone):
    alone.waveform(10)
    alone.at(500, closed=1)
    assert len(alone.closings()) == 2


@pytest.mark.parametrize("bad", [None, 2])
def test_rule_7_a_lost_contact_blocks_and_no_waveform_lowers_the_gap(alone, bad):
    state = alone.at(10, closed=bad)
    assert (state["cause"], "position io.closed" in state["reason"]) == ("blind", True)
    assert alone.alarms() == {"counter_lost"}
    alone.at(11, closed=0)
    assert means_c(alone.waveform(11)) == [DESIGN_C] * 3


def test_rule_6_a_contact_that_was_not_watched_gives_the_worst_state(alone):
    for now_s in (10, 12):
        alone.site.read(now_s, {"io.closed": Reading(0, now_s, now_s + 1)})
    state = alone.site.report_breaker(12, "q1")
    assert means_c(state) == [320] * 3
    assert state["reason"].endswith("the position contact was not watched")
