"""Rules 4, 5 and 7, when counters, contacts and recorders misbehave."""

import signal
import threading
import time

import pytest

from bayguard.bench.substation import closing_message
from rig import until
from support import CONTACT, means_c

DESIGN_C = pytest.approx([190] * 3, abs=3)


def counts(rig, number):
    until(lambda: len(rig.events("closing")) >= number)
    rig.fresh_state()
    return [event["count"] for event in rig.events("closing")]


def test_rule_4_a_counter_that_wraps_jumps_moves_while_down_and_resets(rig):
    rig.module.closings = 2**32 - 1
    rig.start_permitted()
    rig.module.closings = 0
    assert (counts(rig, 1), means_c(rig.state)) == ([0], DESIGN_C)
    rig.module.closings = 2
    assert counts(rig, 3) == [0, 1, 2]

    assert rig.commission("--force").returncode == 0
    rig.stop()
    rig.module.closings = 3
    rig.start()
    assert (counts(rig, 4), means_c(rig.state)) == ([0, 1, 2, 3], DESIGN_C)

    for before, count in ((3, 40), (40, 0)):
        assert rig.commission("--force").returncode == 0
        until(lambda: rig.module.permit)
        rig.module.closings = count
        until(lambda: f"from {before} to {count}" in rig.state["reason"])  # noqa: B023
        assert means_c(rig.state) == pytest.approx([320] * 3, abs=2)
        until(lambda: rig.alarm("history_lost") and not rig.module.permit)


class Bouncing:
    """A contact that gives these samples, one to each poll, and then stays as it is."""

    def __init__(self, samples):
        self.samples = [int(sample) for sample in samples]

    def __index__(self):
        return self.samples.pop(0) if len(self.samples) > 1 else self.samples[0]


def test_rule_4_a_bouncing_contact_is_one_closing(rig):
    rig.configure(io=CONTACT, position='"io.closed"')
    rig.config.write_text(rig.config.read_text().replace("poll_s = 0.1", "poll_s = 0.01"))
    rig.start_permitted()
    rig.module.closed = contact = Bouncing("101011101100")
    until(lambda: contact.samples == [0] and not rig.module.permit)
    rig.module.closings = 1
    until(lambda: rig.state["inputs"]["counter"]["value"] == 1)
    assert (len(counts(rig, 1)), means_c(rig.state)) == (1, DESIGN_C)


@pytest.fixture
def sender(rig):
    """A device that publishes its `payload` ten times a second, while that is not None."""

    class Sender(threading.Thread):
        payload, over = 0, False

        def run(self):
            while not self.over:
                if self.payload is not None and rig._link.connected:
                    rig.send(self.payload, "monitor/q1")
                time.sleep(0.1)

    (sender := Sender()).start()
    yield sender
    sender.over = True
    sender.join()


def monitor(poll_s):
    return f'[devices.monitor]\npoll_s = {poll_s}\npoints.q1 = {{ topic = "monitor/q1" }}'


def test_rule_7_a_counter_by_mqtt_blocks_while_its_sender_is_away(rig, sender):
    rig.configure(counter='"monitor.q1"', extra=monitor(0.5))
    rig.start_permitted()
    sender.payload = None
    until(lambda: rig.alarm("counter_lost") and not rig.module.permit)
    sender.payload = 1
    assert (counts(rig, 1), means_c(rig.state)) == ([1], DESIGN_C)


def test_rule_7_a_counter_by_mqtt_blocks_as_soon_as_the_broker_is_away(rig, sender):
    rig.configure(counter='"monitor.q1"', extra=monitor(10))  # stale only after 30 s
    rig.start_permitted()
    rig.stop_broker()
    until(lambda: not rig.module.permit, timeout_s=10)
    assert "the broker is away" in rig.ask("status").stdout
    rig.start_broker()
    until(lambda: rig.module.permit)


def test_rule_7_counts_that_were_held_up_bring_no_permit(rig, sender):
    rig.configure(counter='"monitor.q1"', extra=monitor(0.3))
    rig.start_permitted()
    rig.agent.send_signal(signal.SIGSTOP)
    until(lambda: not rig.module.permit)
    sender.payload = 1  # behind two seconds of zeros
    time.sleep(0.3)
    rig.module.writes.clear()
    rig.agent.send_signal(signal.SIGCONT)
    until(lambda: rig.state["cause"] == "hot")
    assert (5, 0, True) not in rig.module.writes
    assert rig.log.count("closing permitted") == 1


def test_rule_4_a_latched_contact_by_mqtt_counts_alone_but_not_across_a_restart(rig, sender):
    rig.configure(counter=None, position='"monitor.q1"', position_latched="true", extra=monitor(1))
    assert "start the agent first" in rig.commission().stderr
    rig.start()
    assert rig.commission().returncode == 0
    until(lambda: rig.module.permit)
    sender.payload = True
    assert (counts(rig, 1), means_c(rig.state)) == ([None], DESIGN_C)
    rig.stop()
    rig.start()
    assert "the position contact was not watched" in rig.state["reason"]


def heard(rig, number):
    """What the agent made of each waveform."""
    until(lambda: rig.log.count("a waveform of") >= number)
    rig.fresh_state()
    return [line.partition("on pole")[2][3:] for line in rig.log.splitlines() if "on pole" in line]


def test_rule_5_a_repeat_is_no_closing_and_a_reused_id_is_one(rig):
    rig.start_permitted()
    rig.module.closings = 1
    counts(rig, 1)
    for _ in range(2):
        rig.record(name="same", count=None)
    assert heard(rig, 6) == ["is proof"] * 3 + ["lowers nothing, as it is a repeat"] * 3
    until(lambda: rig.module.permit)
    rig.record(1000, name="same", count=None)
    assert len(counts(rig, 2)) == 2
    assert not rig.module.permit


def test_rule_5_a_waveform_before_its_step_or_long_after_it(rig):
    rig.configure(match_s=3)
    rig.start_permitted()
    rig.record(count=1)
    heard(rig, 3)
    rig.module.closings = 1
    until(lambda: rig.state["inputs"]["counter"]["value"] == 1 and rig.state["permit"])
    assert (counts(rig, 1), means_c(rig.state)) == ([1], pytest.approx([22] * 3, abs=1))

    rig.module.closings = 2
    counts(rig, 2)
    time.sleep(3.1)
    rig.send(closing_message("late", "A", 170, count=2))
    heard(rig, 4)
    assert means_c(rig.state) == pytest.approx([24, 192, 192], abs=3)
    rig.send(closing_message("late", "B", 170))  # with no count, it is another closing
    assert len(counts(rig, 3)) == 3
    assert means_c(rig.state)[1] > 190


def test_rule_5_a_flawed_waveform_lowers_nothing(rig):
    rig.start_permitted()
    for count, flaw in enumerate(["zeros", "secondary", "fragment", "slow"], start=1):
        assert rig.commission("--force").returncode == 0
        rig.module.closings = count
        counts(rig, count)
        rig.record(1600 if flaw == "secondary" else 170, flaw=flaw)
        assert heard(rig, 3 * count)[-1].startswith("lowers nothing")
        assert (means_c(rig.state), rig.module.permit) == (DESIGN_C, False)
