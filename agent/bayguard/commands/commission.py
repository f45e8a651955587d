from argparse import Namespace

from bayguard import config
from bayguard.commands._orders import from_options, give, give_any_time
from bayguard.core.requests import Commission
from bayguard.errors import CheckError
from bayguard.sources import folder
from bayguard.store import InUseError, Store


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config)
    records = (breaker := settings.breaker(arguments.breaker)).records
    order = from_options(Commission, arguments)
    earlier = folder.listing(records.folder) if records else {}
    if breaker.counter:
        event = give_any_time(settings, order, [breaker.ambient, *breaker.counting_points])
    else:
        try:
            with Store(settings.state_dir):
                raise CheckError(
                    "start the agent first: a contact shows no closing while it is stopped"
                )
        except InUseError:
            event = give(settings.state_dir, order)
    if records:
        folder.Seen(settings.state_dir, order.breaker, records.folder).dismiss(earlier)
    count = "" if event["count"] is None else f" and count {event['count']}"
    print(f"{order.breaker} commissioned by {order.by}, at {event['ambient_c']} °C{count}")
