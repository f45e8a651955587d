"""From a spec to a checked resistor model."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from pydantic import TypeAdapter
from torch import nn

from bayguard.errors import CheckError
from bayguard.models.resistor import ResistorModel
from bayguard_trainer.export import Exported, write
from bayguard_trainer.learning.loop import Recipe
from bayguard_trainer.learning.losses import Loss
from bayguard_trainer.learning.search import Search
from bayguard_trainer.pages import REPORT
from bayguard_trainer.resistor import duty, heat_run, report
from bayguard_trainer.resistor.convergence import longest_step_s
from bayguard_trainer.resistor.evaluate import Truth
from bayguard_trainer.resistor.graphs import Assembly
from bayguard_trainer.resistor.reduced import CoolingLaw, CorrectedLaw, Readout
from bayguard_trainer.resistor.samples import Samples, sample
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import Spec
from bayguard_trainer.resistor.stack import Stack
from bayguard_trainer.resistor.zones import Zones
from bayguard_trainer.stages import Stages

TARGETS_K = {
    "one_closing": {"mae_k": 0.03, "max_k": 0.5},
    "day": {"max_k": 0.5, "hot_spot_max_k": 0.5},
    "rough_shift": {"hot_spot_max_k": 2.0},
}
STACK_FILE, STACK = "stack.json", TypeAdapter(Stack)
SMOOTH_WITHIN = 0.02  # of the correction's bound, which is about its usual error


@dataclass(frozen=True)
class Effort:
    runs: int = 6000  # the paper's number, and its split
    test_share: float = 0.3
    shifts: int = 640
    overloads: int = 2000
    days: int = 128
    rows: int = 240_000
    steps: int = 48_000
    trials: int = 30  # of RSL's parameters


class Job(NamedTuple):
    seed: int
    device: torch.device
    storage: str | None = None
    lean: bool = False
    effort: Effort = Effort()

    @property
    def longest_step_s(self) -> int:
        return 300 if self.lean else 120


def train(folder: Path, spec: Spec, job: Job) -> ResistorModel:
    """A model that misses a target is not written, but its report is, beside its stages."""
    folder = folder.resolve()
    work = folder.with_name(f"{folder.name}.partial")
    stages = Stages(work, spec, job._replace(storage=None))
    fit = stages.run("fitting the heat run", partial(heat_run.fit, spec))
    print(*fit.told(), sep="\n", flush=True)
    solver = Solver(fit.stack, step_s=longest_step_s(fit.stack), device=job.device)
    trainer = _Trainer(solver, job, stages)

    contest = stages.run("comparing the losses", trainer.contest)
    loss = min(contest, key=lambda each: contest[each])
    cooling = stages.run(f"training with {loss.name}", partial(trainer.final, loss))
    assembly = trainer.assembly
    plain = assembly.model(assembly.cooling(trainer.law.law))
    truths, errors = {}, {}
    for kind, runs in (
        (duty.one_closing, round(job.effort.runs * job.effort.test_share)),
        (duty.day, job.effort.days),
        (duty.rough_shift, job.effort.days),
    ):
        name = kind.__name__
        truths[name] = truth = trainer.truth(kind, "test", runs)
        errors[name] = truth.score(assembly.model(cooling))
        errors[f"{name}_without_network"] = truth.score(plain)

    model = assembly.model(
        cooling,
        trained_on=(
            f"Simulated data, not checked against a breaker: finite-element runs (seed {job.seed}, "
            f"loss {loss}) of {fit.stack}"
        ),
        errors=errors,
        time_constant_s=_time_constant_s(solver),
        error_k=max(errors[case]["hot_spot_max_k"] for case in ("day", "rough_shift")),
    )
    missed = [
        f"{case} has {figure} {errors[case][figure]}, over {target_k}"
        for case, targets_k in TARGETS_K.items()
        for figure, target_k in targets_k.items()
        if not errors[case][figure] <= target_k
    ]
    page = report.render(spec, fit, solver, model, truths["day"], contest, missed)
    if missed:
        (work / REPORT).write_text(page, encoding="utf-8")
        raise CheckError(f"not written: {'; '.join(missed)}. See {work / REPORT}")
    write(folder, model.manifest, {"cool": cooling, "heat": assembly.closing})
    (folder / STACK_FILE).write_bytes(STACK.dump_json(fit.stack, indent=1) + b"\n")
    (folder / REPORT).write_text(page, encoding="utf-8")
    (work / REPORT).unlink(missing_ok=True)
    stages.clear()
    return model


class _Trainer:
    def __init__(self, solver: Solver, job: Job, stages: Stages) -> None:
        self._solver, self._job, self._stages = solver, job, stages
        effort, zones = job.effort, Zones(solver)

        def solve(kind: duty.Kind, runs: int) -> Samples:
            rng = duty.stream("training", job.seed, kind)
            cases = kind(rng, runs).suited(solver.stack)
            return sample(solver, zones, cases, rng, effort.rows, job.longest_step_s)

        parts = [
            stages.run(f"solving {kind.__name__} for training", partial(solve, kind, runs))
            for kind, runs in (
                (duty.one_closing, round(effort.runs * (1 - effort.test_share))),
                (duty.rough_shift, effort.shifts),
                (duty.overload, effort.overloads),
                (duty.day, effort.days),
            )
        ]
        rows = Samples(*map(torch.cat, zip(*parts, strict=True)))
        readout = stages.run(
            "learning the hot spot",
            partial(Readout, zones, rows, Recipe(effort.steps), job.seed, job.device),
        )
        some = Samples(*(table[~rows.validates][::2] for table in rows))
        law = stages.run(
            "fitting the cooling law", partial(CoolingLaw, some.step, some.change_k, job.lean)
        )
        self.law = CorrectedLaw(law, rows)
        self._task = self.law.task(rows, job.device)
        self.assembly = Assembly(solver.stack, zones, readout, rows, job.seed)

    def truth(self, kind: duty.Kind, purpose: duty.Purpose, runs: int) -> Truth:
        cases = kind(duty.stream(purpose, self._job.seed, kind), runs).suited(self._solver.stack)
        name = f"solving {kind.__name__} for {purpose}"
        return self._stages.run(name, partial(Truth.solve, self._solver, cases))

    def contest(self) -> dict[Loss, float]:
        """Each loss's mean error in kelvin after a shorter training, as the agent would run it."""
        job, steps = self._job, self._job.effort.steps
        search = Search(f"resistor {self._stages.key}", job.seed, 6, job.effort.trials, job.storage)
        rsl = self._stages.run(
            "searching for RSL", partial(self._task.tuned_rsl, Recipe(steps // 80), search)
        )
        losses = [Loss("MSE"), Loss("smooth L1", (SMOOTH_WITHIN,)), Loss("MAE"), rsl]
        networks = self._task.fit([(loss, job.seed) for loss in losses], Recipe(steps // 8))
        days = self.truth(duty.day, "validation", math.ceil(job.effort.days / 4))
        return {
            loss: days.score(self.assembly.model(self._exported(network)))["mae_k"]
            for loss, network in zip(losses, networks, strict=True)
        }

    def final(self, loss: Loss) -> Exported:
        [network] = self._task.fit([(loss, self._job.seed)], Recipe(self._job.effort.steps))
        return self._exported(network)

    def _exported(self, network: nn.Module) -> Exported:
        return self.assembly.cooling(self.law.corrected_by(network))


def _time_constant_s(solver: Solver) -> float:
    """The time in which a rise of 170 K falls to 1/e of itself."""
    field, elapsed_s = solver.start(190, 20), 0.0
    while solver.mean_c(field) > 20 + 170 / math.e:
        field, elapsed_s = solver.cool(field, 20, 60), elapsed_s + 60
    return elapsed_s
