"""Reads some channels from a DAT, and makes sure that all of it is there."""

import io
import math

import numpy as np

from bayguard.core.waveform import Samples
from bayguard.errors import InputError
from bayguard.sources.comtrade.channels import Channel
from bayguard.sources.comtrade.header import Header

PADDING = b"\x1a\x00 \t\r\n"
BINARY = {"BINARY": ("<i2", -(2**15)), "BINARY32": ("<i4", -(2**31)), "FLOAT32": ("<f4", math.nan)}
ASCII_MISSING = 99_999


def read(dat: bytes, head: Header, chosen: list[Channel]) -> tuple[Samples | None, Samples]:
    """The time stamps, if it has them, and a row of raw values for each channel; NaN if missing."""
    numbers, stamps, raw = (_ascii if head.form == "ASCII" else _binary)(dat, head, chosen)
    if len(jumps := np.flatnonzero(np.diff(numbers) != 1)):
        at = int(jumps[0])
        raise InputError(
            f"its samples are numbered {numbers[at]:.0f} and then {numbers[at + 1]:.0f}"
        )
    return stamps, raw


def _ascii(
    dat: bytes, head: Header, chosen: list[Channel]
) -> tuple[Samples, Samples | None, Samples]:
    dat = dat.removeprefix(b"\xef\xbb\xbf").strip(PADDING)
    fields, first = 2 + len(head.channels) + head.statuses, io.BytesIO(dat).readline(1 << 20)
    stamped = any(field.strip() for field in first.split(b",")[1:2])
    # A line may end in a comma. This also bounds the rows, before any is parsed.
    commas = fields - 1 + (first.count(b",") == fields and first.rstrip().endswith(b","))
    found = dat.count(b",")
    if found != commas * head.samples:
        raise _mismatch(found / commas, head)
    columns = [0, *(1 + each.number for each in chosen), *[1] * stamped]
    table = _numbers(dat, columns)
    if table.shape[1] != head.samples or (commas < fields and dat.endswith(b",")):
        raise InputError("its DAT has lines that are cut short, or of differing lengths")
    raw = table[1 : 1 + len(chosen)]
    for row, channel in zip(raw, chosen, strict=True):
        for marker in (ASCII_MISSING, 999_999):  # 1991's has a digit more
            row[(row == marker) & (marker > channel.highest)] = math.nan
    return table[0], table[-1] if stamped else None, raw


def _numbers(dat: bytes, columns: list[int]) -> Samples:
    """Nearly all recorders write integers, which parse far faster."""
    for kind in (np.int64, np.float64):
        text = io.TextIOWrapper(io.BytesIO(dat), "latin-1")
        try:
            table = np.loadtxt(text, kind, None, ",", usecols=columns, ndmin=2)
        except ValueError as error:
            trouble = error
        else:
            return table.T.astype(float)
    raise InputError(f"its DAT has a value that is missing or no number: {trouble}")


def _binary(
    dat: bytes, head: Header, chosen: list[Channel]
) -> tuple[Samples, Samples | None, Samples]:
    value, missing = BINARY[head.form]
    layout = np.dtype(
        [
            ("number", "<u4"),
            ("stamp", "<u4"),
            ("values", value, (len(head.channels),)),
            ("statuses", "<u2", (math.ceil(head.statuses / 16),)),
        ]
    )
    size = head.samples * layout.itemsize
    if len(dat) < size or dat[size:].strip(PADDING):
        raise _mismatch(len(dat) / layout.itemsize, head)
    table = np.frombuffer(dat, layout, head.samples)
    with np.errstate(invalid="ignore"):
        raw = np.array([table["values"][:, each.number - 1] for each in chosen], np.float64)
    if not head.of_1991:  # whose marker, 0xFFFF, recorders also use for a plain -1
        raw[raw == missing] = math.nan
    return table["number"].astype(float), table["stamp"].astype(float), raw


def _mismatch(found: float, head: Header) -> InputError:
    trouble = "truncated" if found < head.samples else "inconsistent"
    return InputError(
        f"is {trouble}: its CFG lists {head.samples} samples, and its DAT holds {found:.8g}"
    )
