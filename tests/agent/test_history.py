"""Trends, their export, and the log."""

import asyncio
import csv
import io
import logging
import queue
import sqlite3
from datetime import UTC, datetime

import pytest

from bayguard import trends
from bayguard.cli import main
from bayguard.daemon.recorder import Recorder
from bayguard.outputs import journal
from bayguard.store import Store
from bayguard.trends import Sample
from support import configure


def recorded(bay, states):
    async def record():
        recorder = Recorder(bay.folder, 1)
        for now_s, state in states:
            recorder.note("breaker", "q1", state, now_s)
        await recorder._write()

    asyncio.run(record())
    return list(trends.read(bay.folder))


def test_a_resting_stack_is_sampled_hourly_and_a_closing_is_a_step(bay):
    states = [
        (now_s, bay.step(now_s) if now_s == 8000 else bay.at(now_s)) for now_s in range(0, 8200, 10)
    ]
    assert [
        (each.time_s, each.closings, round(each.hot_spot_a_c, -1)) for each in recorded(bay, states)
    ] == [
        *((now_s, 0, 20) for now_s in (0, 3600, 7200, 7990)),
        *((now_s, 1, 190) for now_s in (8000, 8060, 8120, 8180)),
    ]


def test_a_flapping_sensor_is_sampled_once_a_minute_at_most(bay):
    states = [(now_s, bay.at(now_s, ambient=[20, None, 30][now_s % 7 % 3])) for now_s in range(600)]
    assert len(recorded(bay, states)) == 10


def test_the_oldest_samples_go_and_the_file_stops_growing(tmp_path, monkeypatch):
    monkeypatch.setattr(trends, "KEPT", 3000)
    monkeypatch.setattr(trends, "PAGE", 700)
    sizes = []
    for start_s in range(100_000, 112_000, 1000):
        trends.append(tmp_path, [Sample(start_s + n, f"q{n % 2}", True, 0) for n in range(1000)])
        sizes.append((tmp_path / trends.DATABASE).stat().st_size)
    assert [each.time_s for each in trends.read(tmp_path)] == list(range(109_000, 112_000))
    assert sizes[-1] < 1.1 * sizes[4]
    assert [row[0] for row in trends.recent(tmp_path, "q1", 111_994)] == [111_995, 111_997, 111_999]
    assert [len(trends.recent(tmp_path, "q0", since_s)) for since_s in (0, 1e9)] == [1500, 0]


def test_a_damaged_file_is_set_aside(tmp_path):
    (tmp_path / trends.DATABASE).write_bytes(b"x" * 5000)
    with pytest.raises(sqlite3.DatabaseError):
        trends.append(tmp_path, [Sample(0, "q1")])
    trends.append(tmp_path, [Sample(1, "q1")])
    assert list(trends.read(tmp_path)) == [Sample(1, "q1")]


def test_events_and_trends_are_exported_whole_and_as_text(tmp_path, capsys):
    def exported(*options):
        assert main(["history", "--config", str(configure(tmp_path)), *options]) == 0
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    event = {
        "time": "2027-01-04T00:00:00.000Z",
        "asset": "q1",
        "kind": "bypass_ended",
        "by": '=1+1,"',
    }
    with Store(tmp_path / "state") as store:
        store.save({}, [event | {"seq": seq} for seq in range(1, 301)], 1)
    rows = exported("--csv")
    assert (len(rows), rows[0]["by"], rows[0]["what"]) == (
        300,
        "'=1+1,\"",
        'bypass ended; by =1+1,"',
    )
    noon_s = datetime(2027, 1, 4, 12, tzinfo=UTC).timestamp()
    trends.append(tmp_path / "state", [Sample(noon_s, "q1", ambient_c=-5.5), Sample(noon_s, "t1")])
    [row] = exported("--trends", "--asset", "q1")
    assert (row["time"], row["ambient_c"], row["peak_c"]) == ("2027-01-04T12:00:00Z", "-5.5", "")


def test_a_fault_that_repeats_is_rationed_and_hides_no_other(monkeypatch):
    records, now_s = queue.Queue(), 0
    monkeypatch.setattr(journal.time, "monotonic", lambda: now_s)
    log = logging.Logger("test")
    log.addHandler(journal.Rationed(records))
    for number in range(5000):
        log.warning("q1: refused %d: %r", number, "ab"[number % 2] * (number % 50))
    log.warning("q2: refused 1: ''")
    now_s = 600
    log.warning("q1: refused 1: ''")
    told = [record.getMessage() for record in records.queue]
    assert told[19].endswith("(its repeats are left out for up to 10 min)")
    assert told[20:] == [
        "q2: refused 1: ''",
        "4980 repeats were left out of the log",
        "q1: refused 1: ''",
    ]
