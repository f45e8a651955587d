"""From laboratory results to a checked oil model."""

import math
from pathlib import Path

import numpy as np
import torch

from bayguard.models.estimator import filled
from bayguard.models.manifest import OilManifest
from bayguard.models.oil import TEST_TEMPERATURE_C, WETTEST, OilModel, bounded, with_saturation
from bayguard.quantities import OIL, Columns, Floats
from bayguard_trainer.export import Exported
from bayguard_trainer.oil.curve import SOURCE, Curve
from bayguard_trainer.oil.lab import TARGET
from bayguard_trainer.strength import report, scoring
from bayguard_trainer.strength.network import Axis, Strength
from bayguard_trainer.strength.scoring import Rows, some

SHIFTS = {
    "temperature_c": 273,
    "service_years": 20,
    "copper_ppm": 1,
    "iron_ppm": 1,
    "purified": 1,
    "particles_iso": 100,
    "acidity_mg_koh_g": 0.1,
}
# For want of data: the value at which an input has no effect, and the exponent beyond it.
ASSUMED = {
    "copper_ppm": (0, 0.05),
    "iron_ppm": (0, 0.07),
    "particles_iso": (13, 3),
    "purified": (0, 0.07),
}
USUAL_SATURATION = 0.2
ROWS = 20_000  # for the network, with copies of the results
CURVE_WORTH = 20  # results, if their scatter is as large as the curve's own error
CURVE_ERROR_KV = 4


def train(
    folder: Path, results: Columns, units: list[str], source: str, seed: int, device: torch.device
) -> OilManifest:
    def estimate_kv(seen: Rows, unseen: Rows) -> Floats:
        manifest, graph = fit(some(results, seen), groups[seen], source, seed, device)
        model = OilModel(manifest, {"strength": graph.graph})
        return model.estimate(some(results, unseen))

    results, groups = with_saturation(results), np.array(units)
    known = scoring.completed(scoring.mostly_known(results))
    features = np.column_stack([each for name, each in known.items() if name != TARGET])
    folds = scoring.grouped_folds(groups, seed)
    held = scoring.hold_out(folds, estimate_kv, features, known[TARGET])

    # Each fold is given the interval that the other folds' errors call for.
    errors_kv = held.measured_kv - held.estimates_kv[:, 0]
    fold = np.repeat(range(len(folds)), [len(unseen) for _, unseen in folds])
    for own in (fold == each for each in range(len(folds))):
        others_kv = scoring.interval(errors_kv[~own])
        held.estimates_kv[own] = bounded(held.estimates_kv[own, 0], others_kv)
    manifest, graph = fit(results, groups, source, seed, device)
    manifest = manifest.model_copy(update={"interval": scoring.interval(errors_kv)})
    return report.publish(folder, manifest, graph, {"folds_grouped_by_transformer": held})


def fit(
    results: Columns, groups: Rows, source: str, seed: int, device: torch.device
) -> tuple[OilManifest, Exported]:
    known, measured_kv = scoring.completed(scoring.mostly_known(results)), results[TARGET]
    axes, typical, assumed = _inputs(known)
    rows = np.column_stack([filled(known, name, typical.get(name, math.nan)) for name in axes])
    signs = [axis.effect for axis in axes.values()][1:]
    network = Strength(axes, *_lessons(rows, measured_kv, signs, groups, seed))
    network.learn(seed, device)

    graph = network.exported(seed)
    trained_on = (
        f"{len(rows)} laboratory results of {len(set(groups))} transformers: {source}. The slope "
        f"in water starts from {SOURCE}. Assumed: that every oil type follows one curve in "
        "relative saturation"
        + f"; and the whole effect of {', '.join(assumed)}" * bool(assumed)
        + f"; and a saturation of {USUAL_SATURATION:.0%} in the data" * ("saturation" in typical)
        + "."
    )
    return OilManifest(
        trained_on=trained_on,
        graphs={"strength": graph.entry},
        errors={},
        typical=typical,
        interval=(0, 0),
        assumed=assumed,
    ), graph


def _inputs(known: Columns) -> tuple[dict[str, Axis], dict[str, float], list[str]]:
    """Each input, its value if unknown, and those whose effect is assumed."""
    used = [name for name in SHIFTS if name in known and np.ptp(known[name])]
    assumed = [name for name in ASSUMED if name not in used]
    typical = {name: float(np.median(known[name])) for name in used}
    typical |= {name: float(ASSUMED[name][0]) for name in assumed}
    if "temperature_c" in used:
        typical["temperature_c"] = TEST_TEMPERATURE_C
    axes = {"saturation": Axis("1", -1, 0.5)} | {
        name: Axis(OIL[name].unit, OIL[name].effect, SHIFTS[name], ASSUMED.get(name, (0, 0))[1])
        for name in typical
    }
    if "purified" in assumed:  # the one assumption that raises the estimate
        axes["purified"] = axes["purified"]._replace(gain=ASSUMED["purified"][1])
    if "saturation" not in known:
        typical["saturation"] = USUAL_SATURATION
    return axes, typical, assumed


def _lessons(
    rows: Floats, measured_kv: Floats, signs: list[int], groups: Rows, seed: int
) -> tuple[Floats, Floats]:
    """The results, and rows from a curve through them. The more they scatter about that curve,
    the more it counts."""
    low, span = np.append(0, rows.min(0)[1:]), np.append(WETTEST, np.ptp(rows, axis=0)[1:])
    scale = np.append(1, span[1:] + (span[1:] == 0))
    shares = (rows - low) / scale
    curve, errors_kv = Curve.fitted(shares, measured_kv, signs), np.zeros(len(rows))
    for seen, unseen in scoring.grouped_folds(groups, seed):
        unseen_kv = Curve.fitted(shares[seen], measured_kv[seen], signs)(shares[unseen])
        errors_kv[unseen] = measured_kv[unseen] - unseen_kv

    worth = CURVE_WORTH * np.square(errors_kv / CURVE_ERROR_KV).mean()
    copies = math.ceil(ROWS / (len(rows) + worth))
    draws = np.random.default_rng(seed).random((math.ceil(worth * copies), len(low)))
    draws[:, 0] **= 2  # most oil is dry
    drawn = low + span * np.vstack([draws, np.zeros(len(low)), np.ones(len(low))])
    taught_kv = np.append(np.tile(measured_kv, copies), curve((drawn - low) / scale))
    return np.vstack([np.tile(rows, (copies, 1)), drawn]), taught_kv
