"""The state folder: one SQLite database, with one writer."""

import contextlib
import fcntl
import hashlib
import logging
import os
import sqlite3
import time
import zlib
from pathlib import Path
from typing import Self

from bayguard.core.readings import Payload
from bayguard.errors import CheckError
from bayguard.store import events
from bayguard.store.state import Rows, State, restored

FORMAT = 1
# No write-ahead log: one that lost its tail would pass for a whole, older history.
SCHEMA = f"""
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, sha256 BLOB, deflated BLOB);
    CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, json TEXT);
    PRAGMA user_version = {FORMAT};
"""

log = logging.getLogger(__name__)


class InUseError(CheckError):
    """Another process holds the state folder."""


class Store:
    """Whatever cannot be read, or may be out of date, loads as no history at all (rule 6)."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.fault: str | None = None  # why the last write failed
        self.set_aside: str | None = None  # news of a damaged file, for the caller to take away
        self._path = folder / events.DATABASE
        self._behind = folder / "behind"  # exists while the database lacks a failed write
        self._damage: Exception | None = None
        self._lock: int | None = None
        try:
            self._claim()
        except OSError:  # with no folder the agent must decide all the same
            if folder.is_dir():  # but one that it cannot lock may be another user's agent's
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release()

    def load(self) -> State:
        state = State()
        try:
            state = self._read()
        except (sqlite3.Error, OSError, ValueError, TypeError, zlib.error) as error:
            self._damage = error
        current = not os.path.exists(self._behind)  # noqa: PTH110 - Path.exists can raise
        try:
            self._writable().close()  # a store that is read-only could not have kept up
        except (sqlite3.Error, OSError) as error:
            self._failed(error)
        if self.fault or not current:
            log.warning("%s may have missed a write, so its history is not used", self._path)
            state.distrust()
        return state

    def save(self, rows: Rows, new_events: list[Payload], undelivered_seq: int) -> bool:
        try:
            with contextlib.closing(self._writable()) as database, database:
                _write(database, rows)
                events.append(database, new_events, undelivered_seq)
            self._behind.unlink(missing_ok=True)
        except (sqlite3.Error, OSError, InUseError) as error:
            self._failed(error)
            return False
        self.fault = None
        return True

    def _read(self) -> State:
        if not self._path.exists():
            return State()
        with contextlib.closing(sqlite3.connect(self._path)) as database:
            if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise CheckError(
                    f"{self._path} has format {found}, and this version reads up to {FORMAT}"
                )
            if (verdict := database.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise ValueError(verdict)
            stored = database.execute("SELECT name, sha256, deflated FROM state").fetchall()
        rows = {name: zlib.decompress(deflated) for name, _, deflated in stored}
        if any(_digest(name, rows[name]) != digest for name, digest, _ in stored):
            raise ValueError("the state does not match its checksum")
        return restored(rows) if rows else State()

    def _writable(self) -> sqlite3.Connection:
        """Opened for each write, so that a file that was deleted or replaced is noticed."""
        self._claim()
        if self._damage and self._path.exists():
            aside = self._path.rename(self.folder / f"damaged-{time.time_ns()}.db")
            self.set_aside = f"{aside}: {str(self._damage).splitlines()[0]}"
            log.error("a damaged store is set aside as %s", self.set_aside)
        self._damage = None
        database = sqlite3.connect(self._path, timeout=1)
        try:
            return database.executescript(SCHEMA).connection
        except sqlite3.Error:
            database.close()
            raise

    def _claim(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._lock is None or not os.path.samestat(os.fstat(self._lock), self.folder.stat()):
            self._release()
            self._lock = os.open(self.folder, os.O_RDONLY)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._release()
                raise InUseError(f"{self.folder} is in use by another bayguard") from None

    def _release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None

    def _failed(self, error: Exception) -> None:
        self.fault = f"{self._path}: {error}"
        if type(error) is sqlite3.DatabaseError:  # its subclasses are the passing faults
            self._damage = error
        with contextlib.suppress(OSError):
            self._behind.touch()


def _digest(name: str, row: bytes) -> bytes:
    return hashlib.sha256(f"{name} ".encode() + row).digest()


def _write(database: sqlite3.Connection, rows: Rows) -> None:
    """Only those that differ, and deflated, to spare the flash."""
    stored = dict(database.execute("SELECT name, sha256 FROM state"))
    for name, row in rows.items():
        if stored.pop(name, None) != (digest := _digest(name, row)):
            database.execute(
                "REPLACE INTO state VALUES (?, ?, ?)", (name, digest, zlib.compress(row, 1))
            )
    database.executemany("DELETE FROM state WHERE name IS ?", [[name] for name in stored])
