"""Axisymmetric linear triangles on a rectangle, which stretches along the axis as contacts part."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from skfem import Basis, BilinearForm, ElementTriP1, LinearForm, MeshTri

from bayguard.quantities import Floats

Matrix = Any  # of scipy.sparse


def ring(w: Any) -> Any:
    """The circumference at each quadrature point."""
    return 2 * np.pi * w.x[0]


@dataclass(frozen=True)
class Grid:
    """Nodes are numbered up each column, from the axis outwards. The triangles are right-angled, so
    diffusion is a network of positive links along their edges, and cannot overshoot."""

    unit: Basis  # on the rectangle one metre high
    radii_m: Floats
    height_m: float
    difference: Matrix  # from nodes to links
    unit_links_m: tuple[Floats, Floats]  # radial, axial
    unit_volume_m3: Floats

    @classmethod
    def meshed(cls, radii_m: Floats, heights_m: Floats) -> Self:
        mesh = MeshTri.init_tensor(radii_m, heights_m / heights_m[-1])
        unit = Basis(mesh, ElementTriP1(), intorder=4)
        ends = mesh.facets[:, (np.diff(mesh.p[:, mesh.facets], axis=1) == 0).any((0, 1))]
        nodes = sparse.eye_array(unit.N, format="csr")

        def links_m(axis: int) -> Floats:
            form = BilinearForm(lambda u, v, w: ring(w) * u.grad[axis] * v.grad[axis])
            return np.ravel(-form.assemble(unit)[*ends].A)

        volume_m3 = LinearForm(lambda v, w: ring(w) * v).assemble(unit)
        difference = nodes[ends[0]] - nodes[ends[1]]
        return cls(unit, radii_m, heights_m[-1], difference, (links_m(0), links_m(1)), volume_m3)

    def stretched(self, height_m: float) -> Self:
        return replace(self, height_m=height_m)

    @property
    def r_m(self) -> Floats:
        return np.asarray(self.unit.mesh.p[0])

    @property
    def z_m(self) -> Floats:
        return np.asarray(self.unit.mesh.p[1] * self.height_m)

    @cached_property
    def columns(self) -> Any:
        """The nodes' numbers, by radius and height."""
        return np.arange(self.unit.N).reshape(len(self.radii_m), -1)

    @cached_property
    def volume_m3(self) -> Floats:
        return self.unit_volume_m3 * self.height_m

    @cached_property
    def top_m2(self) -> Floats:
        """Each node's share of the top surface."""
        inner, outer = self.radii_m[:-1], self.radii_m[1:]
        area_m2, third = np.zeros(self.unit.N), np.pi * (outer - inner) / 3
        area_m2[self.columns[:-1, -1]] += third * (2 * inner + outer)
        area_m2[self.columns[1:, -1]] += third * (inner + 2 * outer)
        return area_m2

    @cached_property
    def links_m(self) -> Floats:
        """Each link's area over its length."""
        radial, axial = self.unit_links_m
        return radial * self.height_m + axial / self.height_m

    @cached_property
    def stiffness_m(self) -> Matrix:
        return self.difference.T @ (self.difference * self.links_m[:, None])

    def gradient(self, field: Any) -> tuple[Floats, Floats]:
        """Of a shape function or an interpolated field, at the quadrature points."""
        return field.grad[0], field.grad[1] / self.height_m
