"""The arc in time: flow, then heat and current with the circuit, then the contact.

The two contacts are taken as mirror images, so half of the gap is solved.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayguard.errors import CheckError
from bayguard.quantities import Floats
from bayguard_trainer.arc.air import AMBIENT_K, Gas, air
from bayguard_trainer.arc.column import Column, Fields, UnsettledError, currents_a
from bayguard_trainer.arc.contact import Contact
from bayguard_trainer.arc.flow import Flow, Motion, lorentz_n_m3
from bayguard_trainer.arc.grid import Grid
from bayguard_trainer.arc.spec import Case, Spec

RINGS, LAYERS, STEPS = 20, 6, 100  # the steps are in one breaking time
STRUCK_K, STRUCK_A_M2, STRUCK_V_M = 11_000, 1e8, 3e4  # forgotten within microseconds
LONGEST = 4  # breaking times
SHORTEST_STEP = 1e-6  # of the usual one
LARGEST_FALL = 0.06  # of the current, in a step


class Moment(NamedTuple):
    time_s: float
    voltage_v: float
    current_a: float
    grid: Grid
    fields: Fields
    motion: Motion
    contact_rise_k: Floats
    supplied_j: float = 0
    escaped_j: float = 0  # by radiation, and past the rim


class Solver:
    def __init__(self, spec: Spec, case: Case, refinement: int = 1, gas: Gas | None = None) -> None:
        """`refinement` divides the elements each way, and the time step."""
        self.spec, self.case, self.gas, self._refinement = spec, case, gas or air(), refinement
        radii_m = case.diameter_mm / 2e3 * np.linspace(0, 1, RINGS * refinement + 1) ** 1.6
        depths = np.linspace(1, 0, LAYERS * refinement + 1)
        self._grid = Grid.meshed(radii_m, case.gap_mm / 2e3 * (1 - depths**1.4))
        self._face_m_s = spec.contacts.travel_mm / case.breaking_ms / 2
        self._flow = Flow(self._grid, self._face_m_s)
        self.contact = Contact(
            Grid.meshed(radii_m, case.height_mm / 1e3 * (1 - depths**2.5)), spec.contacts
        )

    def moments(self) -> Iterator[Moment]:
        """From the striking to the first moment at which the arc is out."""
        usual_s = self.case.breaking_ms / 1e3 / STEPS / self._refinement
        step_s = usual_s / 16
        yield (now := self._struck())
        while self.margin(now) > 0:
            if now.time_s > LONGEST * self.case.breaking_ms / 1e3:
                raise CheckError(f"{self.case}: the arc still burns after {LONGEST} breaking times")
            then, step_s = self._next(now, step_s, SHORTEST_STEP * usual_s)
            fall = max(1 - then.current_a / now.current_a, 1e-9)
            step_s = min(usual_s, 2 * step_s, step_s * LARGEST_FALL / self._refinement / fall)
            yield (now := then)

    def margin(self, moment: Moment) -> float:
        """The current above that at which the arc goes out."""
        least_a = max(self.spec.contacts.least_current_a, self.spec.threshold_s * moment.voltage_v)
        return moment.current_a - least_a

    def stored_j(self, moment: Moment) -> float:
        gas_j = moment.motion.mass_kg @ self.gas.at(moment.fields.heat_w_m).enthalpy_j_kg
        return 2 * float(gas_j + self.contact.capacity_j_k @ moment.contact_rise_k)

    def _next(self, now: Moment, step_s: float, shortest_s: float) -> tuple[Moment, float]:
        """Shortens a step that does not settle, or that leaps over the current's fall."""
        while step_s >= shortest_s:
            with contextlib.suppress(UnsettledError):
                then = self._step(now, step_s)
                if then.current_a > (1 - 3 * LARGEST_FALL / self._refinement) * now.current_a:
                    return then, step_s
            step_s /= 4
        raise CheckError(f"{self.case}: the solver fails at {now.time_s * 1e3:.3g} ms")

    def _struck(self) -> Moment:
        grid, current_a = self._grid, self.spec.circuit.closed_a
        core = np.exp(-((np.pi * grid.r_m**2 * STRUCK_A_M2 / current_a) ** 2) / 4)
        heat_w_m = self.gas.heat_w_m(AMBIENT_K + (STRUCK_K - AMBIENT_K) * core)
        fields = Fields(heat_w_m, STRUCK_V_M * grid.z_m)
        motion = self._flow.at_rest(grid, self.gas.at(heat_w_m))
        voltage_v = self.spec.contacts.falls_v
        return Moment(0, voltage_v, current_a, grid, fields, motion, 0 * self.contact.capacity_j_k)

    def _voltage_v(self, fields: Fields) -> float:
        return self.spec.contacts.falls_v + 2 * float(fields.potential_v[self._grid.columns[0, -1]])

    def _step(self, last: Moment, step_s: float) -> Moment:
        circuit, contacts = self.spec.circuit, self.spec.contacts
        grid = last.grid.stretched(last.grid.height_m + self._face_m_s * step_s)
        face, before = grid.columns[:, -1], self.gas.at(last.fields.heat_w_m)

        force_n_m3 = lorentz_n_m3(last.grid, before.conductivity_s_m, last.fields.potential_v)
        motion = self._flow.step(grid, before, force_n_m3, last.motion, step_s)
        transfers = self._flow.transfers_kg_s(grid, before, motion)
        sent_kg_s = transfers.sum(1)
        # Only the rim's nodes have mass to spare. What they draw in instead is at ambient.
        spare_kg_s = (last.motion.mass_kg - motion.mass_kg) / step_s + transfers.sum(0) - sent_kg_s
        vented_kg_s = np.zeros_like(spare_kg_s)
        vented_kg_s[grid.columns[-1]] = spare_kg_s[grid.columns[-1]].clip(0)

        sheath_m = grid.top_m2 / (contacts.sheath_mm / 1e3)
        wall_w_m = np.zeros_like(sheath_m)
        wall_w_m[face] = self.gas.heat_w_m(AMBIENT_K + last.contact_rise_k[self.contact.face])
        inductor_ohm = circuit.inductance_mh / 1e3 / step_s
        loop_ohm = circuit.resistance_ohm + inductor_ohm
        drive_v = circuit.supply_v + inductor_ohm * last.current_a
        fields = Column(
            grid,
            self.gas,
            sparse.diags_array(motion.mass_kg / step_s + sent_kg_s + vented_kg_s) - transfers.T,
            grid.stiffness_m + sparse.diags_array(sheath_m),
            last.motion.mass_kg * before.enthalpy_j_kg / step_s + sheath_m * wall_w_m,
            (drive_v - contacts.falls_v) / loop_ohm,
            2 / loop_ohm,
        ).solve(last.fields)

        after, voltage_v = self.gas.at(fields.heat_w_m), self._voltage_v(fields)
        current_a = (drive_v - voltage_v) / loop_ohm
        fall_w = contacts.falls_v / 2 * currents_a(grid, after.conductivity_s_m, fields.potential_v)
        face_w = (fall_w + sheath_m * (fields.heat_w_m - wall_w_m))[face]
        escaping_w = grid.volume_m3 @ after.radiation_w_m3 + vented_kg_s @ after.enthalpy_j_kg
        return Moment(
            last.time_s + step_s,
            voltage_v,
            current_a,
            grid,
            fields,
            motion,
            self.contact.step(last.contact_rise_k, face_w, step_s),
            last.supplied_j + voltage_v * current_a * step_s,
            last.escaped_j + 2 * float(escaping_w) * step_s,
        )
