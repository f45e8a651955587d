import multiprocessing
import random
import time

import pytest

from bayguard.cli import main
from rig import until
from support import Bay, means_c

KILLS = 200
LIGHT_A = 100  # adds 0.7 K, so that one closing more or fewer shows


def test_rule_6_200_kills_lose_no_closing_count_none_twice_and_shorten_no_wait(rig, tmp_path):
    # Forked from a process that has the imports, so that the kills hit the agent's own work.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["bayguard.commands.run", "bayguard.cli", "onnxruntime"])
    rng, began_s = random.Random(6), time.monotonic()
    (tmp_path / "unharmed").mkdir()
    unharmed, releases_s = Bay(tmp_path / "unharmed", min_interval_s=1), {}

    def now_s():
        return time.monotonic() - began_s

    def start():
        rig.latest.clear()
        agent = processes.Process(
            target=main, args=[["run", "--config", str(rig.config)]], daemon=True
        )
        agent.start()
        return agent

    def close(rms_a):
        rig.module.closings += 1
        closed_s = now_s()
        releases_s[rig.module.closings] = closed_s + unharmed.close(closed_s, rms_a)["wait_s"]
        time.sleep(rng.uniform(0, 0.05))
        rig.record(rms_a)

    def check_the_wait():
        state = until(lambda: rig.state.get("cause") == "hot" and rig.state)
        assert now_s() + state["wait_s"] > releases_s[state["inputs"]["counter"]["value"]] - 2

    rig.start_permitted()  # from now on the broker keeps its waveforms
    rig.stop()
    rig.module.writes.clear()
    close(1200)
    close(1200)
    for _ in range(KILLS):
        agent = start()
        if rng.random() < 0.8:
            check_the_wait()
        # More than three missed closings would rightly give the worst state.
        if rng.random() < 0.5 and rig.module.closings - len(rig.events("closing")) < 3:
            close(LIGHT_A)
        time.sleep(rng.uniform(0, 0.15))
        agent.kill()
        agent.join()
        assert agent.exitcode == -9
        until(lambda: not rig.latest.get("status", {}).get("online"))

    rig.start()
    until(lambda: len(rig.events("closing")) >= rig.module.closings)
    until(lambda: max(means_c(rig.fresh_state())) < max(means_c(unharmed.at(now_s()))) + 0.6)
    assert means_c(rig.fresh_state()) == pytest.approx(means_c(unharmed.at(now_s())), abs=0.6)
    assert min(means_c(rig.state)) > min(means_c(unharmed.at(now_s()))) - 0.1
    check_the_wait()
    assert rig.module.closings > KILLS / 4
    assert [event["count"] for event in rig.events("closing")] == list(releases_s)
    assert (5, 0, True) not in rig.module.writes
    assert not rig.alarm("history_lost")
