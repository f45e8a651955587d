"""Sensors' payloads, and the current stream."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayguard.config.devices import MqttPoint
from bayguard.core.waveform import assess
from bayguard.errors import InputError
from bayguard.sources import messages
from bayguard.sources.stream import Stream
from recorder import blocks, currents
from support import RATINGS


def number(payload, **keys):
    return messages.number(messages.parse(payload), MqttPoint(topic="t", **keys), contact=False)


@pytest.mark.parametrize(
    ("payload", "keys", "value"),
    [
        (b" 21.5\n", {}, 21.5),
        (b"18446744073709551615", {}, 2**64 - 1),
        (b'{"a": [1, {"b": 2}]}', {"field": "a.1.b"}, 2),
        (b'{"PM2.5": {"n": 3}}', {"field": ["PM2.5", "n"]}, 3),
        (b"293.15", {"offset": -273.15}, 20),
    ],
)
def test_a_sensors_value(payload, keys, value):
    assert number(payload, **keys) == value


@pytest.mark.parametrize(
    ("payload", "keys", "cause"),
    [
        (b'{"a": [1]}', {"field": "a.1"}, "no field a.1"),
        (b'{"a": null}', {"field": "a"}, "not a finite number"),
        (b"NaN", {}, "not a finite number"),
        (b"-127", {"invalid": [-127]}, "marks it invalid"),
        (b"85", {"plausible": [-40, 60]}, "not plausible"),
    ],
)
def test_a_sensors_bad_value(payload, keys, cause):
    with pytest.raises(ValueError, match=cause):
        number(payload, **keys)


def sighted(sent, delay_s=lambda index: 0):
    """Each block comes when its last sample has been taken, from 100 s on."""
    stream, found, now_s = Stream(RATINGS), [], 0
    for block in sent:
        now_s = max(
            now_s,
            100 + (block["index"] + len(block["current_a"]["A"])) / 5000 + delay_s(block["index"]),
        )
        found += stream.feed(now_s, messages.block(json.dumps(block).encode()))
    return found


@settings(max_examples=30)
@given(st.integers(7, 8000), st.floats(0.2, 1.2), st.floats(0, 0.09))
def test_a_closing_is_found_once_however_the_stream_is_cut(size, at_s, stagger_s):
    currents_a = np.vstack(
        [currents(400, 400, at_s=at_s, lasts_s=3), currents(900, at_s=at_s + stagger_s, lasts_s=3)]
    )
    [sighting] = sighted(blocks(currents_a, size))
    assert sighting.at_s == pytest.approx(100 + at_s, abs=1e-3)
    assert [(each.i2t_a2s, each.doubt) for each in sighting.operation.insertions.values()] == [
        (pytest.approx(assess(row, 5000, RATINGS).i2t_a2s), None) for row in currents_a
    ]


def test_a_single_pole_closing_in_a_stream_frees_the_others_without_waiting():
    [sighting] = sighted(blocks(currents("live", 170, "live", at_s=0.98, lasts_s=1), 100))
    assert sighting.operation.idle == "AC"


@pytest.mark.parametrize("poles", [("live",) * 3, ("dead",) * 3, (170,) * 3])
def test_rule_5_a_gap_shows_nothing_whatever_is_in_it(poles):
    sent = blocks(currents(*poles, at_s=0.5, lasts_s=1), 100)
    assert sighted(sent[:24] + sent[26:]) == []


def test_rule_5_a_closing_that_a_gap_cuts_short_is_in_doubt():
    sent = blocks(currents(170, 170, 170, at_s=0.49, lasts_s=1), 100)
    [sighting] = sighted(sent[:25] + sent[26:])
    assert sighting.operation.insertions["A"].doubt == "ends before the insertion does"


def test_a_block_that_comes_twice_is_no_gap():
    sent = blocks(currents(170, 170, 170, at_s=0.49, lasts_s=1), 100)
    [sighting] = sighted(sent[:25] + sent[22:24] + sent[25:])
    assert sighting.operation.insertions["A"].doubt is None


def test_rule_5_a_backlog_is_dated_by_its_samples_and_not_by_its_arrival():
    sent = blocks(currents(170, 170, 170, at_s=2, lasts_s=3), 500)
    [sighting] = sighted(sent, lambda index: 60 * (index > 5000))
    assert sighting.at_s == pytest.approx(102, abs=0.1)


def test_a_sender_that_starts_again_is_dated_afresh():
    sent = blocks(currents(170, 170, 170, at_s=2, lasts_s=3), 500)
    delays_s = iter([0] * len(sent) + [50] * len(sent))
    found = sighted(sent + sent, lambda _: next(delays_s))
    assert [each.at_s for each in found] == pytest.approx([102, 152], abs=0.01)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"current_a": {"A": [1], "B": [1]}}, "current_a.C: Field required"),
        ({"current_a": {"A": [1], "B": [1], "C": [1, 2]}}, "as many samples"),
        ({"sample_rate_hz": 1e9}, "sample_rate_hz"),
        ({"index": -1}, "index"),
        ({"padding": "x" * 2**20}, "over the limit"),
    ],
)
def test_a_bad_block_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        messages.block(json.dumps(blocks(currents(1, 1, 1), 9)[0] | change).encode())


BLOCKS = st.tuples(
    st.sampled_from([200, 1000, 100_000]),
    st.sampled_from([None, 0, 3, 2**53 - 1]),
    st.lists(st.sampled_from([0, 0, 1e6, -300, 1e-300]), min_size=1, max_size=9),
    st.integers(1, 40),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=100)
@given(st.lists(BLOCKS, max_size=12))
def test_fuzzed_streams_give_finite_energies(sent):
    stream, end = Stream(RATINGS), 0
    for rate_hz, index, values, repeats in sent:
        index, samples = end if index is None else index, np.repeat(values, repeats).tolist()
        block = {
            "sample_rate_hz": rate_hz,
            "index": index,
            "current_a": dict.fromkeys("ABC", samples),
        }
        end = index + len(samples)
        with contextlib.suppress(InputError):
            for sighting in stream.feed(0, messages.block(json.dumps(block).encode())):
                assert all(
                    0 <= each.i2t_a2s < np.inf for each in sighting.operation.insertions.values()
                )
