"""From laboratory results to a checked oil model."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from sklearn.model_selection import GroupKFold

from bayguard.models.manifest import Input, OilManifest
from bayguard.models.oil import ESTIMATES, PLAUSIBLE, WETTEST, OilModel, features
from bayguard_trainer.export import Exported, export, write
from bayguard_trainer.learning.device import CPU
from bayguard_trainer.oil.curve import SOURCE, Curve, Floats
from bayguard_trainer.oil.lab import Result
from bayguard_trainer.oil.network import Strength

OPTIONAL = ("service_years", "copper_ppm", "iron_ppm", "purified")
COVERAGE = 0.9
STEPS = 4000
TOLERANCE_KV = 1.0  # two of the output's int8 steps


def train(
    folder: Path, results: list[Result], source: str, seed: int, device: torch.device = CPU
) -> OilManifest:
    torch.manual_seed(seed)
    estimates_kv, medians_kv = np.zeros((len(results), 3)), np.zeros(len(results))
    for seen, unseen in _folds(results):
        manifest, graph = _fit([results[row] for row in seen], source, device)
        model = OilModel(manifest, {"bdv": graph.graph})
        estimates_kv[unseen] = model.estimate_kv([results[row].sample for row in unseen])
        medians_kv[unseen] = median(results[row].bdv_kv for row in seen)

    measured_kv = np.array([result.bdv_kv for result in results])
    bdv_kv, low_kv, high_kv = estimates_kv.T
    figures = {
        "results": len(results),
        "transformers": len({result.unit for result in results}),
        "mae_kv": np.abs(bdv_kv - measured_kv).mean(),
        "mae_of_median_kv": np.abs(medians_kv - measured_kv).mean(),
        "coverage": np.mean((low_kv <= measured_kv) & (measured_kv <= high_kv)),
        "interval_width_kv": (high_kv - low_kv).mean(),
    }
    errors = {"folds_grouped_by_transformer": {k: round(float(v), 3) for k, v in figures.items()}}
    manifest, graph = _fit(results, source, device)
    manifest = manifest.model_copy(update={"errors": errors})
    write(folder, manifest, {"bdv": graph})
    return manifest


def _fit(results: list[Result], source: str, device: torch.device) -> tuple[OilManifest, Exported]:
    inputs, typical = {"saturation": Input(unit="1", low=0, high=WETTEST)}, {}
    for name in OPTIONAL:
        known = [result.sample[name] for result in results if name in result.sample]
        if len(known) >= len(results) / 2 and min(known) < max(known):
            inputs[name] = Input(unit=PLAUSIBLE[name].unit, low=min(known), high=max(known))
            typical[name] = median(known)

    # The curve takes saturation as it is, and each other input from its best end to its worst.
    best, worst = np.array(
        [(i.high, i.low) if name == "purified" else (i.low, i.high) for name, i in inputs.items()],
        np.float32,
    ).T
    span = np.append(np.float32(1), (worst - best)[1:])
    rows = (np.hstack([*features([r.sample for r in results], typical).values()]) - best) / span
    measured_kv = np.array([result.bdv_kv for result in results])
    curve = Curve.calibrated(rows, measured_kv)

    network = Strength(
        torch.tensor(best), torch.tensor(span), _interval_kv(results, rows, measured_kv)
    )
    drawn = torch.tensor(best) + torch.tensor(worst - best) * torch.rand(20_000, len(best))
    network.learn(
        drawn, torch.tensor(curve((drawn.numpy() - best) / span)).float()[:, None], STEPS, device
    )
    graph = export(
        network, inputs, dict.fromkeys(ESTIMATES, "kV"), [*drawn.T[..., None]], TOLERANCE_KV
    )

    unused = ", ".join(name for name in OPTIONAL if name not in typical) or "none"
    trained_on = (
        f"A published curve for mineral oil ({SOURCE}), with its level "
        f"({curve.parameters[0]:.1f} kV) and its steepening at higher saturation "
        f"({curve.parameters[1]:.2f}) fitted to measured results: {source}. Temperature acts only "
        f"through solubility, which is assumed. Inputs with no effect, for want of data: {unused}."
    )
    return OilManifest(
        trained_on=trained_on, graphs={"bdv": graph.entry}, errors={}, typical=typical
    ), graph


def _interval_kv(results: list[Result], rows: Floats, measured_kv: Floats) -> tuple[float, float]:
    """Cross-conformal: order statistics of the errors on transformers that a fit did not see."""
    errors_kv = np.zeros(len(results))
    for seen, unseen in _folds(results):
        errors_kv[unseen] = measured_kv[unseen] - Curve.calibrated(rows[seen], measured_kv[seen])(
            rows[unseen]
        )
    errors_kv.sort()
    rank = max(1, math.floor((len(results) + 1) * (1 - COVERAGE) / 2))
    return min(0.0, float(errors_kv[rank - 1])), max(0.0, float(errors_kv[-rank]))


def _folds(results: list[Result]) -> Iterator[tuple[Any, Any]]:
    yield from GroupKFold(5).split(results, groups=[result.unit for result in results])
