"""Decoding and planning. The words are worked out by hand from IEEE 754 and two's complement."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayguard.config.devices import ModbusPoint, Profile
from bayguard.sources.registers import decode, plan

FLOAT_229 = {
    "ABCD": [0x4365, 0x028F],
    "CDAB": [0x028F, 0x4365],
    "BADC": [0x6543, 0x8F02],
    "DCBA": [0x8F02, 0x6543],
}
COUNT = 0xF123_4567_89AB_CDEF


def point(kind, address=0, table="holding", **more):
    return ModbusPoint(table=table, address=address, type=kind, **more)


@pytest.mark.parametrize("sent", FLOAT_229)
@pytest.mark.parametrize("assumed", FLOAT_229)
def test_a_float_is_right_in_its_own_order_and_implausible_in_any_other(sent, assumed):
    if sent == assumed:
        assert decode(point("float32", order=assumed), FLOAT_229[sent]) == 229.01
    else:
        with pytest.raises(ValueError, match="not plausible"):
            decode(point("float32", order=assumed), FLOAT_229[sent])


@pytest.mark.parametrize(
    ("described", "words", "value"),
    [
        (point("int16", scale=0.1), [0xFFF3], -1.3),
        (point("int16", scale=0.1), [68], 6.8),
        (point("int16", order="BADC"), [0xF3FF], -13),
        (point("uint16", scale=0.1, offset=-40), [680], 28),
        (point("uint32"), [0xFFFF, 0xFFFE], 2**32 - 2),
        (point("int32", order="CDAB"), [0xFFFE, 0xFFFF], -2),
        (point("uint64"), [0xF123, 0x4567, 0x89AB, 0xCDEF], COUNT),
        (point("uint64", order="CDAB"), [0xCDEF, 0x89AB, 0x4567, 0xF123], COUNT),
        (point("uint64", order="BADC"), [0x23F1, 0x6745, 0xAB89, 0xEFCD], COUNT),
        (point("int64", order="DCBA"), [0xEFCD, 0xAB89, 0x6745, 0x23F1], COUNT - 2**64),
        (point("float64"), [0xC004, 0, 0, 0], -2.5),
        (point("float32"), [0, 0], 0),
        (point("bit", bit=3), [0x0008], 1),
        (point("bit", bit=3), [0xFFF7], 0),
        (point("uint32", bit=16), [1, 0], 1),
        (point("int16", scale=0.1, plausible=[-5, 5]), [50], 5),
    ],
)
def test_decoding(described, words, value):
    assert decode(described, words) == value


@pytest.mark.parametrize(
    ("described", "words", "cause"),
    [
        (point("int16", invalid=[0x8000]), [0x8000], "invalid"),
        (point("int16", invalid=[-1]), [0xFFFF], "invalid"),
        (point("int32", invalid=[0x80000000], order="CDAB"), [0, 0x8000], "invalid"),
        (point("float32", invalid=[229.01]), FLOAT_229["ABCD"], "invalid"),
        (point("float32"), [0x7FC0, 0], "invalid"),
        (point("float32"), [0x7F80, 0], "invalid"),
        (point("int16", scale=0.1, plausible=[-5, 5]), [51], r"5.1 is not plausible \(-5 to 5\)"),
    ],
)
def test_bad_values(described, words, cause):
    with pytest.raises(ValueError, match=cause):
        decode(described, words)


def fewest(spans, most, gap):
    """By trying every way to cut the sorted points into runs."""
    best = [0] + [len(spans)] * len(spans)
    for start in range(len(spans)):
        end = spans[start][0]
        for last in range(start, len(spans)):
            if spans[last][0] - end > gap or max(end, spans[last][1]) - spans[start][0] > most:
                break
            end = max(end, spans[last][1])
            best[last + 1] = min(best[last + 1], best[start] + 1)
    return best[-1]


@given(
    st.lists(
        st.tuples(st.sampled_from(["int16", "uint32", "int64"]), st.integers(0, 6)), max_size=60
    ),
    st.integers(4, 125),
    st.integers(0, 5),
)
def test_a_plan_is_the_fewest_requests_and_splits_no_value(specs, most, gap):
    points, spans, end = {}, [], 0
    for name, (kind, after) in enumerate(specs):
        points[str(name)] = each = point(kind, end + after)
        spans.append((each.address, end := each.address + each.words))
    requests = plan(Profile(points=points, max_registers=most, max_gap=gap))
    assert len(requests) == fewest(spans, most, gap)
    assert sorted(name for request in requests for name in request.points) == sorted(points)
    for request in requests:
        wanted = {p.address + word for p in request.points.values() for word in range(p.words)}
        assert (min(wanted), max(wanted) + 1 - min(wanted)) == (request.address, request.words)
        assert request.words <= most


def test_by_default_no_gap_is_bridged_and_bits_have_their_own_limit():
    points = {f"r{n}": point("uint32", 2 * n) for n in [*range(70), 71]}
    points |= {f"b{n}": point("bit", n, "coil") for n in range(300)}
    assert [request.words for request in plan(Profile(points=points))] == [300, 124, 16, 2]
