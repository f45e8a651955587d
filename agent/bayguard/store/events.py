"""The log of events, which is also the outbox."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from pydantic_core import from_json, to_json

from bayguard.core.readings import Payload

DATABASE = "bayguard.db"
KEPT = 100_000
PRUNED = 1000  # at a time, because choosing them reads the whole table
PAGE = 200


def append(database: sqlite3.Connection, events: list[Payload], undelivered_seq: int) -> None:
    """When it is full, refusals go first, then what has been delivered, and alarms last."""
    rows = [(event["seq"], to_json(event).decode()) for event in events]
    database.executemany("REPLACE INTO events VALUES (?, ?)", rows)
    if (
        rows
        and (excess := database.execute("SELECT count(*) FROM events").fetchone()[0] - KEPT) > 0
    ):
        database.execute(
            """
            DELETE FROM events WHERE seq IN (
                SELECT seq FROM (SELECT seq, json_extract(json, '$.kind') AS kind FROM events)
                ORDER BY kind != 'refused', seq >= :undelivered,
                         seq >= :undelivered AND kind != 'closing', seq
                LIMIT :rows)
            """,
            {"undelivered": undelivered_seq, "rows": excess + PRUNED},
        )


def page(folder: Path, first_seq: int) -> list[Payload]:
    """It writes nothing, so it works beside a running agent, and on a full disk."""
    address = f"{(folder / DATABASE).as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        query = "SELECT json FROM events WHERE seq >= ? ORDER BY seq LIMIT ?"
        rows = database.execute(query, (first_seq, PAGE)).fetchall()
    return [from_json(event) for (event,) in rows]


def read(folder: Path) -> Iterator[Payload]:
    """By pages, so that a slow reader never holds up the agent's writes."""
    first_seq = 1
    while events := page(folder, first_seq):
        yield from events
        first_seq = events[-1]["seq"] + 1
