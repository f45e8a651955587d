"""One breaker as the outside sees it: its permit, wait, temperatures, events and alarms."""

import hashlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from bayguard.config.breakers import BreakerSettings
from bayguard.config.signals import POLES
from bayguard.core import interlock
from bayguard.core.alarms import Conditions
from bayguard.core.books import Saved
from bayguard.core.corners import Corners
from bayguard.core.countdown import Countdown
from bayguard.core.interlock import Decision, Facts
from bayguard.core.ledger import Closing
from bayguard.core.readings import Payload, Reading
from bayguard.core.thermometer import Thermometer
from bayguard.core.tracker import Tracker
from bayguard.errors import CheckError
from bayguard.models.resistor import ResistorModel

SAME_WAIT_S = 0.5  # forecasts are in whole seconds
HOT_WITHIN_K, HOT_DEADBAND_K = 30, 10
IDLE_TIME_CONSTANTS = 5


class Report(NamedTuple):
    decision: Decision
    wait_s: int | None = None
    details: Payload = {}


class Breaker:
    def __init__(
        self,
        settings: BreakerSettings,
        model: ResistorModel,
        modulus: Callable[[str], int],
        awaited: Reading,
        saved: Saved | None,
        emit: Callable[[Payload], None],
    ) -> None:
        self._settings, self.model, self._emit = settings, model, emit
        self._corners = Corners(model, settings)
        self.tracker = Tracker(settings, self._corners, modulus, awaited, saved, self._closed)
        self.books = self.tracker.books
        self._countdown = Countdown(self.tracker, settings.limit_c)
        self._thermometer = Thermometer(self.tracker, self._corners, settings.limit_c)
        self._roles = {signal: signal.role for signal in settings.signals}
        self._permit, self._counting = False, settings.counting
        described = settings.model_dump_json() + model.manifest.checksum
        self._digest = hashlib.sha256(described.encode()).hexdigest()[:32]

    def decide(self, now_s: float) -> Decision:
        self.tracker.advance(now_s)
        facts = Facts(
            self._lack(now_s, self._counting),
            self.peak_c(now_s),
            self._settings.limit_c,
            self.books.interval_left_s(),
            self.books.held_s(),
        )
        decision = interlock.decide(facts)
        self._permit = decision.permit
        if decision.permit:
            self.books.history.lost, self.books.history.closed_while_blocked = None, False
        return decision

    def barred(self) -> bool:
        """Whether the minimum interval alone refuses a permit, which takes no run of the model."""
        return self.books.interval_left_s() > 0

    def peak_c(self, now_s: float) -> float:
        return self._thermometer.read(now_s).peak_c + self.tracker.load_k

    def foresee(self, now_s: float) -> None:
        """Works the wait out for `saved`, whether or not the count can be read."""
        self.tracker.advance(now_s)
        self._cooling_s(now_s)

    def forecast_job(self, now_s: float) -> Callable[[], None] | None:
        """The slow part of the next report, if it has one."""
        return self._countdown.job(now_s) if self.decide(now_s).cause == "hot" else None

    def saved(self) -> Saved:
        now_s = self.books.thermal.at_s
        hot = self.peak_c(now_s) >= self._settings.limit_c
        cooled_s = self._countdown.known_release_s() if hot else None
        release_s = max(cooled_s or now_s, now_s + self.books.interval_left_s())
        return replace(self.books.saved(), settings=self._digest, release_s=release_s)

    def resume(self, now_s: float, saved: Saved) -> None:
        """Rule 6: new settings do not shorten the wait in force, by a reload or by a restart."""
        books, release_s = self.books, saved.release_s or now_s
        if saved.settings != self._digest and release_s > now_s:
            limit_c = self._settings.limit_c - self.tracker.load_k
            cooling_s = books.thermal.wait_s(limit_c, books.history.ambient_c) or 0
            waits_s = cooling_s, books.interval_left_s(), books.held_s()
            if release_s > now_s + max(waits_s) + SAME_WAIT_S:
                books.history.held_until_s = release_s
        self.decide(now_s)

    def outlook(self, now_s: float) -> Iterator[list[float]]:
        """Without end: the time from now, each pole's hot spot, and the peak."""
        for later_s, stacks in self.books.thermal.outlook(self.tracker.ambient_c(now_s)):
            peak_c = self._corners.peak_c(stacks.state_c) + self.tracker.load_k
            yield [later_s, *stacks.hot_spot_c[: len(POLES), 0].tolist(), peak_c]

    def report(self, now_s: float) -> Report:
        """Slower than `decide`, because it may forecast the wait."""
        decision, tracker = self.decide(now_s), self.tracker
        wait_s, estimate = self._wait_s(now_s, decision), self._thermometer.read(now_s)
        if decision.cause == "hot":
            notes = [f"assumed at its limit: {why}"] if (why := self.books.history.lost) else []
            if wait_s is None:
                notes.append(f"no release in sight at {tracker.ambient_c(now_s):g} °C ambient")
            decision = decision._replace(reason="; ".join([decision.reason, *notes]))
        inputs = {
            self._roles[signal]: reading.report(now_s)
            for readings in tracker.by_kind.values()
            for signal, reading in readings.items()
        }
        details = {
            "peak_c": round(estimate.peak_c + tracker.load_k, 2),
            "poles": estimate.poles,
            "closings": self.books.history.ledger.total,
            "inputs": inputs,
        }
        return Report(decision, wait_s, details)

    def conditions(self, now_s: float, standing: set[str]) -> Conditions:
        tracker, history, limit_c = self.tracker, self.books.history, self._settings.limit_c
        hot_spot_c = self._thermometer.read(now_s).hot_spot_c
        # The worst state is an assumption, and has its own alarm.
        assumed = history.lost is not None and not history.closed_while_blocked
        hot_c = limit_c - HOT_WITHIN_K - HOT_DEADBAND_K * ("resistor_hot" in standing)
        hot, uncounted = not assumed and hot_spot_c > hot_c, self.books.uncounted()
        conditions = {
            "resistor_hot": f"{hot_spot_c:.0f} °C of {limit_c:g} °C" if hot else None,
            "closed_while_blocked": f"closing {history.ledger.total}"
            if history.closed_while_blocked
            else None,
            "closing_uncounted": f"closing {uncounted.number}" if uncounted else None,
            "history_lost": history.lost,
            "position_lost": None,
            "current_lost": None,
        }
        for kind, readings in tracker.by_kind.items():
            name = "counter_lost" if kind == self._counting else f"{kind}_lost"
            lacking = [each for each in readings.values() if each.good(now_s) is None]
            conditions[name] = None
            if lacking:
                conditions[name] = next(filter(None, (each.loss(now_s) for each in lacking)), None)
                if not conditions[name]:  # it is awaited: a restart does not clear a standing alarm
                    del conditions[name]
        return conditions

    def commission(self, now_s: float, by: str, force: bool) -> Payload:
        tracker = self.tracker
        tracker.advance(now_s)
        if lack := self._lack(now_s, self._counting) or self._lack(now_s, "ambient"):
            raise CheckError(f"cannot read the {lack}")
        idle_s = IDLE_TIME_CONSTANTS * self.model.manifest.time_constant_s
        closed_s = self.books.history.closed_s
        if not force and closed_s is not None and now_s - closed_s < idle_s:
            raise CheckError(
                f"it may have closed {(now_s - closed_s) / 60:.0f} min ago, and takes "
                f"{idle_s / 60:.0f} min to reach ambient; add --force if you know it is cold"
            )
        tracker.commission()
        known = {
            "count": self.books.history.counts.get(POLES),
            "ambient_c": tracker.ambient_c(now_s),
        }
        self._emit(event := {"kind": "commission", "by": by, "forced": force, **known})
        return event

    def _lack(self, now_s: float, kind: str) -> str | None:
        for signal, reading in self.tracker.by_kind[kind].items():
            if reading.good(now_s) is None:
                return f"{kind} {signal.point}: {reading.loss(now_s) or 'not read yet'}"
        return None

    def _closed(self, closing: Closing) -> None:
        facts = {"number": closing.number, "count": closing.count, "permitted": self._permit}
        self._emit({"kind": "closing", **facts})
        self.books.history.closed_while_blocked = not self._permit
        # A second closing in the same poll is judged by this one.
        self._permit = not self.barred() and self.decide(closing.at_s).permit

    def _wait_s(self, now_s: float, decision: Decision) -> int | None:
        if decision.permit:
            return 0
        if decision.cause == "blind":
            return None
        if (cooling_s := self._cooling_s(now_s)) is None:
            return None
        return max(1, math.ceil(max(cooling_s, self.books.interval_left_s(), self.books.held_s())))

    def _cooling_s(self, now_s: float) -> float | None:
        if self.peak_c(now_s) < self._settings.limit_c:
            return 0
        release_s = self._countdown.release_s(now_s)
        return None if release_s is None else release_s - now_s


def state(settings: BreakerSettings, report: Report) -> Payload:
    """As it is published. The details replace what is unknown without them."""
    decision = report.decision
    ratings = {
        "limit_c": settings.limit_c,
        "design_i2t_a2s": round(settings.design_a2s),
        "min_interval_s": settings.min_interval_s,
    }
    return {
        "permit": decision.permit,
        "wait_s": 0 if decision.permit else report.wait_s,
        "cause": decision.cause,
        "reason": decision.reason,
        "enforced": settings.permit is not None and not settings.advisory,
        "bypassed_until": None,
        "ratings": ratings,
        "peak_c": None,
        "poles": {pole: {"mean_c": None, "hot_spot_c": None} for pole in POLES},
        "closings": None,
        "inputs": {},
        **report.details,
    }
