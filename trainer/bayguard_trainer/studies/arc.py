"""The arc paper's tables 2 and 4 to 8, and its sections 3.3 and 3.4."""

import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tabulate import tabulate

from bayguard.quantities import ARC
from bayguard_trainer.arc import baselines, cases, spec, tuning
from bayguard_trainer.arc.baselines import Estimate
from bayguard_trainer.arc.cases import Arcs
from bayguard_trainer.arc.network import Settings
from bayguard_trainer.arc.train import figures, run_int8, split
from bayguard_trainer.learning.networks import perceptron

NOMINAL = spec.Case(5, 2, 0.2, 3)
CORNERS = spec.Case(4, 1, 0.5, 2), spec.Case(6, 3, 0.1, 4)
PUBLISHED = {  # mean error and R² of duration, and then of energy
    "GMM-GM(1,N)": "0.342, 0.717; 2.74, 0.750",
    "GMM-LSTM": "0.267, 0.822; 1.96, 0.804",
    "GMM-Transformer": "0.157, 0.910; 1.48, 0.910",
    "PINN": "0.256, 0.840; 1.96, 0.808",
    "GMM-PINN": "0.182, 0.902; 1.49, 0.903",
    "BOHB-PINN": "0.174, 0.891; 1.32, 0.910",
    "GB-PINN": "0.079, 0.980; 0.62, 0.979",
    "BO": "RMSE 0.086; 0.93, in 8 h",
    "BOHB": "RMSE 0.082; 0.96, in 1.5 h",
    "GB-PINN, 20 %": "0.132, 0.947; 1.06, 0.942",
    "GB-PINN, 30 %": "0.194, 0.908; 1.61, 0.897",
}
SHOWN = [
    f"{kind}_{name}" for name in ("duration_ms", "energy_mj") for kind in ("mae", "rmse", "r2")
]


class Protocol(NamedTuple):
    halved: tuple[spec.Case, ...] = (NOMINAL, *CORNERS)
    trials: int = 50
    steps: int = 3000  # of a rival network
    evaluations: int = 300  # of the lumped model


QUICK = Protocol((), trials=1, steps=20, evaluations=5)


def run(protocol: Protocol, seed: int, device: torch.device) -> None:
    paper = spec.load(spec.PAPER)
    _solver(paper, protocol)
    training, validation, test = split(cases.solved(paper, cases.draw(paper, 400), Path()))
    mixed = tuning.augmented(training, seed)
    print(f"\nSimulated: {len(training.cases)} cases to train on, and {len(test.cases)} to test.")

    def pinn(settings: Settings, rows: Arcs) -> Estimate:
        return tuning.fit(paper, settings, rows, seed, device).estimate

    def searched(rows: Arcs, hyperband: bool = True) -> tuple[Settings, float]:
        started_s = time.monotonic()
        best = tuning.search(paper, rows, validation, protocol.trials, seed, device, hyperband)
        return best, time.monotonic() - started_s

    direct = partial(baselines.direct, steps=protocol.steps, seed=seed, device=device)
    best, bohb_s = searched(mixed)
    network = tuning.fit(paper, best, mixed, seed, device)
    rivals: dict[str, Estimate] = {
        "GMM-GM(1,N)": baselines.grey(mixed),
        "GMM-LSTM": direct(baselines.Recurrent, mixed),
        "GMM-Transformer": direct(baselines.Attending, mixed),
        "Plain network": direct(lambda: perceptron(len(ARC), 64, 64, 2), training),
        "Cubic polynomial": baselines.polynomial(training),
        "Lumped Mayr": baselines.mayr(paper, training, protocol.evaluations),
        "GB-PINN": network.estimate,
        "GB-PINN, int8": partial(run_int8, network.exported(seed)),
    }
    _table("Model", rivals, test)

    ablations = {
        "PINN": pinn(Settings(), training),
        "GMM-PINN": pinn(Settings(), mixed),
        "BOHB-PINN": pinn(searched(training)[0], training),
        "GB-PINN": network.estimate,
        "GB, no physics or boundary loss": pinn(best._replace(physics=0, boundary=0), mixed),
    }
    _table("Ablation", ablations, test)
    augmentations = {
        "None": pinn(best, training),
        "One Gaussian": pinn(best, tuning.augmented(training, seed, most_gaussians=1)),
        "The mixture": network.estimate,
    }
    _table("Augmentation", augmentations, test)
    plain, bo_s = searched(mixed, hyperband=False)
    _table("Search", {"BO": pinn(plain, mixed), "BOHB": network.estimate}, test)
    print(
        f"{protocol.trials} trials took BO {bo_s:.0f} s and BOHB {bohb_s:.0f} s. BOHB chose {best}."
    )

    for share in (20, 30):
        outside = cases.solved(paper, cases.draw(paper, 40, share / 100), Path())
        _table("Outside by", {f"{name}, {share} %": each for name, each in rivals.items()}, outside)

    print("\nThe mean error with each part, as a share of that without it:")
    for part, without in {
        "the mixture": augmentations["None"],
        "the search": ablations["GMM-PINN"],
        "the physics and boundary losses": ablations["GB, no physics or boundary loss"],
        "all of GB-PINN, against the polynomial": rivals["Cubic polynomial"],
    }.items():
        ours, theirs = (
            tuning.error(each(test.cases), test) for each in (network.estimate, without)
        )
        print(f"  {part}: {ours / theirs:.2f}" + ", which is no help" * (ours > 0.9 * theirs))


def _solver(paper: spec.Spec, protocol: Protocol) -> None:
    rows = []
    for case in protocol.halved:
        started_s = time.process_time()
        ours, took_s = cases.solve(paper, case), time.process_time() - started_s
        changes = 100 * (np.divide(cases.solve(paper, case, refinement=2)[:2], ours[:2]) - 1)
        rows.append((str(case), *ours[:2], *changes, ours.imbalance, took_s))
    heads = "Case", "ms", "mJ", "Halved: duration, %", "energy, %", "Imbalance", "Core-seconds"
    print(tabulate(rows, heads, floatfmt=("", ".3f", ".2f", ".2f", ".2f", ".0e", ".1f")))
    print(f"Measured for {NOMINAL}: 3.07 ± 0.13 ms and 312.27 ± 3.31 mJ. We fit to that.")


def _table(title: str, models: dict[str, Estimate], arcs: Arcs) -> None:
    rows = [
        (name, *map(figures(each(arcs.cases), arcs).get, SHOWN), PUBLISHED.get(name, ""))
        for name, each in models.items()
    ]
    heads = title, "MAE, ms", "RMSE", "R²", "MAE, mJ", "RMSE", "R²", "The paper: MAE, R²"
    print(
        "",
        tabulate(rows, heads, floatfmt=("", *[".4f"] * 3, ".3f", ".3f", ".4f")),
        sep="\n",
        flush=True,
    )
