from argparse import Namespace

from bayguard import control
from bayguard.commands._orders import from_options, give
from bayguard.core.requests import EndBypass, StartBypass


def main(arguments: Namespace) -> None:
    state_dir = control.folder_of(arguments.config)
    if arguments.end:
        give(state_dir, from_options(EndBypass, arguments))
        print(f"{arguments.breaker} is no longer bypassed")
    else:
        event = give(state_dir, from_options(StartBypass, arguments))
        print(
            f"{arguments.breaker} is bypassed until {event['until']}, and its resistor unprotected"
        )
