"""Whether memory, files and threads stay flat: `closings` in virtual time, or a real `load`."""

import contextlib
import os
import random
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path

import gateways
from bayguard import config
from bayguard.clock import Clock
from bayguard.core.ledger import Waveform
from bayguard.core.readings import Reading
from bayguard.store import Store
from gauges import family, resident_mib
from rig import ROOT_TOPIC, free_port
from station import Station
from support import configure

CLOSINGS, LOAD_S, LOOKS = 1_000_000, 1800, 10


def show(moment, pid, state_dir):
    files, threads = (
        sum(len([*Path(f"/proc/{p}/{kind}").iterdir()]) for p in family(pid))
        for kind in ("fd", "task")
    )
    stored_mb = sum(path.stat().st_size for path in state_dir.iterdir()) / 1e6
    told = (
        f"{resident_mib(pid):.1f} MiB, {files} files, {threads} threads, {stored_mb:.1f} MB stored"
    )
    print(f"{moment}: {told}", flush=True)


def closings(folder):
    """One a minute, and stored by the thousand."""
    settings, rng, started_s = config.load(configure(folder)), random.Random(0), time.monotonic()
    with Store(settings.state_dir) as store:
        state, clock = store.load(), Clock()
        site = state.resume(settings, clock)
        for count in range(1, CLOSINGS + 1):
            now_s, values = 60.0 * count, {"io.ambient": rng.gauss(20, 0.2), "io.closings": count}
            site.read(now_s, {point: Reading(v, now_s, now_s + 61) for point, v in values.items()})
            if count % 20 == 0:
                site.read_waveform(
                    now_s, "q1", Waveform(str(count), rng.choice("ABC"), count, 300, None)
                )
            if count % 1000 == 0:
                site.report_breaker(now_s, "q1")
                assert store.save(state.capture(site, clock), state.number(site.events), 1)
            if count % (CLOSINGS // LOOKS) == 0:
                show(
                    f"{count} closings, {time.monotonic() - started_s:.0f} s",
                    os.getpid(),
                    settings.state_dir,
                )
        assert site.report_breaker(now_s, "q1")["closings"] == CLOSINGS - 1


def load():
    """The whole job with the page, and every ten seconds the next of these."""

    def closing():
        station.responder.closings[rng.randint(1, 10)] += 1

    def silence():
        station.responder.silent[unit := rng.randint(1, 10)] = 1
        time.sleep(3)
        station.responder.silent[unit] = 0

    def broker_restart():
        station.broker.terminate()
        station.broker.wait()
        station.start_broker()

    def rubbish():
        for _ in range(2000):
            station.link.publish(ROOT_TOPIC + "breaker/q1/closing", rng.randbytes(500))

    def reload():
        path = station.folder / "bayguard.toml"
        text = path.read_text().replace("\nmatch_s = 20", "")
        changed = text.replace("limit_c = 320", "limit_c = 320\nmatch_s = 20")
        path.write_text(rng.choice([text, changed]))
        station.process.send_signal(signal.SIGHUP)

    def visitors():
        for path in ("/", "/metrics", "/trends/q1", "/\xff") * 20:
            with (
                contextlib.suppress(OSError),
                socket.create_connection(("127.0.0.1", port), 5) as client,
            ):
                client.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
                client.recv(100)

    with Station() as station:
        rng, port = random.Random(0), free_port()
        station.start(gateways.bayguard, whole=True, more=f'web.listen = "127.0.0.1:{port}"')
        station.commission()
        faults, started_s = (
            [closing, silence, broker_restart, rubbish, reload, visitors],
            time.monotonic(),
        )
        for turn in range(1, LOAD_S // 10 + 1):
            faults[turn % len(faults)]()
            time.sleep(max(0, started_s + 10 * turn - time.monotonic()))
            station.heard.clear()
            if turn % (LOAD_S // 10 // LOOKS) == 0:
                show(f"{turn // 6} min", station.process.pid, station.folder / "state")
        log = (station.folder / "bayguard.log").read_text()
        assert station.process.poll() is None
        assert "Traceback" not in log, log
        print(f"{len(log.splitlines())} lines of log")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        closings(Path(scratch)) if sys.argv[1:] == ["closings"] else load()
