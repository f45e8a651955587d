"""What the advisory models share: columns of measurements in, a voltage and its interval out."""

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
    estimates: ClassVar[tuple[str, str, str]]  # and the low and high ends of its interval

    def __init__(self, manifest: M, graphs: dict[str, Graph]) -> None:
        self.manifest, self._graph = manifest, graphs["strength"]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load(folder, cls.kind))

    @property
    @abstractmethod
    def used(self) -> list[str]:
        """The measurements that can change the estimate."""

    @property
    @abstractmethod
    def required(self) -> list[list[str]]:
        """A row needs one measurement of each group."""

    @abstractmethod
    def estimate_kv(self, columns: Columns) -> Floats:
        """A row of `estimates` for each row. The values must be plausible, or unknown."""

    def refusals(self, columns: Columns) -> dict[int, str]:
        """The rows that the model does not describe."""
        return {}

    def beyond(self, columns: Columns) -> dict[str, NDArray[np.bool_]]:
        """For each input, which rows lie outside the model's data."""
        return {}

    def _strength_kv(self, columns: Columns, defaults: Sample) -> Floats:
        inputs = {
            name: filled(columns, name, defaults.get(name, math.nan)).astype(np.float32)[:, None]
            for name in self.manifest.inputs
        }
        return self._graph(**inputs)[0][:, 0].astype(np.float64)
