"""The arc model: how long the arc between opening contacts lasts, and the energy that it takes."""

import numpy as np

from bayguard.models.estimator import Estimator
from bayguard.models.manifest import ArcManifest
from bayguard.quantities import ARC, Columns, Floats


class ArcModel(Estimator[ArcManifest]):
    kind, quantities = ArcManifest, ARC
    estimates = {"duration_ms": 3, "energy_mj": 2}
    reach = dict.fromkeys(ARC, 0.5)

    def estimate(self, columns: Columns) -> Floats:
        return np.exp(self._run(columns, {}))
