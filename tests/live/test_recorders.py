"""A relay's record folder and a current stream, on the real process."""

import os
import shutil
import signal
import time

import pytest

from recorder import blocks, currents, files, save
from rig import ROOT_TOPIC, until
from support import means_c

HOURS_OFF_S = -3 * 3600
STREAM = ROOT_TOPIC + "breaker/q1/current"


@pytest.fixture
def folder(rig):
    rig.configure(
        records=f'{{ folder = "records", clock_offset_s = {HOURS_OFF_S} }}',
        trust_mqtt_waveforms=None,
    )
    (rig.folder / "records/2027").mkdir(parents=True)
    return rig.folder / "records"


def close(rig):
    rig.module.closings += 1
    closed_s = time.time()
    until(lambda: len(rig.events("closing")) == rig.module.closings and not rig.state["permit"])
    return closed_s


def recorded(closed_s, *poles):
    return files(currents(*poles), start_s=closed_s + HOURS_OFF_S - 0.3)


def test_rule_5_a_record_counts_once_it_is_complete_and_only_once(rig, folder):
    old = save(folder / "old", *recorded(0, 2400, 2400, 2400), ".zip")
    rig.start_permitted()
    cfg, dat = recorded(close(rig), "live", 170, "live")
    save(folder / "2027/new", cfg, dat[:20_000])
    time.sleep(2.5)
    assert (rig.events("record"), rig.module.permit) == ([], False)
    save(folder / "2027/new", cfg, dat)
    [event] = until(lambda: rig.events("record"))
    assert (event["file"], event["closing"], event["doubt"]) == ("2027/new.cfg", 1, None)
    assert event["clock_offset_s"] == pytest.approx(HOURS_OFF_S, abs=1)
    until(lambda: rig.module.permit)
    assert means_c(rig.fresh_state()) == pytest.approx([20, 22.3, 20], abs=0.3)

    rig.stop(signal.SIGKILL)
    shutil.copy(old, folder / "copy.zip")
    os.utime(old)
    save(folder / "again", cfg, dat, ".ZIC")
    save(folder / os.fsdecode(b"unc\xf6unted"), *recorded(time.time(), 170, 170, 170), ".cff")
    rig.start()
    until(lambda: len(rig.events("closing")) == 2 and len(rig.events("record")) > 1)
    assert [each["file"] for each in rig.events("record")][1:] == ["unc?unted.cff"]
    assert (rig.module.permit, rig.events("refused")) == (False, [])
    assert "record 2027/new.cfg; A 0 A²s" in rig.ask("history").stdout


def test_rule_5_a_truncated_record_is_refused_and_the_design_booking_stands(rig, folder):
    rig.start_permitted()
    cfg, dat = recorded(close(rig), 170, 170, 170)
    save(folder / "cut", cfg, dat[:-500])
    [event] = until(lambda: rig.events("refused"))
    assert event["cause"].startswith("cut.cfg: is truncated")
    assert (rig.module.permit, min(means_c(rig.state)) > 180) == (False, True)
    folder.rename(rig.folder / "gone")
    until(lambda: rig.alarm("records_lost"))


def test_records_that_came_while_it_was_stopped_are_old_once_it_is_commissioned(rig, folder):
    save(folder / "first", *recorded(0, 170, 170, 170))
    rig.start()  # never commissioned, so the agent itself finds what is old
    until(lambda: (rig.folder / "state/records-q1.txt").exists())
    rig.stop()
    save(folder / "second", *recorded(9, 170, 170, 170))
    rig.start_permitted()
    save(folder / "third", *recorded(close(rig), 170, 170, 170))
    assert [each["file"] for each in until(lambda: rig.events("record"))] == ["third.cfg"]


def test_rule_5_a_stream_lowers_what_it_shows_and_a_gap_changes_nothing(rig):
    rig.configure(current_stream="true")
    rig.start_permitted()
    sent = blocks(currents(170, 170, 170, at_s=1, lasts_s=1.5), 500)

    def play(first_s, lost=(), closes=True):
        for n, block in enumerate(sent):
            time.sleep(max(0, start_s + first_s + 0.1 * (n + 1) - time.monotonic()))
            rig.module.closings += closes and n == 10
            if n not in lost:
                rig.send(block | {"index": block["index"] + first_s * 5000}, STREAM)

    start_s = time.monotonic()
    play(0, lost=(9, 10), closes=False)
    assert (rig.events("closing"), rig.module.permit) == ([], True)
    play(2)
    until(lambda: rig.events("closing") and rig.state["permit"])
    play(int(time.monotonic() - start_s) + 4, lost=(10,))
    rig.send(b"{}", STREAM)
    until(lambda: rig.alarm("stream_lost"))
    assert "index: Field required" in rig.alarm("stream_lost", field="message")
    assert (len(rig.events("closing")), rig.state["cause"]) == (2, "hot")
    assert means_c(rig.state) == pytest.approx([193] * 3, abs=2)
