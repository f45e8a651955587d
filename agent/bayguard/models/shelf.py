"""Installed models. Each name is a link to one of its versions, and so changes at once."""

import os
import shutil
import tempfile
from pathlib import Path

from bayguard.errors import CheckError, InputError
from bayguard.models.manifest import FILE_NAME
from bayguard.models.runner import read_own

SHELF = "models"  # the folder, beside the configuration
KEPT = 5  # versions of each


class Slot:
    def __init__(self, link: Path) -> None:
        self.link = link = link.parent.resolve() / link.name
        self._folder = link.parent / ".versions" / link.name

    @property
    def current(self) -> Path | None:
        return self.link.resolve() if self.link.is_symlink() else None

    @property
    def versions(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*"), key=lambda each: int(each.name))

    def previous(self) -> Path:
        versions = self.versions
        if self.current not in versions[1:]:
            raise CheckError(f"{self.link} has no earlier version")
        return versions[versions.index(self.current) - 1]

    def add(self, source: Path) -> Path:
        """Copies what the agent reads, as a new version that is not yet in use."""
        if self.link.exists() and self.current not in self.versions:
            raise InputError(f"{self.link} was not installed by this command; choose another name")
        if not self.link.parent.exists():
            self.link.parent.mkdir()
            self.link.parent.chmod(0o755)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._tidy()
        with tempfile.TemporaryDirectory(prefix=".", dir=self._folder) as scratch:
            (copy := Path(scratch, "copy")).mkdir()
            for path in (source / FILE_NAME, *source.glob("*.onnx")):
                (copy / path.name).write_bytes(read_own(path))
            for path in (*copy.iterdir(), copy, self._folder, self._folder.parent):
                path.chmod(0o755 if path.is_dir() else 0o644)  # the agent is another user
                _sync(path)
            number = max((int(each.name) for each in self.versions), default=0) + 1
            return copy.rename(self._folder / str(number))

    def switch(self, version: Path | None) -> None:
        _sync(self._folder)
        if version is None:
            self.link.unlink()
        else:
            (new := self._folder / ".link").unlink(missing_ok=True)
            new.symlink_to(version.relative_to(self.link.parent))
            new.replace(self.link)
        _sync(self.link.parent)

    def _tidy(self) -> None:
        """Those that were rolled back go too, so that no rollback returns to one."""
        if self.current in (versions := self.versions):
            end = versions.index(self.current) + 1
            for version in (*versions[:end][: 1 - KEPT], *versions[end:]):
                shutil.rmtree(version)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
