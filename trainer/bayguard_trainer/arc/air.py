"""Air at one atmosphere, in local equilibrium.

Cantera gives the composition, density and enthalpy, from NASA TP-2002-211556. Thermal conductivity
and viscosity are the fits of Gupta, Lee, Thompson and Yos, NASA RP-1260.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import cantera
import numpy as np
from scipy.constants import Boltzmann, Planck, atm, electron_mass, elementary_charge
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import PchipInterpolator

from bayguard.quantities import Floats

AMBIENT_K, COLDEST_FIT_K, HOTTEST_K = 300.0, 500.0, 30_000.0
LEAKAGE_S_M = 1e-3  # so that cold air has a potential too
CROSS_SECTIONS_M2 = {"N2": 1e-19, "O2": 1e-19, "NO": 1e-19, "N": 5e-20, "O": 5e-20}  # rounded
RECOMBINATION_HZ = 1e15  # the width of the continuum's flat part

# Each polynomial holds from its temperature up. The logarithm of cal/(cm s K), in ln(T/10000 K):
_CONDUCTIVITY = {
    0: (0.334316, 3.28202, 11.9939, 20.0944, 4.62882),
    2250: (10.9992, 38.7106, 38.7282, 5.48304, -12.0106),
    4250: (12.4072, -14.7438, -53.0293, -29.9886, -9.61485),
    7750: (-189.644, -82.8711, 9.98789, 2.27739, -5.81069),
    10_750: (29.8795, -38.1078, 11.7041, 1.22011, -5.78171),
    19_250: (8.44897, -35.8117, 55.3921, -35.3787, 2.74595),
}
# Poise, in T/1000 K:
_VISCOSITY = {
    0: (-2.239193e-10, -8.622324e-7, 1.688754e-5, -1.020840e-4, 4.438221e-4, 5.781887e-5),
    11_250: (1.623637e-7, -1.377229e-5, 4.609058e-4, -7.566737e-3, 6.040101e-2, -0.1844238),
    19_750: (-9.011456e-10, 1.576999e-7, -1.018512e-5, 3.111533e-4, -4.562535e-3, 2.606784e-2),
}


class Properties(NamedTuple):
    temperature_k: Floats
    density_kg_m3: Floats
    enthalpy_j_kg: Floats  # above ambient
    viscosity_pa_s: Floats
    conductivity_s_m: Floats
    radiation_w_m3: Floats


class Gas:
    """Properties against the heat potential: the integral of thermal conductivity from ambient.
    Conduction is linear in that, however sharply the conductivity peaks."""

    def __init__(self, table: Properties, conductivity_w_m_k: Floats) -> None:
        self._table_k = table.temperature_k
        self._table_w_m = cumulative_trapezoid(conductivity_w_m_k, self._table_k, initial=0)
        self._curves = PchipInterpolator(self._table_w_m, np.array(table), axis=1)
        self.hottest_w_m = float(self._table_w_m[-1])

    def at(self, heat_w_m: Floats) -> Properties:
        return Properties(*self._curves(heat_w_m))

    def slopes(self, heat_w_m: Floats) -> Properties:
        return Properties(*self._curves(heat_w_m, 1))

    def heat_w_m(self, temperature_k: Floats) -> Floats:
        return np.interp(temperature_k, self._table_k, self._table_w_m)


@cache
def air() -> Gas:
    kelvins = np.geomspace(AMBIENT_K, HOTTEST_K, 400)
    states = cantera.SolutionArray(cantera.Solution("airNASA9.yaml"), len(kelvins))
    states.TPX = kelvins, atm, "N2:0.79, O2:0.21"
    states.equilibrate("TP")
    particles_m3 = dict(
        zip(states.species_names, states.X.T * atm / (Boltzmann * kelvins), strict=True)
    )
    electrons_m3 = np.maximum(particles_m3["e-"], 1.0)
    collisions_per_m = np.sum(
        [particles_m3[name] * m2 for name, m2 in CROSS_SECTIONS_M2.items()], 0
    )

    fitted_k = np.maximum(kelvins, COLDEST_FIT_K)
    colder = (kelvins / fitted_k) ** 0.75
    table = Properties(
        kelvins,
        states.density,
        states.h - states.h[0],
        0.1 * _pieces(_VISCOSITY, kelvins, fitted_k / 1e3) * colder,
        _conductivity_s_m(kelvins, electrons_m3, collisions_per_m),
        _continuum_w_m3(kelvins, electrons_m3),
    )
    return Gas(
        table, 418.4 * np.exp(_pieces(_CONDUCTIVITY, kelvins, np.log(fitted_k / 1e4))) * colder
    )


def _pieces(fits: Mapping[int, tuple[float, ...]], kelvins: Floats, x: Floats) -> Floats:
    piece = np.searchsorted(list(fits), kelvins) - 1
    return np.asarray(np.choose(piece, [np.polyval(each, x) for each in fits.values()]))


def _conductivity_s_m(kelvins: Floats, electrons_m3: Floats, collisions_per_m: Floats) -> Floats:
    """Collisions with ions (Spitzer and Härm) and with neutrals (Drude) add their resistivities."""
    ions_ohm_m = np.log(1.24e7 * np.sqrt(kelvins**3 / electrons_m3)) / (1.53e-2 * kelvins**1.5)
    momentum_kg_m_s = np.sqrt(8 * Boltzmann * kelvins * electron_mass / np.pi)
    neutrals_ohm_m = momentum_kg_m_s * collisions_per_m / (electrons_m3 * elementary_charge**2)
    return np.asarray(1 / (ions_ohm_m + neutrals_ohm_m) + LEAKAGE_S_M)


def _continuum_w_m3(kelvins: Floats, electrons_m3: Floats) -> Floats:
    """Kramers and Unsöld. An arc this small absorbs none of it."""
    band_hz = RECOMBINATION_HZ + Boltzmann * kelvins / Planck
    return np.asarray(4 * np.pi * 5.44e-52 * electrons_m3**2 / np.sqrt(kelvins) * band_hz)
