"""Errors on rows that a fit did not see, beside those of simple baselines."""

import math
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from bayguard.models.estimator import filled
from bayguard.quantities import Columns, Floats

COVERAGE = 0.9
FOLDS = 5

Rows = NDArray[np.intp]
Split = Sequence[tuple[Rows, Rows]]  # seen and unseen


class Held(NamedTuple):
    """The unseen rows of a split."""

    measured_kv: Floats
    estimates_kv: Floats  # and the ends of the interval
    baselines_kv: dict[str, Floats]

    def figures(self) -> dict[str, float]:
        estimate_kv, low_kv, high_kv = self.estimates_kv.T
        misses_kv = np.abs(estimate_kv - self.measured_kv)
        figures = {
            "rows": len(misses_kv),
            "mae_kv": misses_kv.mean(),
            "mape_pct": 100 * (misses_kv / self.measured_kv).mean(),
            "coverage": np.mean((low_kv <= self.measured_kv) & (self.measured_kv <= high_kv)),
            "interval_width_kv": (high_kv - low_kv).mean(),
        } | {f"mae_of_{name}_kv": error_kv for name, error_kv in self.baseline_errors_kv().items()}
        return {name: round(float(each), 3) for name, each in figures.items()}

    def baseline_errors_kv(self) -> dict[str, float]:
        misses_kv = {name: each - self.measured_kv for name, each in self.baselines_kv.items()}
        return {name: float(np.abs(each).mean()) for name, each in misses_kv.items()}

    def verdict(self) -> str:
        ours_kv = self.figures()["mae_kv"]
        errors_kv = self.baseline_errors_kv().items()
        better = [f"{name} ({each:.2f} kV)" for name, each in errors_kv if each <= ours_kv]
        outcome = f"does not beat {' or '.join(better)}" if better else "beats every baseline"
        return f"the network ({ours_kv:.2f} kV) {outcome}"


def some(columns: Columns, rows: Any) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def mostly_known(columns: Columns) -> Columns:
    return {name: each for name, each in columns.items() if np.isnan(each).mean() <= 0.5}


def with_all(columns: Columns, names: Collection[str]) -> Rows:
    """The rows that have each of these that most rows have. A median would mislead for the rest."""
    needed = [each for name, each in mostly_known(columns).items() if name in names]
    rows = len(next(iter(columns.values())))
    kept = np.flatnonzero(~np.isnan([np.zeros(rows), *needed]).any(0))
    if len(kept) < rows:
        print(f"{rows - len(kept)} rows are left out, for want of a main input", file=sys.stderr)
    return kept


def completed(columns: Columns) -> Columns:
    return {name: filled(columns, name, np.nanmedian(each)) for name, each in columns.items()}


def grouped_folds(groups: Any, seed: int) -> Split:
    """With few groups, each is left out in turn."""
    folds = GroupKFold(min(FOLDS, len(set(groups))), shuffle=True, random_state=seed)
    return list(folds.split(groups, groups=groups))


def hold_out(
    split: Split,
    estimate_kv: Callable[[Rows, Rows], Floats],
    features: Floats,
    measured_kv: Floats,
) -> Held:
    learners = {
        "median": lambda: DummyRegressor(strategy="median"),
        "line": LinearRegression,
        "boosting": lambda: HistGradientBoostingRegressor(early_stopping=False, random_state=0),
    }
    baselines_kv = {
        name: np.concatenate(
            [
                learner().fit(features[seen], measured_kv[seen]).predict(features[unseen])
                for seen, unseen in split
            ]
        )
        for name, learner in learners.items()
    }
    folds = tqdm(split, "folds", disable=None, leave=False)
    return Held(
        np.concatenate([measured_kv[unseen] for _, unseen in split]),
        np.vstack([estimate_kv(seen, unseen) for seen, unseen in folds]),
        baselines_kv,
    )


def interval(errors: Floats) -> tuple[float, float]:
    """Cross-conformal: order statistics of the errors on unseen rows."""
    ranked = np.sort(errors)
    rank = max(1, math.floor((len(ranked) + 1) * (1 - COVERAGE) / 2))
    return min(0.0, float(ranked[rank - 1])), max(0.0, float(ranked[-rank]))
