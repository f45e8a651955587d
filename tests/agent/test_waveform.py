import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bayguard.config.breakers import Ratings
from bayguard.core.waveform import assess, find_closings

RATINGS = Ratings(
    limit_c=320, design_current_a=1600, insertion_ms=12, frequency_hz=50, min_interval_s=0
)


def sine_a(time_s, rms_a, angle=0.0):
    return 2**0.5 * rms_a * np.sin(100 * np.pi * time_s + angle) * (time_s >= 0)


def ordinary_a(rate_hz=10_000):
    return sine_a(np.arange(-0.03, 0.03, 1 / rate_hz), 300)


@settings(max_examples=1000)
@given(
    rms_a=st.floats(200, 2500),
    angle=st.floats(0, 2 * np.pi),
    insertion_s=st.floats(7e-3, 12e-3),
    rate_hz=st.sampled_from([1000, 1200, 4000, 15_360]),
    lag=st.floats(0, 1),
    offset_a=st.floats(-100, 100),
    surge_a=st.floats(0, 1100),
    fault_a=st.sampled_from([None, 20e3]),
)
@example(2500, 0, 12e-3, 1000, 0.99, 0, 0, None)
@example(494, 2, 7.9e-3, 1200, 0.9, 0, 946, 20e3)  # a surge that no sample sees
def test_rule_5_a_proof_is_an_upper_bound(
    rms_a, angle, insertion_s, rate_hz, lag, offset_a, surge_a, fault_a
):
    def current_a(time_s):
        surge = surge_a * ((time_s >= 0) & (time_s < 6e-4)) * (rms_a < 600)
        bypassed = sine_a(time_s, fault_a or rms_a, angle)
        return np.where(time_s < insertion_s, sine_a(time_s, rms_a, angle) + surge, bypassed)

    fine_s = np.linspace(0, insertion_s, 20_000, endpoint=False)
    taken_a2s = np.mean(current_a(fine_s) ** 2) * insertion_s
    found = assess(
        current_a(np.arange(-0.03, 0.03, 1 / rate_hz) + lag / rate_hz) + offset_a, rate_hz, RATINGS
    )
    assert found.i2t_a2s >= taken_a2s


def test_the_bound_is_tight_at_10_khz():
    found = assess(sine_a(np.arange(-300, 300) / 1e4, 1600), 10_000, RATINGS)
    assert found.doubt is None
    assert 26_845 < found.i2t_a2s < 26_845 * 1.02


@pytest.mark.parametrize("early", [5, 20, 35])
def test_a_spike_before_the_closing_does_not_cut_the_window_short(early):
    current_a = sine_a(np.arange(-300, 300) / 1e4, 1600, 0.1)
    taken_a2s = np.trapezoid(current_a[300:421] ** 2, dx=1e-4)
    current_a[300 - early] = 200
    assert assess(current_a, 10_000, RATINGS).i2t_a2s > taken_a2s


def filled(start, end, value_a):
    current_a = ordinary_a()
    current_a[start:end] = value_a
    return current_a


@pytest.mark.parametrize(
    ("current_a", "rate_hz", "doubt"),
    [
        (ordinary_a() * 0, 10_000, "no credible current"),
        (ordinary_a() / 320, 10_000, "no credible current"),  # secondary amperes
        (ordinary_a() / 7, 10_000, "no credible current"),  # a fault in secondary amperes
        (ordinary_a()[200:], 10_000, "no credible current after a cycle of quiet"),
        (ordinary_a()[:380], 10_000, "ends before"),
        (ordinary_a(800), 800, "below 1 kHz"),
        (ordinary_a(), 1, "no credible current"),
        (ordinary_a() + 500, 10_000, "offset"),
        (ordinary_a() * 40, 10_000, "no resistor in circuit"),
        (ordinary_a().clip(-200, 200), 10_000, "holds one value"),
        (filled(340, 370, 0), 10_000, "holds one value"),
        (filled(350, 600, 0), 10_000, "no resistor in circuit"),
        (filled(310, 360, np.arange(50) % 2), 10_000, "pause"),
        (np.tile(ordinary_a(), 2), 10_000, "more than one"),
    ],
)
def test_rule_5_a_poor_waveform_is_no_proof(current_a, rate_hz, doubt):
    assert doubt in assess(current_a, rate_hz, RATINGS).doubt


def test_rule_5_a_fragment_still_shows_a_heavy_closing():
    assert assess(sine_a(np.arange(120) / 1e4, 2500), 10_000, RATINGS).i2t_a2s > 64_000


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=200), st.floats(1, 1e6))
def test_any_samples_give_a_finite_answer(samples_a, rate_hz):
    assert 0 <= assess(np.array(samples_a), rate_hz, RATINGS).i2t_a2s < 1e7


PEAK_A = 2**0.5 * 1600
FLOWING_A, CREDIBLE_A = 0.01 * PEAK_A, 0.05 * PEAK_A
RAMP_A = list(range(200, 3200, 100))


