"""One transformer's oil. It is advisory, and never touches a permit."""

from bayguard.config.assets import TransformerSettings
from bayguard.core.alarms import Conditions
from bayguard.core.readings import Payload, Reading
from bayguard.errors import ModelError
from bayguard.models.oil import ESTIMATES, PLAUSIBLE, OilModel, saturation

# IEC 60422: above this voltage, oil is poor below this breakdown voltage or above this water.
POOR = ((170, 50, 20), (72.5, 40, 30), (0, 30, 40))
DEADBAND = 0.05


class Transformer:
    def __init__(
        self, settings: TransformerSettings, model: OilModel | ModelError, awaited: Reading
    ) -> None:
        self._model = model
        self._points = {"water_ppm": settings.water_ppm}
        if settings.oil_temperature:
            self._points["temperature_c"] = settings.oil_temperature
        self._readings = dict.fromkeys(self._points, awaited)
        bdv_kv, water_ppm = next(row[1:] for row in POOR if settings.voltage_kv > row[0])
        self._poor_kv = settings.poor_bdv_kv or bdv_kv
        self._poor_ppm = settings.poor_water_ppm or water_ppm
        self._known: dict[str, float] = {}
        self._estimates_kv: list[list[float]] = []

    def read(self, readings: dict[str, Reading]) -> None:
        for name, point in self._points.items():
            if point in readings:
                self._readings[name] = readings[point].checked(PLAUSIBLE[name].holds)

    def report(self, now_s: float, standing: set[str]) -> tuple[Payload, Conditions]:
        known = {
            name: value
            for name, r in self._readings.items()
            if (value := r.good(now_s)) is not None
        }
        losses = [
            f"{self._points[name]}: {why}"
            for name, r in self._readings.items()
            if (why := r.loss(now_s))
        ]
        state: Payload = dict.fromkeys([*ESTIMATES, "bdv_in_service_kv", "saturation_pct"])
        state["inputs"] = {name: reading.report(now_s) for name, reading in self._readings.items()}
        conditions: Conditions = {"oil_model_failed": None}
        if losses or len(known) == len(self._readings):  # else it is too soon after a restart
            conditions["oil_input_lost"] = "; ".join(losses) or None

        if isinstance(self._model, ModelError):
            conditions["oil_model_failed"] = str(self._model)
        elif "water_ppm" in known:  # without it, a standing alarm for poor oil stays
            water_ppm = known["water_ppm"]
            tested_kv, in_service_kv = self._estimated(self._model, known)
            state |= {
                name: round(value, 1) for name, value in zip(ESTIMATES, tested_kv, strict=True)
            }
            if "temperature_c" in known:
                state["bdv_in_service_kv"] = round(in_service_kv[0], 1)
                state["saturation_pct"] = round(100 * saturation(known), 1)
            slack = 1 + DEADBAND * ("oil_poor" in standing)
            poor = tested_kv[0] < self._poor_kv * slack or water_ppm > self._poor_ppm / slack
            detail = (
                f"{water_ppm:.0f} ppm of water (limit {self._poor_ppm:g}), "
                f"about {tested_kv[0]:.0f} kV (limit {self._poor_kv:g})"
            )
            conditions["oil_poor"] = detail if poor else None
        return state, conditions

    def _estimated(self, model: OilModel, known: dict[str, float]) -> list[list[float]]:
        """As a laboratory would test it, which the limits are for, and at its own temperature."""
        if known != self._known:
            samples = [{"water_ppm": known["water_ppm"]}, known]
            self._known, self._estimates_kv = known, model.estimate_kv(samples).tolist()
        return self._estimates_kv
