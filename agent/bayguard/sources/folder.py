"""A relay's record folder: which records are in it, and which have been dealt with."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from bayguard.errors import InputError
from bayguard.sources.comtrade import files

MOST_ENTRIES = 100_000
DEEPEST = 3  # folders within folders, such as year, month and day

Listing = dict[str, Path]  # by a fingerprint of the record's names, sizes and dates


def listing(folder: Path) -> Listing:
    """Oldest first. A record that is still being written has a new fingerprint each time."""
    records: dict[str, list[tuple[int, int, str]]] = {}
    folders, entries = [(str(folder), 0)], 0
    for parent, depth in folders:
        with os.scandir(parent) as scan:
            for entry in scan:
                if (entries := entries + 1) > MOST_ENTRIES:
                    raise InputError(f"{folder} holds more than the limit of {MOST_ENTRIES} files")
                if entry.name.startswith("."):  # as copying tools name an unfinished file
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if depth < DEEPEST and os.access(entry.path, os.R_OK | os.X_OK):
                        folders.append((entry.path, depth + 1))
                elif (name := entry.path.lower()).endswith(files.SUFFIXES):
                    with contextlib.suppress(FileNotFoundError):
                        stat = entry.stat()
                        key = entry.path[:-4] if name.endswith(files.PAIR) else entry.path
                        records.setdefault(key, []).append(
                            (stat.st_mtime_ns, stat.st_size, entry.path)
                        )
    return {
        _fingerprint(parts): Path(min(part[2] for part in parts))
        for parts in sorted(map(sorted, records.values()))
    }


def _fingerprint(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def digest(path: Path) -> str | None:
    try:
        return files.load(path).digest
    except (InputError, OSError):
        return None


class Seen:
    """The fingerprints and digests of records that must change nothing more, one to a line.
    Lines are only added, so `commission` may add some while the daemon runs."""

    def __init__(self, state_dir: Path, breaker: str, folder: Path) -> None:
        self._path = state_dir / f"records-{breaker}.txt"
        self._folder_mark = _fingerprint(str(folder.resolve()))
        self.marks: set[str] = set()
        self._size = 0

    @property
    def knows_folder(self) -> bool:
        """Whether the old records in it have been dismissed."""
        return self._folder_mark in self.marks

    def refresh(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            if (size := self._path.stat().st_size) != self._size:
                self.marks |= set(self._path.read_text(encoding="latin-1").split())
                self._size = size

    def add(self, marks: Iterable[str | None]) -> None:
        new = {mark for mark in marks if mark} - self.marks
        self.marks |= new
        with self._path.open("a") as file:
            file.write("".join(f"\n{mark}" for mark in new))  # which also ends a torn line

    def dismiss(self, records: Listing) -> None:
        """With their contents, so that a copy under a new name or date is known too."""
        self.refresh()
        paths = [path for fingerprint, path in records.items() if fingerprint not in self.marks]
        self.add([*records, self._folder_mark])
        self.add(map(digest, paths))
