import asyncio
import contextlib
from argparse import Namespace
from importlib.util import find_spec

from bayguard.errors import InputError


def main(arguments: Namespace) -> None:
    if not find_spec("amqtt"):
        raise InputError('The demo needs its extra: in a checkout, run pip install ".[demo]"')
    from bayguard.bench.demo import play

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(play(arguments.keep))
