"""From MQTT payloads to waveforms, requests and numbers. No I/O."""

import hashlib
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from bayguard.config.assets import Ratings
from bayguard.core.ledger import Waveform
from bayguard.core.requests import ALARM_REQUEST, AlarmRequest
from bayguard.core.waveform import assess
from bayguard.errors import InputError, mistakes

LARGEST_MESSAGE_BYTES = 1 << 20
LARGEST_COMMAND_BYTES = 4096
MOST_SAMPLES = 100_000

Amperes = Annotated[float, Field(ge=-1e6, le=1e6)]


class ClosingMessage(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    id: Annotated[str, Field(max_length=200)] | int
    pole: Literal["A", "B", "C"]
    sample_rate_hz: float = Field(ge=1, le=1e6)
    current_a: list[Amperes] = Field(min_length=1, max_length=MOST_SAMPLES, fail_fast=True)
    count: int | None = Field(None, ge=0, lt=1 << 64)


def parse(payload: bytes | bytearray, largest_bytes: int = LARGEST_MESSAGE_BYTES) -> Any:
    if len(payload) > largest_bytes:
        raise InputError(f"{len(payload)} bytes is over the limit of {largest_bytes}")
    try:
        return from_json(payload)
    except ValueError as error:
        raise InputError(f"not JSON: {error}") from error


def waveform(document: Any, ratings: Ratings) -> Waveform:
    try:
        message = ClosingMessage.model_validate(document)
    except ValidationError as error:
        raise InputError("; ".join(mistakes(error))) from error
    current_a = np.array(message.current_a)
    identity = repr((message.id, message.pole)).encode() + current_a.tobytes()
    insertion = assess(current_a, message.sample_rate_hz, ratings)
    digest = hashlib.sha256(identity).hexdigest()[:32]
    return Waveform(digest, message.pole, message.count, insertion.i2t_a2s, insertion.doubt)


def alarm_request(payload: bytes | bytearray) -> AlarmRequest:
    try:
        return ALARM_REQUEST.validate_python(parse(payload, LARGEST_COMMAND_BYTES))
    except ValidationError as error:
        raise InputError("; ".join(mistakes(error))) from error


def number(payload: bytes | bytearray, field: str | None, contact: bool) -> float:
    """A contact may also say true or false."""
    document = parse(payload)
    for key in field.split(".") if field else []:
        if not isinstance(document, dict) or key not in document:
            raise InputError(f"the message has no field {field}")
        document = document[key]
    if contact and isinstance(document, bool):
        return int(document)
    if type(document) not in (int, float) or not abs(document) < 1e30:
        raise InputError("the value is not a finite number")
    value: float = document
    return value
