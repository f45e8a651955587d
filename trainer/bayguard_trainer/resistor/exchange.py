"""Heat that crosses the gas from the stack to the enclosure, and leaves that for the air."""

import math

import torch
from torch import Tensor

from bayguard_trainer.resistor.gases import air, film_w_m2_k, sf6
from bayguard_trainer.resistor.mesh import Mesh
from bayguard_trainer.resistor.stack import REFERENCE_K, Stack

STEFAN_BOLTZMANN_W_M2_K4 = 5.670374e-8


class Exchange:
    """Convection by way of the gas; conduction and grey radiation straight across the gap."""

    def __init__(self, stack: Stack, mesh: Mesh, device: torch.device) -> None:
        self._stack = stack
        areas_m2 = [mesh.stack_area_m2, mesh.inner_area_m2, mesh.outer_area_m2]
        self._nodes = [torch.tensor(area.nonzero()[0], device=device) for area in areas_m2]
        self._areas_m2 = [torch.tensor(area[area > 0], device=device) for area in areas_m2]
        self._gas = mesh.nodes["gas"]
        view = mesh.stack_area_m2.sum() / mesh.inner_area_m2.sum()
        emissivity = 1 / (1 / stack.emissivity + view * (1 / stack.inner_emissivity - 1))
        self._radiation_w_m2_k4 = float(emissivity * STEFAN_BOLTZMANN_W_M2_K4)
        self._gap_m = stack.outer_radius_m * math.log(
            stack.enclosure_radius_m / stack.outer_radius_m
        )

    def __call__(self, rise_k: Tensor, ambient_rise_k: Tensor) -> Tensor:
        """The power into each node, in watts."""
        stack = self._stack
        surfaces_k = [rise_k[:, nodes] + REFERENCE_K for nodes in self._nodes]
        skin_k, inner_k, outer_k = surfaces_k
        skin_m2, inner_m2, outer_m2 = self._areas_m2
        mean_skin_k, mean_inner_k, mean_outer_k = map(_mean, surfaces_k, self._areas_m2)
        gas_k, air_k = rise_k[:, self._gas] + REFERENCE_K, ambient_rise_k + REFERENCE_K

        def film(surface_k: Tensor, radius_m: float) -> Tensor:
            gas = sf6((surface_k + gas_k) / 2, stack.gas_density_kg_m3)
            return film_w_m2_k(gas, surface_k - gas_k, 2 * radius_m)

        skin_film = stack.convection_share * film(mean_skin_k, stack.outer_radius_m)
        to_gas_w = skin_m2 * skin_film * (skin_k - gas_k)
        from_gas_w = inner_m2 * film(mean_inner_k, stack.enclosure_radius_m) * (gas_k - inner_k)

        conduction = sf6(gas_k, stack.gas_density_kg_m3).conductivity_w_m_k / self._gap_m
        across_w = skin_m2 * (
            conduction * (skin_k - mean_inner_k)
            + self._radiation_w_m2_k4 * (_fourth(skin_k) - _mean(_fourth(inner_k), inner_m2))
        )

        diameter_m = 2 * (stack.enclosure_radius_m + stack.enclosure_wall_m)
        air_film = film_w_m2_k(air((mean_outer_k + air_k) / 2), mean_outer_k - air_k, diameter_m)
        lost_w = outer_m2 * (
            air_film * (outer_k - air_k)
            + stack.outer_emissivity
            * STEFAN_BOLTZMANN_W_M2_K4
            * (_fourth(outer_k) - _fourth(air_k))
        )

        skin, inner, outer = self._nodes
        power_w = torch.zeros_like(rise_k)
        power_w[:, skin] = -to_gas_w - across_w
        power_w[:, inner] = from_gas_w + _total(across_w) * inner_m2 / inner_m2.sum()
        power_w[:, outer] = -lost_w
        power_w[:, self._gas] = _total(to_gas_w) - _total(from_gas_w)
        return power_w


def _total(values: Tensor) -> Tensor:
    return values.sum(1, keepdim=True)


def _mean(values: Tensor, area_m2: Tensor) -> Tensor:
    return _total(values * area_m2) / area_m2.sum()


def _fourth(temperature_k: Tensor) -> Tensor:
    return temperature_k.square().square()
