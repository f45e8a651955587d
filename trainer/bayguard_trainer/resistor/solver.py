"""Temperatures in a resistor stack over time, for a batch of runs at once.

A field is a table of runs x nodes, and holds enthalpy (see heating.py).
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bayguard_trainer.learning.device import CPU, graphed
from bayguard_trainer.resistor.exchange import Exchange
from bayguard_trainer.resistor.heating import Heating, integral, rise
from bayguard_trainer.resistor.mesh import Mesh
from bayguard_trainer.resistor.stack import REFERENCE_C, Stack

STEP_S = 10.0


class Solver:
    """Steps by ROS2 (Verwer and others, 1999), which is of second order with any Jacobian.

    So one matrix, that of conduction at 20 °C, is inverted once and serves every run and step.
    """

    def __init__(
        self,
        stack: Stack,
        refinement: int = 2,
        step_s: float = STEP_S,
        device: torch.device = CPU,
        per_disc: int | None = None,
    ) -> None:
        self.stack, self.step_s, self.device = stack, step_s, device
        self.mesh = mesh = Mesh(stack, refinement, per_disc)
        self.exchange: Callable[[Tensor, Tensor], Tensor] = Exchange(stack, mesh, device)
        self.discs, tensor = mesh.nodes["discs"], partial(torch.tensor, device=device)
        self.capacity_j_k = tensor(mesh.capacity_j_k)
        self.capacity_slope_per_k = tensor(mesh.material("heat_capacity_slope_per_k"))
        self._conductivity_slope_per_k = tensor(mesh.material("conductivity_slope_per_k"))
        self._disc_m3 = tensor(mesh.bodies["discs"].volume_m3)
        self._heating = Heating(stack, self._disc_m3.cpu().view(mesh.disc_grid), steps=4).to(device)

        conduction, contact = tensor(mesh.conduction_w_k), tensor(mesh.contact_w_k)
        implicit_s = (1 + math.sqrt(0.5)) * step_s
        system = torch.diag(self.capacity_j_k) + implicit_s * (conduction + contact)
        self._inverse_k_j = torch.linalg.inv(system)
        if device == CPU:  # a GPU is quicker with dense ones
            conduction, contact = conduction.to_sparse(), contact.to_sparse()
        self._conduction_w_k, self._contact_w_k = conduction, contact
        self._step = graphed(self._ros2, device)

    def start(self, stack_c: ArrayLike | Tensor, enclosure_c: ArrayLike | Tensor) -> Tensor:
        """Uniform stacks, in uniform gas and enclosures."""
        outside = torch.tensor(self.mesh.vector(gas=1, enclosure=1), device=self.device) > 0
        field_c = torch.where(outside, self._column(enclosure_c), self._column(stack_c))
        return integral(field_c - REFERENCE_C, self.capacity_slope_per_k)

    def heat(
        self, field: Tensor, i2t_a2s: ArrayLike | Tensor, by_voltage: ArrayLike | Tensor
    ) -> Tensor:
        """A closing of this I²t or, `by_voltage`, of the voltage that drives it at 20 °C."""
        field = field.clone()
        field[:, self.discs] = self._heating(
            field[:, self.discs], self._column(i2t_a2s), self._column(by_voltage)
        )
        return field

    def pass_current(self, field: Tensor, current_a: Tensor, sample_rate_hz: float) -> Tensor:
        return self.heat(field, torch.trapezoid(current_a.square(), dx=1 / sample_rate_hz), False)

    def apply_voltage(self, field: Tensor, voltage_v: Tensor, sample_rate_hz: float) -> Tensor:
        cold_current_a = voltage_v / self.stack.resistance_ohm
        return self.heat(
            field, torch.trapezoid(cold_current_a.square(), dx=1 / sample_rate_hz), True
        )

    def cool(self, field: Tensor, ambient_c: ArrayLike | Tensor, elapsed_s: float) -> Tensor:
        steps = round(elapsed_s / self.step_s)
        if not math.isclose(steps * self.step_s, elapsed_s):
            raise ValueError(f"{elapsed_s} s is not a whole number of {self.step_s} s steps")
        ambient_c, step_s = self._column(ambient_c), self._column(self.step_s)
        for _ in range(steps):
            field = self._step(field, ambient_c, step_s)
        return field

    def step(
        self, field: Tensor, ambient_c: ArrayLike | Tensor, step_s: ArrayLike | Tensor
    ) -> Tensor:
        """Each run may take a step of its own, up to the solver's."""
        return self._step(field, self._column(ambient_c), self._column(step_s))

    def _ros2(self, field: Tensor, ambient_c: Tensor, step_s: Tensor) -> Tensor:
        ambient_rise_k = ambient_c - REFERENCE_C
        first_k_s = self._power_w(field, ambient_rise_k) @ self._inverse_k_j
        trial_w = self._power_w(field + step_s * first_k_s, ambient_rise_k)
        second_k_s = (trial_w - 2 * self.capacity_j_k * first_k_s) @ self._inverse_k_j
        return torch.addcmul(field, step_s, 1.5 * first_k_s + 0.5 * second_k_s)

    def temperatures_c(self, field: Tensor) -> Tensor:
        return rise(field, self.capacity_slope_per_k) + REFERENCE_C

    def mean_c(self, field: Tensor) -> Tensor:
        return self.temperatures_c(field)[:, self.discs] @ self._disc_m3 / self._disc_m3.sum()

    def hot_spot_c(self, field: Tensor) -> Tensor:
        return self.temperatures_c(field)[:, self.discs].amax(1)

    def _power_w(self, field: Tensor, ambient_rise_k: Tensor) -> Tensor:
        rise_k = rise(field, self.capacity_slope_per_k)
        # Kirchhoff's transform keeps conduction linear although the conductivity varies.
        potential_k = integral(rise_k, self._conductivity_slope_per_k)
        conducted_w = self._conduction_w_k @ potential_k.T + self._contact_w_k @ rise_k.T
        return self.exchange(rise_k, ambient_rise_k) - conducted_w.T

    def _column(self, values: ArrayLike | Tensor) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float64, device=self.device).reshape(-1, 1)
