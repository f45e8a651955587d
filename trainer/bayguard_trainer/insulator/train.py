"""From flashover tests to a checked insulator model."""

from pathlib import Path

import numpy as np
import torch

from bayguard.errors import InputError
from bayguard.models.estimator import filled
from bayguard.models.insulator import GEOMETRY, InsulatorModel
from bayguard.models.manifest import InsulatorManifest
from bayguard.quantities import FLASHOVER, INSULATOR, POLLUTION, Columns, Floats
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.reading import read_whole
from bayguard_trainer.export import Exported
from bayguard_trainer.strength import report, scoring
from bayguard_trainer.strength.network import Axis, Strength
from bayguard_trainer.strength.scoring import Held, Rows, Split, some

TARGET = "flashover_kv"
FEWEST_CONDITIONS = 15
AXES = {
    name: Axis(INSULATOR[name].unit, INSULATOR[name].effect, *shape)
    for name, shape in {
        "creepage_mm": (0, 1),  # as design practice has it
        "arcing_mm": (0,),
        "esdd_mg_cm2": (1e-3, 0.2),  # the least that pollution tests usually show
        "nsdd_mg_cm2": (1e-2, 0.1),
        "humidity_pct": (0,),
        "temperature_c": (273,),
        "ageing_days": (100,),
        "nonuniformity": (0,),
        "nonuniform_pct": (100,),
    }.items()
}
ESSENTIAL = (*GEOMETRY, *POLLUTION, "humidity_pct")
PATTERN = ("nonuniformity", "nonuniform_pct")  # rows that differ only in these are too alike


def read(path: Path, options: Options) -> Columns:
    wanted = Wanted(INSULATOR | {TARGET: FLASHOVER}, [[TARGET], list(INSULATOR)])
    tests = scoring.mostly_known(read_whole(path, wanted, options)[0])
    tests = some(tests, scoring.with_all(tests, ESSENTIAL))
    if len(tests) < 2:
        raise InputError(f"{path}: no input is known in half of its rows")
    if (count := len(set(_groups(tests, *tests.keys() - {TARGET, *PATTERN})))) < FEWEST_CONDITIONS:
        raise InputError(f"{path}: has {count} test conditions, and needs {FEWEST_CONDITIONS}")
    return tests


def train(
    folder: Path, tests: Columns, source: str, seed: int, device: torch.device
) -> InsulatorManifest:
    def estimate_kv(seen: Rows, unseen: Rows) -> Floats:
        manifest, graph = fit(some(tests, seen), seed, device)
        return InsulatorModel(manifest, {"strength": graph.graph}).estimate(some(whole, unseen))

    whole = scoring.completed(tests)
    features = np.column_stack([whole[name] for name in AXES if name in tests])
    held = {
        name: scoring.hold_out(split, estimate_kv, features, tests[TARGET])
        for name, split in splits(whole, seed).items()
    }
    # A user's insulator is never one of those tested.
    basis = "unseen_insulator" if "unseen_insulator" in held else "grouped_folds"
    interval = scoring.interval(held[basis].measured_kv / held[basis].estimates_kv[:, 0] - 1)
    widened = np.array([1, *np.add(1, interval)])
    held = {
        name: Held(each.measured_kv, each.estimates_kv * widened, each.baselines_kv)
        for name, each in held.items()
    }
    manifest, graph = fit(tests, seed, device)
    trained_on = (
        f"{len(features)} flashover tests: {source}. The interval is fitted to the errors of the "
        f"split {basis}. Beyond the data each input's slope goes on, but only downwards. It is "
        "assumed to be at least a power of 1 for creepage, 0.2 for ESDD and 0.1 for NSDD."
    )
    manifest = manifest.model_copy(update={"interval": interval, "trained_on": trained_on})
    return report.publish(folder, manifest, graph, held)


def splits(tests: Columns, seed: int) -> dict[str, Split]:
    conditions = _groups(tests, *tests.keys() - {TARGET, *PATTERN})
    found = {"grouped_folds": scoring.grouped_folds(conditions, seed)}
    insulators = _groups(tests, *tests.keys() & GEOMETRY)
    if len(set(insulators)) >= 3:
        found["unseen_insulator"] = scoring.grouped_folds(insulators, seed)
    if len(levels := np.unique(tests.get("esdd_mg_cm2", []))) >= 3:
        heaviest = tests["esdd_mg_cm2"] >= levels[len(levels) * 3 // 4]
        found["unseen_pollution"] = [(np.flatnonzero(~heaviest), np.flatnonzero(heaviest))]
    return found


def fit(tests: Columns, seed: int, device: torch.device) -> tuple[InsulatorManifest, Exported]:
    whole = scoring.completed(tests)
    axes = {name: axis for name, axis in AXES.items() if name in tests}
    rows = np.column_stack([whole[name] for name in axes])
    (network := Strength(axes, rows, tests[TARGET])).learn(seed, device)

    ends = {}
    for column, name in enumerate(axes):
        if name not in ESSENTIAL or not np.ptp(whole[name]):
            values = np.unique(np.quantile(whole[name], np.linspace(0, 1, 21), method="nearest"))
            ranked = values[network.means_kv(column, values).argsort()].tolist()
            ends[name] = float(np.median(whole[name])), ranked[0], ranked[-1]
    typical, worst, best = ({name: each[n] for name, each in ends.items()} for n in range(3))
    graph = network.exported(seed)
    return InsulatorManifest(
        trained_on="",
        graphs={"strength": graph.entry},
        errors={},
        interval=(0, 0),
        typical=typical,
        worst=worst,
        best=best,
    ), graph


def _groups(tests: Columns, *names: str) -> Rows:
    same = np.zeros(len(tests[TARGET]))
    table = np.column_stack([same, *(filled(tests, name, -1) for name in sorted(names))])
    return np.unique(table, axis=0, return_inverse=True)[1]
