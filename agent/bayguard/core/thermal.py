"""The poles' temperatures over time, kept as a journal so that a recent booking can be revised."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bayguard.core.corners import Corners
from bayguard.core.ledger import Booking
from bayguard.models.resistor import Stacks
from bayguard.models.runner import Array

REVISABLE_S = 3600
MOST_REVISABLE = 16  # bounds the work that one message can cause
HORIZON_S = 86_400
FORGOTTEN_TIME_CONSTANTS = 20
FORECAST_SLACK_K = 0.02  # so that the permit is there when the countdown ends


class Cooling(NamedTuple):
    elapsed_s: float
    ambient_c: float  # the mean over that time

    def longer(self, elapsed_s: float, ambient_c: float) -> "Cooling":
        total_s = self.elapsed_s + elapsed_s
        share = elapsed_s / total_s if total_s else 1
        return Cooling(total_s, self.ambient_c + share * (ambient_c - self.ambient_c))


NO_TIME = Cooling(0, 0)


@dataclass(frozen=True)
class Heating:
    closing: int | None
    at_s: float
    booking: Booking


@dataclass
class Journal:
    """A settled state, what has happened since, and the time that is not yet a full stride."""

    at_s: float
    settled_c: list[list[float]]
    entries: list[Cooling | Heating] = field(default_factory=list)
    pending: Cooling = NO_TIME


class Thermal:
    def __init__(self, corners: Corners, journal: Journal) -> None:
        self._corners = corners
        self._forgotten_s = FORGOTTEN_TIME_CONSTANTS * corners.model.manifest.time_constant_s
        self.at_s, self._pending = journal.at_s, journal.pending
        self._entries = list(journal.entries)
        # Before the entries, and after each, as far as they have been asked for.
        self._states_c: list[Array] = [np.array(journal.settled_c, np.float32)]

    @classmethod
    def starting(cls, corners: Corners, now_s: float, state_c: Array) -> "Thermal":
        return cls(corners, Journal(now_s, state_c.tolist()))

    def copy(self) -> "Thermal":
        """Of the present, without its past."""
        return Thermal(
            self._corners, Journal(self.at_s, self._latest_c().tolist(), [], self._pending)
        )

    def journal(self) -> Journal:
        return Journal(self.at_s, self._states_c[0].tolist(), list(self._entries), self._pending)

    def advance(self, now_s: float, ambient_c: float) -> None:
        """The model runs once a stride, however often this is called."""
        stride_s = self._corners.stride_s
        left_s = min(max(now_s - self.at_s, 0), self._forgotten_s)
        self.at_s = max(now_s, self.at_s)
        while left_s >= (room_s := stride_s - self._pending.elapsed_s):
            self._entries.append(self._pending.longer(room_s, ambient_c))
            self._pending, left_s = NO_TIME, left_s - room_s
            self._settle()
        self._pending = self._pending.longer(left_s, ambient_c)

    def book(self, closing: int | None, booking: Booking) -> None:
        """Heat the poles now, in place of any earlier booking of that closing."""
        others = [e for e in self._entries if not (closing and _closing(e) == closing)]
        self._rewrite([*others, self._pending, Heating(closing, self.at_s, booking)])
        self._pending = NO_TIME
        self._settle()

    def revisable(self) -> list[int]:
        return [closing for entry in self._entries if (closing := _closing(entry))]

    def revise(self, bookings: dict[int, Booking]) -> None:
        self._rewrite(
            [
                replace(entry, booking=bookings[entry.closing])
                if isinstance(entry, Heating) and entry.closing in bookings
                else entry
                for entry in self._entries
            ]
        )

    def now(self) -> Stacks:
        return self._cooled(self._latest_c(), self._pending)

    def outlook(self, ambient_c: float) -> Iterator[tuple[float, Stacks]]:
        """The stacks now and after each stride, if no closing comes, with the time from now."""
        later_s, stacks, stride = 0.0, self.now(), Cooling(self._corners.stride_s, ambient_c)
        while True:
            yield later_s, stacks
            later_s, stacks = later_s + stride.elapsed_s, self._cooled(stacks.state_c, stride)

    def wait_s(self, limit_c: float, ambient_c: float) -> float | None:
        """Until the peak falls to the limit at this ambient; None if that is beyond the horizon."""
        corners, stride_s = self._corners, self._corners.stride_s

        def cool_enough(state_c: Array) -> bool:
            return corners.peak_c(state_c) <= limit_c - FORECAST_SLACK_K

        def stride(index: int, elapsed_s: float = stride_s) -> Array:
            """The same steps as `advance` will take."""
            begun = NO_TIME if index else self._pending
            return self._cooled(
                states_c[index], begun.longer(max(0, elapsed_s - begun.elapsed_s), ambient_c)
            ).state_c

        if not cool_enough(corners.uniform(ambient_c)):
            return None
        states_c = [self._latest_c()]
        while len(states_c) == 1 or not cool_enough(states_c[-1]):
            if len(states_c) * stride_s > min(HORIZON_S, self._forgotten_s):
                return None
            for _ in range(8):
                states_c.append(stride(len(states_c) - 1))
        last = bisect_left(states_c, True, lo=1, key=cool_enough) - 1
        within_s = bisect_left(
            range(int(stride_s) + 1), True, key=lambda s: cool_enough(stride(last, s))
        )
        return max(0, last * stride_s + within_s - self._pending.elapsed_s)

    def _cooled(self, state_c: Array, cooling: Cooling) -> Stacks:
        return self._corners.cool(state_c, cooling.ambient_c, cooling.elapsed_s)

    def _latest_c(self) -> Array:
        self._work_out(len(self._entries))
        return self._states_c[-1]

    def _work_out(self, entries: int) -> None:
        for entry in self._entries[len(self._states_c) - 1 : entries]:
            if isinstance(entry, Cooling):
                self._states_c.append(self._cooled(self._states_c[-1], entry).state_c)
            else:
                self._states_c.append(self._corners.book(self._states_c[-1], entry.booking))

    def _rewrite(self, entries: list[Cooling | Heating]) -> None:
        """The model will run again from the first entry that differs."""
        same = 0
        while same < min(len(entries), len(self._entries)) and entries[same] == self._entries[same]:
            same += 1
        self._entries = entries
        del self._states_c[same + 1 :]

    def _settle(self) -> None:
        while self._entries:
            first, revisable_s = self._entries[0], min(REVISABLE_S, self._forgotten_s)
            crowded = sum(isinstance(entry, Heating) for entry in self._entries) > MOST_REVISABLE
            if isinstance(first, Heating) and self.at_s - first.at_s < revisable_s and not crowded:
                return
            self._work_out(1)
            del self._entries[0], self._states_c[0]


def _closing(entry: Cooling | Heating) -> int | None:
    return entry.closing if isinstance(entry, Heating) else None
