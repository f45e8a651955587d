"""All that the bench can see of the agent, with the time of each change."""

import asyncio
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from paho.mqtt.client import MQTTMessage
from pydantic_core import from_json

from bayguard.bench.scenario import Check
from bayguard.bench.substation import HEARTBEAT, PERMIT, WRITE_COIL, IoModule
from bayguard.core.readings import Payload
from bayguard.links.topics import Topics

SAMPLE_S = 0.01  # for what changes by timing out; writes and messages are noted as they come
REFRESH_S = 0.5


class Moment(NamedTuple):
    at_s: float
    signals: Payload

    def value(self, signal: str) -> Any:
        found: Any = self.signals
        for key in signal.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found


class Verdict(NamedTuple):
    passed: bool
    at_s: float  # the next check starts here
    finding: str


class Observer:
    def __init__(self, io: IoModule, sensors: IoModule, topics: Topics, slack_s: float) -> None:
        self._io, self._sensors, self._topics, self._slack_s = io, sensors, topics, slack_s
        self._nested = {
            topics.breaker("q1"): "state",
            topics.estimate("transformer", "t1"): "oil",
            topics.estimate("insulator", "i1"): "insulator",
        }
        self.subscriptions = dict.fromkeys(
            [*self._nested, topics.status, topics.event, topics.alarm("+", "+")], 1
        )
        self._heard: Payload = {"online": False, "alarm": {}}
        self._events: dict[object, object] = {}  # their kinds; each may come more than once
        self.moments: list[Moment] = []
        io.on_write = self.note

    def begin(self) -> None:
        """Counts and the timeline start afresh."""
        self._events.clear()
        self._io.writes.clear()
        self._sensors.writes.clear()
        self.moments = []
        self.note()

    def hear(self, message: MQTTMessage) -> None:
        try:
            payload, topic = dict(from_json(message.payload)), message.topic
        except (ValueError, TypeError):
            return  # the checks that needed it will fail
        if topic == self._topics.event:
            self._events[str(payload.get("stream")), str(payload.get("seq"))] = payload.get("kind")
        elif topic == self._topics.status:
            self._heard["online"] = payload.get("online")
        elif topic not in self._nested:
            self._heard["alarm"] = self._heard["alarm"] | {topic.rpartition("/")[2]: payload}
        elif not message.retain:  # a retained state may be a dead agent's
            self._heard[self._nested[topic]] = payload
        self.note()

    def note(self) -> Moment:
        io, now_s, kinds = self._io, time.monotonic(), list(self._events.values())
        allowed = (WRITE_COIL, PERMIT), (WRITE_COIL, HEARTBEAT)
        io.writes[:] = [write for write in io.writes if write[:2] not in allowed]
        signals = self._heard | {
            "coil": io.permit,
            "refreshed": now_s <= io.refreshed_s + REFRESH_S + self._slack_s,
            "beating": now_s <= io.beat_s + REFRESH_S + self._slack_s,
            "stray_writes": len(io.writes) + len(self._sensors.writes),
            "closings": kinds.count("closing"),
            "refusals": kinds.count("refused"),
        }
        if not self.moments or signals != self.moments[-1].signals:
            self.moments.append(Moment(now_s, signals))
        return self.moments[-1]

    async def pause(self, until_s: float) -> None:
        while time.monotonic() < until_s:
            await asyncio.sleep(SAMPLE_S)
            self.note()

    async def judge(self, check: Check, origin_s: float, cursor_s: float) -> Verdict:
        """It must come true by its deadline, and then stay true for as long as it says."""
        deadline_s, end_s = origin_s + check.within_s + self._slack_s, origin_s + check.until_s
        while (met_s := self._met_s(check, cursor_s)) is None and time.monotonic() <= deadline_s:
            await self.pause(time.monotonic() + SAMPLE_S)
        if met_s is None:
            return Verdict(False, deadline_s, f"it was {_shown(self.note().value(check.expect))}")
        finding = f"after {met_s - origin_s:.3f} s" if met_s > origin_s else "from the start"
        if met_s > deadline_s:
            return Verdict(False, met_s, f"only {finding}")
        await self.pause(end_s)
        for moment in self.moments:
            if met_s < moment.at_s <= end_s and not check.holds(
                value := moment.value(check.expect)
            ):
                lapse = f"it was {_shown(value)} after {moment.at_s - origin_s:.3f} s"
                return Verdict(False, moment.at_s, lapse)
        return Verdict(True, max(met_s, end_s, cursor_s), finding)

    def _met_s(self, check: Check, cursor_s: float) -> float | None:
        """The start of the first stretch in which it holds, of those that outlast the cursor."""
        return next((start for start, end in self._stretches(check) if end > cursor_s), None)

    def _stretches(self, check: Check) -> Iterator[tuple[float, float]]:
        start_s = None
        for moment in self.moments:
            if check.holds(moment.value(check.expect)):
                start_s = moment.at_s if start_s is None else start_s
            elif start_s is not None:
                yield start_s, moment.at_s
                start_s = None
        if start_s is not None:
            yield start_s, math.inf


def _shown(value: object) -> str:
    if value is None:
        return "missing"
    return str(value).lower() if isinstance(value, bool) else repr(value)
