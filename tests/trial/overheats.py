"""Heavy duty on stacks at the corners of the tolerances, with inputs that fail."""

from collections import Counter
from itertools import product

import numpy as np

from trial.field import Weather, heavy_duty, record
from trial.gateway import Gateway, settings
from trial.truth import Stacks

STEP_S = 80  # hours after a closing, this reads about 0.1 K above a 10 s step
TIMER_S = 1800
CORNERS = list(product((0.95, 1.05), (0.85, 1.15)))  # of heat capacity and cooling


class Fleet:
    """Breakers of one corner, each at its own ends of the other tolerances."""

    def __init__(self, rng, breakers, corner):
        self.ratings = settings().breakers["q1"]
        self.weather = Weather(rng, breakers)
        self._resistance = rng.choice([0.95, 1.05], (breakers, 1))
        self._drive, self._gain = rng.choice([0.97, 1.03], (2, breakers, 1))
        self._sun_k = rng.choice([0, 15, 15, 15], breakers)
        self.now_s = np.zeros(breakers)
        self.stacks = Stacks(self._surroundings_c(0), STEP_S, *corner)

    def close(self, shares):
        """The I²t that each pole's recorder sees, and each breaker's hottest spot."""
        # The solver's stack has the nominal resistance, so it is given the same energy instead.
        cold_a2s = shares * self.ratings.design_a2s * self._drive**2 / self._resistance
        flowed_a2s = self.stacks.apply_voltage(cold_a2s.ravel()).reshape(-1, 3) / self._resistance
        return flowed_a2s * self._gain**2, self.stacks.hot_spot_c().reshape(-1, 3).max(1)

    def cool_until(self, until_s):
        self.stacks.cool((until_s - self.now_s).repeat(3), self._surroundings_c)
        self.now_s = until_s

    def renew(self, burst):
        self.stacks.renew(burst.repeat(3), self._surroundings_c(0))

    def _surroundings_c(self, later_s):
        later_s = later_s[::3] if np.ndim(later_s) else later_s
        return (self.weather.air_c(self.now_s + later_s) + self._sun_k).repeat(3)


def guarded(seed, corner, breakers, closings, **changes):
    """A tally, and the hottest spot of all."""
    rng, tally, hottest_c = np.random.default_rng(seed), Counter(), -np.inf
    fleet = Fleet(rng, breakers, corner)
    gateways = [
        Gateway(
            settings(**changes), lambda at_s, n=n: fleet.weather.air_c(at_s, n) + rng.normal(0, 0.2)
        )
        for n in range(breakers)
    ]
    # Faults only lengthen waits, if all is well. So half of the breakers have none.
    troubles = rng.uniform(0, 0.3, breakers) * (rng.random(breakers) < 0.5)
    # With no recorder nothing is overbooked, so these come closest to the limit.
    recorders = rng.choice(["counting", "plain", "none"], breakers, p=[0.4, 0.35, 0.25])
    for number in range(1, closings + 1):
        shares = heavy_duty(rng, breakers)
        seen_a2s, hot_spot_c = fleet.close(shares)
        tally.update(
            closings=breakers,
            design=int((shares.max(1) == 1).sum()),
            overheats=int((hot_spot_c >= fleet.ratings.limit_c).sum()),
        )
        hottest_c = max(hottest_c, hot_spot_c.max())
        for gateway, *closing in zip(gateways, shares, seen_a2s, troubles, recorders, strict=True):
            _tell(rng, gateway, tally, number, *closing)
            gateway.idle(1.1)  # the count's poll: until then the old permit stands
            gateway.await_permit()
        fleet.cool_until(np.array([gateway.now_s for gateway in gateways]))
    return tally, float(hottest_c)


def timed(seed, corner, breakers, closings):
    """The same duty under a fixed timer. A stack that overheats is replaced by a cold one."""
    rng, tally = np.random.default_rng(seed), Counter()
    fleet = Fleet(rng, breakers, corner)
    for _ in range(closings):
        burst = fleet.close(heavy_duty(rng, breakers))[1] >= fleet.ratings.limit_c
        tally.update(closings=breakers, overheats=int(burst.sum()))
        fleet.renew(burst)
        fleet.cool_until(fleet.now_s + TIMER_S)
    return tally


def _tell(rng, gateway, tally, number, shares, seen_a2s, trouble, recorder):
    """Puts on the gateway's agenda whatever it gets to hear of a closing."""

    def happens(fault, share=1.0):
        happened = bool(rng.random() < trouble * share)
        tally[fault] += happened
        return happened

    gateway.after(rng.uniform(0, 1), gateway.step_counter)
    for point in ("io.closings", "io.ambient"):
        if happens(f"{point} lost", 0.5):
            gateway.after(
                rng.choice([0, rng.uniform(0, 3600)]), gateway.lose, point, rng.uniform(2, 1800)
            )
    if happens("restart", 0.1):
        gateway.after(rng.uniform(0, 3600), gateway.restart)

    if recorder == "none":
        return
    counted = recorder == "counting"
    # Without a count, lateness stops at an hour: see "What it does not protect against".
    late_s = rng.uniform(0, 6 * 3600 if counted else 3600) ** rng.choice([0.5, 1]) * happens("late")
    rate_hz = rng.choice([500, 1000, 2400]) if happens("slowly sampled") else 10_000
    for pole, share, i2t_a2s in zip("ABC", shares, seen_a2s, strict=True):
        if not share or happens("missing", 0.5):
            continue
        waveform = record(
            rng,
            gateway.config.breakers["q1"],
            number,
            pole,
            number if counted else None,
            i2t_a2s,
            rate_hz,
            insertion_s=0.012 if share == 1 else rng.uniform(0.008, 0.012),
            after=rng.choice([0, 1, 20 if share > 0.5 else 1]),
            noise_a=rng.uniform(0, 4),
        )
        gateway.after(late_s + rng.uniform(0, 2), gateway.hear, waveform)  # in any order
        if happens("repeated"):
            gateway.after(rng.uniform(0, 6 * 3600), gateway.hear, waveform)
