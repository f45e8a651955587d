"""A small network as one vector of weights, for the optimisers that work on such vectors."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayguard.quantities import Floats


@dataclass(frozen=True)
class Flat:
    """Sigmoid hidden layers, and one linear output."""

    widths: tuple[int, ...]  # of the inputs, and of each hidden layer

    def start(self, rng: np.random.Generator) -> Floats:
        layers = pairwise([*self.widths, 1])
        return np.concatenate([rng.normal(0, 2 / n**0.5, (n + 1) * m) for n, m in layers])

    def __call__(self, weights: Floats, inputs: Floats) -> Floats:
        """For one vector of weights, or for a table of them."""
        return self._activations(self._layers(weights), inputs)[-1][..., 0]

    def gradient(self, weights: Floats, inputs: Floats, targets: Floats) -> tuple[float, Floats]:
        """The mean squared error, and its gradient."""
        outputs, slopes = self._backwards(weights, inputs)
        pulls = 2 * (misses := outputs - targets) / len(targets)
        parts = [part for x, s in slopes for part in (((x.T * pulls) @ s).ravel(), pulls @ s)]
        return float(misses @ misses) / len(targets), np.concatenate(parts)

    def jacobian(self, weights: Floats, inputs: Floats) -> Floats:
        slopes, rows = self._backwards(weights, inputs)[1], len(inputs)
        pairs = (((x[:, :, None] * s[:, None]).reshape(rows, -1), s) for x, s in slopes)
        return np.hstack([part for pair in pairs for part in pair])

    def _layers(self, weights: Floats) -> list[Floats]:
        """Each has its biases as its last row."""
        layers, start = [], 0
        for n, m in pairwise([*self.widths, 1]):
            part = weights[..., start : (start := start + (n + 1) * m)]
            layers.append(part.reshape(*weights.shape[:-1], n + 1, m))
        return layers

    @staticmethod
    def _activations(layers: list[Floats], inputs: Floats) -> list[Floats]:
        values = [inputs]
        for layer in layers:
            sums = values[-1] @ layer[..., :-1, :] + layer[..., -1:, :]
            values.append(sums if layer is layers[-1] else (1 + np.tanh(sums / 2)) / 2)
        return values

    def _backwards(
        self, weights: Floats, inputs: Floats
    ) -> tuple[Floats, list[tuple[Floats, Floats]]]:
        """The outputs; and each layer's inputs, with the output's slope against its sums."""
        *values, outputs = self._activations(layers := self._layers(weights), inputs)
        slopes = [np.ones_like(outputs)]
        for layer, value in zip(layers[:0:-1], values[:0:-1], strict=True):
            slopes.insert(0, slopes[0] @ layer[:-1].T * value * (1 - value))
        return outputs[:, 0], list(zip(values, slopes, strict=True))
