from argparse import Namespace

from bayguard import config
from bayguard.commands._orders import from_options, give_any_time, hand_back
from bayguard.core.requests import Commission
from bayguard.sources import folder


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config)
    records = (breaker := settings.breaker(arguments.breaker)).records
    order = from_options(Commission, arguments)
    earlier = folder.listing(records.folder) if records else {}
    unless = "" if breaker.counter else "a contact shows no closing while it is stopped"
    event = give_any_time(settings, order, [breaker.ambient, *breaker.counting_points], unless)
    if records:
        folder.Seen(settings.state_dir, order.breaker, records.folder).dismiss(earlier)
        hand_back(settings.state_dir)
    count = "" if event["count"] is None else f" and count {event['count']}"
    print(f"{order.breaker} commissioned by {order.by}, at {event['ambient_c']} °C{count}")
