"""What the commands that give the agent an order share."""

import asyncio
import math
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from bayguard import control
from bayguard.clock import Clock
from bayguard.config import Config
from bayguard.core.readings import Payload
from bayguard.core.requests import Order
from bayguard.errors import CheckError, InputError, mistakes
from bayguard.store import InUseError, Store

M = TypeVar("M", bound=BaseModel)


def from_options(kind: type[M], arguments: Namespace) -> M:
    given = {k: v for k, v in vars(arguments).items() if k in kind.model_fields and v is not None}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first, told = error.errors()[0], mistakes(error)[0].removeprefix("values: ")
        if first["type"] == "string_pattern_mismatch":
            told = f"{first['loc'][0]}: Is empty, or has a character that is not allowed"
        raise InputError(told) from error


def give(state_dir: Path, order: Order) -> Payload:
    outcome = control.ask(state_dir, order)
    if fault := outcome["store_fault"]:
        print(f"This holds only until the agent restarts: {fault}", file=sys.stderr)
    return outcome


def give_any_time(settings: Config, order: Order, points: list[str], unless: str = "") -> Payload:
    """If the agent is stopped, this reads `points` and writes the store in its place, or else
    gives the reason why it cannot."""
    try:
        with Store(settings.state_dir) as store:
            if unless:
                raise CheckError(f"start the agent first: {unless}")
            try:
                return _while_stopped(settings, store, order, points)
            finally:
                hand_back(settings.state_dir)
    except InUseError:
        return give(settings.state_dir, order)


def hand_back(state_dir: Path) -> None:
    """What root has written there, the agent's user must be able to write again."""
    owner = state_dir.stat()
    for path in state_dir.iterdir() if os.geteuid() == 0 else ():
        if path.lstat().st_nlink == 1:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _while_stopped(settings: Config, store: Store, order: Order, points: list[str]) -> Payload:
    from bayguard.sources.once import read_once  # slow to import, and seldom needed

    state, clock = store.load(), Clock()
    site = state.resume(settings, clock)

    found = asyncio.run(read_once(settings, clock, points))
    # If a count has moved on since, the agent books those closings when it starts.
    lasting = {point: each.reading._replace(expires_s=math.inf) for point, each in found.items()}
    site.read(clock.now_s(), lasting)
    event = site.obey(clock.now_s(), order, "cli")

    events = state.number(site.events)
    if not store.save(state.capture(site, clock), events, state.undelivered_seq):
        raise CheckError(f"nothing was stored: {store.fault}")
    return event
