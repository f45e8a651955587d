"""The permit coil, and what makes it expire: all that bayguard writes (rules 1 and 8)."""

import asyncio
import contextlib
import math
import time

from bayguard.config.breakers import Permit
from bayguard.links.modbus import LinkError, ModbusLink

REFRESH_S = 0.4  # on a beat that all outputs share, so that their replies come together
STALE_S = 0.7  # for a decision, which comes every 0.1 s unless the process is frozen
WATCHDOG_RUNNING = 1


class PermitOutput:
    """It writes only when the decision loop offers, so a stalled loop lets the permit expire."""

    def __init__(self, settings: Permit, link: ModbusLink) -> None:
        self.fault: str | None = None
        self.confirmed: bool | None = None  # the coil, as it was read back
        self._settings, self.link = settings, link
        self._due = asyncio.Event()
        self.offered = False
        self._offered_s = -math.inf
        self._fed_s = -math.inf
        self._needs_arming = bool(settings.writes.keys() - {"coil", "heartbeat_coil"})
        self._heartbeat, self._trigger = False, 0

    def offer(self, permit: bool) -> None:
        now_s = time.monotonic()
        if permit != self.offered or self._offered_s < now_s - now_s % REFRESH_S:
            self.offered, self._offered_s = permit, now_s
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
        return self.offered and time.monotonic() < self._offered_s + STALE_S

    async def _refresh(self) -> None:
        settings, link = self._settings, self.link
        if self._watchdog_has_run_out():
            await self._arm()
        # A permit is given only under a running watchdog, and a block waits for no check.
        if checked := self.offered:
            await self._check_watchdog()
        on = await link.write_coil(settings.coil, lambda: checked and self._wanted())
        if await link.read("coil", settings.coil) != [on]:
            raise LinkError(f"coil {settings.coil} does not follow its write")
        self.confirmed = on
        # No beat after a failed write: a timer must then withdraw the permit.
        if settings.heartbeat_coil is not None:
            self._heartbeat = await link.write_coil(
                settings.heartbeat_coil, lambda: not self._heartbeat
            )
        await self._feed()

    def _watchdog_has_run_out(self) -> bool:
        """Arming it any sooner would feed it, and keep a permit that cannot be withdrawn."""
        unfed_s = time.monotonic() - self._fed_s
        return self._needs_arming and unfed_s > (self._settings.watchdog_s or 0) + REFRESH_S

    async def _check_watchdog(self) -> None:
        if (address := self._settings.state_register) is None:
            return
        try:
            if await self.link.read("holding", address) != [WATCHDOG_RUNNING]:
                raise LinkError("the module's watchdog is not running")
        except LinkError:
            await self._drop()
            raise

    async def _arm(self) -> None:
        settings, link = self._settings, self.link
        await self._drop()  # so that the module cannot come back with the old permit
        if settings.reset_coil is not None:
            await link.write_coil(settings.reset_coil, lambda: True)
        if (address := settings.timeout_register) is not None:
            tenths = round(10 * (settings.watchdog_s or 0))
            if await link.read("holding", address) != [tenths]:  # a running one refuses the write
                await link.write_register(address, tenths)
        await self._feed()

    async def _feed(self) -> None:
        if self._settings.trigger_register is not None:
            self._trigger = self._trigger % 0xFFFF + 1  # it must change, and not be 0
            await self.link.write_register(self._settings.trigger_register, self._trigger)
        self._fed_s = time.monotonic()

    async def _drop(self) -> None:
        with contextlib.suppress(LinkError):
            await self.link.write_coil(self._settings.coil, lambda: False)
