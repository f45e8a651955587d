"""What people may ask of the agent. Only an `AlarmRequest` may come over the network."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, TypeAdapter

from bayguard.config.common import Name, Section

LONGEST_SHELVING_MIN = 1440
LONGEST_BYPASS_MIN = 480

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


class Status(Section):
    action: Literal["status"] = "status"


AlarmRequest = Acknowledge | Shelve | Unshelve
Order = AlarmRequest | Commission | StartBypass | EndBypass
Request = Order | Status

ALARM_REQUEST = TypeAdapter[AlarmRequest](Annotated[AlarmRequest, Field(discriminator="action")])
REQUEST = TypeAdapter[Request](Annotated[Request, Field(discriminator="action")])
