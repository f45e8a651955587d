"""Which closing a recorder saw, when all that it gives is the time by its own clock (rule 5).

That clock can only choose among closings that were counted. It never dates a booking.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

from bayguard.config.breakers import BreakerSettings
from bayguard.core.ledger import Closing, Ledger, Waveform
from bayguard.core.operations import SPREAD_S, Operation
from bayguard.core.thermal import REVISABLE_S

STREAM_TOLERANCE_S = 2
UNTRUSTED = "is not trusted (trust_mqtt_waveforms)"
UNCONFIRMED = "has a clock offset that is neither configured nor confirmed"


class Sighting(NamedTuple):
    source: Literal["record", "stream"]
    operation: Operation
    stamp_s: float  # by the recorder's clock
    at_s: float  # the same in the core's time, if that clock has no offset


class Verdict(NamedTuple):
    doubt: str | None  # why it did not lower the whole booking
    closing: int | None = None
    clock_offset_s: float | None = None


class Terms(NamedTuple):
    offset_s: float | None
    tolerance_s: float
    latest_s: float  # how long after its closing it may come
    distrust: str | None


def enter(
    ledger: Ledger, sighting: Sighting, now_s: float, settings: BreakerSettings
) -> tuple[Closing, list[Waveform]] | None:
    """Its closing and what it shows of each pole, or None for a repeat."""
    terms = _terms(ledger, sighting, settings)
    waveforms = _waveforms(sighting, terms)
    if any(ledger.knows(each) for each in waveforms):
        return None
    source = sighting.source
    unseen = [each for each in ledger.closings if source not in each.stamps_s]
    again = [  # records may overlap
        each
        for each in ledger.closings
        if source in each.stamps_s and abs(each.stamps_s[source] - sighting.stamp_s) <= SPREAD_S
    ]
    recent = [each for each in unseen if each.at_s >= now_s - terms.latest_s]
    fits = [
        each
        for each in again + unseen
        if terms.offset_s is not None and each.spans(waveforms[0].at_s, terms.tolerance_s)
    ]
    # Failing all else, the latest closing is where more heat does the most harm.
    closing = next(iter(fits or again or recent[::-1]), None) or ledger.open(now_s)
    closing.stamps_s[source] = sighting.stamp_s
    for waveform in waveforms:
        closing.attach(waveform)

    unsure = [
        e for e in ledger.closings if e.clock_offset_s is None and e.at_s >= now_s - REVISABLE_S
    ]
    if source == "record" and closing.stepped and closing.timed and [closing] in (fits, unsure):
        closing.clock_offset_s = sighting.at_s - closing.at_s
    return closing, waveforms


def _terms(ledger: Ledger, sighting: Sighting, settings: BreakerSettings) -> Terms:
    if sighting.source == "stream":
        distrust = None if settings.trust_mqtt_waveforms else UNTRUSTED
        return Terms(0, STREAM_TOLERANCE_S, settings.match_s, distrust)
    assert settings.records
    offset_s, tolerance_s = settings.records.clock_offset_s, settings.records.clock_tolerance_s
    shown_s = [each.clock_offset_s for each in ledger.closings if each.clock_offset_s is not None]
    if offset_s is None and len(shown_s) >= 2 and abs(shown_s[-1] - shown_s[-2]) <= tolerance_s:
        offset_s = shown_s[-1]
    return Terms(offset_s, tolerance_s, REVISABLE_S, UNCONFIRMED if offset_s is None else None)


def _waveforms(sighting: Sighting, terms: Terms) -> list[Waveform]:
    operation, at_s = sighting.operation, sighting.at_s - (terms.offset_s or 0)
    digest = f"{sighting.source} {sighting.stamp_s:.3f} {operation.digest}"
    blank = Waveform(digest, "", None, 0, None, at_s, terms.tolerance_s, terms.distrust)
    return [
        replace(blank, pole=pole, i2t_a2s=each.i2t_a2s, doubt=each.doubt)
        for pole, each in operation.insertions.items()
    ] + [replace(blank, pole=pole, idle=True) for pole in operation.idle]
