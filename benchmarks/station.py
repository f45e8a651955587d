"""Mosquitto, the responder and a subscriber, around one gateway at a time."""

import contextlib
import getpass
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bayguard import control
from bayguard.bench.substation import closing_message
from bayguard.config.broker import MqttSettings
from bayguard.core.requests import Commission
from bayguard.links.mqtt import MqttLink
from gauges import cpu_s, private_mib, resident_mib
from responder import AMBIENT, REGISTERS, WATER, Responder, registers
from rig import ROOT_TOPIC, Rig, free_port, listens, until


def p99_ms(delays_s):
    return 1e3 * float(np.quantile(delays_s, 0.99))


class Station(contextlib.ExitStack):
    def __init__(self, units=10):
        super().__init__()
        self.folder, self.port = (
            Path(self.enter_context(tempfile.TemporaryDirectory())),
            free_port(),
        )
        self.responder = self.enter_context(Responder(free_port(), units))
        settings = f"user {getpass.getuser()}\nset_tcp_nodelay true\nallow_anonymous true\n"
        (self.folder / "mosquitto.conf").write_text(f"{settings}listener {self.port} 127.0.0.1")
        self.start_broker()
        self.heard = []
        self.link = MqttLink(
            MqttSettings(port=self.port), {"peer/device/+": 0, ROOT_TOPIC + "device/+": 0}
        )
        self.link.on_message = lambda m: self.heard.append((time.monotonic(), m.topic, m.payload))
        self.link.start()
        self.callback(self.link.stop)
        until(lambda: self.link.connected and listens(self.responder.port))

    def spawn(self, command):
        log = self.enter_context((self.folder / f"{Path(command[0]).name}.log").open("a"))
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
        self.callback(lambda: (process.kill(), process.wait()))
        return process

    def start_broker(self):
        self.broker = self.spawn([Rig.mosquitto, "-c", "mosquitto.conf"])
        until(lambda: listens(self.port))

    def start(self, gateway, poll_s=0.1, **options):
        """The seconds until its first message."""
        self._command = gateway(self.folder, self.responder, self.port, poll_s, **options)
        self._scaled = options.get("whole", False)
        started_s, self.process = time.monotonic(), self.spawn(self._command)
        return until(lambda: self.heard, 60)[0][0] - started_s

    def commission(self):
        for unit in self.responder.units:
            until(lambda u=unit: self.responder.replies[u] > 1)
            control.ask(self.folder / "state", Commission(breaker=f"q{unit}", by="the benchmark"))
        until(lambda: self.responder.coils[1:].all())

    def restart(self):
        """The seconds until the first permit, which needs a reading and a decision."""
        self.process.terminate()
        self.process.wait()
        started_s, self.process = time.monotonic(), self.spawn(self._command)
        until(lambda: self.responder.coils.any())
        return time.monotonic() - started_s

    def watch(self, for_s):
        """Every value is checked, and no reply may lack its message."""
        self.heard.clear()
        before_s = cpu_s(self.process.pid)
        time.sleep(for_s)
        used_s, heard = cpu_s(self.process.pid) - before_s, list(self.heard)
        delays_s, last, missing = [], {}, 0
        for at_s, topic, payload in heard:
            unit, document = int(topic.rpartition("d")[2]), json.loads(payload)
            values = np.array([document.get("values", document)[f"r{n}"] for n in range(REGISTERS)])
            values[[AMBIENT, WATER]] *= 10 if self._scaled else 1
            reply = int(values[0])
            assert np.allclose(values, registers(unit, reply, self.responder.closings[unit]), 0), (
                topic
            )
            missing += (reply - last.get(unit, reply - 1) - 1) % 65_536
            last[unit] = reply
            delays_s.append(at_s - self.responder.sent_s[unit, reply])
        assert (missing, len(last)) == (0, len(self.responder.units))
        return {
            "polls_hz": len(heard) / for_s / len(last),
            "cpu_pct": 100 * used_s / for_s,
            "values_per_cpu_s": REGISTERS * len(heard) / used_s,
            "reply_p99_ms": p99_ms(delays_s),
            "resident_mib": resident_mib(self.process.pid),
            "private_mib": private_mib(self.process.pid),
        }

    def close_breaker(self, unit, by_waveform=False, light=True):
        """The seconds from the closing's being sent to the agent until the coil is written off."""
        responder, topic = self.responder, ROOT_TOPIC + f"breaker/q{unit}/closing"
        until(lambda: responder.coils[unit])
        count = int(responder.closings[unit]) + 1
        first, *others = (
            json.dumps(closing_message(count, pole, 100, count)).encode() for pole in "ABC"
        )
        if by_waveform:
            sent_s = time.monotonic()
            self.link.publish(topic, first, qos=1)
            until(lambda: not responder.coils[unit])
        responder.closings[unit] = count
        until(lambda: responder.shown[unit] == count and not responder.coils[unit])
        delay_s = responder.off_s[unit] - (sent_s if by_waveform else responder.shown_s[unit])
        for payload in (others if by_waveform else [first, *others]) * light:
            self.link.publish(topic, payload, qos=1)
        return delay_s

    def closings_p99_ms(self, count, by_waveform=False):
        rng, delays_s = np.random.default_rng(0), []
        for number in range(count):
            time.sleep(rng.uniform(0.05, 0.15))
            delays_s.append(self.close_breaker(number % len(self.responder.units) + 1, by_waveform))
        return p99_ms(delays_s)
