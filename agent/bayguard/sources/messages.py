"""From MQTT payloads to waveforms, requests and numbers. No I/O."""

import hashlib
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json

from bayguard.config.breakers import Ratings
from bayguard.config.devices import MqttPoint
from bayguard.config.signals import ByPole
from bayguard.core.ledger import Waveform
from bayguard.core.requests import ALARM_REQUEST, AlarmRequest
from bayguard.core.waveform import assess
from bayguard.errors import InputError, mistakes

LARGEST_MESSAGE_BYTES = 1 << 20
LARGEST_COMMAND_BYTES = 4096
MOST_SAMPLES = 100_000

T = TypeVar("T")
Amperes = Annotated[float, Field(ge=-1e6, le=1e6)]
Current = Annotated[list[Amperes], Field(min_length=1, max_length=MOST_SAMPLES, fail_fast=True)]


class ClosingMessage(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    id: Annotated[str, Field(max_length=200)] | int
    pole: Literal["A", "B", "C"]
    sample_rate_hz: float = Field(ge=1, le=1e6)
    current_a: Current
    count: int | None = Field(None, ge=0, lt=1 << 64)


class BlockMessage(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    sample_rate_hz: float = Field(ge=200, le=100_000)
    index: int = Field(ge=0, lt=1 << 53)  # of its first sample; lost samples count too
    current_a: ByPole[Current]

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if len({len(samples) for _, samples in self.current_a}) > 1:
            raise ValueError("Needs as many samples for each pole")
        return self


def parse(payload: bytes | bytearray, largest_bytes: int = LARGEST_MESSAGE_BYTES) -> Any:
    if len(payload) > largest_bytes:
        raise InputError(f"{len(payload)} bytes is over the limit of {largest_bytes}")
    try:
        return from_json(payload)
    except ValueError as error:
        raise InputError(f"not JSON: {error}") from error


def waveform(document: Any, ratings: Ratings) -> Waveform:
    message = _checked(ClosingMessage.model_validate, document)
    current_a = np.array(message.current_a)
    identity = repr((message.id, message.pole)).encode() + current_a.tobytes()
    insertion = assess(current_a, message.sample_rate_hz, ratings)
    digest = hashlib.sha256(identity).hexdigest()[:32]
    return Waveform(digest, message.pole, message.count, insertion.i2t_a2s, insertion.doubt)


def alarm_request(payload: bytes | bytearray) -> AlarmRequest:
    return _checked(ALARM_REQUEST.validate_python, parse(payload, LARGEST_COMMAND_BYTES))


def block(payload: bytes | bytearray) -> BlockMessage:
    return _checked(BlockMessage.model_validate, parse(payload))


def number(document: Any, point: MqttPoint, contact: bool) -> float:
    """Raises ValueError if there is no good value. A contact may also say true or false."""
    for key in point.path:
        if isinstance(document, list) and key.isdecimal() and int(key) < len(document):
            document = document[int(key)]
        elif isinstance(document, dict) and key in document:
            document = document[key]
        else:
            raise ValueError(f"the message has no field {'.'.join(point.path)}")
    if contact and isinstance(document, bool):
        return int(document)
    if type(document) not in (int, float) or not abs(document) < 1e30:
        raise ValueError("the value is not a finite number")
    if document in point.invalid:
        raise ValueError(f"the sender marks it invalid ({document})")
    return point.value(document)


def _checked(validate: Callable[[Any], T], document: Any) -> T:
    try:
        return validate(document)
    except ValidationError as error:
        raise InputError("; ".join(mistakes(error))) from error
