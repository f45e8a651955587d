"""Real processes on loopback: the agent, Mosquitto, and a Modbus server with a watchdog."""

import asyncio
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import AsyncExitStack
from itertools import count

from bayguard.bench.substation import IoModule, closing_message
from bayguard.bench.wiring import serving
from bayguard.config.broker import MqttSettings
from bayguard.links.mqtt import MqttLink
from bayguard.schemas import TOPICS
from support import bayguard, configure

ROOT_TOPIC = "bayguard/north/"
# Below the kernel's own range, so that no connection takes a port while its server is down.
PORTS = count(10_000 + os.getpid() % 20 * 1000)


def free_port():
    return next(port for port in PORTS if not listens(port))


def until(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.005)
    return result


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Rig:
    mosquitto = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")

    def __init__(self, folder):
        self.folder, self.python, self.launcher = folder, sys.executable, ["-m", "bayguard"]
        self.ports = {"mqtt_port": free_port(), "modbus_port": free_port()}
        self.module = IoModule()
        self.messages, self.latest = [], {}
        self.agent = self.broker = None
        self._loop, self._servers = asyncio.new_event_loop(), AsyncExitStack()
        broker = MqttSettings(port=self.ports["mqtt_port"])
        self._link = MqttLink(broker, {ROOT_TOPIC + "#": 1}, "watcher")
        self._link.on_message = self._receive
        self.configure()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.start_module()
        self.start_broker()
        self._link.start()
        until(lambda: self._link.connected)
        return self

    def __exit__(self, *_):
        for process in (self.agent, self.broker):
            if process:
                process.kill()
                process.wait()
        self._link.stop()
        self.stop_module()
        self._loop.call_soon_threadsafe(self._loop.stop)
        print(self.log[-5000:], file=sys.stderr)  # which pytest shows if the test failed
        assert "Traceback" not in self.log
        for topic, payload in self.messages:
            TOPICS[topic.partition("/")[0]].payload.validate_python(payload, extra="forbid")

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def configure(self, **changes):
        self.config = configure(self.folder, **self.ports, **({"min_interval_s": 1} | changes))

    def start_module(self):
        place = "127.0.0.1", self.ports["modbus_port"]
        self.call(self._servers.enter_async_context(serving([self.module], place)))

    def stop_module(self):
        self.call(self._servers.aclose())

    def start_broker(self, more=""):
        settings = self.folder / "mosquitto.conf"
        settings.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nset_tcp_nodelay true\n"
            f"persistence true\npersistence_location {self.folder}/\nmax_queued_messages 100000\n"
            f"listener {self.ports['mqtt_port']} 127.0.0.1\nallow_anonymous true\n{more}"
        )
        self.broker = subprocess.Popen([self.mosquitto, "-c", settings], stderr=subprocess.DEVNULL)
        until(lambda: listens(self.ports["mqtt_port"]))

    def stop_broker(self):
        self.broker.terminate()
        self.broker.wait()

    def launch(self, **environment):
        self.latest.clear()
        command = [self.python, *self.launcher, "run", "--config", self.config]
        with (self.folder / "agent.log").open("a") as log:
            self.agent = subprocess.Popen(
                command, env=os.environ | environment, cwd=self.folder, stderr=log
            )

    def start(self, **environment):
        """Returns once the agent has read its counter, if the broker is there to tell."""
        self.launch(**environment)
        if self.broker.poll() is None:
            until(lambda: self.state.get("cause") not in (None, "blind", "stopped"))

    def start_permitted(self, **environment):
        assert self.commission().returncode == 0
        self.start(**environment)
        until(lambda: self.module.permit and self.state["permit"])

    def start_hot(self, **environment):
        """Returns the time of the release."""
        self.start_permitted(**environment)
        self.module.closings += 1
        until(lambda: self.events("closing") and self.state["cause"] == "hot")
        return self.release_s()

    def stop(self, how=signal.SIGTERM):
        self.agent.send_signal(how)
        code = self.agent.wait(15)
        until(lambda: self.broker.poll() is not None or not self.latest["status"]["online"])
        return code

    def ask(self, command, *arguments):
        return bayguard(command, "--config", self.config, *arguments, python=self.python)

    def commission(self, *options):
        return self.ask("commission", "q1", "--by", "test", *options)

    def send(self, payload, topic=ROOT_TOPIC + "breaker/q1/closing", retain=False):
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self._link.publish(topic, raw, qos=1, retain=retain)

    def command(self, action, retain=False, **fields):
        self.send({"action": action, "by": "test", **fields}, ROOT_TOPIC + "command", retain)

    def record(self, rms_a=170, name=None, **options):
        """The waveforms of the latest closing."""
        options = {"count": self.module.closings} | options
        for pole in "ABC":
            self.send(closing_message(name or self.module.closings, pole, rms_a, **options))

    @property
    def log(self):
        path = self.folder / "agent.log"
        return path.read_text() if path.exists() else ""

    @property
    def state(self):
        return self.latest.get("breaker/q1/state", {})

    def fresh_state(self):
        old = self.state
        return until(lambda: self.state is not old and self.state)

    def release_s(self):
        return self.fresh_state()["wait_s"] + time.monotonic()

    def alarm(self, name, asset="q1", field="active"):
        return self.latest.get(f"alarm/{asset}/{name}", {}).get(field)

    def events(self, kind):
        """By sequence number, since delivery is at least once."""
        events = [each for topic, each in list(self.messages) if topic == "event"]
        unique = {(event["stream"], event["seq"]): event for event in events}
        return [event for event in unique.values() if event["kind"] == kind]

    def _receive(self, message):
        self._link.acknowledge(message)
        if not message.topic.endswith(("/closing", "/command", "/current")):
            topic, payload = message.topic.removeprefix(ROOT_TOPIC), json.loads(message.payload)
            self.messages.append((topic, payload))
            self.latest[topic] = payload
