"""From a spec and any measured rows to a checked arc model."""

import copy
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from bayguard.errors import InputError
from bayguard.models.arc import ArcModel
from bayguard.models.manifest import ArcManifest
from bayguard.models.runner import locate
from bayguard.quantities import ARC, ARC_RESULTS, Floats
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.reading import read_whole
from bayguard_trainer import pages
from bayguard_trainer.arc import cases, pictures, tuning
from bayguard_trainer.arc.cases import Arcs
from bayguard_trainer.arc.network import Conductance
from bayguard_trainer.arc.spec import Spec
from bayguard_trainer.export import Exported, write

WEIGHTS = "network.npz"  # in floating point, for fine-tuning
FEWEST_CASES, FEWEST_GEOMETRIES, FOLDS = 30, 10, 5
FINE_STEPS, FINE_RATE = 300, 5e-3


class Job(NamedTuple):
    seed: int
    device: torch.device
    cases: int
    trials: int


def read(path: Path, options: Options) -> Arcs:
    quantities = ARC | ARC_RESULTS
    columns, _ = read_whole(path, Wanted(quantities, [[name] for name in quantities]), options)
    return Arcs.without_curves(np.column_stack([columns[name] for name in quantities]))


def split(arcs: Arcs) -> tuple[Arcs, Arcs, Arcs]:
    """For training, validation and testing, in the paper's 7:2:1."""
    tenths = _geometries(arcs) % 10
    return arcs.some(tenths < 7), arcs.some((tenths >= 7) & (tenths < 9)), arcs.some(tenths == 9)


def figures(estimates: Floats, arcs: Arcs) -> dict[str, float]:
    found = {"rows": float(len(estimates))}
    for name, got, wanted in zip(ARC_RESULTS, estimates.T, arcs.results.T, strict=True):
        mean, square = np.abs(got - wanted).mean(), np.square(got - wanted).mean()
        found |= {f"mae_{name}": mean, f"rmse_{name}": square**0.5}
        if np.ptp(wanted):
            found |= {f"r2_{name}": 1 - square / wanted.var(), f"sd_{name}": wanted.std()}
    return {name: round(float(value), 5) for name, value in found.items()}


def run_int8(graph: Exported, table: Floats) -> Floats:
    manifest = ArcManifest(trained_on="", graphs={"arc": graph.entry}, errors={})
    return ArcModel(manifest, {"arc": graph.graph}).estimate(dict(zip(ARC, table.T, strict=True)))


