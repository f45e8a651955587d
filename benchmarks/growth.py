"""Each of the agent's interfaces, at the usual size and at ten times that. Run it alone."""

import math
import shutil
import socket
import statistics
import subprocess
import threading
import time
import urllib.request

from playwright.sync_api import sync_playwright
from tabulate import tabulate

import gateways
from bayguard import control, trends
from bayguard.core.requests import Commission
from bayguard.trends import Sample
from gauges import resident_mib
from rig import ROOT_TOPIC, free_port, until
from station import Station

SAMPLES_A_DAY = 120  # of a breaker and a transformer, as storage.py finds


def median_ms(call, times=5):
    def once():
        started_s = time.monotonic()
        call()
        return 1e3 * (time.monotonic() - started_s)

    return statistics.median(once() for _ in range(times))


def fill_trends(folder, units, days):
    folder.mkdir()
    for step in range(0, days * SAMPLES_A_DAY, 500):
        moments = (
            time.time() - 86_400 * (days - n / SAMPLES_A_DAY)
            for n in range(step, min(step + 500, days * SAMPLES_A_DAY))
        )
        trends.append(
            folder,
            [
                Sample(at_s, f"q{unit}", True, 0, *[20 + 5 * math.sin(at_s / 13_751)] * 5)
                for at_s in moments
                for unit in range(1, units + 1)
            ],
        )


def measure(units, days):
    with Station(units) as station:
        web, scada, config = free_port(), free_port(), station.folder / "bayguard.toml"

        def command(*words):
            line = [gateways.PEERS / "bayguard/bin/bayguard", *words, "--config", config]
            return lambda: subprocess.run(line, stdout=subprocess.DEVNULL, check=True)

        def get(path):
            return lambda: urllib.request.urlopen(f"http://127.0.0.1:{web}{path}").read()

        fill_trends(station.folder / "state", units, days)
        more = f'web.listen = "127.0.0.1:{web}"\nscada.listen = "127.0.0.1:{scada}"\n'
        station.start(
            gateways.bayguard,
            whole=True,
            more=more + 'scada.breakers = ["q1"]\nscada.transformers = []',
        )
        station.commission()
        figures = {"start to permit, ms": 1e3 * station.restart()}
        time.sleep(5)
        figures |= station.watch(10) | {
            "the page's server, MiB": resident_mib(station.process.pid)
            - resident_mib(station.process.pid, children=False)
        }
        figures["count to off, p99 of 100, ms"] = station.closings_p99_ms(100)
        figures["in a flood, worst of 10, ms"] = flooded(station)
        for words in (["check"], ["status"], ["reload"], ["history"], ["models", "check"]):
            figures[f"{' '.join(words)}, ms"] = median_ms(command(*words), 3)
        assert station.responder.coils[1:].all()
        figures["history --trends, ms"] = median_ms(command("history", "--trends"), 1)
        for path in ("/metrics", "/state.json", "/trends/q1", "/trends/q1?hours=720"):
            figures[f"{path}, ms"] = median_ms(get(path))
        with socket.create_connection(("127.0.0.1", scada)) as client:
            times_ms = []
            for _ in range(20):
                time.sleep(0.03)
                times_ms.append(
                    median_ms(
                        lambda: (
                            client.send(bytes.fromhex("0001 0000 0006 01 04 0064 0064")),
                            client.recv(300),
                        ),
                        1,
                    )
                )
            figures["a SCADA read, ms"] = statistics.median(times_ms)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            page = browser.new_page()
            figures["the page, to a verdict, ms"] = median_ms(
                lambda: (page.goto(f"http://127.0.0.1:{web}/"), page.wait_for_selector(".answer")),
                3,
            )
        return figures


def flooded(station):
    """Commands at about 5000 a second, where 2 are allowed."""
    done = threading.Event()

    def flood():
        while not done.wait(0.01):
            for _ in range(50):
                station.link.publish(ROOT_TOPIC + "command", b'{"action": "acknowledge"}')

    threading.Thread(target=flood).start()
    delays_s = []
    for unit in range(1, 11):
        time.sleep(0.3)
        delays_s.append(station.close_breaker(unit, light=False))
    done.set()
    for unit in range(1, 11):
        control.ask(
            station.folder / "state", Commission(breaker=f"q{unit}", by="the benchmark", force=True)
        )
    until(lambda: station.responder.coils[1:].all())
    return 1e3 * max(delays_s)


if __name__ == "__main__":
    sizes = {"10 of each, 36 days": measure(10, 36), "100 of each, a year": measure(100, 365)}
    rows = [(key, *(each[key] for each in sizes.values())) for key in next(iter(sizes.values()))]
    print(tabulate(rows, ["Devices, breakers and transformers", *sizes], floatfmt=".4g"))
