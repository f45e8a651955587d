"""`bayguard bench`: it passes the agent, and fails one that has been broken."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bayguard.bench import scenario
from rig import free_port, until
from support import ROOT, TAMPERED

NAMES = [path.stem for path in scenario.load([])]
SLACK = ("--slack-s", "0.6")  # other tests share the machine; `make bench` allows none


def launch(folder, *arguments, **environment):
    command = [sys.executable, "-m", "bayguard", "bench", "--out", folder, *SLACK, *arguments]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


def finish(bench, folder):
    """The exit code, and what JUnit says of each scenario."""
    print(bench.communicate(timeout=300)[0])
    return bench.returncode, {
        case.get("classname"): next((e.tag for e in case if e.tag != "system-out"), "passed")
        for case in ElementTree.parse(folder / "junit.xml").iter("testcase")
    }


def test_the_commissioning_suite_passes_on_both_links(tmp_path):
    shares = {tmp_path / str(n): NAMES[n::4] for n in range(4)}
    benches = [
        launch(folder, "--io", link, *names)
        for link, (folder, names) in zip(["tcp", "rtu"] * 2, shares.items(), strict=True)
    ]
    results = [finish(bench, folder) for bench, folder in zip(benches, shares, strict=True)]
    assert results == [(0, dict.fromkeys(names, "passed")) for names in shares.values()]
    assert "PASSED" in (tmp_path / "0/report.html").read_text()


DEFECTS = {
    "stray_write": "01-writes",
    "no_interval": "02-interval",
    "no_margin": "03-margin",
    "deaf_to_the_counter": "04-counted",
    "credulous": "05-doubt",
    "forgetful": "06-reset",
    "never_blind": "07-blind",
    "lazy_refresh": "08-expiry",
    "slow_to_block": "09-prompt",
    "own_ratings": "10-ratings",
}


@pytest.mark.parametrize("defects", [list(DEFECTS)[:5], list(DEFECTS)[5:]], ids=["1-5", "6-10"])
def test_the_suite_fails_an_agent_that_breaks_any_one_rule(tmp_path, defects):
    agent = shlex.join([sys.executable, str(TAMPERED)])
    benches = {
        each: launch(tmp_path / each, "--agent", agent, DEFECTS[each], TAMPER=each)
        for each in defects
    }
    results = {each: finish(bench, tmp_path / each) for each, bench in benches.items()}
    assert results == {each: (1, {DEFECTS[each]: "failure"}) for each in defects}
    for each in defects:
        page = (tmp_path / each / "report.html").read_text()
        assert "FAILED" in page
        assert "could not start" not in page  # a check caught it


def test_a_gateway_is_tested_through_its_broker_with_or_without_control(rig):
    gateway, out = rig.folder / "gateway", rig.folder / "report"
    gateway.mkdir()
    control = shutil.copy(ROOT / "deploy/bench-control", gateway)
    here = {"BAYGUARD": str(Path(sys.executable).with_name("bayguard"))}
    options = [
        "--gateway",
        f"127.0.0.1:{rig.ports['mqtt_port']}",
        "--listen",
        f"127.0.0.1:{free_port()}",
    ]
    (gateway / "bench.toml").write_text(launch(out, *options, "--print-config").communicate()[0])
    mine = rig.folder / "mine.toml"
    documented = (ROOT / "docs/bench.md").read_text().partition("```toml\n")[2].partition("```")[0]
    mine.write_text(documented.replace('title = "', 'title = "<script> & '))
    try:
        bench = launch(out, *options, "--control", control, "08-freeze", "10-ratings", **here)
        assert finish(bench, out) == (0, {"08-freeze": "passed", "10-ratings": "passed"})
        bench = launch(out, *options, "08-freeze", mine)
        assert finish(bench, out) == (0, {"08-freeze": "skipped", "mine": "passed"})
    finally:
        subprocess.run([control, "kill"], check=True)
    page = (out / "report.html").read_text()
    assert ("INCOMPLETE" in page, "<script>" in page) == (True, False)
    assert (gateway / "bench-state/bayguard.db").exists()
    assert rig.messages == []  # the site's own topics


def test_a_bench_that_is_stopped_leaves_no_process_and_no_old_report(tmp_path):
    (tmp_path / "junit.xml").write_text("an earlier pass")
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as for a job in the background
    bench = launch(tmp_path)
    signal.signal(signal.SIGINT, handler)
    children = Path(f"/proc/{bench.pid}/task/{bench.pid}/children")
    pids = until(lambda: len(found := children.read_text().split()) == 2 and found)
    bench.send_signal(signal.SIGTERM)
    assert bench.wait(30) == 1
    assert not any(Path("/proc", pid).exists() for pid in pids)
    assert not (tmp_path / "junit.xml").exists()
