"""Finds a record's closings in a process of its own, so that neither its time nor its memory
is the daemon's (rule 9)."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

from bayguard.config.breakers import BreakerSettings
from bayguard.core.operations import Operation, find_operations
from bayguard.errors import InputError
from bayguard.sources import comtrade
from bayguard.sources.comtrade import files

MOST_OPERATIONS = 16
PATIENCE_S = 120

Result = tuple[float, list[Operation]]  # when the record starts, by its own clock


def operations(record: comtrade.Record, settings: BreakerSettings) -> list[Operation]:
    found = [each for part in record.segments for each in find_operations(part, settings)]
    if len(found) > MOST_OPERATIONS:
        raise InputError(f"shows {len(found)} closings, over the limit of {MOST_OPERATIONS}")
    return found


def read_apart(path: Path, settings: BreakerSettings) -> Result:
    """Blocks until it is done."""
    command, job = [sys.executable, "-P", "-m", __name__], pickle.dumps((path, settings))
    try:
        done = subprocess.run(command, input=job, capture_output=True, timeout=PATIENCE_S)
    except subprocess.TimeoutExpired:
        raise InputError(f"was not read within {PATIENCE_S} s") from None
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(last_words or f"its reader ended with code {done.returncode}")
    result: Result = pickle.loads(done.stdout)
    return result


def _main() -> None:
    os.nice(19)
    path, settings = pickle.load(sys.stdin.buffer)
    try:
        record = comtrade.parse(
            files.load(path), settings.records.channels, settings.records.encoding
        )
        pickle.dump((record.start_s, operations(record, settings)), sys.stdout.buffer)
    except (InputError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main()
