"""Temperatures and estimates over time, in a database of their own. No permit rests on it."""

import contextlib
import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

DATABASE = "trends.db"
KEPT = 2_000_000
PAGE = 5000  # a reader lets go after so many rows, so that it never holds up the writer


class Sample(NamedTuple):
    time_s: float  # by the wall clock
    asset: str
    permit: bool | None = None
    closings: int | None = None
    hot_spot_a_c: float | None = None
    hot_spot_b_c: float | None = None
    hot_spot_c_c: float | None = None
    peak_c: float | None = None
    ambient_c: float | None = None
    estimate_kv: float | None = None
    low_kv: float | None = None
    high_kv: float | None = None


def append(folder: Path, samples: list[Sample]) -> None:
    """A damaged file is set aside, so that the next write starts a new one."""
    try:
        with (
            contextlib.closing(sqlite3.connect(folder / DATABASE, timeout=5)) as database,
            database,
        ):
            # With no index a write touches few pages, and the newest rows are still quick to find.
            database.execute("PRAGMA journal_mode = TRUNCATE")
            database.execute(f"CREATE TABLE IF NOT EXISTS samples ({', '.join(Sample._fields)})")
            places = ", ".join("?" * len(Sample._fields))
            database.executemany(f"INSERT INTO samples VALUES ({places})", samples)
            database.execute("DELETE FROM samples WHERE rowid <= last_insert_rowid() - ?", [KEPT])
    except sqlite3.DatabaseError as error:
        if type(error) is sqlite3.DatabaseError:  # its subclasses are the passing faults
            (folder / DATABASE).replace(folder / f"damaged-{DATABASE}")
        raise


def read(folder: Path) -> Iterator[Sample]:
    place = 0
    while rows := _ask(folder, f"SELECT rowid, * FROM samples WHERE rowid > ? LIMIT {PAGE}", place):
        yield from (Sample._make(row[1:]) for row in rows)
        place = rows[-1][0]


def recent(folder: Path, breaker: str, since_s: float) -> list[Any]:
    """For a chart: the time, the count of closings, the poles' hot spots and the peak."""

    def time_s(place: int) -> float:
        return float(
            _ask(folder, "SELECT time_s FROM samples WHERE rowid >= ? LIMIT 1", place)[0][0]
        )

    ends = "SELECT (SELECT min(rowid) FROM samples), (SELECT max(rowid) FROM samples)"
    [(first, last)] = _ask(folder, ends) or [(1, 0)]
    query = """
        SELECT time_s, closings, hot_spot_a_c, hot_spot_b_c, hot_spot_c_c, peak_c FROM samples
        WHERE rowid >= ? AND asset = ? AND time_s >= ? AND permit NOT NULL ORDER BY time_s
    """
    start = bisect_left(range(last + 1), since_s, first, key=time_s) if last else 0
    return _ask(folder, query, start, breaker, since_s)


def _ask(folder: Path, query: str, *values: object) -> list[Any]:
    if not (path := folder / DATABASE).exists():
        return []
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(query, values).fetchall()
