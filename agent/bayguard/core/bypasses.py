"""The bypasses that owners have ordered. Each ends by itself."""

from collections.abc import Callable, Iterable

from bayguard.core.interlock import Bypass, Decision
from bayguard.core.readings import Later, Payload
from bayguard.core.requests import EndBypass, StartBypass
from bayguard.errors import CheckError


class Bypasses:
    def __init__(self, saved: dict[str, Bypass], emit: Callable[[str, Payload], None]) -> None:
        self.table, self._emit = dict(saved), emit  # by breaker

    def obey(self, now_s: float, order: StartBypass | EndBypass) -> None:
        name = order.breaker
        if isinstance(order, StartBypass):
            self.table[name] = Bypass(order.by, order.reason, now_s + 60 * order.minutes)
            facts = {"by": order.by, "reason": order.reason, "until": Later(60 * order.minutes)}
            self._emit(name, {"kind": "bypass", **facts})
        elif name in self.table:
            self.end([name], order.by)
        else:
            raise CheckError(f"{name} is not bypassed")

    def overruled(self, now_s: float, name: str, decision: Decision) -> Decision:
        if bypass := self.table.get(name):
            if bypass.lasts(now_s):
                return bypass.overrule(decision)
            self.end([name])
        return decision

    def end(self, names: Iterable[str], by: str | None = None) -> None:
        for name in list(names):
            del self.table[name]
            self._emit(name, {"kind": "bypass_ended", "by": by})
