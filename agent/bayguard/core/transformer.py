"""One transformer's oil. It is advisory, and never touches a permit."""

import math
from typing import NamedTuple

import numpy as np

from bayguard.config.estimates import TransformerSettings
from bayguard.core import oil_class
from bayguard.core.alarms import Conditions
from bayguard.core.gauges import Gauges
from bayguard.core.laboratory import DAY_S, YEAR_S, Breakdown, Findings
from bayguard.core.readings import Payload, Reading
from bayguard.errors import InputError, ModelError
from bayguard.models.estimator import as_columns
from bayguard.models.oil import TEST_TEMPERATURE_C, OilModel, bounded, solubility_ppm
from bayguard.quantities import OIL_POINTS, OIL_TYPES, POLLUTION

DEADBAND = 0.05
HALF_LIFE_S = 2 * YEAR_S  # of a breakdown test's weight
PURE_FOR_S = YEAR_S
FEWEST_TREND_DAYS = 3
REMEMBERED = 16  # estimates: a sensor's last digit wanders among a few values
FIELDS = (
    *OilModel.estimates,
    *("bdv_in_service_kv", "bdv_cold_kv", "trend_kv_per_month", "water_ppm", "saturation_pct"),
    "iec_60422_class",
)


class Today(NamedTuple):
    """What changes only by the day, or with a laboratory's result."""

    day: float
    oil: dict[str, float]
    share: float  # of the model's estimate, for this oil
    highest_kv: float  # a good test on wet oil promises no more than this for dry
    trend: dict[str, float]


