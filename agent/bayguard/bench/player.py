"""Plays scenarios: it acts as the breaker, the sensors and the faults, and runs the checks."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic_core import to_json

from bayguard.bench import scenario as steps
from bayguard.bench.agents import Agent
from bayguard.bench.observer import Moment, Observer, Verdict
from bayguard.bench.scenario import Action, Check, Scenario, told
from bayguard.bench.substation import IoModule, closing_message
from bayguard.errors import CheckError
from bayguard.links.mqtt import MqttLink
from bayguard.links.topics import Topics

AMBIENT_C = 20
CALM = steps.Set(do="set", ambient_c=AMBIENT_C, water_ppm=6, humidity_pct=70, esdd_mg_cm2=0.03)
RESTED_K = 10
SETTLING_S = 60
MARGIN_S = 0.3  # of the timeline, before and after the steps
CLOSED_S, BOUNCE_S = 0.25, 0.03
NO_STRAY_WRITE = Check.model_validate({"expect": "stray_writes", "is": 0})


class Line(NamedTuple):
    at_s: float
    text: str
    verdict: Verdict | None  # None for an action


@dataclass
class Result:
    name: str
    scenario: Scenario
    outcome: Literal["passed", "failed", "skipped"] = "passed"
    cause: str = ""
    began_s: float = 0
    ended_s: float = 0
    lines: list[Line] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)


@dataclass
class Player:
    io: IoModule
    sensors: IoModule
    observer: Observer
    link: MqttLink
    topics: Topics
    agent: Agent | None

    async def play(self, name: str, scenario: Scenario) -> Result:
        result = Result(name, scenario)
        if scenario.needs_control and not self.agent:
            result.outcome, result.cause = "skipped", "it needs --control, to stop the agent"
            return result
        try:
            await self._run(result)
        except CheckError as error:
            result.outcome, result.cause = "failed", str(error)
        await self.observer.pause(time.monotonic() + MARGIN_S)
        result.ended_s, result.moments = time.monotonic(), list(self.observer.moments)
        return result

    async def settle(self) -> str | None:
        """Clears all faults, and waits for a rested, permitted breaker. Says what is missing."""
        await self._act(CALM)
        for module in (self.io, self.sensors):
            module.fail("none")
        if self.agent:
            try:
                await self.agent.control("thaw")
                await self.agent.control("start")
            except CheckError as error:
                return str(error)
        deadline_s, old_state = time.monotonic() + SETTLING_S, self.observer.note().value("state")
        while (lack := _lack(self.observer.note(), old_state)) and time.monotonic() < deadline_s:
            await self.observer.pause(time.monotonic() + 0.05)
        return lack if self.link.connected else "the bench cannot reach the broker"

    async def _run(self, result: Result) -> None:
        self.observer.begin()
        result.began_s = time.monotonic()
        await self.observer.pause(cursor_s := result.began_s + MARGIN_S)
        origins_s: dict[str | None, float] = {None: cursor_s}
        for step in [*result.scenario.steps, NO_STRAY_WRITE]:
            if isinstance(step, Check):
                if step is NO_STRAY_WRITE:  # rule 1 holds in every scenario
                    cursor_s = time.monotonic()
                verdict = await self.observer.judge(step, origins_s[step.since], cursor_s)
                result.lines.append(Line(cursor_s := verdict.at_s, told(step), verdict))
                if not verdict.passed:
                    raise CheckError(f"{told(step)}: {verdict.finding}")
            else:
                origins_s[None] = origins_s[step.do] = cursor_s = time.monotonic()
                result.lines.append(Line(cursor_s, told(step), None))
                await self._act(step)

    async def _act(self, step: Action) -> None:
        match step:
            case steps.Close():
                await self._close(step)
            case steps.SendWaveform():
                count = {"last": self.io.closings, "next": self.io.closings + 1}.get(step.count)
                name = step.id or secrets.token_hex(4)
                for pole in step.poles:
                    payload = to_json(closing_message(name, pole, step.rms_a, count, step.flaw))
                    for _ in range(step.times):
                        self.link.publish(self.topics.closing("q1"), payload, qos=1)
            case steps.Set():
                if step.ambient_c is not None:
                    self.sensors.ambient_c = None if step.ambient_c == "invalid" else step.ambient_c
                for name in ("water_ppm", "humidity_pct", "esdd_mg_cm2"):
                    if (value := getattr(step, name)) is not None:
                        setattr(self.sensors, name, value)
                if step.counter is not None:
                    self.io.closings = step.counter
            case steps.Fail():
                (self.io if step.device == "io" else self.sensors).fail(step.kind)
            case steps.Command():
                self.link.publish(self.topics.command, to_json(step.payload), qos=1)
            case steps.ControlAgent() if self.agent:
                await self.agent.control(step.action)
            case steps.Wait():
                await self.observer.pause(time.monotonic() + step.for_s)

    async def _close(self, step: steps.Close) -> None:
        """A close-open: the counter steps, and the contact makes for a while."""
        self.io.closings = (self.io.closings + step.steps) % (1 << 32)
        for held_s in [BOUNCE_S] * 2 * step.bounces + [CLOSED_S]:
            self.io.closed = not self.io.closed
            await self.observer.pause(time.monotonic() + held_s)
        self.io.closed = False


def _lack(moment: Moment, old_state: object) -> str | None:
    if not moment.value("online") or moment.value("state") is old_state:
        return "the agent publishes no state; does it run the bench's configuration?"
    if not moment.value("state.permit"):
        return f"the agent gives no permit: {moment.value('state.reason')}"
    if not moment.value("coil"):
        return "the agent gives a permit, but the coil is off"
    for pole in "ABC":
        hot_spot_c = moment.value(f"state.poles.{pole}.hot_spot_c")
        if not (isinstance(hot_spot_c, int | float) and abs(hot_spot_c - AMBIENT_C) < RESTED_K):
            return f"pole {pole} does not come to rest; does it run the quick model?"
    # This one stands for a fixed time, and hides nothing.
    alarms = moment.value("alarm").keys() - {"closing_uncounted"}
    standing = sorted(name for name in alarms if moment.value(f"alarm.{name}.active"))
    return f"alarms stand: {', '.join(standing)}" if standing else None
