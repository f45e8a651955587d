"""Real recorders' files. The expected answers were read off the waveforms (model-labelled)."""

import json

import numpy as np
import pytest

from bayguard.cli import main
from bayguard.core.waveform import find_closings
from bayguard.sources import comtrade
from support import RATINGS, SHARED, configure, needs_shared

pytestmark = needs_shared
DESIGN, TENTH = (26_845, 26_845), 2684


def record(folder):
    paths = (SHARED / "records" / folder).iterdir()
    return next(path for path in paths if path.suffix.lower() in (".cfg", ".cff", ".zic"))


@pytest.fixture(params=[50, 60])
def run(request, tmp_path, capsys):
    def run(folder, *options):
        config = str(configure(tmp_path, frequency_hz=request.param))
        code = main(["record", "--config", config, "q1", str(record(folder)), "--json", *options])
        out, error = capsys.readouterr()
        return json.loads(out) if code == 0 else (code, error)

    return run


@pytest.mark.parametrize(
    ("folder", "channels", "poles", "at_s", "i2t_a2s"),
    [
        ("br525_reclose_ok", "5,6,7", "C", 1.2235, (412, 500)),
        ("br525_reclose_fault_lead", "5,6,7", "A", 1.2332, (270, 6500)),
        ("br525_reclose_fault_follow", "5,6,7", "A", 1.262, DESIGN),
        ("br230_reclose_3pole_zic", "5,6,7", "ABC", 3.762, (50, TENTH)),
        ("strathmore275_reclose_1pole", "1,2,3", "C", 6.07, (300, TENTH)),
        ("cn220_reclose_fault_xtz", "33,34,35", "A", 1.338, DESIGN),
    ],
)
def test_closings(run, folder, channels, poles, at_s, i2t_a2s):
    closings = run(folder, "--channels", channels)
    assert [closing["pole"] for closing in closings] == list(poles)
    for closing in closings:
        assert closing["at_s"] == pytest.approx(at_s, abs=3e-3)
        assert i2t_a2s[0] <= closing["i2t_a2s"] <= i2t_a2s[1]
        assert closing["frees"] == [pole for pole in "ABC" if pole not in poles]


@pytest.mark.parametrize(
    "folder",
    [
        "sel421_500kv_trip",
        "ur_500kv_trip",
        "sel311l_1991_trip",
        "float32_opening",
        "binary32_400kv_trip",
        "ge850_steady",
        "sirius_cff_ascii",
        "sirius_1991_binary",
    ],
)
def test_trips_and_steady_load_hold_no_closing(run, folder):
    assert run(folder, "--channels", "1,2,3") == []


def test_the_time_multiplier_of_a_1997_record_counts():
    [segment] = comtrade.read(record("ur_500kv_trip"), None, "ascii").segments
    assert segment.times_s[-1] == pytest.approx(1.889, abs=1e-3)


def test_one_recording_in_two_forms_has_the_same_samples():
    one, other = (
        comtrade.read(record(f"sirius_{n}"), None, "cp1251") for n in ("cff_ascii", "1991_binary")
    )
    assert (one.start_s, one.channels) == (other.start_s, other.channels)
    assert np.array_equal(one.segments[0].currents_a, other.segments[0].currents_a)


def test_channels_by_name_by_number_or_found(run):
    names = ",".join(f"i{pole} I_SCX_525kV" for pole in "ABC")
    ways = ([], ["--channels", names], ["--channels", "5,6,7"])
    found, named, numbered = (run("br525_reclose_ok", *options) for options in ways)
    assert found == named == numbered


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "1 'IAW', 2 'IBW', 3 'ICW', 4 'IAX'"),
        (["--channels", "7,8,9"], "not a current"),
        (["--channels", "1,2,99"], "'99' does not name one channel"),
        (["--channels", "1,1,3"], "three different"),
        (["--encoding", "klingon"], "not a text encoding"),
    ],
)
def test_unclear_channels_are_refused(run, options, cause):
    code, error = run("sel421_500kv_trip", *options)
    assert (code, cause in error) == (2, True)


@pytest.mark.parametrize(
    ("folder", "row", "at_s", "inserted_s"),
    [("br525_reclose_ok", 2, 1.2235, 0.012), ("br525_reclose_fault_lead", 0, 1.2332, 0.0093)],
)
def test_rule_5_a_slower_recorder_would_book_no_less_than_these_took(folder, row, at_s, inserted_s):
    [segment] = comtrade.read(record(folder), None, "ascii").segments
    current_a = (
        segment.currents_a[row] - segment.between(at_s - 0.02, at_s - 0.001).currents_a[row].mean()
    )
    inserted = (segment.times_s >= at_s) & (segment.times_s <= at_s + inserted_s)
    taken_a2s = np.square(current_a[inserted]).sum() / segment.rate_hz
    for every in range(1, 16):
        for first in range(every):
            [found] = find_closings(
                segment.currents_a[row, first::every], segment.rate_hz / every, RATINGS
            )
            assert found.booked_a2s(RATINGS) >= taken_a2s
