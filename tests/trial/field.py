"""Weather, closings and recorders, drawn at random."""

import numpy as np

from bayguard.core.ledger import Waveform
from bayguard.core.waveform import assess

ORDINARY_A2S = (100, 1000)


class Weather:
    """For each breaker: a daily swing, and fronts that come through in half an hour."""

    def __init__(self, rng, breakers):
        self._mean_c = rng.uniform(-20, 30, breakers)
        self._swing_k, self._front_k = rng.uniform(0, 8, (2, breakers))
        self._phase = rng.uniform(0, 2 * np.pi, breakers)

    def air_c(self, at_s, which=slice(None)):
        day = 2 * np.pi * at_s / 86_400 + self._phase[which]
        front = np.tanh(100 * np.sin(day / 2.7))
        return (
            self._mean_c[which] + self._swing_k[which] * np.sin(day) + self._front_k[which] * front
        )


def heavy_duty(rng, breakers):
    """For each breaker and pole, the closing as a share of the design closing."""
    kind = rng.choice(3, (breakers, 1), p=[0.6, 0.15, 0.25])
    shape = breakers, 3
    shares = np.choose(kind, [1, rng.uniform(0.05, 1, shape), rng.uniform(0.004, 0.04, shape)])
    one_pole = rng.random((breakers, 1)) < 0.15
    return np.where(one_pole & (np.arange(3) != rng.integers(3, size=(breakers, 1))), 0, shares)


def record(rng, ratings, name, pole, count, i2t_a2s, rate_hz, insertion_s, after, noise_a):
    """A sine from any angle, of which the resistor takes `i2t_a2s`. After the insertion comes
    `after` times that current: none in the resistor's own branch, and much more in a fault."""
    omega, angle = 2 * np.pi * ratings.frequency_hz, rng.uniform(0, 2 * np.pi)
    swing = (np.sin(2 * (omega * insertion_s + angle)) - np.sin(2 * angle)) / (2 * omega)
    peak_a = np.sqrt(2 * i2t_a2s / (insertion_s - swing))
    time_s = np.arange(-0.03, 0.03, 1 / rate_hz) + rng.uniform(0, 1 / rate_hz)
    envelope = np.select([time_s < 0, time_s < insertion_s], [0, 1], after)
    current_a = peak_a * envelope * np.sin(omega * time_s + angle)
    current_a += noise_a * (rng.normal(size=len(time_s)) + rng.normal(0, 5))
    insertion = assess(current_a, rate_hz, ratings)
    return Waveform(f"{name}{pole}", pole, count, insertion.i2t_a2s, insertion.doubt)
