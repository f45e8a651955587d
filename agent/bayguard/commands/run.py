import asyncio
import contextlib
import gc
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial

import uvloop

from bayguard import config, vetting
from bayguard.clock import Clock
from bayguard.daemon import Daemon
from bayguard.outputs.journal import logging_aside
from bayguard.store import Store


def main(arguments: Namespace) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the file is about to be read anyway
    settings = config.load(path := arguments.config.absolute())
    models = vetting.rated(settings, path)  # a failed one only blocks its own breaker
    # Neither a search through every imported module nor a busy thread may hold up a block.
    gc.freeze()
    sys.setswitchinterval(0.001)
    with logging_aside(), Store(settings.state_dir) as store:
        uvloop.run(_until_signalled(partial(Daemon, path, settings, models, store, Clock())))


async def _until_signalled(build: Callable[[], Daemon]) -> None:
    daemon, on = build(), asyncio.get_running_loop().add_signal_handler
    running = asyncio.create_task(daemon.run())
    # A second signal must not interrupt the dropping of the permits.
    on(signal.SIGTERM, lambda: running.cancelling() or running.cancel())
    on(signal.SIGINT, lambda: running.cancelling() or running.cancel())
    on(signal.SIGHUP, lambda: None if running.cancelling() else daemon.reload_soon())
    with contextlib.suppress(asyncio.CancelledError):
        await running
