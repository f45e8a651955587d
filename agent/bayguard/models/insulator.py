"""The insulator model: flashover voltage from geometry, pollution and weather."""

import numpy as np
from numpy.typing import NDArray

from bayguard.models.estimator import Estimator, filled
from bayguard.models.manifest import InsulatorManifest
from bayguard.quantities import INSULATOR, Columns, Floats

GEOMETRY = ("creepage_mm", "arcing_mm")
REACH = 0.15  # past the data's geometry: as far as leaving an insulator out has tested


class InsulatorModel(Estimator[InsulatorManifest]):
    kind, quantities = InsulatorManifest, INSULATOR
    estimates = ("flashover_kv", "flashover_low_kv", "flashover_high_kv")

    @property
    def used(self) -> list[str]:
        return list(self.manifest.inputs)

    @property
    def required(self) -> list[list[str]]:
        return [[name] for name in self.used if name not in self.manifest.typical] or [self.used]

    def estimate_kv(self, columns: Columns) -> Floats:
        """An unknown input widens the interval by all that it could do."""
        manifest, (below, above) = self.manifest, self.manifest.interval
        ends_kv = [self._strength_kv(columns, manifest.typical)]
        if any(np.isnan(filled(columns, name, np.nan)).any() for name in manifest.typical):
            ends_kv += [self._strength_kv(columns, end) for end in (manifest.worst, manifest.best)]
        low_kv, high_kv = np.min(ends_kv, 0) * (1 + below), np.max(ends_kv, 0) * (1 + above)
        return np.column_stack([ends_kv[0], low_kv, high_kv])

    def refusals(self, columns: Columns) -> dict[int, str]:
        causes = {}
        for name in reversed(GEOMETRY):
            if (span := self.manifest.inputs.get(name)) and name in columns:
                values = columns[name]
                far = (values < span.low * (1 - REACH)) | (values > span.high * (1 + REACH))
                for row in np.flatnonzero(far).tolist():
                    causes[row] = f"{name}: {values[row]:g} is far from the model's data, {span}"
        return causes

    def beyond(self, columns: Columns) -> dict[str, NDArray[np.bool_]]:
        return {
            name: (columns[name] < span.low) | (columns[name] > span.high)
            for name, span in self.manifest.inputs.items()
            if name in columns
        }
