"""Every form of the standard, written here, and what a damaged one must give."""

import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayguard.cli import main
from bayguard.core.operations import find_operations
from bayguard.errors import InputError
from bayguard.sources import comtrade
from bayguard.sources.comtrade.files import Parts
from recorder import currents, files, save
from support import RATINGS, configure

CURRENTS_A = currents(170, "live", 900)
FORMS = [(1991, "ASCII"), (1991, "BINARY"), (1999, "ASCII"), (1999, "BINARY")]
FORMS += [(2013, "ASCII"), (2013, "BINARY32"), (2013, "FLOAT32")]


def read(path, channels=None, encoding="utf-8-sig"):
    return comtrade.read(path, channels, encoding)


def assert_whole(record, rate_hz=5000):
    [segment] = record.segments
    assert segment.rate_hz == pytest.approx(rate_hz, rel=1e-5)
    assert segment.currents_a == pytest.approx(CURRENTS_A, abs=0.03)
    assert record.start_s == 1.6e9


@pytest.mark.parametrize(("year", "form"), FORMS)
@pytest.mark.parametrize("suffix", [".cfg", ".CFG", ".cff", ".ZIP"])
def test_each_form_gives_the_same_currents(tmp_path, year, form, suffix):
    assert_whole(read(save(tmp_path / "r", *files(CURRENTS_A, form=form, year=year), suffix)))


@pytest.mark.parametrize(
    "options",
    [
        {"unit": "kA"},
        {"ratio": 400},
        {"statuses": 0},
        {"statuses": 17},
        {"stamps_only": True, "year": 1997},
    ],
)
@pytest.mark.parametrize("form", ["ASCII", "BINARY"])
def test_each_option_gives_the_same_currents(tmp_path, form, options):
    assert_whole(read(save(tmp_path / "r", *files(CURRENTS_A, form=form, **options))))


def test_time_stamps_that_are_rounded_make_one_stretch(tmp_path):
    parts = files(CURRENTS_A, [(61_440, None)], year=1991, stamps_only=True)
    assert_whole(read(save(tmp_path / "r", *parts)), 61_440)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\r\n", b"\n"),
        lambda text: text.replace(b"\r\n", b"\r"),
        lambda text: text.replace(b",", b" , "),
        lambda text: text.lower(),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.rstrip(),
        lambda text: text.replace(b",-7,", b",-0.7e1,"),
        lambda text: text + b"\r\n\x1a\x1a",
        lambda text: text.replace(b"North", b"S\xe3o Jo\xe3o, bay 2"),
        lambda text: text if b"North" in text else text.replace(b"\r\n", b",\r\n"),
        lambda text: text if b"North" in text else text.replace(b"\r\n", b"\r\n\r\n"),
        lambda text: (
            text
            if b"North" in text
            else b"\n".join(
                b",".join([row[0], b"", *row[2:]]) for row in (n.split(b",") for n in text.split())
            )
        ),
    ],
)
def test_text_as_recorders_really_save_it(tmp_path, resave):
    assert_whole(read(save(tmp_path / "r", *map(resave, files(CURRENTS_A)))))


@pytest.mark.parametrize("stamps_only", [False, True])
def test_several_rates_keep_their_times(tmp_path, stamps_only):
    rates = [(5000, 500), (5000, 1000), (50, 1100), (2500, None)]
    record = read(save(tmp_path / "r", *files(CURRENTS_A, rates, stamps_only=stamps_only)))
    found = [(each.times_s[0], each.rate_hz, len(each.times_s)) for each in record.segments]
    expected = [(0, 5000, 1000), (0.2198, 50, 100), (2.2002, 2500, 1900)]
    assert np.array(found) == pytest.approx(np.array(expected))


def test_channels_by_number_or_by_name_in_any_encoding(tmp_path):
    cfg, dat = files(CURRENTS_A)
    path = save(tmp_path / "r", cfg.replace(b"IB", "Ток".encode("cp1251")), dat)
    [segment] = read(path.with_suffix(".dat"), [4, "ток", " ia"], "cp1251").segments
    assert segment.currents_a == pytest.approx(CURRENTS_A[::-1], abs=0.03)