def train(folder: Path, spec: Spec, measured: Arcs | None, job: Job) -> ArcManifest:
    if job.cases < FEWEST_CASES or not np.ptp(spec.ranges.ends, axis=0).any():
        raise InputError(f"training needs {FEWEST_CASES} cases or more, and at least one range")
    if measured:
        _require_within(spec, measured)
    solved = cases.solved(spec, cases.draw(spec, job.cases), folder)
    training, validation, test = split(solved)
    held = {"solver": test}
    held["solver_30_pct_outside"] = cases.solved(
        spec, cases.draw(spec, job.cases // 10, 0.3), folder
    )
    trained_on = f"{len(training.cases)} simulated arcs"
    if measured:
        seen, checked, held["measured"] = split(measured)
        training, validation = Arcs.joined(training, seen), Arcs.joined(validation, checked)
        trained_on += f" and {len(seen.cases)} measured ones"

    training = tuning.augmented(training, job.seed)
    settings = tuning.search(spec, training, validation, job.trials, job.seed, job.device)
    network = tuning.fit(spec, settings, training, job.seed, job.device)
    graph = network.exported(job.seed)
    errors = {n: figures(run_int8(graph, e.cases), e) for n, e in held.items() if len(e.cases)}

    picture, ours = pictures.draw(spec, spec.middle)
    finer = cases.solve(spec, spec.middle, refinement=2)
    errors["halving"] = {
        "duration_pct": round(100 * (finer.duration_ms / ours.duration_ms - 1), 2),
        "energy_pct": round(100 * (finer.energy_mj / ours.energy_mj - 1), 2),
    }
    circuit = spec.circuit
    trained_on += (
        f", at {circuit.supply_v:g} V, {circuit.closed_a:g} A and {circuit.inductance_mh:g} mH."
    )
    return _publish(folder, network, graph, trained_on, errors, picture)


def fine_tune(folder: Path, base: str, measured: Arcs, job: Job) -> ArcManifest:
    """Each row is scored by an int8 model that saw no arc of its geometry."""
    model = ArcModel.load(source := locate(base, Path()))
    if folder.resolve() == source.resolve():
        raise InputError(f"--out: {folder} would replace the model that it starts from")
    try:
        network = Conductance.load(source / WEIGHTS)
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} has no usable {WEIGHTS}: {error}") from error
    _require_within(network.spec, measured)
    if (count := len(set(geometries := _geometries(measured)))) < FEWEST_GEOMETRIES:
        raise InputError(f"--data has {count} geometries, and needs {FEWEST_GEOMETRIES}")

    estimates = np.empty_like(measured.results)
    for unseen in (geometries % FOLDS == fold for fold in range(FOLDS)):
        graph = _tuned(network, measured.some(~unseen), job).exported(job.seed)
        estimates[unseen] = run_int8(graph, measured.cases[unseen])
    before = model.estimate(dict(zip(ARC, measured.cases.T, strict=True)))
    errors = {
        "measured": figures(estimates, measured),
        "measured_before": figures(before, measured),
    }
    trained_on = f"{model.manifest.trained_on} Fine-tuned on {len(estimates)} measured arcs."
    network = _tuned(network, measured, job)
    return _publish(folder, network, network.exported(job.seed), trained_on, errors, None)


def _tuned(network: Conductance, measured: Arcs, job: Job) -> Conductance:
    """The top two layers learn, and the stretch that bypasses the layers."""
    torch.manual_seed(job.seed)
    network = copy.deepcopy(network)
    for layer in [each for each in network.layers if isinstance(each, nn.Linear)][:-2]:
        layer.requires_grad_(False)
    network.learn(measured, FINE_STEPS, FINE_RATE, job.seed, job.device)
    return network


def _geometries(arcs: Arcs) -> NDArray[np.intp]:
    """A number for each, in the order that they come, so that repeats stay on one side."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in arcs.cases])


def _require_within(spec: Spec, measured: Arcs) -> None:
    """Catches a wrong unit, and rows from another circuit."""
    for (name, (low, high)), values in zip(spec.ranges, measured.cases.T, strict=True):
        if far := ArcModel.far(name, values, low, high):
            raise InputError(
                f"--data: {name} of {values[far[0]]:g} is far from its range, {low:g} to {high:g}"
            )
    circuit, (duration_ms, energy_mj) = spec.circuit, measured.results.T
    most_mj = (
        circuit.supply_v * duration_ms / 4 + circuit.inductance_mh * circuit.closed_a / 2
    ) * circuit.closed_a
    if (rows := np.flatnonzero(energy_mj > 1.1 * most_mj)).size:
        raise InputError(
            f"--data: in {duration_ms[rows[0]]:g} ms the circuit can give "
            f"{most_mj[rows[0]]:.4g} mJ, not {energy_mj[rows[0]]:g}; "
            "train a model with yours in its --spec"
        )


def _publish(
    folder: Path,
    network: Conductance,
    graph: Exported,
    trained_on: str,
    errors: dict[str, dict[str, float]],
    picture: object,
) -> ArcManifest:
    manifest = ArcManifest(trained_on=trained_on, graphs={"arc": graph.entry}, errors=errors)
    page = pages.render("arc/report.html", manifest=manifest, network=network, picture=picture)
    write(folder, manifest, {"arc": graph})
    network.save(folder / WEIGHTS)
    (folder / pages.REPORT).write_text(page, encoding="utf-8")
    return manifest
