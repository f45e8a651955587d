"""A year of ordinary duty: how long the line is kept out."""

import numpy as np

from trial.field import ORDINARY_A2S, record
from trial.gateway import Gateway, settings

YEAR_S = 365 * 86_400


def blocked_s(seed, closings, heavy, unrecorded, share_of_year=1.0):
    """`heavy` of the closings are design closings, and `unrecorded` others leave no waveform."""
    rng, ratings = np.random.default_rng(seed), settings().breakers["q1"]

    def air_c(at_s):
        return 12 - 12 * np.cos(2 * np.pi * at_s / YEAR_S) - 5 * np.cos(2 * np.pi * at_s / 86_400)

    gateway, total_s = Gateway(settings(), air_c), 0
    period_s = share_of_year * YEAR_S / closings
    for number, rank in enumerate(rng.permutation(closings), start=1):
        gateway.idle((number - rng.uniform(0.25, 1)) * period_s - gateway.now_s)
        gateway.await_permit()
        closed_s = gateway.now_s
        gateway.after(0.1, gateway.step_counter)
        for pole in "ABC" * (not heavy <= rank < heavy + unrecorded):
            # A design closing's voltage drives a tenth more than its I²t, as the stack warms.
            i2t_a2s = 1.1 * ratings.design_a2s if rank < heavy else rng.uniform(*ORDINARY_A2S)
            waveform = record(rng, ratings, number, pole, number, i2t_a2s, 4800, 0.012, 1, 2)
            gateway.after(rng.uniform(1, 20), gateway.hear, waveform)
        gateway.idle(1)
        gateway.await_permit()
        total_s += gateway.now_s - closed_s
    return total_s
