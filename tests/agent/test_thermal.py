"""The margin's corners and the journal, against a model whose answers can be worked by hand."""

import math

import numpy as np
import pytest

from bayguard import config
from bayguard.core.corners import Corners
from bayguard.core.ledger import Booking
from bayguard.core.thermal import Cooling, Thermal
from bayguard.models.resistor import ResistorModel
from support import configure

TIME_CONSTANT_S, RISE_K = 4, 170  # of the bench's model
LIGHT = Booking((False,) * 3, (0, 0, 0))


def corners(folder, resistor='"quick"'):
    settings = config.load(configure(folder, resistor=resistor)).breakers["q1"]
    return Corners(ResistorModel.load(settings.resistor), settings)


@pytest.fixture
def quick(tmp_path):
    return corners(tmp_path)


def test_rule_3_the_margin_is_as_the_safety_case_derives_it(quick):
    energy = 1.03**2 / 0.95
    heat = np.array([1, energy / 0.95, energy / 0.95, energy / 1.05, energy / 1.05])
    pace = np.array([1, 0.85 / 0.95, 1.15 / 0.95, 0.85 / 1.05, 1.15 / 1.05])
    cooled_c = quick.cool(quick.book(quick.uniform(20), Booking()), 20, 3).state_c
    expected_c = 20 + RISE_K * heat * np.exp(-3 * pace / TIME_CONSTANT_S)
    assert cooled_c[::3, 0] == pytest.approx(expected_c, abs=1e-3)
    assert quick.peak_c(cooled_c) == pytest.approx(max(expected_c + RISE_K * heat) + 15, abs=1e-3)


def test_a_stride_is_one_run_of_the_model_in_the_fastest_corner(quick):
    assert quick.stride_s * 1.15 / 0.95 == pytest.approx(quick.model.longest_step_s, rel=2e-3)


def test_the_ambient_is_averaged_over_a_stride():
    assert Cooling(0, 0).longer(0, 20) == Cooling(0, 20)
    assert Cooling(30, 20).longer(10, 60) == Cooling(40, 30)


def test_the_stack_follows_a_change_of_ambient_however_time_is_cut(quick):
    thermal = Thermal.starting(quick, 0, quick.uniform(0))
    for tick in range(1, 401):
        thermal.advance(tick / 100, 100 * (tick > 200))
    assert thermal.now().mean_c[0, 0] == pytest.approx(100 * (1 - math.exp(-0.5)), abs=0.3)


def test_rule_6_a_journal_keeps_the_time_that_is_not_yet_a_stride(quick):
    thermal = Thermal.starting(quick, 0, quick.uniform(0))
    thermal.advance(0.3, 100)
    assert Thermal(quick, thermal.journal()).now().mean_c[0] == thermal.now().mean_c[0] > 7


@pytest.mark.parametrize("strides", [1.5, 2.5])
def test_a_revision_reaches_a_booking_wherever_it_lies(quick, strides):
    thermal = Thermal.starting(quick, 0, quick.uniform(20))
    thermal.book(1, LIGHT)
    thermal.advance(quick.stride_s * strides, 20)
    thermal.book(2, Booking())
    assert thermal.now().mean_c.min() > 150
    thermal.revise({2: LIGHT})
    assert thermal.now().mean_c.max() == pytest.approx(20)


def test_rule_5_sixteen_bookings_can_be_revised_for_an_hour(tmp_path):
    reference = corners(tmp_path, '"reference"')
    thermal = Thermal.starting(reference, 10_000, reference.uniform(20))
    for number in range(1, 18):
        thermal.book(number, LIGHT)
    assert thermal.revisable() == list(range(2, 18))
    for now_s, oldest in ((13_599, 3), (13_600, None)):
        thermal.advance(now_s, 20)
        thermal.book(None, LIGHT)
        assert min(thermal.revisable(), default=None) == oldest


@pytest.mark.parametrize("begun", [0, 0.6])
def test_rule_2_a_forecast_is_right_to_the_second(tmp_path, begun):
    reference = corners(tmp_path, '"reference"')

    warm_c = reference.cool(reference.uniform(200), 20, 3600).state_c

    def thermal_at(now_s):
        thermal = Thermal.starting(reference, 0, warm_c)
        thermal.advance(begun * reference.stride_s, 60)
        thermal.advance(now_s, 20)
        return thermal

    start_s = begun * reference.stride_s
    for strides in (begun, 0.9, 0.999, 1.5, 7.999, 8.001, 20):
        release_s = strides * reference.stride_s
        limit_c = reference.peak_c(thermal_at(release_s).now().state_c) + 0.02 + 1e-3
        wait_s = thermal_at(start_s).wait_s(limit_c, 20)
        assert wait_s == pytest.approx(
            release_s - start_s + 0.4, abs=0.9 if strides > begun else 0.5
        )


def test_a_stack_that_has_only_just_become_too_warm_has_a_wait(quick):
    thermal = Thermal.starting(quick, 0, quick.uniform(104))
    thermal.advance(0.2, 200)
    assert thermal.wait_s(320, -40) > 0


def test_a_forecast_ends_at_a_day(tmp_path):
    reference = corners(tmp_path, '"reference"')
    worst_c = reference.uniform(700)
    limit_c = reference.peak_c(reference.cool(worst_c, 20, 80_000).state_c)
    assert Thermal.starting(reference, 0, worst_c).wait_s(limit_c + 0.02, 20) < 86_400
    limit_c = reference.peak_c(reference.cool(worst_c, 20, 95_000).state_c)
    assert Thermal.starting(reference, 0, worst_c).wait_s(limit_c + 0.02, 20) is None
