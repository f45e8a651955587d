"""One insulator's flashover voltage. It is advisory, and never touches a permit."""

from bayguard.config.estimates import InsulatorSettings
from bayguard.core.alarms import Conditions
from bayguard.core.gauges import Gauges
from bayguard.core.laboratory import DAY_S, Findings
from bayguard.core.readings import Payload, Reading
from bayguard.errors import InputError, ModelError
from bayguard.models.estimator import as_columns
from bayguard.models.insulator import InsulatorModel
from bayguard.quantities import INSULATOR, POLLUTION

DEADBAND_PCT = 5
FIELDS = (*InsulatorModel.estimates, "margin_pct", "wet_margin_pct")


class Insulator:
    def __init__(
        self,
        settings: InsulatorSettings,
        model: InsulatorModel | ModelError,
        awaited: Reading,
        findings: Findings,
    ) -> None:
        self._settings, self.model, self._findings = settings, model, findings
        self.gauges = Gauges(settings.points, INSULATOR, awaited)
        self._constants = settings.constants
        self._to_enter = [name for name in POLLUTION if name not in settings.points]
        self._estimated: tuple[object, Payload] = None, {}

    def enter(self, now_s: float, at_s: float, values: dict[str, float]) -> None:
        if others := values.keys() - self._to_enter:
            raise InputError(
                f"{', '.join(sorted(others))} cannot be entered for this insulator, which takes "
                f"{' and '.join(self._to_enter) or 'its pollution from sensors'}"
            )
        self._findings.enter(at_s, values)

    def report(self, now_s: float, standing: set[str]) -> tuple[Payload, Conditions]:
        settings, model = self._settings, self.model
        state: Payload = dict.fromkeys(FIELDS) | {"beyond_data": []}
        state |= {"inputs": self.gauges.report(now_s), "entered": self._findings.report(now_s)}
        if isinstance(model, ModelError):
            return state, {"insulator_model_failed": str(model)}

        entered = {n: each for n, each in self._findings.entered.items() if n in self._to_enter}
        live = self.gauges.known(now_s)
        known = self._constants | {name: each.value for name, each in entered.items()} | live
        conditions: Conditions = {"insulator_model_failed": None}
        if (losses := self.gauges.losses(now_s)) is not None:
            conditions["insulator_input_lost"] = "; ".join(losses) or None
        oldest_s = now_s - settings.measure_every_days * DAY_S
        overdue = [
            name
            for name in self._to_enter
            if name in model.used and (name not in entered or entered[name].at_s < oldest_s)
        ]
        conditions["pollution_unmeasured"] = ", ".join(overdue) or None

        # A wash is judged in wet weather, so it needs no humidity sensor.
        wet = known | {"humidity_pct": max(known.get("humidity_pct", 0), settings.wet_humidity_pct)}
        if all(wet.keys() & group for group in model.required):  # else a standing alarm stays
            if self._estimated[0] != known:
                self._estimated = known, self._estimate(model, known, wet)
            state |= self._estimated[1]
            limit_pct = settings.wash_margin_pct + DEADBAND_PCT * ("wash_due" in standing)
            detail = f"{state['wet_margin_pct']:.0f} % (limit {settings.wash_margin_pct:g})"
            conditions["wash_due"] = detail if state["wet_margin_pct"] < limit_pct else None
        return state, conditions

    def _estimate(
        self, model: InsulatorModel, known: dict[str, float], wet: dict[str, float]
    ) -> Payload:
        columns = as_columns([known if "humidity_pct" in known else wet, wet])
        now_kv, wet_kv = model.estimate(columns).tolist()
        figures = {"wet_margin_pct": 100 * (wet_kv[1] / self._settings.service_kv - 1)}
        if "humidity_pct" in known:
            figures |= dict(zip(model.estimates, now_kv, strict=True))
            figures["margin_pct"] = 100 * (now_kv[0] / self._settings.service_kv - 1)
        beyond = [name for name, rows in model.beyond(columns).items() if rows[0] and name in known]
        return {name: round(each, 1) for name, each in figures.items()} | {"beyond_data": beyond}