def after_quiet(current_a, rate_hz=1000, offset_a=0, quiet=None):
    quiet = [0] * (rate_hz // 25) if quiet is None else quiet
    return assess(np.array([*quiet, *current_a], float) + offset_a, rate_hz, RATINGS)


def bound_a2s(counted_a, rate_hz=1000):
    """The formula of docs/safety.md, on the samples that it should count."""
    squares = np.square([0, *counted_a], dtype=float)
    unseen_s = min(1 / rate_hz, 1e-3) - 2e-4
    sampled_a2s = (squares.sum() + np.abs(np.diff(squares, 2)).sum() / 4) / rate_hz
    onset = np.argmax(np.abs(counted_a) >= 200)
    surge_a = min(PEAK_A / 2 + np.abs(counted_a[onset : onset + 2]).max(), PEAK_A)
    return pytest.approx(sampled_a2s + surge_a**2 * unseen_s, rel=1e-9)


PAUSED_A = [200, 20, 300, 400, 500, 10, 15, *RAMP_A]


@pytest.mark.parametrize(
    ("current_a", "rate_hz", "counted_a", "at_s"),
    [
        ([30, *RAMP_A], 1000, [0, 0, 0, 30, *RAMP_A[:13]], 0.041),
        (PAUSED_A, 1000, [0, 0, 0, 0, *PAUSED_A[:16]], 0.04),
        ([*RAMP_A[:8], *[9000] * 20], 1000, [0, 0, 0, 0, *RAMP_A[:8], 0, 0], 0.04),
        (RAMP_A[12:], 1000, [0, 0, 0, 0, *RAMP_A[12:25]], 0.04),
        (RAMP_A, 500, [0, 0, *RAMP_A[:7]], 0.04),
    ],
    ids=["a lead", "a pause", "a bypass", "heavy", "slow"],
)
def test_rule_5_the_bound_worked_by_hand(current_a, rate_hz, counted_a, at_s):
    found = after_quiet(current_a, rate_hz, offset_a=-200)
    assert (found.i2t_a2s, found.at_s) == (bound_a2s(counted_a, rate_hz), at_s)


def test_rule_5_the_whole_insertion_is_counted_at_a_high_rate():
    found = after_quiet(wavy(2000), rate_hz=100_000)
    assert found.i2t_a2s == pytest.approx(200.5**2 * (1201 + 0.25 + 6) / 100_000, rel=2e-4)


def test_rule_5_a_fragment_is_measured_from_its_first_credible_current():
    found = after_quiet(RAMP_A, quiet=[70, 1, 2])
    assert (found.i2t_a2s, found.at_s) == (bound_a2s([70, 1, 2, *RAMP_A[:13]]), 0.003)


def test_rule_5_two_closings_in_one_waveform_add_up_and_noise_is_none():
    noise, closing = [1000, *[0] * 39], [*RAMP_A[:20], *[0] * 40]
    found = after_quiet(noise + closing + closing)
    assert (found.i2t_a2s / 2, found.at_s) == (bound_a2s([0, 0, 0, 0, *RAMP_A[:13]]), 0.08)


def wavy(samples, level_a=200):
    return [level_a + n % 2 for n in range(samples)]


def held(samples):
    return [*wavy(20), *[300] * samples, *wavy(200)]


def paused(samples):
    return [*wavy(7), *wavy(samples, 0), *wavy(20)]


@pytest.mark.parametrize(
    ("doubt", "just_enough", "too_little"),
    [
        ("below 1 kHz", (RAMP_A, 999), (RAMP_A, 998)),
        ("large offset", (RAMP_A, 1000, 226), (RAMP_A, 1000, 227)),
        ("ends before", (RAMP_A[:12],), (RAMP_A[:11],)),
        ("for 7 ms", ([*RAMP_A[:6], 9000],), ([*RAMP_A[:5], 9000],)),
        ("no credible", (wavy(30, CREDIBLE_A - 0.9),), (wavy(30, CREDIBLE_A - 1.1),)),
        ("too little current", ([*wavy(12, 60), 114, 900],), ([*wavy(12, 60), 113, 900],)),
        ("holds one value", (held(11), 10_000), (held(12), 10_000)),
        ("holds one value", ([200, 200, *RAMP_A[1:]],), ([200, 200, *RAMP_A],)),
        ("a pause", (paused(4),), (paused(5),)),
        ("cycle of quiet", (RAMP_A, 1000, 0, [0, 45] * 10), (RAMP_A, 1000, 0, [0, 46] * 10)),
        ("cycle of quiet", (RAMP_A, 1000, 0, [0] * 20), (RAMP_A, 1000, 0, [100, *[0] * 19])),
    ],
)
def test_rule_5_each_doubt_from_both_sides(doubt, just_enough, too_little):
    assert after_quiet(*just_enough).doubt is None
    assert doubt in after_quiet(*too_little).doubt


@pytest.mark.parametrize(("samples", "closings"), [(34, 0), (35, 1)])
def test_a_current_for_under_half_an_insertion_is_noise(samples, closings):
    burst_a = [*wavy(samples), *[FLOWING_A - 1] * (200 - samples), *wavy(50, 30)]
    current_a = np.array([*[0] * 400, *burst_a], float) + 100
    assert len(find_closings(current_a, 10_000, RATINGS)) == closings


def test_the_offset_is_that_of_the_last_cycle():
    found = after_quiet(RAMP_A, quiet=[*[40] * 29, *[0] * 11])
    assert found.i2t_a2s == bound_a2s([0, 0, 0, 0, *RAMP_A[:13]])


@pytest.mark.parametrize(
    ("flowing_ms", "lasts_s", "bypassed"), [(30, 0.013, False), (8, 0.008, True), (3, 0.003, True)]
)
def test_rule_5_the_time_and_the_energy_that_are_booked(flowing_ms, lasts_s, bypassed):
    found = after_quiet([*RAMP_A[:flowing_ms], *[9000] * 20])
    assert (found.lasts_s, found.bypassed) == (pytest.approx(lasts_s), bypassed)
    assert found.booked_a2s(RATINGS) == (RATINGS.design_a2s if flowing_ms < 7 else found.i2t_a2s)
