"""The gate. A closing is permitted only when nothing in this file objects (rules 2 and 7).

blind      the count is stale or bad           wait unknown
hot        a design closing would overheat     wait until it would not
interval   the last closing was too recent     wait out min_interval_s
interval   new settings would have cut a wait  wait it out

Only an owner's bypass overrules it.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Cause = Literal["permitted", "blind", "hot", "interval", "model", "stopped", "bypassed"]


class Facts(NamedTuple):
    blind: str | None  # why closings could go unseen
    peak_c: float  # after one more design closing, with the margin
    limit_c: float
    interval_left_s: float
    held_s: float = 0  # what is left of a wait that began under other settings


class Decision(NamedTuple):
    cause: Cause
    reason: str

    @property
    def permit(self) -> bool:
        return self.cause in ("permitted", "bypassed")


PERMITTED = Decision("permitted", "closing permitted")


def decide(facts: Facts) -> Decision:
    # Each test is written so that NaN fails it.
    if facts.blind is not None:
        return Decision("blind", f"closings cannot be counted: {facts.blind}")
    if not facts.peak_c < facts.limit_c:
        reach = f"{facts.peak_c:.0f} °C, and the limit is {facts.limit_c:g} °C"
        return Decision("hot", f"resistor too hot: a design closing could take it to {reach}")
    if not facts.interval_left_s <= 0:
        return Decision("interval", "minimum interval since the last closing")
    if not facts.held_s <= 0:
        return Decision("interval", "the wait from before the settings changed still runs")
    return PERMITTED


@dataclass(frozen=True)
class Bypass:
    by: str
    reason: str
    until_s: float

    def lasts(self, now_s: float) -> bool:
        return now_s < self.until_s

    def overrule(self, decision: Decision) -> Decision:
        return Decision("bypassed", f"bypassed by {self.by}; without that, {decision.reason}")
