"""Axisymmetric finite elements for half a stack, cut at its plane of symmetry.

Each solid has its own mesh of bilinear elements, and touches its neighbours through a contact
conductance. The gas is one well-mixed node. Volumes and areas count both halves.
"""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from skfem import Basis, BilinearForm, ElementQuad1, LinearForm, MeshQuad
from skfem.helpers import dot, grad

from bayguard.quantities import Floats
from bayguard_trainer.resistor.gases import SF6_GAS_CONSTANT_J_KG_K, sf6
from bayguard_trainer.resistor.stack import REFERENCE_K, Material, Stack


def _conduction(u: Any, v: Any, w: Any) -> Any:
    return 4 * np.pi * w.x[0] * dot(grad(u), grad(v))


def _measure(v: Any, w: Any) -> Any:
    return 4 * np.pi * w.x[0] * v


@dataclass(frozen=True)
class Body:
    material: Material
    r_m: Floats
    z_m: Floats
    volume_m3: Floats  # each node's share
    stiffness_m: Floats
    mesh: Any = None

    @classmethod
    def meshed(cls, material: Material, mesh: Any) -> "Body":
        basis = Basis(mesh, ElementQuad1())
        stiffness_m = BilinearForm(_conduction).assemble(basis).toarray()
        return cls(
            material, mesh.p[0], mesh.p[1], LinearForm(_measure).assemble(basis), stiffness_m, mesh
        )

    def area_m2(self, r_m: float = np.nan, z_m: float = np.nan) -> Floats:
        """Each node's share of the surface that lies at this radius or at this height."""
        facets = self.mesh.facets_satisfying(
            lambda x: np.isclose(x[0], r_m) | np.isclose(x[1], z_m), boundaries_only=True
        )
        # In closed form, because FacetBasis cannot invert the thinnest elements of a fine mesh.
        ends = self.mesh.facets[:, facets]
        length_m = np.hypot(np.diff(self.r_m[ends], axis=0), np.diff(self.z_m[ends], axis=0))
        shares_m2 = 4 * np.pi * length_m * (self.r_m[ends] + self.r_m[ends].sum(0)) / 6
        return np.bincount(ends.ravel(), shares_m2.ravel(), len(self.r_m)).astype(np.float64)


class Mesh:
    """All bodies as one vector of nodes. `refinement` multiplies the elements each way; `per_disc`
    gives each disc that many each way instead, as the paper does."""

    def __init__(self, stack: Stack, refinement: int = 2, per_disc: int | None = None) -> None:
        def spaced(start: float, end: float, elements: int, power: float = 1) -> Floats:
            return end + (start - end) * np.linspace(1, 0, elements * refinement + 1) ** power

        bore, rim, wall = stack.inner_radius_m, stack.outer_radius_m, stack.enclosure_radius_m
        end = stack.length_m / 2
        plate = end + stack.electrode_thickness_m
        lid = plate + stack.end_gap_m
        outer_wall, outer_lid = wall + stack.enclosure_wall_m, lid + stack.enclosure_wall_m

        # Elements shrink towards the electrode, where the field bends.
        radii, heights = spaced(bore, rim, 6), spaced(0, end, 8, power=2.5)
        if per_disc:
            radii = np.linspace(bore, rim, per_disc + 1)
            heights = np.linspace(0, end, math.ceil(per_disc * stack.discs / 2) + 1)
        can = MeshQuad.init_tensor(
            np.append(spaced(0, wall, 2), outer_wall), np.append(spaced(0, lid, 2), outer_lid)
        )
        can = can.remove_elements(can.elements_satisfying(lambda x: (x[0] < wall) & (x[1] < lid)))
        discs = Body.meshed(stack.disc, MeshQuad.init_tensor(radii, heights))
        rod = Body.meshed(stack.rod, MeshQuad.init_tensor(spaced(0, bore, 2), heights))
        electrode = Body.meshed(
            stack.electrode, MeshQuad.init_tensor(np.append(0, radii), np.array([end, plate]))
        )
        enclosure = Body.meshed(stack.steel, can)
        gas_m3 = np.array([2 * np.pi * (wall**2 * lid - rim**2 * plate)])
        gas = Body(_gas(stack), np.array([wall]), np.zeros(1), gas_m3, np.zeros((1, 1)))

        self.bodies = {
            "discs": discs,
            "rod": rod,
            "electrode": electrode,
            "gas": gas,
            "enclosure": enclosure,
        }
        ends = list(accumulate(len(body.r_m) for body in self.bodies.values()))
        self.nodes = dict(zip(self.bodies, map(slice, [0, *ends], ends), strict=False))
        self.size = ends[-1]
        self.disc_grid = len(radii), len(heights)  # the discs' nodes, as rings x layers

        self.stack_area_m2 = self.vector(
            discs=discs.area_m2(rim), electrode=electrode.area_m2(rim, plate)
        )
        self.inner_area_m2 = self.vector(enclosure=enclosure.area_m2(wall, lid))
        self.outer_area_m2 = self.vector(enclosure=enclosure.area_m2(outer_wall, outer_lid))
        self.capacity_j_k = self.vector(
            **{
                name: body.volume_m3
                * body.material.density_kg_m3
                * body.material.heat_capacity_j_kg_k
                for name, body in self.bodies.items()
            }
        )
        self.conduction_w_k = block_diag(
            *(body.stiffness_m * body.material.conductivity_w_m_k for body in self.bodies.values())
        )
        self.contact_w_k = self._contact("rod", discs.area_m2(bore) * stack.rod_contact_w_m2_k)
        self.contact_w_k += self._contact(
            "electrode", discs.area_m2(z_m=end) * stack.electrode_contact_w_m2_k
        )

    def vector(self, **values: ArrayLike) -> Floats:
        """Values for the named bodies, and zero elsewhere."""
        vector = np.zeros(self.size)
        for name, value in values.items():
            vector[self.nodes[name]] = value
        return vector

    def material(self, name: str) -> Floats:
        """A property of each node's material."""
        return self.vector(**{k: getattr(body.material, name) for k, body in self.bodies.items()})

    def _contact(self, name: str, conductance_w_k: Floats) -> Floats:
        """Joins nodes of the discs to the nodes of another body that lie at the same place."""
        discs, other = self.bodies["discs"], self.bodies[name]
        matrix = np.zeros((self.size, self.size))
        for node in np.flatnonzero(conductance_w_k):
            distance_m = np.hypot(other.r_m - discs.r_m[node], other.z_m - discs.z_m[node])
            pair = [node, self.nodes[name].start + distance_m.argmin()]
            matrix[np.ix_(pair, pair)] += conductance_w_k[node] * np.array([[1, -1], [-1, 1]])
        return matrix


def _gas(stack: Stack) -> Material:
    """SF6 at constant volume, its heat capacity taken as linear over the first 150 K."""
    gas = sf6(REFERENCE_K + torch.tensor([0.0, 150.0]), stack.gas_density_kg_m3)
    cold, warm = (torch.as_tensor(gas.heat_capacity_j_kg_k) - SF6_GAS_CONSTANT_J_KG_K).tolist()
    return Material(stack.gas_density_kg_m3, cold, 0, (warm / cold - 1) / 150)
