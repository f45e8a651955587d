import datetime
from argparse import Namespace

from bayguard import config
from bayguard.commands._orders import from_options, give_any_time
from bayguard.core.requests import LAB_RESULTS, EnterResults
from bayguard.errors import InputError
from bayguard.quantities import POLLUTION


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config)
    points = settings.estimated(arguments.asset).points
    given = {name: getattr(arguments, name) for name in LAB_RESULTS}
    values = {name: float(value) for name, value in given.items() if value is not None}
    if arguments.washed:
        values = (
            dict.fromkeys([each for each in POLLUTION if each not in points] or POLLUTION, 0.0)
            | values
        )
    if not values:
        raise InputError("there is nothing to enter; --help lists the results")
    now = datetime.datetime.now().astimezone()
    sampled = datetime.datetime.combine(arguments.date or now, datetime.time(), now.tzinfo)
    if not 0 <= (days_ago := round((now - sampled) / datetime.timedelta(1), 3)) <= 3650:
        raise InputError(f"--date: {arguments.date} is not within the last ten years")
    order = from_options(
        EnterResults, Namespace(**vars(arguments), values=values, days_ago=days_ago)
    )
    needs_sensor = "bdv_kv" in values and "water_ppm" not in values
    give_any_time(settings, order, list(points.values()) if needs_sensor else [])
    print(
        f"{order.asset}: entered {', '.join(f'{name} {each:g}' for name, each in values.items())}"
    )