@pytest.mark.parametrize(
    "names", [("I L3", "IL1", "il2"), ("HV IT", "HV IR", "HV IS"), ("F3-IC", "F1-IA", "I_B")]
)
def test_phases_are_found_by_name_too(tmp_path, names):
    cfg, dat = files(CURRENTS_A)
    for pole, name in zip("ABC", names, strict=True):
        cfg = cfg.replace(f"I{pole},{pole},".encode(), f"{name},,".encode())
    assert [each[0] for each in read(save(tmp_path / "r", cfg, dat)).channels] == ["3", "4", "2"]


def swap(old, new):
    return lambda text: text.replace(old, new, 1)


def keep(text):
    return text


@pytest.mark.parametrize(
    ("options", "cfg_change", "dat_change", "cause"),
    [
        ({}, keep, lambda dat: dat[: dat.index(b"\n2001,")], "truncated: .* 3000 .* holds 2000"),
        ({}, keep, lambda dat: dat[:-3], "cut short"),
        ({}, keep, lambda dat: b"", "truncated"),
        ({}, keep, lambda dat: dat + dat, "inconsistent: .* holds 6000"),
        ({}, keep, swap(b"\n10,", b"\n11,"), "numbered 9 and then 11"),
        (
            {},
            keep,
            swap(b"\n10,3600,1,-7", b"\n10,3600,1,99999"),
            "2 'IA' has no value at sample 10",
        ),
        ({}, keep, swap(b"\n10,3600,1,-7", b"\n10,3600,1,"), "missing or no number"),
        ({}, keep, swap(b"\n10,3600,1,-7", b"\n10,3600,1,nan"), "no value at sample 10"),
        ({"form": "BINARY"}, keep, lambda dat: dat[:-1], "truncated"),
        ({"form": "BINARY"}, keep, lambda dat: dat[:9000].ljust(len(dat), b"\0"), "500 and then 0"),
        (
            {"form": "BINARY"},
            keep,
            lambda dat: dat[:10] + b"\0\x80" + dat[12:],
            "no value at sample 1",
        ),
        ({"form": "BINARY32"}, swap(b"BINARY32", b"BINARY"), keep, "inconsistent"),
        ({}, swap(b"5000,3000", b"10000,3000"), keep, "0.2999 s by its sample rate, and 0.5998"),
        ({}, swap(b"5000,3000", b"nan,3000"), keep, "impossible sample rate"),
        ({}, swap(b"5000,3000", b"5000,9000000"), keep, "over the limit of 5000000"),
        ({}, swap(b"7,4A", b"8,4A"), keep, "line 2 is not a count of channels"),
        ({}, swap(b"7,4A,3D", b"900000003,900000000A,3D"), keep, "limit of 9999 channels"),
        ({}, lambda cfg: cfg[: cfg.index(b"5000,")], keep, "CFG line 11 is cut short"),
        ({}, swap(b"ASCII", b"HEX"), keep, "form 'HEX'"),
        ({"ratio": 400}, swap(b"5,S\r\n3,", b"0,S\r\n3,"), keep, "gives no ratio"),
        (
            {"stamps_only": True},
            keep,
            swap(b"\n10,3600", b"\n10,3200"),
            "stalls or leaps after sample 9",
        ),
        ({}, swap(b"VA,A,,kV", b"IA2,A,,A"), keep, "currents are: 1 'IA2', 2 'IA', 3 'IB', 4 'IC'"),
    ],
)
def test_a_damaged_record_is_refused_with_its_cause(
    tmp_path, options, cfg_change, dat_change, cause
):
    cfg, dat = files(CURRENTS_A, **options)
    with pytest.raises(InputError, match=f"r.cfg: .*{cause}"):
        read(save(tmp_path / "r", cfg_change(cfg), dat_change(dat)))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def understated_bomb():
    size = 100 << 20
    packed = zipped({"r.cfg": b"", "r.dat": bytes(size)})
    return packed.replace(size.to_bytes(4, "little"), (1000).to_bytes(4, "little"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "r.zip",
            lambda: zipped({"r.cfg": b"", "r.dat": bytes(129 << 20)}),
            "over the limit of 128",
        ),
        ("r.zip", understated_bomb, "damaged"),
        ("r.zip", lambda: zipped({"r.cff": bytes(50 << 20)}, zipfile.ZIP_BZIP2), "not deflated"),
        ("r.zip", lambda: zipped({str(n): b"" for n in range(101)}), "limit of 100 files"),
        ("r.zip", lambda: zipped(dict.fromkeys(["a.cfg", "b.cfg"], b"")), "a.cfg and b.cfg"),
        ("r.zip", lambda: zipped({"r.cfg": b"", "r.dat": b""})[:-9], "truncated"),
        ("r.cff", lambda: b"--- file type: CFG ---\n", "no CFG section with a DAT"),
        ("r.cfg", lambda: b"", "has no DAT file"),
        ("r.dat", lambda: b"", "has no CFG file"),
        ("r.txt", lambda: b"", "ends in one of"),
        ("huge.cff", lambda: b"", "over the limit of 128"),
    ],
)
def test_a_bad_container_is_refused_in_little_memory(tmp_path, name, content, cause):
    with (tmp_path / name).open("wb") as file:
        file.write(content())
        file.truncate(1 << 40 if "huge" in name else None)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


