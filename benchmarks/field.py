"""Measures records, streams and SCADA for docs/benchmarks.md. Run it alone, with `make bench`."""

import os
import socket
import statistics
import tempfile
import threading
import time
import timeit
from pathlib import Path

import comtrade as peer
import numpy as np

from bayguard.sources import comtrade
from gauges import command_cost, usage, worst_block_ms
from recorder import blocks, currents, files, save
from rig import ROOT_TOPIC, Rig, free_port, until
from support import configure


def record(folder, samples, statuses, form="ASCII"):
    currents_a = currents("live", "live", "live", lasts_s=samples / 5000)
    currents_a += np.random.default_rng(0).normal(0, 3, currents_a.shape)
    return save(
        folder / f"{form}-{samples}-{statuses}", *files(currents_a, form=form, statuses=statuses)
    )


def reading(folder):
    for shape in (
        (50_000, 3),
        (460_000, 3),
        (120_000, 64),
        (2_700_000, 3),
        (1_100_000, 3, "BINARY"),
    ):
        path = record(folder, *shape)
        theirs = {"use_numpy_arrays": True, "ignore_warnings": True}
        calls = [
            lambda p=path: comtrade.read(p, None, "utf-8"),
            lambda p=path, options=theirs: peer.load(str(p), **options),
        ]
        ours_s, peers_s = (statistics.median(timeit.repeat(c, number=1, repeat=3)) for c in calls)
        whole = command_cost("record", "--config", configure(folder), "q1", path)
        print(
            f"{path.stem}, {path.with_suffix('.dat').stat().st_size / 1e6:.0f} MB: {ours_s:.3f} s, "
            f"comtrade {peers_s:.2f} s; `record` {whole}"
        )


def watching(folder):
    (records := folder / "records").mkdir()
    for number in range(10_000):
        save(records / str(number), b"", b"")
    big = record(folder, 460_000, 3)
    with Rig(folder) as rig:
        rig.configure(min_interval_s=0.2, records='{ folder = "records" }')
        rig.start_permitted()
        time.sleep(3)
        print(f"watching 10,000 old records: {usage(rig, 30)}")
        seen = folder / "state/records-q1.txt"
        before = len(seen.read_text().split())
        for number in range(40):
            (records / f"new{number}.cfg").write_text(f"{number}{big.read_text()}")
            os.link(big.with_suffix(".dat"), records / f"new{number}.dat")
        until(lambda: len(seen.read_text().split()) > before, 60)
        worst_ms, read = worst_block_ms(rig, 40), (len(seen.read_text().split()) - before) // 2
        print(f"coil off while {read} of 40 records of 20 MB were read: {worst_ms:.0f} ms at worst")


def repeating(step):
    done = threading.Event()

    def run():
        while not done.is_set():
            step()

    threading.Thread(target=run, daemon=True).start()
    return done


def streaming(folder):
    [block] = blocks(
        currents("live", "live", "live", rate_hz=10_000, lasts_s=0.1).round(1), 1000, 10_000
    )

    def send():
        rig.send(block, ROOT_TOPIC + "breaker/q1/current")
        block["index"] += 1000
        time.sleep(0.1)

    with Rig(folder) as rig:
        rig.configure(min_interval_s=0.2, current_stream="true")
        rig.start_permitted()
        done = repeating(send)
        print(f"a 10 kHz stream: {usage(rig, 15)}; coil off in {worst_block_ms(rig, 20):.0f} ms")
        done.set()


def serving(folder):
    def poll(client):
        client.sendall(bytes.fromhex("0001 0000 0006 01 04 0064 0064"))
        client.recv(300)

    with Rig(folder) as rig:
        rig.configure(
            min_interval_s=0.2, extra=f'[scada]\nlisten = "127.0.0.1:{(port := free_port())}"'
        )
        rig.start_permitted()
        clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(4)]
        running = [repeating(lambda each=client: poll(each)) for client in clients]
        print(f"4 SCADA clients: {usage(rig, 10)}; coil off in {worst_block_ms(rig, 20):.0f} ms")
        for done in running:
            done.set()
        time.sleep(0.2)


if __name__ == "__main__":
    for measure in (reading, watching, streaming, serving):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch))
