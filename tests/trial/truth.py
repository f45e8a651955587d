"""What really happens to the stacks, by the solver."""

from dataclasses import replace

import numpy as np
import torch

from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import reference_stack


class Stacks:
    """A batch of them, with this share of the nominal heat capacity and of the nominal cooling."""

    def __init__(self, start_c, step_s, capacity=1.0, cooling=1.0):
        stack = reference_stack()
        disc = replace(stack.disc, heat_capacity_j_kg_k=capacity * stack.disc.heat_capacity_j_kg_k)
        self.solver = solver = Solver(replace(stack, disc=disc), step_s=step_s)
        nominal = solver.exchange
        solver.exchange = lambda *temperatures: cooling * nominal(*temperatures)
        self.field = solver.start(start_c, start_c)

    def hot_spot_c(self):
        return self.solver.hot_spot_c(self.field).numpy()

    def hot_spot_after_c(self, cold_a2s):
        return self.solver.hot_spot_c(self.solver.heat(self.field, cold_a2s, True)).numpy()

    def pass_current(self, i2t_a2s):
        self.field = self.solver.heat(self.field, i2t_a2s, False)

    def apply_voltage(self, cold_a2s):
        """Closes on the voltage that drives this I²t at 20 °C. Returns the I²t that flowed."""
        solver, before = self.solver, self.field
        self.field = solver.heat(before, cold_a2s, True)

        def heat_j(field):
            return ((field - before) @ solver.capacity_j_k).numpy().clip(min=1e-9)

        flowed_a2s = np.array(cold_a2s, float)
        for _ in range(6):
            flowed_a2s *= heat_j(self.field) / heat_j(solver.heat(before, flowed_a2s, False))
        return flowed_a2s

    def cool(self, elapsed_s, ambient_c):
        """Each stack for its own time. `ambient_c` gives every stack's, at these times from now."""
        steps = np.ceil(elapsed_s / self.solver.step_s).astype(int)
        step_s = elapsed_s / steps.clip(min=1)
        for step in range(steps.max()):
            rows = np.flatnonzero(step < steps)
            midway_c = ambient_c((step + 0.5) * step_s)[rows]
            self.field[rows] = self.solver.step(self.field[rows], midway_c, step_s[rows])

    def renew(self, rows, start_c):
        rows = torch.as_tensor(rows)
        self.field[rows] = self.solver.start(start_c, start_c)[rows]