class Transformer:
    def __init__(
        self,
        settings: TransformerSettings,
        model: OilModel | ModelError,
        awaited: Reading,
        findings: Findings,
    ) -> None:
        self._settings, self.model, self._findings = settings, model, findings
        self.gauges = Gauges(settings.points, OIL_POINTS, awaited)
        self._bands, self._oil_type = oil_class.bands(settings), OIL_TYPES[settings.oil_type]
        self._today: Today | None = None
        self._estimated: dict[object, Payload] = {}  # by the readings

    def enter(self, now_s: float, at_s: float, values: dict[str, float]) -> None:
        """A laboratory's results, for a sample that was taken at `at_s`."""
        results, known = dict(values), self.gauges.known(now_s)
        water_ppm = results.pop("water_ppm", self._water_ppm(known))
        if others := values.keys() & POLLUTION:
            raise InputError(f"a transformer has no {', '.join(sorted(others))}")
        if "water_ppm" in values and "bdv_kv" not in values:
            raise InputError("water_ppm comes from the sensor; enter it only with its bdv_kv")
        if "bdv_kv" in values and water_ppm is None:
            raise InputError("the water sensor has no reading, so bdv_kv needs its water_ppm")
        self._findings.enter(at_s, results)
        if "bdv_kv" in values:
            sample = self._as_tested(at_s, known) | results | {"water_ppm": water_ppm or 0}
            self._findings.add_breakdown(Breakdown(at_s, sample.pop("bdv_kv"), sample))
        self._today = None

    def report(self, now_s: float, standing: set[str]) -> tuple[Payload, Conditions]:
        known = self.gauges.known(now_s)
        state: Payload = dict.fromkeys(FIELDS)
        state |= {"inputs": self.gauges.report(now_s), "entered": self._findings.report(now_s)}
        conditions: Conditions = {"oil_model_failed": None}
        if (losses := self.gauges.losses(now_s)) is not None:
            conditions["oil_input_lost"] = "; ".join(losses) or None

        if isinstance(self.model, ModelError):
            conditions["oil_model_failed"] = str(self.model)
        elif (water_ppm := self._water_ppm(known)) is not None:  # else a standing alarm stays
            self._findings.note_water(now_s, water_ppm)
            if self._today is None or self._today.day != now_s // DAY_S:
                self._today, self._estimated = self._review(self.model, now_s), {}
            if (readings := tuple(known.items())) not in self._estimated:
                self._estimated = dict(list(self._estimated.items())[1 - REMEMBERED :])
                self._estimated[readings] = self._estimate(
                    self.model, self._today, known, water_ppm
                )
            state |= self._estimated[readings]
            figures = self._figures(state["bdv_kv"], water_ppm)
            classes = [self._bands[name].judge(value) for name, value, _ in figures]
            state["iec_60422_class"] = max(classes, key=oil_class.CLASSES.index)
            slack = DEADBAND * ("oil_poor" in standing)
            poor = [
                f"{told.format(value)} (limit {self._bands[name].poor:g})"
                for name, value, told in figures
                if self._bands[name].judge(value, slack) == "poor"
            ]
            conditions["oil_poor"] = ", ".join(poor) or None
        return state, conditions

    def _water_ppm(self, known: dict[str, float]) -> float | None:
        if self._settings.water_ppm:
            return known.get("water_ppm")
        share = known["saturation_pct"] / 100 if "saturation_pct" in known else None
        if (share := known.get("water_activity", share)) is None or "temperature_c" not in known:
            return None
        return share * float(solubility_ppm(known["temperature_c"], self._oil_type))

    def _as_tested(self, now_s: float, known: dict[str, float]) -> dict[str, float]:
        sample = known | {"oil_type": self._oil_type, "temperature_c": TEST_TEMPERATURE_C}
        for name, (value, at_s) in self._findings.entered.items():
            sample[name] = value + (now_s - at_s) / YEAR_S * (name == "service_years")
            if name == "purified":
                sample[name] = float(0 <= now_s - at_s < PURE_FOR_S)
        return sample

    def _figures(self, bdv_kv: float, water_ppm: float) -> list[tuple[str, float, str]]:
        """What the class rests on. A poor test stands until another, whatever the estimate."""
        findings = self._findings
        figures = [
            ("water_ppm", water_ppm, "{:.0f} ppm of water"),
            ("bdv_kv", bdv_kv, "about {:.0f} kV"),
        ]
        figures += [
            ("bdv_kv", each.bdv_kv, "{:g} kV when tested") for each in findings.breakdowns[-1:]
        ]
        if acidity := findings.entered.get("acidity_mg_koh_g"):
            figures.append(("acidity_mg_koh_g", acidity.value, "{:g} mg KOH/g"))
        return figures

    def _review(self, model: OilModel, now_s: float) -> Today:
        oil, tests, day = self._as_tested(now_s, {}), self._findings.breakdowns, now_s // DAY_S
        water = {d: ppm / count for d, (ppm, count) in self._findings.water_ppm.items() if d < day}
        samples = [oil | {"water_ppm": ppm} for ppm in (0, *water.values())]
        dry_kv, *all_kv = model.estimate(as_columns(samples + [t.sample for t in tests]))[:, 0]
        daily_kv, expected_kv = np.split(all_kv, [len(water)])
        # Single tests scatter, so the model counts as one more.
        weights = np.array([0.5 ** ((now_s - each.at_s) / HALF_LIFE_S) for each in tests])
        gaps = np.log([each.bdv_kv for each in tests] / expected_kv)
        share = math.exp(weights @ gaps / (1 + weights.sum()))
        # Today's model is run on each day's water, so that an entered result is not a trend.
        trend = {}
        if len(water) >= FEWEST_TREND_DAYS:
            slope = np.polyfit(np.subtract([*water], day), daily_kv * share, 1)[0]
            trend["trend_kv_per_month"] = 30 * slope
        return Today(day, oil, share, max([dry_kv, *(each.bdv_kv for each in tests)]), trend)

    def _estimate(
        self, model: OilModel, today: Today, known: dict[str, float], water_ppm: float
    ) -> Payload:
        oil_c = known.get("temperature_c", TEST_TEMPERATURE_C)
        temperatures_c = TEST_TEMPERATURE_C, oil_c, min(oil_c, self._settings.coldest_oil_c)
        sample = known | today.oil | {"water_ppm": water_ppm}
        columns = as_columns([sample | {"temperature_c": each} for each in temperatures_c])
        bdv_kv = np.minimum(model.estimate(columns)[:, 0] * today.share, today.highest_kv)
        state = dict(zip(model.estimates, bounded(bdv_kv, model.manifest.interval)[0], strict=True))
        state |= {"bdv_cold_kv": bdv_kv[2], "water_ppm": water_ppm, **today.trend}
        if "temperature_c" in known:
            saturation_pct = 100 * water_ppm / solubility_ppm(oil_c, self._oil_type)
            state |= {"bdv_in_service_kv": bdv_kv[1], "saturation_pct": saturation_pct}
        return {name: round(float(value), 1) for name, value in state.items()}
