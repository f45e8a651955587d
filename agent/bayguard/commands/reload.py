from argparse import Namespace

from bayguard import control
from bayguard.core.requests import Reload


def main(arguments: Namespace) -> None:
    control.ask(control.folder_of(arguments.config), Reload())
    print(f"The agent has taken {arguments.config}")
