"""A broker on loopback, for an agent that the demo or the bench starts. It speaks MQTT 3.1.1."""

import asyncio
import contextlib
import logging
import sys
from collections.abc import AsyncIterator

from amqtt.broker import Broker


@contextlib.asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[None]:
    logging.getLogger().addHandler(logging.NullHandler())
    listener = {"type": "tcp", "bind": f"127.0.0.1:{port}"}
    anyone = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    broker = Broker({"listeners": {"default": listener}, "plugins": anyone})
    await broker.start()
    try:
        yield
    finally:
        await broker.shutdown()


async def _until_input_ends(port: int) -> None:
    async with embedded_broker(port):
        print("listening", flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":  # the bench keeps it out of the process that does the timing
    asyncio.run(_until_input_ends(int(sys.argv[1])))
