"""The stateful resistor model: each row of a state is one stack, as zone temperatures."""

import math
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bayguard.models.manifest import ResistorManifest
from bayguard.models.runner import Array, Graph, load


class Stacks(NamedTuple):
    state_c: Array  # stacks x zones
    mean_c: Array  # stacks x 1
    hot_spot_c: Array  # stacks x 1


class ResistorModel:
    def __init__(self, manifest: ResistorManifest, graphs: dict[str, Graph]) -> None:
        self.manifest = manifest
        self._cool, self._heat = graphs["cool"], graphs["heat"]
        inputs = manifest.graphs["cool"].inputs | manifest.graphs["heat"].inputs
        self.ambient_range_c = inputs["ambient_c"].low, inputs["ambient_c"].high
        self.hottest_c = inputs["state_c"].high
        self.longest_step_s = inputs["elapsed_s"].high
        self._largest_i2t_a2s = inputs["i2t_a2s"].high

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load(folder, ResistorManifest))

    def start(self, stack_c: ArrayLike, enclosure_c: ArrayLike) -> Array:
        """Stacks at uniform temperatures, in enclosures at uniform temperatures."""
        zones = [stack_c] * len(self.manifest.stack_zones)
        zones += [enclosure_c] * len(self.manifest.enclosure_zones)
        return np.column_stack(zones).astype(np.float32)

    def cool(self, state_c: Array, ambient_c: ArrayLike, elapsed_s: ArrayLike) -> Stacks:
        ambient = _column(ambient_c, state_c)
        steps, step_s = _split(_column(elapsed_s, state_c), self.longest_step_s)
        for _ in range(steps):
            stacks = Stacks(*self._cool(state_c=state_c, ambient_c=ambient, elapsed_s=step_s))
            state_c = stacks.state_c
        return stacks

    def heat(self, state_c: Array, i2t_a2s: ArrayLike, by_voltage: ArrayLike) -> Stacks:
        """Take one closing.

        `i2t_a2s` is what flowed or, `by_voltage`, what that voltage drives through a stack at
        20 °C. Temperatures saturate at `hottest_c`, far above any stack's limit.
        """
        drive = _column(by_voltage, state_c)
        parts, part = _split(_column(i2t_a2s, state_c), self._largest_i2t_a2s)
        for _ in range(parts):
            stacks = Stacks(*self._heat(state_c=state_c, i2t_a2s=part, by_voltage=drive))
            state_c = stacks.state_c
        return stacks


def _column(values: ArrayLike, state_c: Array) -> Array:
    column = np.empty((len(state_c), 1), np.float32)
    column[:, 0] = values
    return column


def _split(amounts: Array, largest: float) -> tuple[int, Array]:
    """Equal parts that stay inside the graph's valid range."""
    parts = max(1, math.ceil(max(amounts.ravel().tolist()) / largest))
    return parts, amounts if parts == 1 else amounts / np.float32(parts)
