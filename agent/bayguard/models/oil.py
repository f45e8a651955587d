"""The oil model: breakdown voltage from relative saturation, and from what else is known."""

import math

import numpy as np
from numpy.typing import NDArray

from bayguard.models.estimator import Estimator, Sample, filled
from bayguard.models.manifest import OilManifest
from bayguard.quantities import OIL, SOLUBILITY, Columns, Floats

TEST_TEMPERATURE_C = 20.0  # laboratories test at room temperature
WETTEST = 1.25  # of saturation; beyond it the water is free, and more changes little
LOWEST_SHARE = 0.25  # of the estimate: keeps the interval above zero for very wet oil
WATER = ["water_ppm", "saturation_pct"]


def solubility_ppm(temperature_c: float | Floats, oil_type: float | Floats) -> Floats:
    a, b = np.array([*SOLUBILITY.values()])[np.asarray(oil_type, int)].T
    return np.asarray(10 ** (a - b / (temperature_c + 273.15)))


def water_ppm(columns: Columns) -> Floats:
    stated_ppm = filled(columns, "saturation_pct", math.nan) / 100 * _soluble_ppm(columns)
    return filled(columns, "water_ppm", stated_ppm)


def with_saturation(columns: Columns) -> Columns:
    """Adds the water as a share of what the oil can dissolve at its temperature."""
    saturation = water_ppm(columns) / _soluble_ppm(columns)
    return columns | {"saturation": np.minimum(saturation, WETTEST)}


def _soluble_ppm(columns: Columns) -> Floats:
    temperature_c = filled(columns, "temperature_c", TEST_TEMPERATURE_C)
    return solubility_ppm(temperature_c, filled(columns, "oil_type", 0))


def bounded(bdv_kv: Floats, interval_kv: tuple[float, float]) -> Floats:
    low_kv = np.maximum(bdv_kv + interval_kv[0], bdv_kv * LOWEST_SHARE)
    return np.column_stack([bdv_kv, low_kv, bdv_kv + interval_kv[1]])


class OilModel(Estimator[OilManifest]):
    kind, quantities = OilManifest, OIL
    estimates = dict.fromkeys(("bdv_kv", "bdv_low_kv", "bdv_high_kv"), 1)

    @property
    def used(self) -> list[str]:
        return [*WATER, "temperature_c", "oil_type", *self.manifest.inputs]

    @property
    def defaults(self) -> Sample:
        return {"temperature_c": TEST_TEMPERATURE_C} | self.manifest.typical

    @property
    def assumed(self) -> list[str]:
        return self.manifest.assumed

    @property
    def required(self) -> list[list[str]]:
        if "saturation" not in self.manifest.typical:
            return [WATER]
        return [[name for name in self.used if name in OIL]]

    def beyond(self, columns: Columns) -> dict[str, NDArray[np.bool_]]:
        """Oil is often cleaner or dirtier than the data, and the interval allows for that."""
        return {}

    def estimate(self, columns: Columns) -> Floats:
        bdv_kv = self._run(with_saturation(columns), self.manifest.typical)[:, 0]
        return bounded(bdv_kv, self.manifest.interval)
