"""Finds the breaker's closings in the currents of all three poles, and the poles that sat out."""

import hashlib
import math
from typing import NamedTuple

import numpy as np

from bayguard.config.breakers import Ratings
from bayguard.config.signals import POLES
from bayguard.core.waveform import QUIET, SLOWEST_RATE_HZ, Insertion, Samples, as_one, find_closings

SPREAD_S = 0.1  # between the poles of one closing, even with controlled switching
UNEVEN = 0.01  # the most by which the sample rate may differ from its mean


class Segment(NamedTuple):
    """A stretch at one sample rate, with no gap."""

    times_s: Samples
    currents_a: Samples  # a row for each pole

    @property
    def rate_hz(self) -> float:
        return (len(self.times_s) - 1) / float(self.times_s[-1] - self.times_s[0])

    def between(self, start_s: float, end_s: float) -> "Segment":
        start, end = np.searchsorted(self.times_s, [start_s, end_s])
        return Segment(self.times_s[start:end], self.currents_a[:, start:end])


class Operation(NamedTuple):
    at_s: float
    insertions: dict[str, Insertion]  # by pole
    idle: str  # the poles that are shown to have taken no part
    digest: str


def find_operations(segment: Segment, ratings: Ratings) -> list[Operation]:
    found = [
        (_dated(insertion, segment), pole)
        for pole, current_a in zip(POLES, segment.currents_a, strict=True)
        for insertion in find_closings(current_a, segment.rate_hz, ratings)
    ]
    groups: dict[float, dict[str, list[Insertion]]] = {}
    first_s = -math.inf
    for insertion, pole in sorted(found, key=lambda each: each[0].at_s):
        if insertion.at_s > first_s + SPREAD_S:
            first_s = insertion.at_s
        groups.setdefault(first_s, {}).setdefault(pole, []).append(insertion)

    operations = []
    for at_s, group in groups.items():
        others = [pole for pole in POLES if pole not in group]
        single = len(group) == 1 and all(_sat_out(segment, p, at_s, ratings) for p in others)
        samples_a = segment.between(at_s, at_s + 1 / ratings.frequency_hz).currents_a
        digest = hashlib.sha256(samples_a.tobytes()).hexdigest()[:32]
        insertions = {pole: as_one(group[pole]) for pole in sorted(group)}
        operations.append(Operation(at_s, insertions, "".join(others) * single, digest))
    return operations


def _dated(insertion: Insertion, segment: Segment) -> Insertion:
    """A recorder that follows the grid's frequency has no fixed rate."""
    at_s = float(segment.times_s[round(insertion.at_s * segment.rate_hz)])
    around = segment.between(at_s - SPREAD_S, at_s + SPREAD_S)
    uneven = abs(around.rate_hz / segment.rate_hz - 1) > UNEVEN
    doubt = insertion.doubt or ("is sampled unevenly" if uneven else None)
    return insertion._replace(at_s=at_s, doubt=doubt)


def _sat_out(segment: Segment, pole: str, at_s: float, ratings: Ratings) -> bool:
    """It was closed already, or it stayed open. Silence counts only on a channel that works."""
    row, rate_hz = POLES.index(pole), segment.rate_hz
    if rate_hz < SLOWEST_RATE_HZ * 0.999 or segment.times_s[0] > at_s - SPREAD_S:
        return False
    quiet_a = QUIET * math.sqrt(2) * ratings.design_current_a
    cycle = round(rate_hz / ratings.frequency_hz)

    def loaded(current_a: Samples) -> Samples:
        """By cycle. Noise and a decaying offset have little at the power frequency."""
        cycles_a = current_a[len(current_a) % cycle :].reshape(-1, cycle)
        wave = np.exp(2j * np.pi * np.arange(cycle) / cycle)
        return np.asarray(4 / cycle * np.abs(cycles_a @ wave) > quiet_a)

    if loaded(segment.between(at_s - SPREAD_S, at_s).currents_a[row]).all():
        return True
    around_a = segment.between(at_s - SPREAD_S, at_s + SPREAD_S).currents_a[row]
    silent = segment.times_s[-1] >= at_s + SPREAD_S and np.ptp(around_a) <= quiet_a
    return bool(silent and loaded(segment.currents_a[row]).any())
