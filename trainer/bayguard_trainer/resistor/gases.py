"""SF6 and air, and the heat that they carry off a horizontal cylinder."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

GRAVITY_M_S2 = 9.81
SF6_GAS_CONSTANT_J_KG_K = 56.93
LARGEST_RAYLEIGH = 1e12  # the end of Churchill and Chu's range


class Gas(NamedTuple):
    temperature_k: Tensor
    density_kg_m3: Tensor | float
    heat_capacity_j_kg_k: Tensor | float
    conductivity_w_m_k: Tensor
    viscosity_pa_s: Tensor


def sf6(temperature_k: Tensor, density_kg_m3: float) -> Gas:
    exponents, coefficients = _sf6_polynomials(temperature_k.device, temperature_k.dtype)
    properties = temperature_k[..., None] ** exponents @ coefficients
    return Gas(temperature_k, density_kg_m3, *properties.unbind(-1))


@cache
def _sf6_polynomials(device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The paper's equations 18 to 20, with the misprinted sign of 19's square term put right."""
    coefficients = [
        [-218.4, 4.73, -7.50e-3, 5.67e-6, -1.66e-9, 0],
        [4.37e-3, -5.78e-5, 4.79e-7, -9.19e-10, 8.18e-13, -2.82e-16],
        [2.88e-7, 5.51e-8, -1.68e-11, 1.39e-15, 0, 0],
    ]
    return torch.arange(6, device=device), torch.tensor(coefficients, dtype=dtype, device=device).T


def sf6_density_kg_m3(pressure_mpa: float) -> float:
    """At 20 °C. The compressibility is taken as linear, through 0.925 at 0.6 MPa."""
    return 1e6 * pressure_mpa / ((1 - pressure_mpa / 8) * SF6_GAS_CONSTANT_J_KG_K * 293.15)


def air(temperature_k: Tensor) -> Gas:
    """At one atmosphere, by Sutherland's laws."""
    scale = (temperature_k / 273) ** 1.5
    return Gas(
        temperature_k,
        density_kg_m3=353 / temperature_k,
        heat_capacity_j_kg_k=1007,
        conductivity_w_m_k=0.0241 * scale * (273 + 194) / (temperature_k + 194),
        viscosity_pa_s=1.716e-5 * scale * (273 + 111) / (temperature_k + 111),
    )


def film_w_m2_k(gas: Gas, difference_k: Tensor, diameter_m: float) -> Tensor:
    """Natural convection by Churchill and Chu's correlation (1975), at the film temperature."""
    prandtl = gas.heat_capacity_j_kg_k * gas.viscosity_pa_s / gas.conductivity_w_m_k
    buoyancy_m_s2 = GRAVITY_M_S2 * difference_k.abs() / gas.temperature_k
    rayleigh = (
        buoyancy_m_s2 * diameter_m**3 * (gas.density_kg_m3 / gas.viscosity_pa_s) ** 2 * prandtl
    )
    # Turbulent convection does not depend on size, so a larger cylinder has the film of the
    # largest that is in range.
    too_large = (rayleigh / LARGEST_RAYLEIGH).clamp(min=1)
    rayleigh = rayleigh / too_large
    nusselt = (
        0.6 + 0.387 * rayleigh ** (1 / 6) / (1 + (0.559 / prandtl) ** (9 / 16)) ** (8 / 27)
    ) ** 2
    film: Tensor = nusselt * gas.conductivity_w_m_k / diameter_m * too_large ** (1 / 3)
    return film
