"""What a restart needs."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from bayguard.clock import Clock, Stamp, dated
from bayguard.config import Config
from bayguard.config.models import Models
from bayguard.core.books import Saved
from bayguard.core.readings import Payload, Reading
from bayguard.core.site import Site, Snapshot

FIRST_READING_S = 5.0  # before this, a point that has not been read is no alarm
REST = "*"  # the name of the row that is no breaker's

Rows = dict[str, bytes]


def _new_stream() -> str:
    return secrets.token_hex(4)


def awaited(clock: Clock) -> Reading:
    return Reading.awaited(clock.now_s(), FIRST_READING_S * clock.rate)


@dataclass
class State:
    """Stored as a row for each breaker and one for the rest, so that a closing rewrites little."""

    site: Snapshot = field(default_factory=Snapshot)
    stamp: Stamp | None = None
    stream: str = field(default_factory=_new_stream)  # changes if a number may be used again
    next_seq: int = 1
    undelivered_seq: int = 1

    def distrust(self) -> None:
        """Rule 6: anything may have happened since it was written."""
        self.site.breakers.clear()
        self.stream = _new_stream()
        if self.stamp:
            self.stamp = self.stamp._replace(boot_id="unknown")

    def resume(self, config: Config, clock: Clock, models: Models | None = None) -> Site:
        proved = clock.resume(self.stamp)
        site = Site(config, awaited(clock), self.site, models)
        if not proved:  # nor is it, then, that they still last
            site.bypasses.end(site.bypasses.table)
        return site

    def number(self, events: list[Payload]) -> list[Payload]:
        """Takes the events away, and gives each its time and sequence number."""
        numbered = [
            dated({"stream": self.stream, "seq": seq, **event})
            for seq, event in enumerate(events, self.next_seq)
        ]
        self.next_seq += len(events)
        events.clear()
        return numbered

    def capture(self, site: Site, clock: Clock, unchanged: Mapping[str, bytes] = {}) -> Rows:
        """The site as it is now, and when that is. An older row loses only its cooling since."""
        self.site, self.stamp = site.snapshot(omit=unchanged), clock.stamp()
        rows = {name: SAVED.dump_json(each) for name, each in self.site.breakers.items()}
        return {**unchanged, **rows, REST: STATE.dump_json(self, exclude={"site": {"breakers"}})}


def restored(rows: Rows) -> State:
    state = STATE.validate_json(rows.pop(REST, b""))
    state.site.breakers = {name: SAVED.validate_json(row) for name, row in rows.items()}
    return state


STATE, SAVED = TypeAdapter(State), TypeAdapter(Saved)
