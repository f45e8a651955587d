"""Scenario files. docs/bench.md describes every key."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from bayguard.bench.substation import Fault, Flaw
from bayguard.catalogue import CATALOGUE
from bayguard.config.common import Section, load_toml
from bayguard.errors import InputError

BUNDLED = Path(__file__).parent / "scenarios"
PLAIN_SIGNALS = ("coil", "refreshed", "beating", "stray_writes", "online", "closings", "refusals")
NESTED_SIGNALS = ("state", "oil", "insulator", "alarm")

Seconds = Annotated[float, Field(ge=0, le=600)]
Control = Literal["start", "stop", "kill", "freeze", "thaw"]


class Close(Section):
    do: Literal["close"]
    steps: int = Field(1, ge=0, le=1000)  # of the counter
    bounces: int = Field(0, ge=0, le=20)


class SendWaveform(Section):
    do: Literal["waveform"]
    rms_a: float = Field(ge=0, le=100_000)
    poles: str = Field("ABC", pattern="^[ABC]{1,3}$")
    count: Literal["last", "next", "none"] = "last"
    id: str | None = None
    flaw: Flaw = "none"
    times: int = Field(1, ge=1, le=1000)


class Set(Section):
    do: Literal["set"]
    ambient_c: Annotated[float, Field(ge=-3000, le=3000)] | Literal["invalid"] | None = None
    water_ppm: float | None = Field(None, ge=-1e9, le=1e9)
    humidity_pct: float | None = Field(None, ge=0, le=6000)
    esdd_mg_cm2: float | None = Field(None, ge=0, le=60)
    counter: int | None = Field(None, ge=0, lt=1 << 32)


class Fail(Section):
    do: Literal["fault"]
    device: Literal["io", "sensors"]
    kind: Fault


class Command(Section):
    do: Literal["command"]
    payload: dict[str, str | float | bool]


class ControlAgent(Section):
    do: Literal["agent"]
    action: Control


class Wait(Section):
    do: Literal["wait"]
    for_s: Seconds


class Check(Section):
    """Times count from the last action, or from the last of the kind that `since` names."""

    expect: str
    equals: bool | float | str | None = Field(None, alias="is")
    above: float | None = None
    below: float | None = None
    within_s: Seconds = 0
    until_s: Seconds = 0
    since: str | None = None

    @field_validator("expect")
    @classmethod
    def _is_a_signal(cls, signal: str) -> str:
        root, *path = signal.split(".")
        if root not in (NESTED_SIGNALS if path else PLAIN_SIGNALS):
            known = [*PLAIN_SIGNALS, *(f"{root}.*" for root in NESTED_SIGNALS)]
            raise ValueError(f"Should be one of {', '.join(known)}")
        if root == "alarm" and (len(path) != 2 or path[0] not in CATALOGUE):
            raise ValueError("Should name an alarm and a field, as in alarm.counter_lost.active")
        return signal

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.equals is None and self.above is None and self.below is None:
            raise ValueError("Needs is, above or below")
        return self

    def holds(self, value: object) -> bool:
        if self.equals is not None and value != self.equals:
            return False
        if not isinstance(value, int | float):
            return self.above is None and self.below is None
        return (self.above is None or value > self.above) and (
            self.below is None or value < self.below
        )


def _kind(step: Any) -> str:
    return "[check]" if isinstance(step, dict) and "expect" in step else "[action]"


Action = Close | SendWaveform | Set | Fail | Command | ControlAgent | Wait
Step = Annotated[
    Annotated[Annotated[Action, Discriminator("do")], Tag("[action]")]
    | Annotated[Check, Tag("[check]")],
    Discriminator(_kind),
]


class Scenario(Section):
    title: str = Field(pattern=r"^[^\p{C}]{1,200}$")
    rule: int | None = Field(None, ge=1, le=10)
    steps: list[Step] = Field(max_length=1000)

    @property
    def needs_control(self) -> bool:
        return any(isinstance(step, ControlAgent) for step in self.steps)

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        done: set[str | None] = {None}
        for number, step in enumerate(self.steps):
            if not isinstance(step, Check):
                done.add(step.do)
            elif step.since not in done:
                raise ValueError(f"steps.{number}.since: No {step.since!r} comes before it")
        if not any(isinstance(step, Check) for step in self.steps):
            raise ValueError("steps: Needs an expect, or it could not fail")
        return self


def load(names: list[str]) -> dict[Path, Scenario]:
    """Files, folders or the names of bundled scenarios. With no name, all the bundled ones."""
    paths: list[Path] = []
    for name in names or [str(BUNDLED)]:
        path = Path(name) if Path(name).exists() else BUNDLED / f"{name}.toml"
        found = sorted(path.glob("*.toml")) if path.is_dir() else [path] * path.exists()
        if not found:
            bundled = ", ".join(sorted(each.stem for each in BUNDLED.glob("*.toml")))
            raise InputError(f"{name}: there is no scenario there; the bundled ones are {bundled}")
        paths += found
    return {path: load_toml(path, Scenario) for path in paths}


def told(step: Action | Check) -> str:
    """As it would be written, less the punctuation."""
    fields = step.model_dump(by_alias=True, exclude_unset=True)
    head = fields.pop("do", None) or f"expect {fields.pop('expect')}"
    words = (
        f"{key} {value:g}" if type(value) is float else f"{key} {value}"
        for key, value in fields.items()
    )
    return f"{head} {', '.join(words)}".strip().replace("True", "true").replace("False", "false")
