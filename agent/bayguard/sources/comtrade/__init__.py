"""Reads the three phase currents from a COMTRADE record (IEEE C37.111: 1991, 1999 and 2013).

The `comtrade` package parses the CFG. It pads a truncated DAT with zeros, and reads every
channel value by value, so the samples are read here.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayguard.core.operations import Segment
from bayguard.errors import InputError
from bayguard.sources.comtrade import channels, files, header, samples, timing


class Record(NamedTuple):
    start_s: float  # since 1970, by the recorder's clock
    channels: list[str]  # of poles A, B and C
    segments: list[Segment]


def read(path: Path, wanted: Sequence[int | str] | None, encoding: str) -> Record:
    """Without `wanted`, it looks for the phase currents."""
    try:
        return parse(files.load(path), wanted, encoding)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def parse(parts: files.Parts, wanted: Sequence[int | str] | None, encoding: str) -> Record:
    head = header.parse(parts.cfg.decode(encoding, errors="replace"))
    chosen = channels.choose(head.channels, wanted)
    stamps, raw = samples.read(parts.dat, head, chosen)
    with np.errstate(all="ignore"):  # what overflows is refused
        currents_a = np.array([each.amperes(row) for each, row in zip(chosen, raw, strict=True)])
        stretches = timing.stretches(head, stamps)
    segments = [Segment(times_s, currents_a[:, span]) for span, times_s in stretches]
    return Record(head.start_s, [str(each) for each in chosen], segments)
