"""The insulator model: flashover voltage from geometry, pollution and weather."""

import numpy as np

from bayguard.models.estimator import Estimator, Sample, filled
from bayguard.models.manifest import InsulatorManifest
from bayguard.quantities import INSULATOR, Columns, Floats

GEOMETRY = ("creepage_mm", "arcing_mm")


class InsulatorModel(Estimator[InsulatorManifest]):
    kind, quantities = InsulatorManifest, INSULATOR
    estimates = dict.fromkeys(("flashover_kv", "flashover_low_kv", "flashover_high_kv"), 1)
    reach = dict.fromkeys(GEOMETRY, 0.15)  # as far as leaving an insulator out has tested

    @property
    def defaults(self) -> Sample:
        return self.manifest.typical

    def estimate(self, columns: Columns) -> Floats:
        """An unknown input widens the interval by all that it could do."""
        manifest, (below, above) = self.manifest, self.manifest.interval
        ends_kv = [self._run(columns, manifest.typical)]
        if any(np.isnan(filled(columns, name, np.nan)).any() for name in manifest.typical):
            ends_kv += [self._run(columns, end) for end in (manifest.worst, manifest.best)]
        low_kv, high_kv = np.min(ends_kv, 0) * (1 + below), np.max(ends_kv, 0) * (1 + above)
        return np.column_stack([ends_kv[0], low_kv, high_kv])
