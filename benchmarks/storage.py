"""The bytes that the agent's stores write in a virtual day, with their ledgers full."""

import asyncio
import math
import random
import tempfile
from pathlib import Path
from types import SimpleNamespace

import gateways
from bayguard import config, trends
from bayguard.clock import Clock
from bayguard.core.ledger import REMEMBERED, Waveform
from bayguard.core.readings import Reading
from bayguard.daemon import CHECKPOINT_S
from bayguard.daemon.recorder import Recorder
from bayguard.store import Store
from responder import AMBIENT, COUNTER, WATER

WRITES_A_CLOSING = 6  # its count, three waveforms, the delivery of its event, and a release


def written_mb():
    return int(Path("/proc/self/io").read_text().split()[3]) / 1e6


async def day(folder, units):
    responder, rng = SimpleNamespace(units=range(1, units + 1), port=1), random.Random(0)
    settings = config.load(gateways.bayguard(folder, responder, 1, 0.1, whole=True)[-1])
    with Store(settings.state_dir) as store:
        state, clock, recorder = store.load(), Clock(), Recorder(settings.state_dir, 1)
        site, rows = state.resume(settings, clock), {}

        def step(now_s, unit, count, closes):
            ambient_c = round(15 + 8 * math.sin(now_s / 13_751) + rng.gauss(0, 0.1), 1)
            values = {AMBIENT: ambient_c, COUNTER: count, WATER: round(rng.gauss(8, 0.1), 1)}
            site.read(
                now_s, {f"d{unit}.r{n}": Reading(v, now_s, math.inf) for n, v in values.items()}
            )
            for pole in "ABC" * closes:
                site.read_waveform(
                    now_s, f"q{unit}", Waveform(f"{rng.random()}", pole, count, 300, None)
                )

        for count in range(REMEMBERED + 1):
            for unit in responder.units:
                step(1000 * (count + 1), unit, count, closes=count > 0)
        store.save(rows := state.capture(site, clock), state.number(site.events), 1)
        before_mb = written_mb()
        for second in range(0, 86_400, 60):
            for unit in responder.units:
                now_s, closes = 100_000 + second, second == 3600 * unit
                step(now_s, unit, REMEMBERED + (second >= 3600 * unit), closes)
                recorder.note("breaker", f"q{unit}", site.report_breaker(now_s, f"q{unit}"), now_s)
                recorder.note(
                    "transformer", f"t{unit}", site.report_estimate(now_s, f"t{unit}"), now_s
                )
                for write in range(WRITES_A_CLOSING * closes):
                    site.read(now_s + write, {f"d{unit}.r{AMBIENT}": Reading(15, now_s, math.inf)})
                    others = {name: rows[name] for name in settings.breakers if name != f"q{unit}"}
                    store.save(state.capture(site, clock, others), state.number(site.events), 1)
            if second % CHECKPOINT_S == 0:
                store.save(rows := state.capture(site, clock), state.number(site.events), 1)
                await recorder._write()
        samples = len(list(trends.read(settings.state_dir)))
        print(f"{units} of each: {written_mb() - before_mb:.0f} MB, {samples} samples")


if __name__ == "__main__":
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(day(Path(scratch), size))
