"""A resistor stack: its geometry and materials."""

import math
from dataclasses import dataclass

import numpy as np

REFERENCE_C = 20.0  # properties are given here; the solver works in kelvin above it
REFERENCE_K = 293.15


@dataclass(frozen=True)
class Material:
    """Heat capacity and conductivity are linear in temperature, with relative slopes."""

    density_kg_m3: float
    heat_capacity_j_kg_k: float
    conductivity_w_m_k: float
    heat_capacity_slope_per_k: float = 0.0
    conductivity_slope_per_k: float = 0.0


@dataclass(frozen=True)
class Stack:
    discs: int
    outer_radius_m: float
    inner_radius_m: float
    thickness_m: float
    disc_resistance_ohm: float
    disc: Material
    resistance_slope_per_k: float  # of its logarithm
    emissivity: float

    rod: Material
    rod_contact_w_m2_k: float
    electrode: Material
    electrode_thickness_m: float
    electrode_contact_w_m2_k: float

    gas_density_kg_m3: float
    convection_share: float  # of a free cylinder's: shields and supports hinder the flow
    steel: Material
    enclosure_radius_m: float
    enclosure_wall_m: float
    end_gap_m: float
    inner_emissivity: float
    outer_emissivity: float

    @property
    def length_m(self) -> float:
        return self.discs * self.thickness_m

    @property
    def resistance_ohm(self) -> float:
        return self.discs * self.disc_resistance_ohm

    @property
    def disc_capacity_j_k(self) -> float:
        """Of all discs together."""
        volume_m3 = math.pi * (self.outer_radius_m**2 - self.inner_radius_m**2) * self.length_m
        return volume_m3 * self.disc.density_kg_m3 * self.disc.heat_capacity_j_kg_k

    def i2t_a2s(self, rise_k: float) -> float:
        """What a current needs to warm it by this much, from 20 °C."""
        rises_k = np.linspace(0, rise_k, 50)
        capacity_j_k = self.disc_capacity_j_k * (1 + self.disc.heat_capacity_slope_per_k * rises_k)
        resistance_ohm = self.resistance_ohm * np.exp(self.resistance_slope_per_k * rises_k)
        return float(np.trapezoid(capacity_j_k / resistance_ohm, rises_k))
