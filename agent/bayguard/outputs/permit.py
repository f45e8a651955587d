"""The permit coil, and what makes it expire: all that bayguard writes (rules 1 and 8)."""

import asyncio
import contextlib
import math
import time

from bayguard.config.assets import Permit
from bayguard.links.modbus import LinkError, ModbusLink

REFRESH_S = 0.35  # the decision loop's next tick makes it 0.4 s
WATCHDOG_RUNNING = 1


class PermitOutput:
    """It writes only when the decision loop offers, so a stalled loop lets the permit expire."""

    def __init__(self, settings: Permit, link: ModbusLink) -> None:
        self.fault: str | None = None
        self.confirmed: bool | None = None  # the coil, as it was read back
        self._settings, self._link = settings, link
        self._due = asyncio.Event()
        self._permit = False
        self._refresh_at_s = 0.0
        self._fed_s = -math.inf
        self._heartbeat, self._trigger = False, 0

    def offer(self, permit: bool) -> None:
        if permit != self._permit or time.monotonic() >= self._refresh_at_s:
            self._permit, self._refresh_at_s = permit, time.monotonic() + REFRESH_S
            self._due.set()

    async def run(self) -> None:
        try:
            while await self._due.wait():
                self._due.clear()
                try:
                    await self._refresh()
                    self.fault = None
                except LinkError as error:
                    self.fault, self.confirmed = str(error), None
        finally:
            await self._drop()

    def _wanted(self) -> bool:
        """The latest decision, unless the process has been frozen since."""
        return self._permit and time.monotonic() < self._refresh_at_s + REFRESH_S

    async def _refresh(self) -> None:
        settings, link = self._settings, self._link
        if settings.watchdog_s and time.monotonic() > self._fed_s + settings.watchdog_s + REFRESH_S:
            await self._arm(settings.watchdog_s)
        guarded = settings.state_register is None or (self._permit and await self._is_guarded())
        on = await link.write_coil(settings.coil, lambda: guarded and self._wanted())
        if await link.read("coil", settings.coil) != [on]:
            raise LinkError(f"coil {settings.coil} does not follow its write")
        self.confirmed = on
        # No beat after a failed write: a timer must then withdraw the permit.
        if settings.heartbeat_coil is not None:
            self._heartbeat = await link.write_coil(
                settings.heartbeat_coil, lambda: not self._heartbeat
            )
        await self._feed()

    async def _is_guarded(self) -> bool:
        """A permit is given only under a running watchdog."""
        try:
            address = self._settings.state_register or 0
            if await self._link.read("holding", address) != [WATCHDOG_RUNNING]:
                raise LinkError("the module's watchdog is not running")
        except LinkError:
            await self._drop()
            raise
        return True

    async def _arm(self, watchdog_s: float) -> None:
        """Brings the module out of its safe state, once it has had the time to get there."""
        settings, link, tenths = self._settings, self._link, round(10 * watchdog_s)
        if settings.reset_coil is not None:
            await self._drop()  # so that it cannot come back with the old permit
            await link.write_coil(settings.reset_coil, lambda: True)
        # A running watchdog refuses a new timeout, even if it is the same.
        if (address := settings.timeout_register) is not None and (
            await link.read("holding", address) != [tenths]
        ):
            await link.write_register(address, tenths)
        await self._feed()

    async def _feed(self) -> None:
        if self._settings.trigger_register is not None:
            self._trigger = self._trigger % 0xFFFF + 1  # it must change, and not be 0
            await self._link.write_register(self._settings.trigger_register, self._trigger)
        self._fed_s = time.monotonic()

    async def _drop(self) -> None:
        with contextlib.suppress(LinkError):
            await self._link.write_coil(self._settings.coil, lambda: False)
