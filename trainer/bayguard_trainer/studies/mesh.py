"""The resistor paper's section 5.2.3: the mesh and the time step."""

import torch
from tabulate import tabulate

from bayguard_trainer.resistor.convergence import RISE_K, curve
from bayguard_trainer.resistor.solver import STEP_S, Solver
from bayguard_trainer.resistor.spec import reference_stack


def run(quick: bool, device: torch.device) -> None:
    stack = reference_stack()
    meshes = {"ours, graded": curve(Solver(stack, device=device))}
    for n in (2, 4) if quick else (4, 10, 15, 20):
        meshes[f"{n} x {n} a disc"] = curve(Solver(stack, per_disc=n, device=device))
    steps = {
        f"{step_s:g} s" + ", ours" * (step_s == STEP_S): curve(
            Solver(stack, step_s=step_s, device=device)
        )
        for step_s in ((20, 10, 5) if quick else (60, 30, 10, 5, 1))
    }
    print(f"Simulated: the paper's stack for 30 minutes after a closing of {RISE_K} K.")
    for title, curves in (("Mesh", meshes), ("Step", steps)):
        finest = list(curves.values())[-1]
        rows = [
            (name, each.nodes, each.took_s, float(each.temperatures_c[-1, 0]), *each.gaps_k(finest))
            for name, each in curves.items()
        ]
        heads = (
            title,
            "Nodes",
            "Stepping, s",
            "Last mean, °C",
            "From the finest: mean, K",
            "hot spot, K",
        )
        print("", tabulate(rows, heads, floatfmt=("", "", ".2f", ".3f", ".3f", ".3f")), sep="\n")
    print(
        "\nThe paper finds minor differences from 4 x 4 to 20 x 20, and trivial ones from 1 min",
        "to 1 s, in figures only. Its steps are those of its output; these are the solver's own.",
        sep="\n",
    )
