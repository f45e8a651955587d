"""Each field of the arc solver against a closed form."""

from itertools import takewhile

import numpy as np
import pytest
from scipy import sparse
from scipy.constants import mu_0

from bayguard_trainer.arc import spec
from bayguard_trainer.arc.air import Gas, Properties, air
from bayguard_trainer.arc.column import Column, Fields, currents_a
from bayguard_trainer.arc.contact import Contact
from bayguard_trainer.arc.flow import Flow, current_density_a_m2, lorentz_n_m3, magnetic_field_t
from bayguard_trainer.arc.grid import Grid
from bayguard_trainer.arc.solver import Solver

PAPER = spec.load(spec.PAPER)
RADIUS_M, HEIGHT_M, VISCOSITY_PA_S = 2e-3, 1e-4, 2e-4
AREA_M2 = np.pi * RADIUS_M**2
KELVINS = np.linspace(300, 30_000, 50)


@pytest.fixture(scope="module")
def grid():
    return Grid.meshed(np.linspace(0, RADIUS_M, 31), np.linspace(0, HEIGHT_M, 13))


def simple_gas(conductivity_s_m=1000.0, radiation_w_m3=0.0, density_kg_m3=0.02):
    """Its heat potential is its temperature above ambient."""
    values = density_kg_m3, 1000 * (KELVINS - 300), VISCOSITY_PA_S, conductivity_s_m, radiation_w_m3
    return Gas(Properties(KELVINS, *(each + 0 * KELVINS for each in values)), KELVINS**0)


def steady(grid, gas, current_a, wall_m=1e3):
    """Driven by a current, between cold faces."""
    conducted_m = grid.stiffness_m + sparse.diags_array(wall_m * grid.top_m2 / AREA_M2)
    column = Column(grid, gas, 0 * conducted_m, conducted_m, 0 * grid.r_m, current_a, 0.0)
    return column.solve(Fields(5000 * (1 - (grid.z_m / HEIGHT_M) ** 2), 3e4 * grid.z_m))


def test_current_follows_ohms_law_through_a_graded_gas(grid):
    conductivity_s_m = 1000 * (1 - (grid.r_m / RADIUS_M) ** 2)
    entering_a = currents_a(grid, conductivity_s_m, grid.z_m / HEIGHT_M)
    assert entering_a[grid.columns[:, -1]].sum() == pytest.approx(500 * AREA_M2 / HEIGHT_M, 1e-3)
    assert entering_a[grid.columns[:, 1:-1]] == pytest.approx(0, abs=1e-9)


def test_joule_heat_makes_a_parabola(grid):
    heat_w_m, potential_v = steady(grid, simple_gas(), 400)
    field_v_m = 400 / AREA_M2 / 1000
    assert potential_v == pytest.approx(field_v_m * grid.z_m, 1e-3)
    parabola = 1000 * field_v_m**2 * (HEIGHT_M**2 - grid.z_m**2) / 2
    assert heat_w_m == pytest.approx(parabola, abs=0.01 * parabola.max())


def test_heat_and_current_together_meet_kohlrauschs_relation(grid):
    """Whatever the geometry, half of the voltage squared is the integral of dS over sigma."""
    heat_w_m, potential_v = steady(grid, simple_gas(500 + 0.2 * (KELVINS - 300)), 400)
    integral = np.log(1 + 0.2 * heat_w_m[0] / 500) / 0.2
    assert potential_v.max() ** 2 / 2 == pytest.approx(integral, 0.01)


def test_without_walls_radiation_takes_all_the_heat(grid):
    gas = simple_gas(radiation_w_m3=1e8 * (KELVINS - 300))
    heat_w_m, _ = steady(grid, gas, 400, wall_m=0)
    assert heat_w_m == pytest.approx((400 / AREA_M2) ** 2 / 1000 / 1e8, 0.01)


def test_the_magnetic_field_is_a_straight_wires(grid):
    _, axial_a_m2 = current_density_a_m2(grid, 1000 + 0 * grid.r_m, -1e4 * grid.z_m)
    assert magnetic_field_t(grid, axial_a_m2) == pytest.approx(mu_0 * 1e7 * grid.r_m / 2)


