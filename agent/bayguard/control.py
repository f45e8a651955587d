"""Requests to a running agent, by a Unix socket that only its own user and root can reach."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bayguard.config.common import read_toml
from bayguard.core.readings import Payload
from bayguard.core.requests import REQUEST, Request
from bayguard.errors import CheckError, InputError

NAME = "control.sock"
PATIENCE_S = 30
RETRY_S = 5

log = logging.getLogger(__name__)


class AbsentError(CheckError):
    """No agent is running."""


class Reply(BaseModel):
    outcome: Payload = {}
    error: str | None = None
    bad_input: bool = False


async def serve(folder: Path, handle: Callable[[Request], Awaitable[Payload]]) -> None:
    """Outlasts a folder that is read-only for a while, or is deleted and made again."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            reply = Reply(outcome=await handle(REQUEST.validate_json(await reader.readline())))
        except (CheckError, InputError, ValueError) as error:
            reply = Reply(error=str(error), bad_input=not isinstance(error, CheckError))
        writer.write(reply.model_dump_json().encode() + b"\n")
        writer.close()

    complained = False
    while True:
        try:
            listener = await asyncio.to_thread(_listener, folder)  # the disk may hang
            async with await asyncio.start_unix_server(answer, sock=listener):
                while await asyncio.to_thread((folder / NAME).exists):  # noqa: ASYNC110
                    await asyncio.sleep(RETRY_S)
        except OSError as error:
            if not complained:
                log.warning("cannot take commands: %s", error)
            complained = True
            await asyncio.sleep(RETRY_S)


def folder_of(config: Path) -> Path:
    """Reads nothing else, so that a mistake in the file cannot keep an operator from the agent."""
    if not isinstance(folder := read_toml(config).get("state_dir"), str):
        raise InputError(f"{config}: state_dir: Field required, as a path")
    return config.absolute().parent / folder


def ask(folder: Path, request: Request) -> Payload:
    try:
        with socket.socket(socket.AF_UNIX) as channel, _address(folder) as address:
            channel.settimeout(PATIENCE_S)
            channel.connect(address)
            channel.sendall(request.model_dump_json().encode() + b"\n")
            reply = Reply.model_validate_json(channel.makefile("rb").readline())
    except (FileNotFoundError, ConnectionRefusedError) as error:
        raise AbsentError(f"no agent is running on {folder}") from error
    except (OSError, ValidationError) as error:
        raise CheckError(f"the agent on {folder} does not answer: {error}") from error
    if reply.error:
        raise (InputError if reply.bad_input else CheckError)(reply.error)
    return reply.outcome


def _listener(folder: Path) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as listener, _address(folder) as address:
        (folder / NAME).unlink(missing_ok=True)
        listener.bind(address)
        (folder / NAME).chmod(0o600)  # before it listens
        return listener.dup()


@contextlib.contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path is limited to 107 bytes, which a state folder's may exceed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{NAME}"
    finally:
        os.close(descriptor)
