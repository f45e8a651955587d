from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.constants import Stefan_Boltzmann
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.special import j0, j1, y0, y1

from bayguard_trainer.resistor.gases import air, film_w_m2_k, sf6
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import reference_stack
from bayguard_trainer.resistor.stack import Material

STACK = reference_stack()


def mode_error_k(refinement, step_s):
    """A hollow cylinder with a cooled rim has Bessel x cosine modes that decay at a known rate."""
    film, conductivity, elapsed_s = 60, 4, 320
    stack = replace(
        STACK,
        discs=6,
        disc=Material(2250, 800, conductivity),
        rod_contact_w_m2_k=0,
        electrode_contact_w_m2_k=0,
    )
    solver = Solver(stack, refinement, step_s)
    discs, bore, rim = solver.mesh.bodies["discs"], stack.inner_radius_m, stack.outer_radius_m
    rim_m2 = torch.tensor(solver.mesh.vector(discs=discs.area_m2(rim)))
    solver.exchange = lambda rise_k, _: -film * rim_m2 * rise_k

    def radial(root, r):
        return j0(root * r) * y1(root * bore) - y0(root * r) * j1(root * bore)

    def rim_balance(root):
        slope = j1(root * rim) * y1(root * bore) - y1(root * rim) * j1(root * bore)
        return conductivity * root * slope - film * radial(root, rim)

    root, axial = brentq(rim_balance, 1, 40), 2 * np.pi / stack.length_m
    shape = 100 * radial(root, discs.r_m) / radial(root, bore) * np.cos(axial * discs.z_m)
    exact_k = shape * np.exp(-conductivity / (2250 * 800) * (root**2 + axial**2) * elapsed_s)
    field = solver.cool(torch.tensor(solver.mesh.vector(discs=shape))[None], 20, elapsed_s)
    return np.abs(field[0, solver.discs].numpy() - exact_k).max()


def test_it_matches_an_exact_solution_to_second_order_in_space():
    errors_k = np.array([mode_error_k(refinement, 0.5) for refinement in (1, 2, 4)])
    assert errors_k[-1] < 0.15  # of 100 K
    assert np.log2(errors_k[:-1] / errors_k[1:]) == pytest.approx([2, 2], abs=0.15)


def test_the_whole_model_is_of_second_order_in_time():
    start = Solver(STACK, 1)
    field = start.cool(start.start(300, 20), 20, 300)
    means_c = [
        float(start.mean_c(Solver(STACK, 1, step_s).cool(field, 20, 100)))
        for step_s in (5 / 8, 5 / 16, 5 / 32)
    ]
    assert np.log2((means_c[0] - means_c[1]) / (means_c[1] - means_c[2])) == pytest.approx(
        2, abs=0.25
    )


@pytest.mark.parametrize("by_voltage", [False, True])
def test_a_closing_matches_its_ordinary_differential_equation(by_voltage):
    def warming_k_s(time_s, rise_k):
        ratio = np.exp(STACK.resistance_slope_per_k * rise_k)
        current_a = 2000 * 2**0.5 * np.sin(100 * np.pi * time_s) / (ratio if by_voltage else 1)
        capacity_j_k = STACK.disc_capacity_j_k * (1 + STACK.disc.heat_capacity_slope_per_k * rise_k)
        return current_a**2 * STACK.resistance_ohm * ratio / capacity_j_k

    exact_k = solve_ivp(warming_k_s, (0, 0.012), [80], rtol=1e-10).y[0, -1]
    solver = Solver(STACK)
    current_a = 2000 * 2**0.5 * torch.sin(100 * torch.pi * torch.linspace(0, 0.012, 1201))
    drive, waveform = (
        (solver.apply_voltage, current_a * STACK.resistance_ohm)
        if by_voltage
        else (solver.pass_current, current_a)
    )
    assert float(solver.mean_c(drive(solver.start(100, 20), waveform, 1e5))) == pytest.approx(
        20 + exact_k, abs=0.01
    )


def test_energy_is_conserved_over_a_closing_and_an_hour():
    solver = Solver(STACK)
    field = solver.cool(solver.start(250, 20), 20, 600)  # uneven, so the current is too
    before_j = float(field @ solver.capacity_j_k)

    def resistance_ohm(field):
        rise_k = (
            (solver.temperatures_c(field)[0, solver.discs] - 20)
            .numpy()
            .reshape(solver.mesh.disc_grid)
        )
        volume_m3 = solver.mesh.bodies["discs"].volume_m3.reshape(rise_k.shape)
        conductance = np.average(np.exp(-STACK.resistance_slope_per_k * rise_k), 0, volume_m3)
        return STACK.resistance_ohm * np.average(1 / conductance, weights=volume_m3.sum(0))

    i2t_a2s = np.linspace(0, 30_000, 41)
    put_in_j = np.trapezoid(
        [resistance_ohm(solver.heat(field, each, False)) for each in i2t_a2s], i2t_a2s
    )
    fields = [solver.heat(field, i2t_a2s[-1], False)]
    for _ in range(360):
        fields.append(solver.cool(fields[-1], 20, 10))
    # From the outer surface alone, so that a leak between the parts inside would show.
    wall_k, air_k = solver.temperatures_c(torch.cat(fields)) + 273.15, 293.15
    area_m2 = torch.tensor(solver.mesh.outer_area_m2)
    mean_k = wall_k @ area_m2 / area_m2.sum()
    film = film_w_m2_k(air((mean_k + air_k) / 2), mean_k - air_k, diameter_m=0.452)
    glow_w_m2 = STACK.outer_emissivity * Stefan_Boltzmann * (wall_k**4 - air_k**4)
    lost_w = (film[:, None] * (wall_k - air_k) + glow_w_m2) @ area_m2
    lost_j, gained_j = (
        float(torch.trapezoid(lost_w, dx=10)),
        float(fields[-1] @ solver.capacity_j_k) - before_j,
    )
    assert lost_j > 0.2 * put_in_j
    assert gained_j + lost_j == pytest.approx(put_in_j, rel=1e-4)


def test_gas_properties_agree_with_reference_tables():
    gas = sf6(torch.tensor(300.0), 30)
    assert float(gas.heat_capacity_j_kg_k) == pytest.approx(691, rel=0.05)  # 2015 as misprinted
    assert float(gas.viscosity_pa_s) == pytest.approx(15.4e-6, rel=0.02)
    assert float(air(torch.tensor(300.0)).conductivity_w_m_k) == pytest.approx(0.0263, rel=0.01)


def test_beyond_the_correlations_range_the_film_is_that_at_its_end():
    gas = sf6(torch.tensor(300.0), 30)
    small, *large = (float(film_w_m2_k(gas, torch.tensor(100.0), m)) for m in (0.3, 1, 2))
    assert large[0] == pytest.approx(large[1]) == pytest.approx(small, rel=0.03)
