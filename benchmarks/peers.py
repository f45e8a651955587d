"""The installed agent and its peers in turn, on ten devices of 100 registers. Run it alone."""

import statistics
import time
from functools import partial

from tabulate import tabulate

import gateways
from station import Station

ROUNDS, WATCH_S, CLOSINGS = 3, 12, 200
WARM_UP_S = 8  # for Node.js to compile


def polling(gateway):
    with Station() as station:
        start_s = station.start(gateway)
        time.sleep(WARM_UP_S)
        figures = {"start_s": start_s, **station.watch(WATCH_S)}
    with Station() as station:
        station.start(gateway, poll_s=0)
        time.sleep(WARM_UP_S / 2)
        flat_out = station.watch(WATCH_S / 3)
    return figures | {
        "values_per_cpu_s": flat_out["values_per_cpu_s"],
        "most_hz": flat_out["polls_hz"],
    }


def whole_job(**options):
    with Station() as station:
        station.start(gateways.bayguard, whole=True, **options)
        station.commission()
        figures = {
            "start_s": station.restart(),
            "count_to_off_p99_ms": station.closings_p99_ms(CLOSINGS),
            "waveform_to_off_p99_ms": station.closings_p99_ms(CLOSINGS, by_waveform=True),
        }
        for unit in (1, 2, 3):  # so that it has waits to count down
            station.close_breaker(unit, light=False)
        time.sleep(2)
        return figures | station.watch(WATCH_S) | {"values_per_cpu_s": None}


if __name__ == "__main__":
    jobs = {
        "Node-RED": partial(polling, gateways.node_red),
        "modpoll": partial(polling, gateways.modpoll),
        "bare": partial(polling, gateways.bare),
        "bayguard": partial(polling, gateways.bayguard),
        "bayguard, whole job": whole_job,
    }
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(ROUNDS)]
    rows = []
    for key in dict.fromkeys(key for figures in rounds[0].values() for key in figures):
        rows.append([key])
        for name in jobs:
            found = [value for each in rounds if (value := each[name].get(key))]
            told = (statistics.median(found), min(found), max(found)) if found else ()
            rows[-1].append("{:.3g} ({:.3g} to {:.3g})".format(*told) if told else "")
    print(tabulate(rows, [f"Median of {ROUNDS}", *jobs]))
