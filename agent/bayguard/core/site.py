"""All assets of one gateway. The daemon, replay and the tests drive this same object."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from bayguard.config import Config
from bayguard.core import breaker
from bayguard.core.alarms import Alarms, Table
from bayguard.core.books import Saved
from bayguard.core.breaker import Breaker, Report
from bayguard.core.insulator import Insulator
from bayguard.core.interlock import Bypass, Decision
from bayguard.core.laboratory import DAY_S, Findings
from bayguard.core.ledger import Waveform
from bayguard.core.readings import Later, Payload, Reading
from bayguard.core.requests import Commission, EndBypass, EnterResults, Order, StartBypass
from bayguard.core.sightings import Sighting, Verdict
from bayguard.core.transformer import Transformer
from bayguard.errors import CheckError, ModelError
from bayguard.models.estimator import Estimator
from bayguard.models.insulator import InsulatorModel
from bayguard.models.oil import OilModel

WITHOUT_MODEL = "cannot be booked without a model"

E = TypeVar("E", bound=Estimator[Any])


@dataclass
class Snapshot:
    breakers: dict[str, Saved] = field(default_factory=dict)
    alarm_states: Table = field(default_factory=dict)
    bypasses: dict[str, Bypass] = field(default_factory=dict)
    findings: dict[str, Findings] = field(default_factory=dict)


class Site:
    def __init__(self, config: Config, awaited: Reading, saved: Snapshot) -> None:
        """`awaited` stands for every point until its first reading, and gives the time."""
        self._config = config
        self.events: list[Payload] = []  # for the caller to take away
        self.alarms = Alarms(config, awaited.at_s, saved.alarm_states, self.events.append)
        self.breakers: dict[str, Breaker] = {}
        self._failed: dict[str, ModelError] = {}
        self._bypasses = dict(saved.bypasses)
        # A breaker that is out of the configuration, or has no model, keeps what it last stored.
        self._dormant = dict(saved.breakers)

        resistor = cache(config.resistor)
        for name, settings in config.breakers.items():
            with self._guarding(name):
                self.breakers[name] = Breaker(
                    settings,
                    resistor(settings.resistor),
                    config.modulus,
                    awaited,
                    saved.breakers.get(name),
                    partial(self.emit, name),
                )
                self._dormant.pop(name, None)
        self._findings = {name: Findings() for name in config.estimates} | saved.findings
        self._estimates: dict[str, Transformer | Insulator] = {}
        oil = cache(partial(_loaded, OilModel))
        flashover = cache(partial(_loaded, InsulatorModel))
        for name, tank in config.transformers.items():
            findings = self._findings[name]
            self._estimates[name] = Transformer(tank, oil(tank.model), awaited, findings)
        for name, string in config.insulators.items():
            findings = self._findings[name]
            self._estimates[name] = Insulator(string, flashover(string.model), awaited, findings)

    @property
    def revision(self) -> int:
        return sum(each.books.revision for each in self.breakers.values())

    def emit(self, asset: str, event: Payload) -> None:
        self.events.append({"asset": asset, **event})

    def read(self, now_s: float, readings: dict[str, Reading]) -> None:
        """Readings by `device.point`."""
        for name, each in list(self.breakers.items()):
            with self._guarding(name):
                each.tracker.read(now_s, readings)
        for estimate in self._estimates.values():
            estimate.gauges.read(readings)

    def read_waveform(self, now_s: float, name: str, waveform: Waveform) -> str | None:
        """Why the waveform did not lower its booking, if it did not."""
        if each := self.breakers.get(name):
            with self._guarding(name):
                each.tracker.advance(now_s)
                return each.books.add_waveform(waveform)
        return WITHOUT_MODEL

    def read_sighting(self, now_s: float, name: str, sighting: Sighting) -> Verdict:
        if each := self.breakers.get(name):
            with self._guarding(name):
                each.tracker.advance(now_s)
                return each.books.add_sighting(sighting)
        return Verdict(WITHOUT_MODEL)

    def decide(self, now_s: float, name: str) -> Decision:
        if each := self.breakers.get(name):
            with self._guarding(name):
                return self._overruled(now_s, name, each.decide(now_s))
        return self._overruled(now_s, name, self._without_model(name))

    def report_breaker(self, now_s: float, name: str) -> Payload:
        settings, conditions = self._config.breakers[name], {}
        if each := self.breakers.get(name):
            with self._guarding(name):
                report = each.report(now_s)
                conditions = each.conditions(now_s, self.alarms.standing(name))
        if failure := self._failed.get(name):
            report = Report(self._without_model(name))
        decision = self._overruled(now_s, name, report.decision)
        state = breaker.state(settings, report._replace(decision=decision))
        if bypass := self._bypasses.get(name):
            state["bypassed_until"] = Later(bypass.until_s - now_s)
        conditions |= {
            "model_failed": str(failure) if failure else None,
            "bypassed": f"by {bypass.by}, for this reason: {bypass.reason}" if bypass else None,
            "advisory": "advisory mode" if settings.advisory and settings.permit else None,
        }
        self.alarms.update(now_s, name, conditions)
        return state

    def report_estimate(self, now_s: float, name: str) -> Payload:
        estimate, standing = self._estimates[name], self.alarms.standing(name)
        try:
            state, conditions = estimate.report(now_s, standing)
        except ModelError as error:  # advice must not take the interlock down with it
            estimate.model = error
            state, conditions = estimate.report(now_s, standing)
        self.alarms.update(now_s, name, conditions)
        return state

    def report_estimates(self, now_s: float) -> Payload:
        states: Payload = {"transformers": {}, "insulators": {}}
        for name, kind in self._config.estimates.items():
            states[f"{kind}s"][name] = self.report_estimate(now_s, name)
        return states

    def obey(self, now_s: float, order: Order, via: str) -> Payload:
        if isinstance(order, EnterResults):
            self._config.estimated(order.asset)
            self._estimates[order.asset].enter(now_s, now_s - order.days_ago * DAY_S, order.values)
            facts = order.model_dump(include={"by", "values", "days_ago"})
            self.emit(order.asset, {"kind": "lab", **facts})
            return self.events[-1]
        if not isinstance(order, Commission | StartBypass | EndBypass):
            return self.alarms.obey(now_s, order, via)
        name = order.breaker
        self._config.breaker(name)
        if isinstance(order, Commission):
            if name in self._failed:
                raise self._failed[name]
            return self.breakers[name].commission(now_s, order.by, order.force)
        if isinstance(order, StartBypass):
            self._bypasses[name] = Bypass(order.by, order.reason, now_s + 60 * order.minutes)
            facts = {"by": order.by, "reason": order.reason, "until": Later(60 * order.minutes)}
            self.emit(name, {"kind": "bypass", **facts})
        elif name in self._bypasses:
            self._end_bypass(name, order.by)
        else:
            raise CheckError(f"{name} is not bypassed")
        return self.events[-1]

    def end_bypasses(self) -> None:
        """For when it cannot be proved that they still last."""
        for name in list(self._bypasses):
            self._end_bypass(name, None)

    def snapshot(self) -> Snapshot:
        saved = dict(self._dormant)
        for name, each in list(self.breakers.items()):
            with self._guarding(name):
                saved[name] = each.books.saved()
        return Snapshot(saved, self.alarms.table, self._bypasses, self._findings)

    def _overruled(self, now_s: float, name: str, decision: Decision) -> Decision:
        if bypass := self._bypasses.get(name):
            if bypass.lasts(now_s):
                return bypass.overrule(decision)
            self._end_bypass(name, None)
        return decision

    def _end_bypass(self, name: str, by: str | None) -> None:
        del self._bypasses[name]
        self.emit(name, {"kind": "bypass_ended", "by": by})

    def _without_model(self, name: str) -> Decision:
        return Decision("model", f"the resistor model failed: {self._failed[name]}")

    @contextmanager
    def _guarding(self, name: str) -> Iterator[None]:
        """Rule 7: a model that fails blocks its own breaker, and no other."""
        try:
            yield
        except ModelError as error:
            self._failed[name] = error
            self.breakers.pop(name, None)


def _loaded(kind: type[E], folder: Path) -> E | ModelError:
    try:
        return kind.load(folder)
    except ModelError as error:
        return error
