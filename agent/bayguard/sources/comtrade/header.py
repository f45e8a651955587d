"""What a CFG says of the samples."""

import io
import math
import re
from datetime import UTC
from itertools import pairwise
from typing import NamedTuple

from bayguard.errors import InputError
from bayguard.sources.comtrade.channels import Channel

MOST_SAMPLES = 5_000_000
MOST_CHANNELS = 9999  # of each kind
FORMS = ("ASCII", "BINARY", "BINARY32", "FLOAT32")


class Header(NamedTuple):
    of_1991: bool
    form: str
    channels: list[Channel]
    statuses: int
    rates: list[tuple[float, int]]  # in hertz, or 0 for stamps alone; with the last sample of each
    tick_s: float  # of the time stamps
    start_s: float

    @property
    def samples(self) -> int:
        return self.rates[-1][1]


def parse(text: str) -> Header:
    import comtrade  # it imports pandas if there is any, and the daemon parses no record itself

    title, _, body = io.StringIO(text.lstrip(), newline=None).read().partition("\n")
    # The package reads a revision that it does not know, such as 1997 or 2011, as 1991.
    # What 2013 added to 1999's lines is not needed.
    of_1991 = not re.fullmatch(r".*,.*, *(?!1991)\d{4}[ ,\t]*", title[-1000:])
    counts = re.match(r" *(\d{1,9}) *, *(\d{1,9}) *A *, *(\d{1,9}) *D", body, re.I)
    if not counts or int(counts[1]) != int(counts[2]) + int(counts[3]):
        raise InputError("CFG line 2 is not a count of channels that adds up, such as 12,8A,4D")
    if max(int(counts[2]), int(counts[3])) > MOST_CHANNELS:
        raise InputError(f"has more than the limit of {MOST_CHANNELS} channels of a kind")

    cfg, lines = (
        comtrade.Cfg(ignore_warnings=True),
        io.StringIO(body := f",,{1991 if of_1991 else 1999}\n{body}"),
    )
    try:
        cfg.read(lines)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        line = body.count("\n", 0, max(0, lines.tell() - 1)) + 1
        raise InputError(
            f"CFG line {line} is cut short, or not as the standard has it: {error}"
        ) from error

    start = cfg.start_timestamp
    century = 0 if start.year >= 100 else 1900 if start.year >= 70 else 2000
    head = Header(
        of_1991,
        cfg.ft.upper(),
        [Channel.of(number, each) for number, each in enumerate(cfg.analog_channels, start=1)],
        cfg.status_count,
        [(0 if cfg.timestamp_critical else hz, last) for hz, last in cfg.sample_rates],
        cfg.time_base * cfg.timemult,
        start.replace(year=start.year + century, tzinfo=UTC).timestamp(),
    )
    _check(head)
    return head


def _check(head: Header) -> None:
    if head.form not in FORMS:
        raise InputError(
            f"its CFG gives the form {head.form[:20]!r}, not one of {', '.join(FORMS)}"
        )
    lasts = [0, *(last for _, last in head.rates)]
    if len(lasts) < 2 or any(first >= last for first, last in pairwise(lasts)):
        raise InputError("its CFG gives no samples for one of its rates")
    if head.samples > MOST_SAMPLES:
        raise InputError(f"has {head.samples} samples, over the limit of {MOST_SAMPLES}")
    if not all(0 <= hz < math.inf for hz, _ in head.rates):
        raise InputError("its CFG gives an impossible sample rate")
