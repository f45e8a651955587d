"""The daemon's tasks. A reload replaces only those whose settings have changed."""

import asyncio
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol, TypeVar

Key = tuple[str, str]  # an asset or device, and the job


class Service(Protocol):
    async def run(self) -> None: ...


S = TypeVar("S", bound=Service)


class Plan(NamedTuple):
    settings: object  # all that it depends on
    build: Callable[[], Service]


class Part(NamedTuple):
    settings: object
    service: Service
    task: asyncio.Task[None]


class Parts:
    def __init__(self, tasks: asyncio.TaskGroup) -> None:
        self._tasks = tasks
        self._running: dict[Key, Part] = {}

    def arrange(self, plans: Mapping[Key, Plan]) -> list[asyncio.Task[None]]:
        """Returns the tasks that are ending."""
        ending = {
            key: self._running.pop(key).task
            for key, part in list(self._running.items())
            if key not in plans or plans[key].settings != part.settings
        }
        for task in ending.values():
            task.cancel()
        for key, plan in plans.items():
            if key not in self._running:
                task = self._tasks.create_task(_after(ending.get(key), service := plan.build()))
                self._running[key] = Part(plan.settings, service, task)
        return list(ending.values())

    def get(self, key: Key) -> Service | None:
        return part.service if (part := self._running.get(key)) else None

    def fault(self, name: str, job: str) -> str | None:
        return getattr(self.get((name, job)), "fault", None)

    def of(self, kind: type[S]) -> dict[str, S]:
        """By asset or device."""
        parts = self._running.items()
        return {name: part.service for (name, _), part in parts if isinstance(part.service, kind)}


async def _after(predecessor: asyncio.Task[None] | None, service: Service) -> None:
    """It may need the same port or coil."""
    if predecessor:
        await asyncio.wait([predecessor])
    await service.run()
