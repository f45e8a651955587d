import asyncio
import math
from argparse import Namespace

from bayguard import config
from bayguard.clock import Clock
from bayguard.commands._orders import from_options, give
from bayguard.core.readings import Payload
from bayguard.core.requests import Commission
from bayguard.errors import CheckError
from bayguard.sources import folder
from bayguard.sources.once import read_once
from bayguard.store import InUseError, Store


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config)
    records = settings.breaker(arguments.breaker).records
    order = from_options(Commission, arguments)
    earlier = folder.listing(records.folder) if records else {}
    try:
        with Store(settings.state_dir) as store:
            event = _while_stopped(settings, store, order)
    except InUseError:
        event = give(settings.state_dir, order)
    if records:
        folder.Seen(settings.state_dir, order.breaker, records.folder).dismiss(earlier)
    count = "" if event["count"] is None else f" and count {event['count']}"
    print(f"{order.breaker} commissioned by {order.by}, at {event['ambient_c']} °C{count}")


def _while_stopped(settings: config.Config, store: Store, order: Commission) -> Payload:
    breaker = settings.breakers[order.breaker]
    if not breaker.counter:
        raise CheckError("start the agent first: a contact shows no closing while it is stopped")
    state, clock = store.load(), Clock()
    site = state.resume(settings, clock)

    found = asyncio.run(read_once(settings, clock, [breaker.ambient, *breaker.counting_points]))
    # If the count has moved on since, the agent books those closings when it starts.
    lasting = {point: each.reading._replace(expires_s=math.inf) for point, each in found.items()}
    site.read(clock.now_s(), lasting)
    event = site.obey(clock.now_s(), order, "cli")

    events = state.number(site.events)
    if not store.save(state.capture(site, clock), events, state.undelivered_seq):
        raise CheckError(f"not commissioned: {store.fault}")
    return event
