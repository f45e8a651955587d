"""Measurements on a running agent, and of a command."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

from bayguard.bench.substation import closing_message
from rig import until

# A child's own count of its peak memory would include what it was forked from.
PEAK = """
import sys
from {package}.cli import main
try:
    sys.exit(main())
finally:
    sys.stderr.write(open("/proc/self/status").read())
"""


def command_cost(*arguments, package="bayguard"):
    command = [sys.executable, "-c", PEAK.format(package=package), *arguments]
    started_s = time.monotonic()
    said = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    peak_mib = int(said.stderr.partition(b"VmHWM:")[2].split()[0]) / 1024
    return f"{time.monotonic() - started_s:.2f} s, {peak_mib:.0f} MiB"


def family(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(each) for path in children for each in path.read_text().split())]


def cpu_s(pid):
    """Of all its threads and children. A process's clock has an id of this form."""
    return sum(time.clock_gettime(~each << 3 | 2) for each in family(pid))


def resident_mib(pid, children=True):
    pages = sum(
        int(Path(f"/proc/{each}/statm").read_text().split()[1])
        for each in family(pid)[: None if children else 1]
    )
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def private_mib(pid):
    """Without the pages of programs and libraries, which the kernel can share or drop."""
    statuses = (Path(f"/proc/{each}/status").read_text() for each in family(pid))
    return sum(int(each.partition("RssAnon:")[2].split()[0]) for each in statuses) / 1024


def usage(rig, for_s):
    before_s = cpu_s(pid := rig.agent.pid)
    time.sleep(for_s)
    return f"{(cpu_s(pid) - before_s) / for_s:.2%} of a core, {resident_mib(pid):.0f} MiB"


def worst_block_ms(rig, closings):
    delays_s = []
    for _ in range(closings):
        time.sleep(random.uniform(0, 0.1))
        rig.module.closings, closed_s = rig.module.closings + 1, time.monotonic()
        while rig.module.permit:
            time.sleep(0.0005)
        delays_s.append(time.monotonic() - closed_s)
        for pole in "ABC":
            rig.send(closing_message(rig.module.closings, pole, 100, rig.module.closings))
        until(lambda: rig.module.permit)
    return max(delays_s) * 1e3
