"""Starts, stops, kills and freezes the agent under test."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path
from typing import Protocol

from bayguard.bench.scenario import Control
from bayguard.errors import CheckError

PATIENCE_S = 30
SIGNALS = {
    "stop": signal.SIGTERM,
    "kill": signal.SIGKILL,
    "freeze": signal.SIGSTOP,
    "thaw": signal.SIGCONT,
}


class Agent(Protocol):
    async def control(self, action: Control) -> None:
        """Starting one that runs, or thawing one that is not frozen, does nothing."""


class OwnAgent:
    def __init__(self, command: list[str], log: Path) -> None:
        self._command, self._log = command, log
        self._process: asyncio.subprocess.Process | None = None
        log.write_text("")

    async def control(self, action: Control) -> None:
        process = self._process
        if process and process.returncode is None:
            if action != "start":
                # To its group, because the command may be a wrapper around the agent.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, SIGNALS[action])
            if action in ("stop", "kill"):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), PATIENCE_S)
        elif action == "start":
            with self._log.open("a") as log:
                self._process = await asyncio.create_subprocess_exec(
                    *self._command, stdout=log, stderr=log, process_group=0
                )


class ControlledAgent:
    """On a gateway, through the user's command."""

    def __init__(self, command: list[str]) -> None:
        self._command = command

    async def control(self, action: Control) -> None:
        process = await asyncio.create_subprocess_exec(*self._command, action)
        try:
            code = await asyncio.wait_for(process.wait(), PATIENCE_S)
        except TimeoutError:
            process.kill()
            raise CheckError(f"--control {action} took more than {PATIENCE_S} s") from None
        if code:
            raise CheckError(f"--control {action} exited with {code}")
