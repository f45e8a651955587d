"""Three poles together: which closed, which sat out, and what a real circuit's resistor took."""

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

from bayguard.core.operations import Segment, find_operations
from bayguard.core.waveform import find_closings
from recorder import currents
from support import RATINGS


def found(currents_a, rate_hz=5000):
    return find_operations(Segment(np.arange(currents_a.shape[1]) / rate_hz, currents_a), RATINGS)


def summary(currents_a, rate_hz=5000):
    return [("".join(each.insertions), each.idle) for each in found(currents_a, rate_hz)]


@pytest.mark.parametrize(
    ("poles", "timing", "closed", "idle"),
    [
        ((170, 170, 170), {}, "ABC", ""),
        (("live", 170, "live"), {}, "B", "AC"),
        ((170, 170, "live"), {}, "AB", ""),
        ((170, "live", "dead"), {}, "A", ""),  # the channel may not be wired
        ((170, "live", "live"), {"at_s": 0.101}, "A", "BC"),
        ((170, "live", "live"), {"at_s": 0.098}, "A", ""),  # they may have closed just before
        ((170, "live", "live"), {"rate_hz": 1000}, "A", "BC"),
        ((170, "live", "live"), {"rate_hz": 960}, "A", ""),
    ],
)
def test_rule_5_only_a_single_pole_closing_frees_the_others(poles, timing, closed, idle):
    assert summary(currents(*poles, **timing), timing.get("rate_hz", 5000)) == [(closed, idle)]


@pytest.mark.parametrize(("lasts_s", "idle"), [(0.402, "BC"), (0.398, "")])
def test_rule_5_an_open_pole_is_freed_if_its_channel_works_and_the_record_lasts(lasts_s, idle):
    currents_a = currents(170, "live", "live", lasts_s=lasts_s)
    currents_a[1:, 500:] = 0
    assert summary(currents_a) == [("A", idle)]


@pytest.mark.parametrize(("rms_a", "idle"), [(16.5, "BC"), (15.5, "")])
def test_rule_5_the_lightest_load_that_shows_a_closed_pole(rms_a, idle):
    assert summary(currents(170, "live", "live") * [[1], [1], [rms_a / 300]]) == [("A", idle)]


@pytest.mark.parametrize("flaw", ["noise", "a light closing", "a late light closing", "an offset"])
def test_rule_5_a_pole_that_may_have_closed_unseen_is_not_freed(flaw):
    currents_a = currents(170, "live", "live")
    currents_a[2, 500:] = {
        "noise": np.random.default_rng(0).normal(0, 20, 3000),
        "a light closing": currents(60, at_s=0.24)[0],
        "a late light closing": currents(60, at_s=0.39)[0],
        "an offset": np.linspace(500, 0, 3000),
    }[flaw][500:]
    assert summary(currents_a) == [("A", "")]


@pytest.mark.parametrize(("at_s", "closings"), [(0.399, ["AB"]), (0.402, ["B", "A"])])
def test_poles_within_a_tenth_of_a_second_are_one_closing(at_s, closings):
    currents_a = np.vstack([currents(170, at_s=at_s), currents(170, "dead")])
    assert [closed for closed, _ in summary(currents_a)] == closings


def test_rule_5_a_pole_that_strikes_twice_is_in_doubt():
    currents_a = currents(1000, "live", "live")
    [once] = found(currents_a)
    currents_a[0, 1600:1800] = 0
    [twice] = found(currents_a)
    assert twice.insertions["A"].doubt == "shows more than one closing"
    assert twice.insertions["A"].i2t_a2s == pytest.approx(2 * once.insertions["A"].i2t_a2s)


@pytest.mark.parametrize(("drift", "doubt"), [(0.02, None), (0.04, "is sampled unevenly")])
def test_rule_5_a_rate_that_drifts_is_in_doubt(drift, doubt):
    times_s = 5 + np.cumsum(np.linspace(1, 1 + drift, 10_000)) / 5000
    segment = Segment(times_s, currents(170, "live", "live", lasts_s=2, at_s=1.8))
    [operation] = find_operations(segment, RATINGS)
    assert (operation.at_s, operation.insertions["A"].doubt) == (times_s[9004], doubt)


FINE_HZ = 240_000


def switched(angle, inserted_s, henries, farads, trapped):
    """A source behind 400 Ω, closing onto an inductance and a capacitance; without the latter, a
    fault. The current, and the I²t until the main contacts short the resistor."""
    time_s, cut = np.arange(FINE_HZ // 25) / FINE_HZ, round(inserted_s * FINE_HZ)
    volts = 449e3 * np.sin(2 * np.pi * 50 * time_s + angle)

    def run(ohms, volts, state):
        circuit = (
            [[-ohms / henries, -1 / henries], [1 / farads, 0]],
            [[1 / henries], [0]],
            [1, 0],
            0,
        )
        return scipy.signal.lsim(circuit, volts, time_s[: len(volts)], state)[1:]

    inserted_a, states = run(400, volts[: cut + 1], [0, trapped * 449e3 * (farads < 1)])
    bypassed_a, _ = run(5, volts[cut:], states[-1])
    current_a = np.concatenate([np.zeros(len(time_s)), inserted_a[:-1], bypassed_a])
    return current_a, np.square(inserted_a).sum() / FINE_HZ


@settings(max_examples=80)
@given(
    st.tuples(
        st.floats(0, 2 * np.pi),
        st.floats(0.008, 0.012),
        st.floats(0.03, 0.5),
        st.sampled_from([0.5e-6, 1e-6, 2e-6, 5e-6, 1e3]),
        st.floats(-1, 1),
    ),
    st.sampled_from([1000, 1200, 2400, 4800, 10_000, 24_000]),
    st.integers(0, 239),
)
def test_rule_5_the_booking_is_never_below_what_a_circuits_resistor_took(circuit, rate_hz, phase):
    current_a, taken_a2s = switched(*circuit)
    filtered_a = scipy.signal.lfilter(*scipy.signal.butter(2, 0.4 * rate_hz, fs=FINE_HZ), current_a)
    recorded_a = filtered_a[phase :: FINE_HZ // rate_hz]
    recorded_a += np.random.default_rng(phase).normal(-26, 2, len(recorded_a))
    closings = find_closings(recorded_a, rate_hz, RATINGS)
    assert (sum(each.booked_a2s(RATINGS) for each in closings) or RATINGS.design_a2s) >= taken_a2s
