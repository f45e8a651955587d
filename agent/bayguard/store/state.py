"""What a restart needs."""

import secrets
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from bayguard.clock import Clock, Stamp, dated
from bayguard.config import Config
from bayguard.core.readings import Payload, Reading
from bayguard.core.site import Site, Snapshot

FIRST_READING_S = 5.0  # before this, a point that has not been read is no alarm


def _new_stream() -> str:
    return secrets.token_hex(4)


@dataclass
class State:
    """Stored as one row, so that a count and its bookings are always written together."""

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

    def resume(self, config: Config, clock: Clock) -> Site:
        proved = clock.resume(self.stamp)
        awaited = Reading.awaited(clock.now_s(), FIRST_READING_S * clock.rate)
        site = Site(config, awaited, self.site)
        if not proved:
            site.end_bypasses()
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

    def capture(self, site: Site, clock: Clock) -> bytes:
        """The row to store: the site as it is now, and when that is."""
        self.site, self.stamp = site.snapshot(), clock.stamp()
        return STATE.dump_json(self)


STATE = TypeAdapter(State)
