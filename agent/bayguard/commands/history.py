import json
import sqlite3
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from bayguard import control, trends
from bayguard.core.readings import Payload
from bayguard.errors import CheckError, InputError
from bayguard.outputs.telling import told
from bayguard.store import events
from bayguard.tables.writing import write_columns

EVENT_COLUMNS = ("time", "seq", "asset", "kind", "by", "what")
TREND_COLUMNS = ("time", *trends.Sample._fields[1:])


def main(arguments: Namespace) -> None:
    state_dir = control.folder_of(arguments.config)
    exporting = arguments.csv or arguments.trends
    if (last := 50 * (not exporting) if arguments.last is None else arguments.last) < 0:
        raise InputError("--last cannot be negative")
    wanted: Iterable[Payload] = (
        row
        for row in (_samples(state_dir) if arguments.trends else events.read(state_dir))
        if arguments.asset in (None, row["asset"]) and (row.get("by") or not arguments.people)
    )
    try:
        rows = iter(deque(wanted, last) if last else wanted)
        if arguments.json:
            sys.stdout.writelines(f"{json.dumps(row)}\n" for row in rows)
        elif arguments.trends:
            _write_csv(TREND_COLUMNS, rows)
        elif arguments.csv:
            _write_csv(EVENT_COLUMNS, (event | {"what": told(event)} for event in rows))
        else:
            sys.stdout.writelines(
                "{time} {seq:>6} {asset:<8} ".format_map(e) + f"{told(e)}\n" for e in rows
            )
    except (sqlite3.Error, ValueError) as error:
        raise CheckError(f"cannot read a history in {state_dir}: {error}") from error


def _samples(state_dir: Path) -> Iterator[Payload]:
    for time_s, *values in trends.read(state_dir):
        time = datetime.fromtimestamp(int(time_s), UTC).isoformat().replace("+00:00", "Z")
        yield dict(zip(TREND_COLUMNS, (time, *values), strict=True))


def _write_csv(columns: tuple[str, ...], rows: Iterator[Payload]) -> None:
    write_columns(sys.stdout, [[name] for name in columns])
    while batch := list(islice(rows, 4096)):
        cells = ([row.get(name) for row in batch] for name in columns)
        write_columns(
            sys.stdout, [["" if each is None else str(each) for each in column] for column in cells]
        )
