"""The alarm states of ISA-18.2. Detectors only report conditions, and no alarm touches a permit.

normal ──raised──> unacknowledged ──acknowledged──> acknowledged ──cleared──> normal
                         └──cleared──> returned_unacknowledged ──acknowledged──> normal

shelved, suppressed and out_of_service hide those four; `active` stays true to the condition.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from bayguard.catalogue import CATALOGUE, Entry
from bayguard.config import AlarmSettings, Config
from bayguard.core.readings import Later, Payload
from bayguard.core.requests import Acknowledge, AlarmRequest, Shelve
from bayguard.errors import InputError

# By alarm: the detail while it applies, else None. An alarm that is left out stays as it is.
Conditions = dict[str, str | None]
State = Literal[
    "normal",
    "unacknowledged",
    "acknowledged",
    "returned_unacknowledged",
    "shelved",
    "suppressed",
    "out_of_service",
]
HIDDEN = ("shelved", "suppressed", "out_of_service")


@dataclass
class Alarm:
    active: bool = False
    acknowledged: bool = True
    state: State = "normal"
    detail: str = ""  # of its latest raising
    differs_since_s: float | None = None  # the condition, from `active`
    shelved_until_s: float | None = None

    def follow(self, now_s: float, detail: str | None, entry: Entry) -> bool:
        """Whether it was raised or cleared, which takes a condition that outlasts its delay."""
        if self.active != (detail is not None):
            if self.differs_since_s is None:
                self.differs_since_s = now_s
            delay_s = entry.off_delay_s if self.active else entry.on_delay_s
            if now_s < self.differs_since_s + delay_s:
                return False
        self.differs_since_s = None
        was_active, self.active = self.active, detail is not None
        if detail is not None and not was_active:
            self.detail, self.acknowledged = detail, False
        return self.active != was_active

    def settle(self, now_s: float, in_service: bool, suppressed: bool) -> bool:
        """Whether its state changed."""
        before = self.state
        if self.shelved_until_s is not None and now_s >= self.shelved_until_s:
            self.shelved_until_s = None
        if before in HIDDEN:  # it comes back as new if it stands, and else not at all
            self.acknowledged = not self.active
        if not in_service:
            self.state = "out_of_service"
        elif self.shelved_until_s is not None:
            self.state = "shelved"
        elif self.active and suppressed:
            self.state = "suppressed"
        elif self.active:
            self.state = "acknowledged" if self.acknowledged else "unacknowledged"
        else:
            self.state = "normal" if self.acknowledged else "returned_unacknowledged"
        return self.state != before


Table = dict[str, dict[str, Alarm]]  # by asset, then by name


class Alarms:
    def __init__(
        self, config: Config, now_s: float, saved: Table, emit: Callable[[Payload], None]
    ) -> None:
        self._emit = emit
        self._settings = {name: config.alarms.get(name, AlarmSettings()) for name in CATALOGUE}
        self._entries = {name: self._settings[name].applied(e) for name, e in CATALOGUE.items()}
        self.revision = 0
        self._calm: set[str] = set()
        self.table: Table = {}
        for name, entry in CATALOGUE.items():
            for asset in config.owners(entry):
                self.table.setdefault(asset, {})[name] = saved.get(asset, {}).get(name, Alarm())
        # The broker would retain the last state of a removed asset's alarm for ever.
        for asset, alarms in saved.items():
            for name in alarms:
                kept = name in self.table.get(asset, {})
                if name in CATALOGUE and not kept and alarms[name].state != "normal":
                    self.table.setdefault(asset, {})[name] = Alarm()
                    self._announce(now_s, asset, name)

    def standing(self, asset: str) -> set[str]:
        """For detectors that have a deadband."""
        return {name for name, alarm in self.table[asset].items() if alarm.active}

    def update(self, now_s: float, asset: str, conditions: Conditions) -> None:
        alarms = self.table[asset]
        moved = {
            name
            for name, detail in conditions.items()
            if alarms[name].follow(now_s, detail, self._entries[name])
        }
        if not moved and asset in self._calm:
            return
        for name in alarms:
            if self._settle(now_s, asset, name) or name in moved:
                self._announce(now_s, asset, name)
        # With nothing shelved, only a condition can change a state.
        if not any(alarm.state in HIDDEN for alarm in alarms.values()):
            self._calm.add(asset)

    def obey(self, now_s: float, request: AlarmRequest, via: str) -> Payload:
        asset, name = request.asset, request.alarm
        if (alarm := self.table.get(asset, {}).get(name)) is None:
            raise InputError(f"there is no alarm {name!r} of {asset!r}")
        if isinstance(request, Acknowledge):
            alarm.acknowledged = True
        elif not isinstance(request, Shelve):
            alarm.shelved_until_s = None
        elif CATALOGUE[name].concealable:
            alarm.shelved_until_s = now_s + 60 * request.minutes
        else:
            raise InputError(f"the alarm {name} cannot be shelved")
        if self._settle(now_s, asset, name) or isinstance(request, Shelve):
            self._announce(now_s, asset, name, action=request.action, by=request.by, via=via)
        return self._payload(now_s, asset, name)

    def report(self, now_s: float) -> dict[str, dict[str, Payload]]:
        return {
            asset: {name: self._payload(now_s, asset, name) for name in alarms}
            for asset, alarms in self.table.items()
        }

    def _settle(self, now_s: float, asset: str, name: str) -> bool:
        alarms = self.table[asset]
        cause = alarms.get(CATALOGUE[name].suppressed_by or "")
        suppressed = cause is not None and cause.active and cause.state not in HIDDEN
        in_service = asset not in self._settings[name].out_of_service
        return alarms[name].settle(now_s, in_service, suppressed)

    def _announce(self, now_s: float, asset: str, name: str, **act: str) -> None:
        self.revision += 1
        self._calm.discard(asset)
        payload = self._payload(now_s, asset, name)
        self._emit({"asset": asset, "kind": "alarm", "name": name, **payload, **act})

    def _payload(self, now_s: float, asset: str, name: str) -> Payload:
        alarm, entry = self.table[asset][name], CATALOGUE[name]
        told = alarm.active or alarm.state == "returned_unacknowledged"
        until_s = alarm.shelved_until_s
        return {
            "active": alarm.active,
            "state": alarm.state,
            "severity": entry.severity,
            "message": f"{entry.text}: {alarm.detail}" if told else "Normal",
            "remedy": entry.remedy,
            "shelved_until": None if until_s is None else Later(until_s - now_s),
        }
