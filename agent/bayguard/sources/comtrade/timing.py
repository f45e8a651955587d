"""When each sample was taken."""

from itertools import pairwise

import numpy as np

from bayguard.core.waveform import Samples
from bayguard.errors import InputError
from bayguard.sources.comtrade.header import Header

MOST_STRETCHES = 1000
SAME_RATE = 0.05
FASTEST_HZ = 1e7


def stretches(head: Header, stamps: Samples | None) -> list[tuple[slice, Samples]]:
    """The samples at each rate, and their times from the record's first."""
    stated = all(hz for hz, _ in head.rates)
    times_s = _by_rates(head, stamps) if stated else _by_stamps(head, stamps)
    steps_s = np.diff(times_s)
    if len(stalls := np.flatnonzero(~((steps_s >= 1 / FASTEST_HZ) & (steps_s < 1e6)))):
        raise InputError(f"its time stalls or leaps after sample {stalls[0] + 1}")
    # Stamps are whole ticks, so their steps vary by one.
    slack_s = (
        1e-6 * steps_s[1:] if stated else SAME_RATE * steps_s[1:] + 1.5 * min(head.tick_s, 1e-5)
    )
    changes = np.flatnonzero(np.abs(np.diff(steps_s)) > slack_s) + 2
    if len(changes) >= MOST_STRETCHES:
        raise InputError(f"its sample rate changes more than the limit of {MOST_STRETCHES} times")
    spans = [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(times_s)])]
    return [(span, times_s[span]) for span in spans if span.stop - span.start > 1]


def _by_rates(head: Header, stamps: Samples | None) -> Samples:
    rates_hz, lasts = np.array(head.rates).T
    steps_s = np.repeat(1 / rates_hz, np.diff(lasts, prepend=0).astype(int))
    times_s = np.cumsum(steps_s) - steps_s[0]
    # The rates rule, and many recorders leave their stamps blank or let them wrap. But if there
    # are two accounts of the time, I²t is only as sure as their agreement.
    if stamps is not None and len(stamps) > 100 and (np.diff(stamps) > 0).all():
        stamped_s = (stamps[-1] - stamps[0]) * head.tick_s
        if not abs(stamped_s - times_s[-1]) <= SAME_RATE * times_s[-1]:
            raise InputError(
                f"is inconsistent: it lasts {times_s[-1]:.4g} s by its sample rate, "
                f"and {stamped_s:.4g} s by its time stamps"
            )
    return np.asarray(times_s)


def _by_stamps(head: Header, stamps: Samples | None) -> Samples:
    if stamps is None:
        raise InputError("gives neither a sample rate nor time stamps")
    return np.asarray((stamps - stamps[0]) * head.tick_s)
