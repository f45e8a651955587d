"""Serves on the socket that it is handed, for as long as the agent writes to its input."""

import asyncio
import logging
import os
import resource
import socket
import sys
from pathlib import Path

from aiohttp import web

from bayguard.web.feed import Feed
from bayguard.web.server import application

MOST_FILES = 512  # and so clients
LONGEST_LINE_BYTES = 1 << 26


async def serve(listener: socket.socket, state_dir: Path) -> None:
    feed, lines = Feed(), asyncio.StreamReader(LONGEST_LINE_BYTES)
    loop = asyncio.get_running_loop()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    app = application(feed, state_dir, listener.getsockname()[0])
    runner = web.AppRunner(app, access_log=None, keepalive_timeout=20, shutdown_timeout=0.1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    async for line in lines:
        if line.endswith(b"\n"):
            feed.take(line)
    await runner.cleanup()


if __name__ == "__main__":
    os.nice(10)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(MOST_FILES, hard_limit), hard_limit))
    logging.disable()  # or a client's bad requests would fill the journal
    asyncio.run(serve(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2])))
