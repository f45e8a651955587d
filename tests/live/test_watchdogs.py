"""Rule 8, against simulations of the modules' watchdogs. They follow the makers' manuals."""

import signal
import time

import pytest
from pymodbus.constants import ExcCodes

from bayguard.bench.substation import IoModule
from rig import until

TIMEOUT, TRIGGER, STATE, SAFE_MODE_FLAG = 0x1000, 0x1003, 0x1006, 4144


class Latching(IoModule):
    """As a Moxa E1200: after a timeout it ignores the coil until a flag is cleared."""

    size, safe_mode = 4200, True

    async def access(self, function, start, address, count, words, written):
        self.safe_mode |= time.monotonic() > self.refreshed_s + self.watchdog_s
        if function == 5 and written:
            if address == SAFE_MODE_FLAG:
                self.safe_mode, self.refreshed_s = False, time.monotonic()
            elif self.safe_mode:
                written = [False]
        return await super().access(function, start, address, count, words, written)


class Triggered(IoModule):
    """As a WAGO 750: only a changed trigger feeds it, and until it runs the coil has no timeout."""

    size, timeout_s, trigger, triggered_s, broken = 4200, 0, 0, None, False

    @property
    def watchdog(self):
        if self.triggered_s is None:
            return 0
        return 1 if time.monotonic() < self.triggered_s + self.timeout_s else 2

    @property
    def permit(self):
        return self.watchdog != 2 and super().permit

    async def access(self, function, start, address, count, words, written):
        if self.watchdog == 2:
            self._written = False
            if function in (1, 5):
                return ExcCodes.DEVICE_FAILURE
        if function == 3:
            words[STATE] = self.watchdog
        elif function == 6 and written:
            if address == TIMEOUT:
                if self.watchdog == 1:
                    return ExcCodes.ILLEGAL_VALUE
                self.timeout_s = written[0] / 10
            elif written[0] != self.trigger and self.timeout_s and not self.broken:
                self.trigger, self.triggered_s = written[0], time.monotonic()
        return await super().access(function, start, address, count, words, written)


WAGO = f"timeout_register = {TIMEOUT}, trigger_register = {TRIGGER}, state_register = {STATE}"


def fit(rig, module, keys):
    rig.stop_module()
    rig.module = module
    rig.start_module()
    rig.configure(permit=f'{{ device = "io", coil = 0, watchdog_s = 2, {keys} }}')


@pytest.mark.parametrize(
    ("module", "keys", "writes"),
    [
        (Latching, f"reset_coil = {SAFE_MODE_FLAG}", {(5, 0), (5, SAFE_MODE_FLAG)}),
        (lambda: Triggered(watchdog_s=1e9), WAGO, {(5, 0), (6, TIMEOUT), (6, TRIGGER)}),
    ],
    ids=["moxa", "wago"],
)
def test_rule_8_the_permit_falls_in_a_freeze_and_the_module_is_armed_again(
    rig, module, keys, writes
):
    fit(rig, module(), keys)
    rig.start_permitted()
    rig.agent.send_signal(signal.SIGSTOP)
    until(lambda: not rig.module.permit)
    rig.agent.send_signal(signal.SIGCONT)
    until(lambda: rig.module.permit)
    rig.stop()
    rig.start()
    until(lambda: rig.module.permit)
    assert {write[:2] for write in rig.module.writes} == writes


def test_rule_8_there_is_no_permit_under_a_watchdog_that_does_not_run(rig):
    fit(rig, Triggered(watchdog_s=1e9), WAGO)
    rig.module.broken = True
    assert rig.commission().returncode == 0
    rig.start()
    until(lambda: rig.alarm("output_lost"))
    assert "watchdog is not running" in rig.alarm("output_lost", field="message")
    assert (5, 0, True) not in rig.module.writes
    rig.module.broken = False
    until(lambda: rig.module.permit)


def test_rule_8_a_stuck_coil_raises_an_alarm_and_stops_the_heartbeat(rig):
    rig.configure(permit='{ device = "io", coil = 0, heartbeat_coil = 1 }')
    rig.start_permitted()
    rig.module.fail("stuck")
    rig.module.closings += 1
    until(lambda: rig.alarm("output_lost"))
    assert "coil 0 does not follow" in rig.alarm("output_lost", field="message")
    rig.module.writes.clear()
    until(lambda: len(rig.module.writes) > 2)
    assert set(rig.module.writes) == {(5, 0, False)}
    rig.module.fail("none")
    until(lambda: (5, 1, True) in rig.module.writes and not rig.module.permit)