def test_pressure_balances_the_pinch(grid):
    gas, flow = simple_gas().at(0 * grid.r_m), Flow(grid, 0)
    force_n_m3 = lorentz_n_m3(grid, gas.conductivity_s_m, 1e4 * grid.z_m)
    motion = flow.step(grid, gas, force_n_m3, flow.at_rest(grid, gas), 1)
    pinch_pa = mu_0 * 1e14 * (RADIUS_M**2 - grid.r_m**2) / 4
    assert motion.pressure_pa == pytest.approx(pinch_pa, abs=0.005 * pinch_pa.max())


def parted(grid, density_kg_m3=0.02, step_s=1e-3):
    flow, gas = Flow(grid, 1e-4), simple_gas().at(0 * grid.r_m)
    still, rest = (0, 0), flow.at_rest(grid, gas)
    grid = grid.stretched(HEIGHT_M + 1e-4 * step_s)
    gas = simple_gas(density_kg_m3=density_kg_m3).at(0 * grid.r_m)
    motion = flow.step(grid, gas, still, rest, step_s)
    return rest, motion, flow.transfers_kg_s(grid, gas, motion)


def test_parting_faces_suck_as_in_stefans_squeeze_film(grid):
    _, motion, _ = parted(grid)
    suction_pa = 3 * VISCOSITY_PA_S * 2e-4 * RADIUS_M**2 / (2 * HEIGHT_M) ** 3
    assert motion.pressure_pa[0] == pytest.approx(-suction_pa, 0.02)
    halfway = grid.columns[15]
    profile_m_s = -0.75e-4 * RADIUS_M / 2 / HEIGHT_M * (1 - (grid.z_m[halfway] / HEIGHT_M) ** 2)
    assert motion.velocity_m_s[0, halfway] == pytest.approx(profile_m_s, abs=0.03 * -profile_m_s[0])


def test_gas_that_expands_leaves_by_the_rim_and_nowhere_else(grid):
    rest, motion, transfers = parted(grid, density_kg_m3=0.01)
    received_kg = 1e-3 * (transfers.sum(0) - transfers.sum(1))
    within = grid.columns[:-1].ravel()
    assert received_kg[within] == pytest.approx((motion.mass_kg - rest.mass_kg)[within], 1e-6, 0)
    assert motion.velocity_m_s[0, grid.columns[15, 0]] == pytest.approx(1.5 * 0.5, 0.03)


def test_a_contact_warms_as_a_half_space():
    grid = Grid.meshed(np.linspace(0, RADIUS_M, 21), 2e-3 * (1 - np.linspace(1, 0, 25) ** 2.5))
    contact, rise_k = Contact(grid, PAPER.contacts), 0 * grid.r_m
    for _ in range(100):
        rise_k = contact.step(rise_k, 1e7 * grid.top_m2[contact.face], 1e-5)
    exact_k = 2e7 * np.sqrt(1e-3 / (np.pi * 310 * 9900 * 250))
    assert rise_k[contact.face] == pytest.approx(exact_k, 0.01)


def test_through_a_perfect_conductor_the_current_decays_to_what_the_falls_leave():
    solver = Solver(PAPER, spec.Case(5, 2, 0.2, 1), gas=simple_gas(1e7))
    *_, last = takewhile(lambda moment: moment.time_s < 3e-4, solver.moments())
    decay = np.exp(-last.time_s * 3.6e3 / PAPER.circuit.inductance_mh)
    assert last.current_a == pytest.approx(24 / 3.6 + 12 / 3.6 * decay, 2e-3)


def test_cold_air_has_its_handbook_values():
    gas = air().at(air().heat_w_m(np.array([300.0, 310, 1000])))
    assert gas.density_kg_m3[[0, 2]] == pytest.approx([1.177, 0.353], 0.01)
    assert gas.enthalpy_j_kg[2] == pytest.approx(746e3, 0.015)
    assert gas.viscosity_pa_s[[0, 2]] == pytest.approx([1.85e-5, 4.24e-5], 0.06)
    assert air().heat_w_m(310) / 10 == pytest.approx(0.0267, 0.12)


def test_air_has_no_jump_where_its_fits_meet():
    kelvins = np.geomspace(300, 29_000, 390)
    heat_w_m = air().heat_w_m(kelvins)
    for values in (np.diff(heat_w_m) / np.diff(kelvins), air().at(heat_w_m).viscosity_pa_s):
        assert np.abs(np.diff(np.log(values))).max() < 0.15
