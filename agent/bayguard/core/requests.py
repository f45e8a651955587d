"""What people may ask of the agent. Only an `AlarmRequest` may come over the network."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, TypeAdapter, field_validator

from bayguard.config.common import Name, Section
from bayguard.quantities import BDV, INSULATOR, OIL, POLLUTION

LONGEST_SHELVING_MIN = 1440
LONGEST_BYPASS_MIN = 480
_OF_OIL = ("water_ppm", "copper_ppm", "iron_ppm", "acidity_mg_koh_g", "service_years", "purified")
LAB_RESULTS = {
    "bdv_kv": BDV,
    **{name: OIL[name] for name in _OF_OIL},
    **{name: INSULATOR[name] for name in POLLUTION},
}

# With no control character, it can neither forge a line of the log nor drive a terminal.
Words = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f\u2028\u2029]+$"
    ),
]


class _AboutAlarm(Section):
    asset: Name
    alarm: Name
    by: Words


class Acknowledge(_AboutAlarm):
    action: Literal["acknowledge"] = "acknowledge"


class Shelve(_AboutAlarm):
    action: Literal["shelve"] = "shelve"
    minutes: float = Field(gt=0, le=LONGEST_SHELVING_MIN)


class Unshelve(_AboutAlarm):
    action: Literal["unshelve"] = "unshelve"


class Commission(Section):
    action: Literal["commission"] = "commission"
    breaker: Name
    by: Words
    force: bool = False


class StartBypass(Section):
    action: Literal["bypass"] = "bypass"
    breaker: Name
    by: Words
    reason: Words
    minutes: float = Field(gt=0, le=LONGEST_BYPASS_MIN)


class EndBypass(Section):
    action: Literal["end_bypass"] = "end_bypass"
    breaker: Name
    by: Words


class EnterResults(Section):
    action: Literal["lab"] = "lab"
    asset: Name
    by: Words
    values: dict[Annotated[str, Field(pattern=f"^({'|'.join(LAB_RESULTS)})$")], float]
    days_ago: float = Field(0, ge=0, le=3650)  # since the start of the sample's day

    @field_validator("values")
    @classmethod
    def _are_plausible(cls, values: dict[str, float]) -> dict[str, float]:
        return {name: LAB_RESULTS[name].require(value, name) for name, value in values.items()}


class Status(Section):
    action: Literal["status"] = "status"


class Reload(Section):
    action: Literal["reload"] = "reload"


AlarmRequest = Acknowledge | Shelve | Unshelve
Order = AlarmRequest | Commission | StartBypass | EndBypass | EnterResults
Request = Order | Status | Reload

ALARM_REQUEST = TypeAdapter[AlarmRequest](Annotated[AlarmRequest, Field(discriminator="action")])
REQUEST = TypeAdapter[Request](Annotated[Request, Field(discriminator="action")])
