"""Measures the figures in docs/benchmarks.md. Run it alone, with `make bench`."""

import json
import mmap
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from bayguard import config
from bayguard.clock import Clock
from bayguard.models.oil import OilModel
from bayguard.models.resistor import ResistorModel
from bayguard.models.runner import BUNDLED
from bayguard.quantities import ARC
from bayguard.store import Store
from gauges import command_cost, usage, worst_block_ms
from rig import Rig, until
from support import configure

LIBRARIES = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import apscheduler.schedulers.asyncio, paho.mqtt.client, pymodbus.framer, sqlite3, uvloop
from bayguard.models.resistor import ResistorModel
from bayguard.models.runner import BUNDLED
model = ResistorModel.load(BUNDLED / "reference")
print(open("/proc/self/statm").read())
"""


def inference():
    resistor, oil = ResistorModel.load(BUNDLED / "reference"), OilModel.load(BUNDLED / "oil")

    def show(name, call):
        median_s = statistics.median(timeit.repeat(call, number=200, repeat=50)) / 200
        print(f"{name}: {median_s * 1e6:.0f} µs")

    for rows in (1, 15):
        state_c = resistor.start([200] * rows, [30] * rows)
        show(f"cooling step, {rows} rows", lambda s=state_c: resistor.cool(s, 20, 240))
        show(f"closing, {rows} rows", lambda s=state_c: resistor.heat(s, 2e4, True))
    show("oil estimate", lambda: oil.estimate({"water_ppm": np.array([10.0])}))


def libraries():
    said = subprocess.run([sys.executable, "-c", LIBRARIES], capture_output=True, check=True)
    print(f"the libraries and one model: {int(said.stdout.split()[1]) * mmap.PAGESIZE >> 20} MiB")


def agent(folder):
    with Rig(folder) as rig:
        rig.configure(min_interval_s=0.2)
        rig.start_permitted()
        print(f"idle agent: {usage(rig, 60)}")
        print(f"closing to coil off, 100 ms poll: {worst_block_ms(rig, 50):.0f} ms at worst of 50")


def report(name, *arguments):
    print(f"{name}: {command_cost(*arguments)}")


def commands(folder):
    settings, path = configure(folder), folder / "input"
    report("--help", "--help")
    settings.write_text(settings.read_text().partition("[transformers")[0])
    rng = np.random.default_rng(0)
    for days, closings_a_day in ((30, 1), (365, 1), (365, 0)):
        with path.open("w") as file:
            for minute in range(days * 1440):
                ambient_c = round(rng.normal(15 + 8 * np.sin(minute / 229), 0.1), 1)
                points = {"io.ambient": ambient_c, "io.closings": closings_a_day * minute // 1440}
                print(json.dumps({"t": 60 * minute, "points": points}), file=file)
        name = f"replay, {days} days of minutes, {closings_a_day} design closings a day"
        report(name, "replay", "--config", settings, path)
    for rows in (10_000, 1_000_000):
        table, heads = rng.uniform([4, 1, 0.1, 2], [6.2, 3, 0.5, 4], (rows, 4)), ",".join(ARC)
        np.savetxt(path, table, "%.2f", ",", header=heads, comments="")
        report(f"predict arc, {rows} rows", "predict", "arc", path)


def outage(folder, number):
    (folder / str(number)).mkdir()
    with Rig(folder / str(number)) as rig:
        settings = config.load(rig.config)
        with Store(settings.state_dir) as store:
            state, clock = store.load(), Clock()
            site = state.resume(settings, clock)
            alarm = site.alarms.report(0)["q1"]["counter_lost"]
            event = {"asset": "q1", "kind": "alarm", "name": "counter_lost", **alarm}
            events = state.number([event] * (number - 10))
            store.save(state.capture(site, clock), events, undelivered_seq=1)
        started_s = time.monotonic()
        rig.launch()
        until(lambda: len(rig.messages) > number and len(rig.events("alarm")) > len(events), 300)
        status = Path(f"/proc/{rig.agent.pid}/status").read_text()
        peak_mib = int(status.partition("VmHWM:")[2].split()[0]) / 1024
        print(f"{number} events: {time.monotonic() - started_s:.1f} s, {peak_mib:.0f} MiB")
        for command in ("history", "status"):
            report(f"  {command}", command, "--config", rig.config)


def solver():
    from bayguard_trainer.resistor import duty, spec
    from bayguard_trainer.resistor.evaluate import Truth
    from bayguard_trainer.resistor.solver import Solver

    started_s = time.monotonic()
    Truth.solve(Solver(spec.reference_stack()), duty.one_closing(duty.stream("fresh", 0), 6000))
    print(f"solver, 6000 runs: {time.monotonic() - started_s:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        inference()
        libraries()
        agent(Path(scratch))
        commands(Path(scratch))
        for events in (10_000, 100_000):
            outage(Path(scratch), events)
        report("bench, with no slack", "bench")
    solver()
