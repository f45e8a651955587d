"""What the advisory models share: columns of measurements in, columns of estimates out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from bayguard.models.manifest import EstimatorManifest
from bayguard.models.runner import Graph, load
from bayguard.quantities import Columns, Floats, Quantity

M = TypeVar("M", bound=EstimatorManifest)
Sample = Mapping[str, float]


def as_columns(samples: Sequence[Sample]) -> Columns:
    names = {name for sample in samples for name in sample}
    return {name: np.array([each.get(name, math.nan) for each in samples]) for name in names}


def filled(columns: Columns, name: str, default: float | Floats) -> Floats:
    """The column, with `default` wherever it is unknown."""
    values = columns.get(name)
    if values is None:
        values = np.full(len(next(iter(columns.values()))), math.nan)
    return np.where(np.isnan(values), default, values)


class Estimator(ABC, Generic[M]):
    kind: type[M]
    quantities: ClassVar[Mapping[str, Quantity]]
    estimates: ClassVar[Mapping[str, int]]  # and the decimals of each
    reach: ClassVar[Mapping[str, float]] = {}  # how far past its data an input may be, as a share

    def __init__(self, manifest: M, graphs: dict[str, Graph]) -> None:
        self.manifest, [self._graph] = manifest, graphs.values()

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load(folder, cls.kind))

    @abstractmethod
    def estimate(self, columns: Columns) -> Floats:
        """A row of `estimates` for each row. The values must be plausible, or unknown."""

    @property
    def used(self) -> list[str]:
        """The measurements that can change the estimate."""
        return list(self.manifest.inputs)

    @property
    def defaults(self) -> Sample:
        """What it takes for a measurement that is unknown."""
        return {}

    @property
    def assumed(self) -> list[str]:
        """The measurements whose effect no data stands behind."""
        return []

    @property
    def required(self) -> list[list[str]]:
        """A row needs one measurement of each group."""
        return [[name] for name in self.used if name not in self.defaults] or [self.used]

    @classmethod
    def far(cls, name: str, values: Floats, low: float, high: float) -> list[int]:
        """The rows that lie out of reach of that range."""
        below, above = low * (1 - cls.reach[name]), high * (1 + cls.reach[name])
        return [*np.flatnonzero((values < below) | (values > above)).tolist()]

    def refusals(self, columns: Columns) -> dict[int, str]:
        """The rows that the model does not describe."""
        causes = {}
        for name in reversed(list(self.reach)):
            if (span := self.manifest.inputs.get(name)) and name in columns:
                values = columns[name]
                for row in self.far(name, values, span.low, span.high):
                    causes[row] = f"{name}: {values[row]:g} is far from the model's data, {span}"
        return causes

    def beyond(self, columns: Columns) -> dict[str, NDArray[np.bool_]]:
        """For each input, which rows lie outside the model's data."""
        return {
            name: (columns[name] < span.low) | (columns[name] > span.high)
            for name, span in self.manifest.inputs.items()
            if name in columns
        }

    def _run(self, columns: Columns, defaults: Sample) -> Floats:
        inputs = {
            name: filled(columns, name, defaults.get(name, math.nan)).astype(np.float32)[:, None]
            for name in self.manifest.inputs
        }
        return self._graph(**inputs)[0].astype(np.float64)
