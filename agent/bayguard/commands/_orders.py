"""What the commands that give the agent an order share."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from bayguard import control
from bayguard.core.readings import Payload
from bayguard.core.requests import Order
from bayguard.errors import InputError

M = TypeVar("M", bound=BaseModel)


def from_options(kind: type[M], arguments: Namespace) -> M:
    given = {k: v for k, v in vars(arguments).items() if k in kind.model_fields and v is not None}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        unprintable = first["type"] == "string_pattern_mismatch"
        cause = "Is empty, or has a character that is not allowed" if unprintable else first["msg"]
        raise InputError(f"{first['loc'][0]}: {cause}") from error


def give(state_dir: Path, order: Order) -> Payload:
    outcome = control.ask(state_dir, order)
    if fault := outcome["store_fault"]:
        print(f"This holds only until the agent restarts: {fault}", file=sys.stderr)
    return outcome
