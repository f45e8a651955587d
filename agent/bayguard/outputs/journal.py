"""The log: one line a message, with its priority, and with a ration for any that repeats."""

import contextlib
import logging
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from logging.handlers import QueueHandler, QueueListener
from queue import Full, Queue

WINDOW_S = 600
MOST_ALIKE, MOST_KINDS = 20, 2000  # in a window
BACKLOG = 10_000
PRIORITIES = {"CRITICAL": 2, "ERROR": 3, "WARNING": 4}  # as sd-daemon(3) has them


class Rationed(QueueHandler):
    """Messages are alike if they differ only in figures and in what they quote."""

    def __init__(self, records: Queue[logging.LogRecord]) -> None:
        super().__init__(records)
        self._window, self._counts, self._left_out = 0, Counter[str](), 0

    def emit(self, record: logging.LogRecord) -> None:
        if (window := int(time.monotonic() // WINDOW_S)) != self._window:
            if self._left_out:
                told = f"{self._left_out} repeats were left out of the log"
                super().emit(logging.makeLogRecord({"msg": told, "levelname": "WARNING"}))
            self._window, self._counts, self._left_out = window, Counter(), 0
        asset, _, rest = record.getMessage().partition(": ")
        kind = asset + re.sub(r"'.*|[\d.]+", "", rest)[:60]
        if kind in self._counts or len(self._counts) < MOST_KINDS:
            self._counts[kind] += 1
        if not 0 < self._counts[kind] <= MOST_ALIKE:
            self._left_out += 1
            return
        if self._counts[kind] == MOST_ALIKE:
            record.msg = f"{record.msg} (its repeats are left out for up to {WINDOW_S // 60} min)"
        super().emit(record)

    def enqueue(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(Full):
            super().enqueue(record)


class _ForJournal(logging.Formatter):
    """The journal adds the time, and takes each line for a message."""

    def format(self, record: logging.LogRecord) -> str:
        priority = PRIORITIES.get(record.levelname, 6)
        return "\n".join(f"<{priority}>{line}" for line in record.getMessage().splitlines())


@contextlib.contextmanager
def logging_aside() -> Iterator[None]:
    """Rule 9: a stalled journal must not hold up a decision, so another thread writes the log."""
    records, stream = Queue[logging.LogRecord](BACKLOG), logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    stream.setFormatter(_ForJournal() if _to_journal() else plain)
    logging.basicConfig(format="%(message)s", handlers=[Rationed(records)])
    logging.getLogger("bayguard").setLevel(logging.INFO)
    (writer := QueueListener(records, stream)).start()
    try:
        yield
    finally:
        with contextlib.suppress(Full):
            writer.stop()


def _to_journal() -> bool:
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
