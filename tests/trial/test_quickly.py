"""Small samples of what `make trials` measures, from other seeds."""

import pytest

from trial import lateness, overheats, year

WORST_CORNER = overheats.CORNERS[0]


@pytest.mark.parametrize("corner", overheats.CORNERS)
def test_rule_3_no_permitted_closing_overheats_a_stack_at_its_tolerances(corner):
    tally, hottest_c = overheats.guarded(3, corner, breakers=24, closings=4)
    assert tally["overheats"] == 0
    assert tally["design"] >= tally["closings"] / 2
    assert hottest_c > 270  # the duty does press the limit


def test_rule_3_without_the_margin_the_same_duty_overheats_it():
    bare = "{ resistance_pct = 0, heat_capacity_pct = 0, current_pct = 0, cooling_pct = 0 }"
    assert overheats.guarded(3, WORST_CORNER, 24, 4, tolerances=bare)[0]["overheats"] > 0
    assert overheats.timed(3, WORST_CORNER, 24, 4)["overheats"] > 0


def test_rule_2_the_release_is_when_the_solver_would_give_it():
    core_s, solver_s, exact_s = lateness.waits_s(3, breakers=12, closings=2)
    assert lateness.on_time(core_s, solver_s).all()
    assert (core_s >= exact_s - 30).all()


def test_ordinary_duty_is_blocked_for_under_a_fifth_of_a_timers_time():
    blocked_s = year.blocked_s(3, closings=73, heavy=0, unrecorded=1, share_of_year=0.2)
    assert 73 * 180 < blocked_s < 73 * overheats.TIMER_S / 5
