"""Oscilloscope records of an arc whose duration and energy are known in closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayguard_trainer.arc import spec
from bayguard_trainer.arc.waveform import arc
from bayguard_trainer.cli import main

PAPER = spec.load(spec.PAPER)
ENERGY_J = 3e-3 * (14 * 10 + (16 * 10 - 14 * 9) / 2 - 16 * 9 / 3)


def record(step_s=2e-6, start_s=-1e-3, end_s=6e-3):
    """Closed, then 3 ms from 14 V and 10 A to 30 V and 1 A, then open."""
    time_s = np.arange(start_s, end_s, step_s) + step_s / 2
    share = time_s / 3e-3
    stages = [share < 0, share < 1]
    return (
        time_s,
        np.select(stages, [0.02, 14 + 16 * share], 36),
        np.select(stages, [10, 10 - 9 * share], 0),
    )


@given(st.integers(0, 1000), st.sampled_from([1, -1]), st.sampled_from([1, -1]))
def test_noise_spikes_and_reversed_probes_change_little(seed, volts, amperes):
    rng, (time_s, voltage_v, current_a) = np.random.default_rng(seed), record()
    voltage_v = voltage_v + rng.normal(0, 0.5, len(time_s))
    current_a = current_a + rng.normal(0, 0.15, len(time_s))
    voltage_v[rng.integers(400)], current_a[-rng.integers(1, 1000)] = 60, 8
    found = arc(PAPER, time_s, volts * voltage_v, amperes * current_a)
    assert found == pytest.approx((3e-3, ENERGY_J), rel=0.005)


def test_a_bridge_that_forms_again_is_within_the_arc():
    time_s, voltage_v, current_a = record()
    voltage_v[(time_s > 2e-4) & (time_s < 3e-4)] = 0.5
    assert arc(PAPER, time_s, voltage_v, current_a)[0] == pytest.approx(3e-3)


def twice():
    time_s, voltage_v, current_a = record()
    return np.r_[time_s, time_s + 8e-3], np.tile(voltage_v, 2), np.tile(current_a, 2)


@pytest.mark.parametrize(
    ("columns", "told"),
    [
        (record(end_s=2e-3), "runs off the record"),
        (record(start_s=1e-3), "runs off the record"),
        (record(end_s=0), "no arc"),
        (record(step_s=2.5e-4), "has 12 samples"),
        (twice(), "holds 2 arcs"),
        ([each[::-1] for each in record()], "does not rise"),
    ],
)
def test_a_record_that_would_mislead_is_refused(columns, told):
    with pytest.raises(ValueError, match=told):
        arc(PAPER, *columns)


def test_an_oscilloscopes_file_becomes_a_measured_row(tmp_path, capsys):
    time_s, *channels = record()
    head = "Model;DSO\nSample Interval;2e-06\n\nTIME (ms);CH1;CH2"
    np.savetxt(
        path := tmp_path / "scope.csv",
        np.c_[1e3 * time_s, *channels],
        "%.5e",
        ";",
        header=head,
        comments="",
    )
    columns = "--column", "voltage_v=CH1", "--column", "current_a=CH2"
    assert main(["arc", "--measure", str(path), "--case", "5,2,0.2,3", *columns]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "diameter_mm,height_mm,gap_mm,breaking_ms,duration_ms,energy_mj",
        f"5,2,0.2,3,3,{1e3 * ENERGY_J:g}",
    ]
