"""Keeps the result of each stage of a long job, so that an interrupted one resumes."""

import contextlib
import hashlib
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import torch

T = TypeVar("T")


class Stages:
    def __init__(self, folder: Path, *settings: object) -> None:
        """A result is used again only by the same settings and the same code."""
        digest = hashlib.sha256(repr((settings, version("torch"))).encode())
        for source in sorted(Path(__file__).parent.rglob("*.py")):
            digest.update(source.read_bytes())
        self.key, self._folder = digest.hexdigest()[:16], folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # loading a stage can run code

    def run(self, name: str, work: Callable[[], T]) -> T:
        """`work` must draw on no random numbers that another stage has drawn from."""
        path, started_s = self._folder / f"{self.key} {name}.pt", time.monotonic()
        if resumed := path.exists():
            result: T = torch.load(path, weights_only=False)
        else:
            torch.save(result := work(), unfinished := path.with_suffix(".part"))
            unfinished.replace(path)
        took = "kept from the last run" if resumed else f"{time.monotonic() - started_s:.0f} s"
        print(f"{name}: {took}", file=sys.stderr)
        return result

    def clear(self) -> None:
        for path in self._folder.glob(f"{'[0-9a-f]' * len(self.key)} *"):
            path.unlink()
        with contextlib.suppress(OSError):  # it holds something of the user's
            self._folder.rmdir()
