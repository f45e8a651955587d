"""Rule 5 at its edges."""

import pytest

from bayguard.core.ledger import Booking, Ledger, Waveform

MATCH_S = 30


def waveform(name, at_s=0, count=None, i2t_a2s=300, pole="A"):
    return Waveform(str(name), pole, count, i2t_a2s, None, at_s)


def stepped(at_s=0, count=1, ledger=None):
    ledger = ledger or Ledger()
    ledger.step(at_s, count, at_s, True, MATCH_S)
    return ledger


@pytest.mark.parametrize(("apart_s", "closings"), [(30, 1), (30.1, 2)])
def test_rule_5_match_s_holds_both_ways(apart_s, closings):
    step_first, waveform_first = stepped(), Ledger()
    step_first.add(waveform(1, apart_s), MATCH_S)
    waveform_first.add(waveform(1), MATCH_S)
    stepped(apart_s, ledger=waveform_first)
    assert (step_first.total, waveform_first.total) == (closings, closings)
    booking = waveform_first.booking(waveform_first.closings[-1], MATCH_S)
    proved = Booking((False, True, True), (300, 0, 0))
    assert booking == (proved if closings == 1 else Booking())


def test_rule_5_a_waveform_with_another_count_is_another_closing():
    ledger = stepped()
    assert ledger.add(waveform(1, count=2), MATCH_S).number == 2


def test_rule_5_a_waveform_with_a_count_joins_the_edge_that_came_first():
    ledger = Ledger()
    assert ledger.witness("edge", "ABC", 0, 0, MATCH_S) is ledger.add(waveform(1, count=2), MATCH_S)


def test_rule_5_repeats_are_known_for_64_closings():
    ledger = Ledger()
    for count in range(65):
        ledger.add(waveform(count, count=count), MATCH_S)
    assert ledger.add(waveform(1, count=1), MATCH_S) is None
    assert ledger.add(waveform(0, count=0), MATCH_S).number == 66


def test_a_sender_that_repeats_one_count_neither_grows_the_ledger_nor_loses_heat():
    ledger, designs = stepped(), []
    ledger.add(waveform("other pole", count=1, pole="B"), MATCH_S)
    for number in range(9):
        closing = ledger.add(waveform(number, count=1, i2t_a2s=900 - number), MATCH_S)
        designs.append(ledger.booking(closing, MATCH_S).design[0])
    assert designs == [False] * 3 + [True] * 6
    assert len(closing.waveforms) == 4
    assert ledger.booking(closing, MATCH_S).measured_a2s == (900, 300, 0)


def test_rule_5_a_closing_spans_its_poles_steps_and_not_its_early_evidence():
    ledger = Ledger()
    ledger.witness("edge", "ABC", 0, 0, MATCH_S)
    ledger.step(10, 1, 9.9, True, MATCH_S, "A")
    closing = ledger.step(10.5, 1, 10.4, True, MATCH_S, "B")
    assert (closing.since_s, closing.at_s, closing.stepped) == (9.9, 10.5, {"A", "B"})