SMALL_A = currents(170, "live", 900, rate_hz=1000, lasts_s=0.15, at_s=0.11)
SEEDS = [
    files(SMALL_A, [(1000, None)], form, year, stamps_only=only)
    for year, form in FORMS
    for only in (False, True)
]
ODD = [
    b"",
    b"0",
    b"-1",
    b"1e308",
    b"1e-308",
    b"nan",
    b"inf",
    b"9" * 30,
    b"\n",
    b",",
    b"\xff\xff",
    b"S",
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 10**6), st.integers(0, 5), st.sampled_from(ODD) | st.binary(max_size=4)
    ),
    max_size=3,
)


def edited(content, edits):
    for place, length, new in edits:
        at = place % (len(content) + 1)
        content = content[:at] + new + content[at + length :]
    return content


def read_or_refused(read):
    try:
        record = read()
    except InputError as error:
        return str(error)
    found = [each for part in record.segments for each in find_operations(part, RATINGS)]
    return all(0 <= each.i2t_a2s < np.inf for one in found for each in one.insertions.values())


@pytest.mark.filterwarnings("error")
@settings(max_examples=600)
@given(st.sampled_from(SEEDS), EDITS, EDITS)
def test_fuzzed_parts_are_read_or_refused(seed, cfg_edits, dat_edits):
    parts = Parts(edited(seed[0], cfg_edits), edited(seed[1], dat_edits))
    assert read_or_refused(lambda: comtrade.parse(parts, [2, 3, 4], "utf-8"))


@settings(max_examples=200)
@given(seed=st.sampled_from(SEEDS), suffix=st.sampled_from([".zip", ".cff"]), edits=EDITS)
def test_fuzzed_containers_are_read_or_refused(tmp_path, seed, suffix, edits):
    path = save(tmp_path / "r", *seed, suffix)
    path.write_bytes(edited(path.read_bytes(), edits))
    assert read_or_refused(lambda: read(path))


def test_the_command_uses_the_breakers_channels_and_draws_names_as_text(tmp_path, capsys):
    config = configure(tmp_path, records='{ folder = ".", channels = [4, 3, "IA"] }')
    path = save(tmp_path / r"a$\x$", *files(currents(170, "live", "live")))
    command = ["record", "--config", str(config), "q1", str(path), "--json"]
    assert main([*command, "--plot", str(tmp_path / "r.svg")]) == 0
    [closing] = json.loads(capsys.readouterr().out)
    assert (closing["pole"], closing["frees"]) == ("C", ["A", "B"])
    drawn = (tmp_path / "r.svg").read_text()
    for text in (r"a$\x$", f"Pole C: {closing['i2t_a2s']:.0f} A²s booked", "no bypass seen"):
        assert text in drawn
