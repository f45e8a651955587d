"""Laminar flow at low Mach number, driven by the Lorentz force and by the gas's expansion.

The plane between the contacts is at the bottom, a contact's face at the top, and the rim is open.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.constants import mu_0
from scipy.integrate import cumulative_trapezoid
from skfem import BilinearForm, ElementTriMini, LinearForm, condense, solve

from bayguard.quantities import Floats
from bayguard_trainer.arc.air import Properties
from bayguard_trainer.arc.grid import Grid, Matrix, ring

Vector = tuple[Floats, Floats]  # radial, axial


class Motion(NamedTuple):
    velocity_m_s: Floats  # radial, axial
    pressure_pa: Floats  # above the rim's
    mass_kg: Floats  # at each node


def current_density_a_m2(grid: Grid, conductivity_s_m: Floats, potential_v: Floats) -> Vector:
    radial, axial = grid.gradient(grid.unit.interpolate(potential_v))
    conductivity = grid.unit.interpolate(conductivity_s_m)
    return -conductivity * radial, -conductivity * axial


def magnetic_field_t(grid: Grid, axial_a_m2: Floats) -> Floats:
    """Ampère's law, around the axis through each node."""
    moments = LinearForm(lambda v, w: ring(w) * axial_a_m2 * v).assemble(grid.unit)
    nodal_a_m2 = (moments / grid.unit_volume_m3)[grid.columns]
    radii_m = grid.radii_m[:, None]
    enclosed = cumulative_trapezoid(nodal_a_m2 * radii_m, grid.radii_m, axis=0, initial=0)
    return np.asarray(mu_0 * enclosed / np.where(radii_m > 0, radii_m, 1)).ravel()


def lorentz_n_m3(grid: Grid, conductivity_s_m: Floats, potential_v: Floats) -> Vector:
    radial, axial = current_density_a_m2(grid, conductivity_s_m, potential_v)
    field_t = grid.unit.interpolate(magnetic_field_t(grid, axial))
    return -axial * field_t, radial * field_t


class Flow:
    """MINI elements: a bubble in each triangle keeps the linear pressure stable."""

    def __init__(self, grid: Grid, face_m_s: float) -> None:
        self._basis = basis = grid.unit.with_element(ElementTriMini())
        self._face_m_s, nodes = face_m_s, grid.columns
        self._pushes = [
            BilinearForm(lambda p, v, w: ring(w) * p.grad[w.axis] * v).assemble(
                grid.unit, basis, axis=axis
            )
            for axis in (0, 1)
        ]
        radial, axial, pressure = nodes, nodes + basis.N, nodes + 2 * basis.N
        self._held = np.unique(
            np.r_[radial[0], radial[:, -1], axial[:, 0], axial[:, -1], axial[-1], pressure[-1]]
        )
        self._known = np.zeros(2 * basis.N + nodes.size)
        self._known[axial] = face_m_s * grid.z_m[nodes] / grid.height_m

    def at_rest(self, grid: Grid, gas: Properties) -> Motion:
        return Motion(
            np.zeros((2, self._basis.N)), 0 * grid.r_m, gas.density_kg_m3 * grid.volume_m3
        )

    def step(
        self, grid: Grid, gas: Properties, force_n_m3: Vector, last: Motion, step_s: float
    ) -> Motion:
        basis, height_m = self._basis, grid.height_m
        density = grid.unit.interpolate(gas.density_kg_m3)
        mass_kg = gas.density_kg_m3 * grid.volume_m3
        rings_m2 = height_m * 2 * np.pi * basis.global_coordinates()[0]
        momentum = self._momentum(grid, gas, rings_m2, density, last, step_s)

        def crossing(axis: int) -> Matrix:
            form = BilinearForm(lambda u, q, w: rings_m2 * density * u * grid.gradient(q)[axis])
            return form.assemble(basis, grid.unit)

        def driven(axis: int) -> Floats:
            pull = density * basis.interpolate(last.velocity_m_s[axis]) / step_s + force_n_m3[axis]
            return np.asarray(LinearForm(lambda v, w: rings_m2 * pull * v).assemble(basis))

        radial, axial = crossing(0), crossing(1)
        system = sparse.block_array(
            [
                [*momentum[0], self._pushes[0] * height_m],
                [*momentum[1], self._pushes[1]],
                [radial, axial, None],
            ],
            format="csr",
        )
        gained_kg_s = (mass_kg - last.mass_kg) / step_s + axial @ self._grid_m_s
        loads = np.r_[driven(0), driven(1), gained_kg_s]
        found = solve(*condense(system, loads, self._known, D=self._held))
        return Motion(found[: 2 * basis.N].reshape(2, -1), found[2 * basis.N :], mass_kg)

    def transfers_kg_s(self, grid: Grid, gas: Properties, motion: Motion) -> Matrix:
        """From each node to each of its neighbours."""
        density = grid.unit.interpolate(gas.density_kg_m3)
        radial, axial = self._past_the_grid_m_s(motion)

        def carried(u: Any, v: Any, w: Any) -> Any:
            along_r, along_z = grid.gradient(u)
            return grid.height_m * ring(w) * density * (radial * along_r + axial * along_z) * v

        one_way = BilinearForm(carried).assemble(grid.unit)
        return sparse.csr_array(one_way - one_way.T).maximum(0)

    @property
    def _grid_m_s(self) -> Floats:
        return self._known[self._basis.N : 2 * self._basis.N]

    def _past_the_grid_m_s(self, motion: Motion) -> Vector:
        radial, axial = motion.velocity_m_s
        return self._basis.interpolate(radial), self._basis.interpolate(axial - self._grid_m_s)

    def _momentum(
        self,
        grid: Grid,
        gas: Properties,
        rings_m2: Floats,
        density: Floats,
        last: Motion,
        step_s: float,
    ) -> list[list[Matrix]]:
        """Inertia and viscous stress. The stress's isotropic part is left in the pressure."""
        viscous = rings_m2 * grid.unit.interpolate(gas.viscosity_pa_s)
        inertia, (radial, axial) = rings_m2 * density, self._past_the_grid_m_s(last)

        def block(axis: int) -> Matrix:
            def form(u: Any, v: Any, w: Any) -> Any:
                du, dv = grid.gradient(u), grid.gradient(v)
                strain = du[0] * dv[0] + du[1] * dv[1] + du[axis] * dv[axis]
                hoop = 2 * u * v / w.x[0] ** 2 if axis == 0 else 0
                change = u / step_s + radial * du[0] + axial * du[1]
                return inertia * change * v + viscous * (strain + hoop)

            return BilinearForm(form).assemble(self._basis)

        shear = BilinearForm(lambda u, v, w: viscous * grid.gradient(u)[0] * grid.gradient(v)[1])
        coupling = shear.assemble(self._basis)
        return [[block(0), coupling], [coupling.T, block(1)]]
