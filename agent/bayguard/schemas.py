"""The shape of each MQTT payload, for subscribers. The tests hold every message to it."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

from bayguard.catalogue import Severity
from bayguard.core.alarms import State
from bayguard.core.interlock import Cause
from bayguard.core.oil_class import Class
from bayguard.core.requests import ALARM_REQUEST
from bayguard.sources.messages import BlockMessage, ClosingMessage


class Output(BaseModel):
    time: AwareDatetime


class Status(Output):
    online: bool


class DeviceValues(Output):
    values: dict[str, float | None]
    faults: dict[str, str]


class Input(BaseModel):
    value: float | None
    quality: Literal["good", "bad", "stale", "awaited"]
    age_s: float


class Pole(BaseModel):
    mean_c: float | None
    hot_spot_c: float | None


class Ratings(BaseModel):
    limit_c: float
    design_i2t_a2s: float
    min_interval_s: float


class BreakerState(Output):
    valid_until: AwareDatetime
    permit: bool
    wait_s: Annotated[int, Field(ge=0)] | None
    cause: Cause
    reason: str
    enforced: bool
    bypassed_until: AwareDatetime | None
    ratings: Ratings
    peak_c: float | None
    poles: dict[Literal["A", "B", "C"], Pole]
    closings: int | None
    inputs: dict[str, Input]


class Entered(BaseModel):
    value: float
    age_days: float


class TransformerState(Output):
    bdv_kv: float | None
    bdv_low_kv: float | None
    bdv_high_kv: float | None
    bdv_in_service_kv: float | None
    bdv_cold_kv: float | None
    trend_kv_per_month: float | None
    water_ppm: float | None
    saturation_pct: float | None
    iec_60422_class: Class | None
    inputs: dict[str, Input]
    entered: dict[str, Entered]


class InsulatorState(Output):
    flashover_kv: float | None
    flashover_low_kv: float | None
    flashover_high_kv: float | None
    margin_pct: float | None
    wet_margin_pct: float | None
    beyond_data: list[str]
    inputs: dict[str, Input]
    entered: dict[str, Entered]


class Alarm(Output):
    active: bool
    state: State
    severity: Severity
    message: str
    remedy: str
    shelved_until: AwareDatetime | None


class Event(Output):
    stream: str
    seq: int = Field(ge=1)
    asset: str


class AlarmEvent(Event, Alarm):
    kind: Literal["alarm"]
    name: str
    action: Literal["acknowledge", "shelve", "unshelve"] | None = None
    by: str | None = None
    via: Literal["cli", "mqtt"] | None = None


class ClosingEvent(Event):
    kind: Literal["closing"]
    number: int
    count: int | None
    permitted: bool


class CommissionEvent(Event):
    kind: Literal["commission"]
    by: str
    forced: bool
    count: int | None
    ambient_c: float


class BypassEvent(Event):
    kind: Literal["bypass"]
    by: str
    reason: str
    until: AwareDatetime


class BypassEndedEvent(Event):
    kind: Literal["bypass_ended"]
    by: str | None


class LabEvent(Event):
    kind: Literal["lab"]
    by: str
    values: dict[str, float]
    days_ago: float


class RecordEvent(Event):
    kind: Literal["record"]
    file: str
    closing: int | None
    i2t_a2s: dict[Literal["A", "B", "C"], float]
    doubt: str | None
    clock_offset_s: float | None


class ReloadEvent(Event):
    kind: Literal["reload"]


class RefusedEvent(Event):
    kind: Literal["refused"]
    cause: str


class DroppedEvent(Event):
    kind: Literal["dropped"]
    count: int


AnyEvent = Annotated[
    AlarmEvent
    | ClosingEvent
    | CommissionEvent
    | BypassEvent
    | BypassEndedEvent
    | LabEvent
    | RecordEvent
    | ReloadEvent
    | RefusedEvent
    | DroppedEvent,
    Field(discriminator="kind"),
]


class Topic(NamedTuple):
    path: str  # under bayguard/<site>/
    payload: TypeAdapter[Any]
    kind: Literal["retained", "not retained", "input"]
    meaning: str


TOPICS = {
    "status": Topic(
        "status",
        TypeAdapter(Status),
        "retained",
        "The last will sets `online` to false, with the time of the agent's start.",
    ),
    "device": Topic(
        "device/<id>",
        TypeAdapter(DeviceValues),
        "not retained",
        "On each poll or message. A bad point is null, and has its cause in `faults`.",
    ),
    "breaker": Topic(
        "breaker/<id>/state",
        TypeAdapter(BreakerState),
        "retained",
        "On each change, and every second.",
    ),
    "transformer": Topic(
        "transformer/<id>/state", TypeAdapter(TransformerState), "retained", "Every second."
    ),
    "insulator": Topic(
        "insulator/<id>/state", TypeAdapter(InsulatorState), "retained", "Every second."
    ),
    "alarm": Topic("alarm/<id>/<name>", TypeAdapter(Alarm), "retained", "On each change."),
    "event": Topic("event", TypeAdapter(AnyEvent), "not retained", "In order, and at least once."),
    "closing": Topic(
        "breaker/<id>/closing", TypeAdapter(ClosingMessage), "input", "One pole's waveform."
    ),
    "current": Topic(
        "breaker/<id>/current", TypeAdapter(BlockMessage), "input", "A block of the current stream."
    ),
    "command": Topic(
        "command", ALARM_REQUEST, "input", "Acknowledges, shelves or unshelves an alarm."
    ),
}
