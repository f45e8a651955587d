"""One arc's temperature field over time, with its voltage and current."""

import numpy as np
from matplotlib.figure import Figure

from bayguard_trainer.arc.air import AMBIENT_K
from bayguard_trainer.arc.cases import Outcome
from bayguard_trainer.arc.solver import Solver
from bayguard_trainer.arc.spec import Case, Spec

SHARES = (0.05, 0.2, 0.4, 0.6, 0.8, 1)  # of the duration


def draw(spec: Spec, case: Case) -> tuple[Figure, Outcome]:
    solver = Solver(spec, case)
    outcome = Outcome.of(solver, moments := list(solver.moments()))
    times_ms = np.array([1e3 * each.time_s for each in moments])
    shown = [moments[np.abs(times_ms - each * outcome.duration_ms).argmin()] for each in SHARES]
    fields_k = [solver.gas.at(each.fields.heat_w_m).temperature_k for each in shown]

    figure = Figure((10, 6.5), layout="constrained")
    figure.suptitle(f"{case}: {outcome.duration_ms:.2f} ms, {outcome.energy_mj:.1f} mJ (simulated)")
    upper, lower = figure.subfigures(2, squeeze=False)[:, 0]
    panels = upper.subplots(2, 3, sharex=True, sharey=True)
    levels_k = np.linspace(AMBIENT_K, np.max(fields_k), 40)
    for axes, moment, field_k in zip(panels.flat, shown, fields_k, strict=True):
        grid = moment.grid
        r_mm, z_mm = (np.r_[-x[:0:-1], x] * 1e3 for x in (grid.radii_m, grid.z_m[grid.columns[0]]))
        mirrored_k = np.pad(
            field_k[grid.columns], [(n - 1, 0) for n in grid.columns.shape], "reflect"
        )
        colours = axes.contourf(r_mm, z_mm, mirrored_k.T, levels_k, cmap="inferno")
        axes.set(title=f"{1e3 * moment.time_s:.2f} ms", facecolor="silver", aspect="equal")
    panels[0, 0].set_ylim(-1.3 * z_mm[-1], 1.3 * z_mm[-1])
    upper.supxlabel("mm; the contacts are grey", fontsize="medium")
    upper.colorbar(colours, ax=panels, label="K", ticks=np.arange(2000, levels_k[-1], 2000))

    volts, amperes = lower.subplots(1, 2)
    volts.plot(times_ms[1:], [each.voltage_v for each in moments[1:]])
    amperes.plot(times_ms, [each.current_a for each in moments])
    for axes, label in ((volts, "Voltage, V"), (amperes, "Current, A")):
        axes.set(xlabel="ms", ylabel=label, ylim=(0, None))
    return figure, outcome
