"""How much later the core releases than the solver would, with the same margin."""

import numpy as np

from bayguard.core.corners import Corners
from bayguard.models.resistor import ResistorModel
from trial.field import heavy_duty, record
from trial.gateway import Gateway, settings
from trial.truth import Stacks

STEP_S = 30
SEARCHED_S = np.arange(-900, 150, STEP_S)  # about the core's release


class Reference:
    """The core's rule, with the solver in place of the model: a stack for each corner."""

    def __init__(self, ambient_c):
        self._ratings = ratings = settings().breakers["q1"]
        corners = Corners(ResistorModel.load(ratings.resistor), ratings)
        self._heat, self._pace = np.tile(corners.corners[1:], (len(ambient_c), 1)).T
        self._allowance_k, self._ambient_c = corners.allowance_k, ambient_c.repeat(4)
        self._stacks = Stacks(self._ambient_c, STEP_S)

    def wait_s(self, i2t_a2s, closed_again_s):
        """After this closing. It leaves the stacks as they are at the next."""
        stacks, overs_k, elapsed_s = self._stacks, [], 0
        stacks.pass_current(self._heat * i2t_a2s.repeat(4))
        times_s = (closed_again_s + SEARCHED_S[:, None]).clip(min=0)
        for offset_s, at_s in zip(SEARCHED_S, times_s, strict=True):
            stacks.cool((at_s - elapsed_s).repeat(4) * self._pace, lambda _: self._ambient_c)
            peak_c = stacks.hot_spot_after_c(self._heat * self._ratings.design_a2s)
            overs_k.append(peak_c.reshape(-1, 4).max(1) + self._allowance_k - self._ratings.limit_c)
            elapsed_s = at_s
            if offset_s == 0:
                at_next_closing = stacks.field.clone()
        stacks.field = at_next_closing
        cooled_s = [
            np.interp(0, -over_k, at_s, left=0)
            for over_k, at_s in zip(np.transpose(overs_k), times_s.T, strict=True)
        ]
        return np.maximum(cooled_s, self._ratings.min_interval_s)


def waits_s(seed, breakers, closings, rate_hz=10_000):
    """The core's waits, and the solver's: for the I²t that was proved, then the exact."""
    rng, ratings = np.random.default_rng(seed), settings().breakers["q1"]
    ambient_c = rng.uniform(-30, 45, breakers)
    gateways = [Gateway(settings(), lambda _, c=c: c) for c in ambient_c]
    stacks, by_proof, by_truth = (
        Stacks(ambient_c, STEP_S),
        Reference(ambient_c),
        Reference(ambient_c),
    )
    found_s = []
    for number in range(1, closings + 1):
        flowed_a2s = stacks.apply_voltage(heavy_duty(rng, breakers).max(1) * ratings.design_a2s)
        core_s, proved_a2s = np.transpose(
            [
                _close(rng, gateway, number, i2t_a2s, rate_hz)
                for gateway, i2t_a2s in zip(gateways, flowed_a2s, strict=True)
            ]
        )
        stacks.cool(core_s, lambda _: ambient_c)
        found_s.append(
            [core_s, by_proof.wait_s(proved_a2s, core_s), by_truth.wait_s(flowed_a2s, core_s)]
        )
    return np.concatenate(found_s, axis=1)


def on_time(core_s, solver_s):
    return core_s - solver_s <= np.maximum(0.02 * solver_s, 30)


def _close(rng, gateway, number, i2t_a2s, rate_hz):
    closed_s, ratings = gateway.now_s, gateway.config.breakers["q1"]
    gateway.after(0, gateway.step_counter)
    waveforms = [
        record(rng, ratings, number, pole, number, i2t_a2s, rate_hz, 0.012, after=0, noise_a=0.5)
        for pole in "ABC"
    ]
    for waveform in waveforms:
        gateway.after(0.5, gateway.hear, waveform)
    gateway.idle(1)
    gateway.await_permit(warily_for_s=400)
    return gateway.now_s - closed_s, max(waveform.i2t_a2s for waveform in waveforms)
