"""What the paper adds to its network: a Gaussian mixture's rows, and a BOHB-style search."""

from collections.abc import Iterator

import numpy as np
import optuna
import torch
from sklearn.mixture import GaussianMixture
from tqdm import tqdm

from bayguard.quantities import Floats
from bayguard_trainer.arc.cases import Arcs
from bayguard_trainer.arc.network import Conductance, Settings
from bayguard_trainer.arc.spec import Spec

SAMPLES, MOST_GAUSSIANS = 10_000, 12
RUNGS, RUNG_STEPS = (1, 3, 9), 100


def augmented(training: Arcs, seed: int, most_gaussians: int = MOST_GAUSSIANS) -> Arcs:
    """With rows from the mixture that has the best information criterion."""
    logs = np.log(np.c_[training.cases, training.results])
    counts = range(1, min(most_gaussians, len(logs) // 10 + 1) + 1)
    mixtures = [GaussianMixture(n, reg_covar=1e-8, random_state=seed).fit(logs) for n in counts]
    drawn = min(mixtures, key=lambda each: each.bic(logs)).sample(SAMPLES)[0]
    within = ((logs.min(0) - 1e-3 <= drawn) & (drawn <= logs.max(0) + 1e-3)).all(1)
    return Arcs.joined(training, Arcs.without_curves(np.exp(drawn[within])))


def rungs(
    spec: Spec, settings: Settings, training: Arcs, seed: int, device: torch.device
) -> Iterator[Conductance]:
    """The network after each budget, going on from the one before."""
    torch.manual_seed(seed)
    network = Conductance(spec, settings)
    network.start(training.some(np.isfinite(training.conductance_s[:, 0])))
    for rung, more in enumerate(np.diff([0, *RUNGS]).tolist()):
        network.learn(training, more * RUNG_STEPS, settings.rate, seed + rung, device)
        yield network


def fit(
    spec: Spec, settings: Settings, training: Arcs, seed: int, device: torch.device
) -> Conductance:
    return list(rungs(spec, settings, training, seed, device))[-1]


def error(estimates: Floats, arcs: Arcs) -> float:
    return float(np.abs(np.log(estimates / arcs.results)).mean())


def search(
    spec: Spec,
    training: Arcs,
    validation: Arcs,
    trials: int,
    seed: int,
    device: torch.device,
    hyperband: bool = True,
) -> Settings:
    """Optuna has no BOHB, but it has the parts: a Parzen estimator proposes, and Hyperband stops
    the poor proposals early."""

    def objective(trial: optuna.Trial) -> float:
        settings = Settings(
            trial.suggest_categorical("width", [64, 128, 256, 512]),
            trial.suggest_int("depth", 1, 10),
            trial.suggest_float("rate", 1e-5, 5e-3, log=True),
            trial.suggest_float("physics", 1e-6, 0.1, log=True),
            trial.suggest_float("boundary", 1e-6, 0.1, log=True),
            trial.suggest_float("dropout", 0.1, 0.5),
        )
        for budget, network in zip(
            RUNGS, rungs(spec, settings, training, seed, device), strict=True
        ):
            trial.report(found := error(network.estimate(validation.cases), validation), budget)
            if budget < RUNGS[-1] and trial.should_prune():
                raise optuna.TrialPruned
        return found

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    pruners = optuna.pruners
    study = optuna.create_study(
        study_name="arc",  # Hyperband's brackets depend on it
        sampler=optuna.samplers.TPESampler(n_startup_trials=5, seed=seed),
        pruner=pruners.HyperbandPruner(RUNGS[0], RUNGS[-1], 3)
        if hyperband
        else pruners.NopPruner(),
    )
    for _ in tqdm(range(trials), "searching", disable=None, leave=False):
        study.optimize(objective, 1)
    return Settings(**study.best_params)
