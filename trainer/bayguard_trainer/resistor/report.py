"""One HTML page that shows what a model is of, and how far to believe it."""

import numpy as np
from matplotlib.figure import Figure

from bayguard.config.breakers import BreakerSettings
from bayguard.core.corners import Corners
from bayguard.core.ledger import Booking
from bayguard.core.thermal import Thermal
from bayguard.models.resistor import ResistorModel
from bayguard_trainer import pages
from bayguard_trainer.learning.losses import Loss
from bayguard_trainer.resistor import convergence
from bayguard_trainer.resistor.evaluate import Truth, follow
from bayguard_trainer.resistor.heat_run import Fit
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import Spec

AMBIENTS_C = (-20, 0, 20, 40)
DESIGN_SHARES = (0.3, 0.4, 0.5, 0.6, 0.7)  # of the way from 20 °C to the limit
COOLING_MINUTES = 240


def render(
    spec: Spec,
    fit: Fit,
    solver: Solver,
    model: ResistorModel,
    days: Truth,
    contest: dict[Loss, float],
    missed: list[str],
) -> str:
    pictures = {
        "field": _field(solver),
        "cooling": _cooling(solver, model),
        "errors": _errors(model, days),
    }
    if fit.points:
        pictures["heat_run"] = _heat_run(fit)
    working = convergence.curve(solver)
    return pages.render(
        "resistor/report.html",
        spec=spec,
        fit=fit,
        manifest=model.manifest,
        missed=missed,
        contest=sorted(contest.items(), key=lambda item: item[1]),
        pictures=pictures,
        rise_k=convergence.RISE_K,
        ambients_c=AMBIENTS_C,
        waits=waiting_times(spec, fit, model),
        nodes=working.nodes,
        step_s=solver.step_s,
        mesh_gaps_k=working.gaps_k(convergence.curve(Solver(fit.stack, 4, solver.step_s))),
        step_gaps_k=working.gaps_k(convergence.curve(Solver(fit.stack, 2, solver.step_s / 2))),
    )


def waiting_times(spec: Spec, fit: Fit, model: ResistorModel) -> dict[float, list[float | None]]:
    """By design I²t and ambient, as the agent would wait with its default tolerances."""
    table = {}
    for share in DESIGN_SHARES:
        i2t_a2s = float(f"{fit.stack.i2t_a2s(share * (spec.disc.limit_c - 20)):.3g}")
        corners = Corners(model, BreakerSettings.model_construct(design_i2t_a2s=i2t_a2s))  # type: ignore[call-arg]
        closed = (corners.book(corners.uniform(ambient_c), Booking()) for ambient_c in AMBIENTS_C)
        table[i2t_a2s] = [
            Thermal.starting(corners, 0, state_c).wait_s(spec.disc.limit_c, ambient_c)
            for state_c, ambient_c in zip(closed, AMBIENTS_C, strict=True)
        ]
    return table


def _field(solver: Solver) -> Figure:
    figure = Figure((10, 4.5), layout="constrained")
    field = solver.heat(solver.start(20, 20), solver.stack.i2t_a2s(convergence.RISE_K), False)
    for axes, (minutes, more) in zip(
        figure.subplots(1, 3), ((5, 5), (30, 25), (120, 90)), strict=True
    ):
        field = solver.cool(field, 20, 60 * more)
        nodes_c = solver.temperatures_c(field)[0].cpu().numpy()
        solids = {name: solver.mesh.nodes[name] for name in ("discs", "rod", "electrode")}
        all_c = np.concatenate([nodes_c[nodes] for nodes in solids.values()])
        for name, nodes in solids.items():
            body = solver.mesh.bodies[name]
            shade = axes.tricontourf(
                1000 * body.r_m,
                1000 * body.z_m,
                nodes_c[nodes],
                np.linspace(all_c.min(), all_c.max(), 25),
                cmap="inferno",
            )
        gas_c, wall_c = (nodes_c[solver.mesh.nodes[name]].mean() for name in ("gas", "enclosure"))
        axes.set_title(f"{minutes} min: gas {gas_c:.0f} °C, enclosure {wall_c:.0f} °C", fontsize=10)
        axes.set(xlabel="radius, mm", ylabel="from the middle, mm")
        figure.colorbar(shade, format="%.1f", label="°C")
    return figure


def _cooling(solver: Solver, model: ResistorModel) -> Figure:
    axes = (figure := Figure((10, 4), layout="constrained")).subplots()
    for start_c in (20, 140):
        solved_c = convergence.curve(solver, start_c, COOLING_MINUTES).temperatures_c
        stacks = [
            model.heat(
                model.start([start_c], [20]), solver.stack.i2t_a2s(convergence.RISE_K), False
            )
        ]
        for _ in range(COOLING_MINUTES // 10):
            stacks.append(model.cool(stacks[-1].state_c, 20, 600))
        for n, (name, colour) in enumerate((("mean_c", "C0"), ("hot_spot_c", "C3"))):
            label = name.removesuffix("_c").replace("_", " ") if start_c == 20 else "_"
            axes.plot(solved_c[:, n], colour, label=f"{label}, solver")
            modelled_c = [getattr(each, name)[0, 0] for each in stacks]
            axes.plot(
                range(0, COOLING_MINUTES + 1, 10),
                modelled_c,
                f"{colour}o",
                ms=3,
                label=f"{label}, model",
            )
    axes.set(xlabel="minutes", ylabel="°C")
    axes.legend()
    return figure


def _errors(model: ResistorModel, days: Truth) -> Figure:
    errors_k = (follow(model, days.duty, 4) - days.solved_c)[:, 1]
    figure, hours = Figure((10, 3), layout="constrained"), np.arange(len(errors_k)) / 60
    for n, (axes, name) in enumerate(
        zip(figure.subplots(1, 2, sharey=True), ("Mean", "Hot spot"), strict=True)
    ):
        for edge, label in ((0, "all days"), (5, "nine in ten")):
            low_k, high_k = np.percentile(errors_k[:, n], [edge, 100 - edge], axis=1)
            axes.fill_between(
                hours, low_k, high_k, color="C0", alpha=0.35, linewidth=0, label=label
            )
        axes.set(title=name, xlabel="hours", ylabel="model less solver, K")
    return figure


def _heat_run(fit: Fit) -> Figure:
    axes = (figure := Figure((10, 3), layout="constrained")).subplots()
    minutes = [each.time_s / 60 for each in fit.points]
    axes.plot(
        minutes, [each.measured_c for each in fit.points], "ko", fillstyle="none", label="heat run"
    )
    axes.plot(minutes, [each.solved_c for each in fit.points], "C3+", label="solver")
    axes.set(xlabel="minutes", ylabel="°C")
    axes.legend()
    return figure
