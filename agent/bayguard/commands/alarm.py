from argparse import Namespace

from bayguard import control
from bayguard.commands._orders import from_options, give
from bayguard.core.requests import Acknowledge, AlarmRequest, Shelve, Unshelve

KINDS: dict[str, type[AlarmRequest]] = {
    "acknowledge": Acknowledge,
    "shelve": Shelve,
    "unshelve": Unshelve,
}


def main(arguments: Namespace) -> None:
    order = from_options(KINDS[arguments.action], arguments)
    alarm = give(control.folder_of(arguments.config), order)
    until = f" until {alarm['shelved_until']}" if alarm["shelved_until"] else ""
    print(f"{order.asset} {order.alarm}: {alarm['state']}{until}")
