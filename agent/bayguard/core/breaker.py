"""One breaker as the outside sees it: its permit, wait, temperatures, events and alarms."""

import math
from collections.abc import Callable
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
from bayguard.core.tracker import Tracker
from bayguard.errors import CheckError
from bayguard.models.resistor import ResistorModel, Stacks

ESTIMATE_LIFE_S = 1.0  # temperatures move by under 0.2 K in this time, unless a closing comes
HOT_WITHIN_K, HOT_DEADBAND_K = 30, 10
IDLE_TIME_CONSTANTS = 5


class Estimate(NamedTuple):
    revision: int
    expires_s: float
    stacks: Stacks
    peak_c: float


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
        self._settings, self._emit = settings, emit
        self._corners = Corners(model, settings)
        self.tracker = Tracker(settings, self._corners, modulus, awaited, saved, self._closed)
        self.books = self.tracker.books
        self._countdown = Countdown(self.tracker, settings.limit_c)
        self._estimate: Estimate | None = None
        self._permit = False

    def decide(self, now_s: float) -> Decision:
        self.tracker.advance(now_s)
        facts = Facts(
            self._lack(now_s, self._settings.counting),
            self.estimate(now_s).peak_c,
            self._settings.limit_c,
            self.books.interval_left_s(),
        )
        decision = interlock.decide(facts)
        self._permit = decision.permit
        if decision.permit:
            self.books.history.lost, self.books.history.closed_while_blocked = None, False
        return decision

    def estimate(self, now_s: float) -> Estimate:
        last, revision = self._estimate, self.books.revision
        if not (last and last.revision == revision and now_s < last.expires_s):
            stacks = self.books.thermal.now()
            peak_c = self._corners.peak_c(stacks.state_c) + self.tracker.load_k
            last = self._estimate = Estimate(revision, now_s + ESTIMATE_LIFE_S, stacks, peak_c)
        return last

    def report(self, now_s: float) -> Report:
        """Slower than `decide`, because it may forecast the wait."""
        decision, tracker = self.decide(now_s), self.tracker
        estimate, wait_s = self.estimate(now_s), self._wait_s(now_s, decision)
        if decision.cause == "hot":
            notes = [f"assumed at its limit: {why}"] if (why := self.books.history.lost) else []
            if wait_s is None:
                notes.append(f"no release in sight at {tracker.ambient_c(now_s):g} °C ambient")
            decision = decision._replace(reason="; ".join([decision.reason, *notes]))
        means_c, hot_spots_c = estimate.stacks.mean_c.tolist(), estimate.stacks.hot_spot_c.tolist()
        poles = {
            pole: {"mean_c": round(mean_c, 2), "hot_spot_c": round(max(mean_c, hot_spot_c), 2)}
            for pole, [mean_c], [hot_spot_c] in zip(POLES, means_c, hot_spots_c, strict=False)
        }
        inputs = {
            signal.role: reading.report(now_s)
            for readings in tracker.by_kind.values()
            for signal, reading in readings.items()
        }
        details = {"peak_c": round(estimate.peak_c, 2), "poles": poles, "inputs": inputs}
        return Report(decision, wait_s, details)

    def conditions(self, now_s: float, standing: set[str]) -> Conditions:
        tracker, history, limit_c = self.tracker, self.books.history, self._settings.limit_c
        hot_spot_c = float(self.estimate(now_s).stacks.hot_spot_c[: len(POLES)].max())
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
            name = f"{'counter' if kind == self._settings.counting else kind}_lost"
            losses = [loss for each in readings.values() if (loss := each.loss(now_s))]
            conditions[name] = losses[0] if losses else None
            if not losses and any(each.quality(now_s) == "awaited" for each in readings.values()):
                del conditions[name]  # a restart does not clear a standing alarm
        return conditions

    def commission(self, now_s: float, by: str, force: bool) -> Payload:
        tracker = self.tracker
        tracker.advance(now_s)
        if lack := self._lack(now_s, self._settings.counting) or self._lack(now_s, "ambient"):
            raise CheckError(f"cannot read the {lack}")
        idle_s = IDLE_TIME_CONSTANTS * self._corners.model.manifest.time_constant_s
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
        self.decide(closing.at_s)  # a second closing in the same poll is judged by this one

    def _wait_s(self, now_s: float, decision: Decision) -> int | None:
        if decision.cause == "blind":
            return None
        release_s = self._countdown.release_s(now_s) if decision.cause == "hot" else now_s
        if release_s is None:
            return None
        return max(1, math.ceil(max(release_s - now_s, self.books.interval_left_s())))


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
        "inputs": {},
        **report.details,
    }
