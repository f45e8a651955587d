"""All assets of one gateway. The daemon, replay and the tests drive this same object."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile

from bayguard.config import Config
from bayguard.config.models import Models
from bayguard.core import breaker
from bayguard.core.alarms import Alarms, Table
from bayguard.core.books import Saved
from bayguard.core.breaker import Breaker, Report
from bayguard.core.bypasses import Bypasses
from bayguard.core.insulator import Insulator
from bayguard.core.interlock import Bypass, Decision
from bayguard.core.laboratory import DAY_S, Findings
from bayguard.core.ledger import Waveform
from bayguard.core.readings import Later, Payload, Reading
from bayguard.core.requests import Commission, EndBypass, EnterResults, Order, StartBypass
from bayguard.core.sightings import Sighting, Verdict
from bayguard.core.transformer import Transformer
from bayguard.errors import ModelError
from bayguard.models.resistor import ResistorModel

WITHOUT_MODEL = "cannot be booked without a model"
LONGEST_OUTLOOK = 200  # strides


@dataclass
class Snapshot:
    breakers: dict[str, Saved] = field(default_factory=dict)
    alarm_states: Table = field(default_factory=dict)
    bypasses: dict[str, Bypass] = field(default_factory=dict)
    findings: dict[str, Findings] = field(default_factory=dict)


class Guard:
    """Rule 7: a model that fails blocks its own breaker, and no other."""

    def __init__(self, on_failure: Callable[[ModelError], None]) -> None:
        self._on_failure = on_failure

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, ModelError):
            self._on_failure(error)
            return True
        return False


class Site:
    def __init__(
        self, config: Config, awaited: Reading, saved: Snapshot, models: Models | None = None
    ) -> None:
        """`awaited` stands for every point until its first reading, and gives the time."""
        self.config = config
        self.events: list[Payload] = []  # for the caller to take away
        self.breakers: dict[str, Breaker] = {}
        self._estimates: dict[str, Transformer | Insulator] = {}
        self.bypasses, self._findings = Bypasses(saved.bypasses, self.emit), dict(saved.findings)
        # A breaker that is out of the configuration, or has no model, keeps what it last stored.
        self._dormant = dict(saved.breakers)
        self.alarms = Alarms(config, awaited.at_s, saved.alarm_states, self.events.append)
        self._build(models or Models.load(config), awaited, {}, ())

    def reconfigure(self, config: Config, models: Models, awaited: Reading) -> None:
        """A breaker whose settings, points and model are the same is not touched."""
        now_s, unmoved = awaited.at_s, config.unmoved(self.config)
        retired: dict[str, Breaker] = {}
        for name, old in list(self.breakers.items()):
            model, settings = models.breakers.get(name), self.config.breakers[name]
            if not (
                config.breakers.get(name) == settings
                and all(signal.point in unmoved for signal in settings.signals)
                and isinstance(model, ResistorModel)
                and model.manifest.checksum == old.model.manifest.checksum
            ):
                with self._guards[name]:
                    old.foresee(now_s)
                    self._dormant[name], retired[name] = old.saved(), self.breakers.pop(name)

        estimates, self._estimates, self.config = self._estimates, {}, config
        self.alarms = Alarms(config, now_s, self.alarms.table, self.events.append)
        self._build(models, awaited, retired, unmoved)
        for name in estimates.keys() & self._estimates.keys():
            self._estimates[name].gauges.take_over(estimates[name].gauges, unmoved)
        self.bypasses.end(self.bypasses.table.keys() - config.breakers.keys())

    def _build(
        self, models: Models, awaited: Reading, retired: dict[str, Breaker], unmoved: Container[str]
    ) -> None:
        config = self.config
        self._guards = {name: Guard(partial(self._fail, name)) for name in config.breakers}
        self._failed: dict[str, ModelError] = {}
        for name, model in models.breakers.items():
            if isinstance(model, ModelError):
                self._failed[name] = model
            elif name not in self.breakers:
                settings, emit = config.breakers[name], partial(self.emit, name)
                with self._guards[name]:
                    saved = self._dormant.get(name)
                    new = Breaker(settings, model, config.modulus, awaited, saved, emit)
                    if old := retired.get(name):
                        new.tracker.take_over(old.tracker, unmoved)
                    if saved:
                        new.resume(awaited.at_s, saved)
                    self.breakers[name] = new
                    self._dormant.pop(name, None)
        for name, tank in config.transformers.items():
            findings = self._findings.setdefault(name, Findings())
            self._estimates[name] = Transformer(tank, models.transformers[name], awaited, findings)
        for name, string in config.insulators.items():
            findings = self._findings.setdefault(name, Findings())
            self._estimates[name] = Insulator(string, models.insulators[name], awaited, findings)
        self._readers = config.readers()

    def revision(self, name: str) -> int:
        """Grows whenever that breaker has something new to store."""
        return self.breakers[name].books.revision if name in self.breakers else 0

    def emit(self, asset: str, event: Payload) -> None:
        self.events.append({"asset": asset, **event})

    def read(self, now_s: float, readings: dict[str, Reading]) -> list[str]:
        """Readings by `device.point`. Returns the breakers that took one."""
        assets = {name: None for point in readings for name in self._readers.get(point, ())}
        for name in assets:
            if estimate := self._estimates.get(name):
                estimate.gauges.read(readings)
            if each := self.breakers.get(name):
                with self._guards[name]:
                    each.tracker.read(now_s, readings)
        return [name for name in assets if name in self.config.breakers]

    def read_waveform(self, now_s: float, name: str, waveform: Waveform) -> str | None:
        """Why the waveform did not lower its booking, if it did not."""
        if each := self.breakers.get(name):
            with self._guards[name]:
                each.tracker.advance(now_s)
                return each.books.add_waveform(waveform)
        return WITHOUT_MODEL

    def read_sighting(self, now_s: float, name: str, sighting: Sighting) -> Verdict:
        if each := self.breakers.get(name):
            with self._guards[name]:
                each.tracker.advance(now_s)
                return each.books.add_sighting(sighting)
        return Verdict(WITHOUT_MODEL)

    def decide(self, now_s: float, name: str) -> Decision:
        if each := self.breakers.get(name):
            with self._guards[name]:
                return self.bypasses.overruled(now_s, name, each.decide(now_s))
        return self.bypasses.overruled(now_s, name, self._without_model(name))

    def barred(self, name: str) -> bool:
        """As of its last reading. If so, `decide` refuses too, and says why."""
        each = self.breakers.get(name)
        return each is not None and each.barred() and name not in self.bypasses.table

    def report_breaker(self, now_s: float, name: str) -> Payload:
        settings, conditions = self.config.breakers[name], {}
        if each := self.breakers.get(name):
            with self._guards[name]:
                report = each.report(now_s)
                conditions = each.conditions(now_s, self.alarms.standing(name))
        if failure := self._failed.get(name):
            report = Report(self._without_model(name))
        decision = self.bypasses.overruled(now_s, name, report.decision)
        state = breaker.state(settings, report._replace(decision=decision))
        if bypass := self.bypasses.table.get(name):
            state["bypassed_until"] = Later(bypass.until_s - now_s)
        conditions |= {
            "model_failed": str(failure) if failure else None,
            "bypassed": f"by {bypass.by}, for this reason: {bypass.reason}" if bypass else None,
            "advisory": "advisory mode" if settings.advisory and settings.permit else None,
        }
        self.alarms.update(now_s, name, conditions)
        return state

    def forecast_job(self, now_s: float, name: str) -> Callable[[], None] | None:
        if each := self.breakers.get(name):
            with self._guards[name]:
                return each.forecast_job(now_s)
        return None

    def outlook(self, now_s: float, name: str, for_s: float) -> Iterator[list[float]]:
        if each := self.breakers.get(name):
            with self._guards[name]:
                yield from islice(
                    takewhile(lambda row: row[0] <= for_s, each.outlook(now_s)), LONGEST_OUTLOOK
                )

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
        for name, kind in self.config.estimates.items():
            states[f"{kind}s"][name] = self.report_estimate(now_s, name)
        return states

    def obey(self, now_s: float, order: Order, via: str) -> Payload:
        if isinstance(order, EnterResults):
            self.config.estimated(order.asset)
            self._estimates[order.asset].enter(now_s, now_s - order.days_ago * DAY_S, order.values)
            facts = order.model_dump(include={"by", "values", "days_ago"})
            self.emit(order.asset, {"kind": "lab", **facts})
            return self.events[-1]
        if not isinstance(order, Commission | StartBypass | EndBypass):
            return self.alarms.obey(now_s, order, via)
        name = order.breaker
        self.config.breaker(name)
        if isinstance(order, Commission):
            if name in self._failed:
                raise self._failed[name]
            return self.breakers[name].commission(now_s, order.by, order.force)
        self.bypasses.obey(now_s, order)
        return self.events[-1]

    @property
    def stored(self) -> list[str]:
        """The breakers that have a history."""
        return [*self._dormant, *self.breakers]

    def saved(self, name: str) -> Saved | None:
        if each := self.breakers.get(name):
            with self._guards[name]:
                return each.saved()
        return self._dormant.get(name)

    def snapshot(self, omit: Container[str] = ()) -> Snapshot:
        saved = {
            name: each for name in self.stored if name not in omit and (each := self.saved(name))
        }
        return Snapshot(saved, self.alarms.table, self.bypasses.table, self._findings)

    def _without_model(self, name: str) -> Decision:
        return Decision("model", f"the resistor model failed: {self._failed[name]}")

    def _fail(self, name: str, error: ModelError) -> None:
        self._failed[name] = error
        self.breakers.pop(name, None)
