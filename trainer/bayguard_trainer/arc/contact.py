"""Heat conduction in a contact, whose face is the top of its grid. Its other sides lose nothing."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from bayguard.quantities import Floats
from bayguard_trainer.arc.grid import Grid
from bayguard_trainer.arc.spec import Contacts


class Contact:
    def __init__(self, grid: Grid, material: Contacts) -> None:
        self.grid, self.face = grid, grid.columns[:, -1]
        self.capacity_j_k = material.density_kg_m3 * material.heat_capacity_j_kg_k * grid.volume_m3
        self._conduction_w_k = material.conductivity_w_m_k * grid.stiffness_m

    def step(self, rise_k: Floats, face_w: Floats, step_s: float) -> Floats:
        given_w = self.capacity_j_k * rise_k / step_s
        given_w[self.face] += face_w
        system = self._conduction_w_k + sparse.diags_array(self.capacity_j_k / step_s)
        return np.asarray(spsolve(system, given_w))
