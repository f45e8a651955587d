"""The real process, seen only through Modbus, MQTT and its command line."""

import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from bayguard.bench.substation import closing_message
from bayguard.models.runner import BUNDLED
from rig import until
from support import ROOT, bayguard, means_c


def close(rig, rms_a=170):
    rig.module.closings += 1
    until(lambda: not rig.module.permit)
    rig.record(rms_a)


def test_from_no_history_to_a_permit_and_through_a_closing(rig):
    rig.start()
    assert (rig.module.permit, means_c(rig.state)) == (False, pytest.approx([320] * 3, abs=0.5))
    until(lambda: rig.alarm("history_lost"))

    assert rig.commission().returncode == 0
    until(lambda: rig.module.permit and rig.alarm("history_lost") is False)
    close(rig)
    until(lambda: rig.module.permit and rig.state["permit"])
    assert means_c(rig.state) == pytest.approx([22] * 3, abs=0.5)
    assert [event["by"] for event in rig.events("commission")] == ["test"]
    assert [event["count"] for event in rig.events("closing")] == [1]

    assert rig.latest["device/io"]["values"] == {"ambient": 20, "closings": 1, "water": 6}
    oil = rig.latest["transformer/t1/state"]
    assert oil["bdv_low_kv"] < oil["bdv_kv"] < oil["bdv_high_kv"]
    assert all(datetime.fromisoformat(payload["time"]).tzinfo for _, payload in rig.messages)
    assert rig.state["valid_until"] > rig.state["time"]


def test_rule_1_it_writes_only_its_coils_and_rule_8_keeps_refreshing_them(rig):
    rig.configure(permit='{ device = "io", coil = 0, heartbeat_coil = 3 }')
    rig.start_permitted()
    until(lambda: rig.module.writes.count((5, 3, True)) > 3)
    assert {write[:2] for write in rig.module.writes} == {(5, 0), (5, 3)}
    assert [on for _, coil, on in rig.module.writes if coil == 3][:4] == [True, False, True, False]


def test_rule_8_a_clean_stop_drops_the_permit_at_once(rig):
    rig.start_permitted()
    assert rig.stop() == 0
    assert rig.module.writes[-1] == (5, 0, False)
    assert (rig.state["permit"], rig.state["cause"]) == (False, "stopped")


def test_rule_8_a_frozen_agent_loses_the_permit_and_stops_notifying(rig):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0bayguard-{rig.ports['mqtt_port']}")
        systemd.settimeout(5)
        rig.start_permitted(NOTIFY_SOCKET=f"@bayguard-{rig.ports['mqtt_port']}")
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        time.sleep(0.03)  # a write follows the ping, and one frozen half sent would arrive late
        rig.agent.send_signal(signal.SIGSTOP)
        until(lambda: not rig.module.permit)
        systemd.settimeout(1)
        with pytest.raises(TimeoutError):
            [systemd.recv(99) for _ in range(10)]

    rig.module.closings += 1
    rig.module.writes.clear()
    rig.agent.send_signal(signal.SIGCONT)
    until(lambda: rig.state["cause"] == "hot")
    assert (5, 0, True) not in rig.module.writes


def test_rule_7_a_dead_device_blocks_and_alarms_until_it_returns(rig):
    rig.start_permitted()
    rig.stop_module()
    lost = ("counter_lost", "ambient_lost", "output_lost")
    until(lambda: all(map(rig.alarm, lost)))
    assert (rig.state["permit"], rig.state["wait_s"]) == (False, None)
    assert set(rig.latest["device/io"]["values"].values()) == {None}
    rig.start_module()
    until(lambda: rig.state["permit"] and rig.module.permit and not any(map(rig.alarm, lost)))


def test_rule_7_a_damaged_model_blocks_and_the_closings_wait_for_a_good_one(rig):
    model = shutil.copytree(BUNDLED / "reference", rig.folder / "mine")
    rig.configure(resistor='"mine"')
    assert rig.commission().returncode == 0
    (model / "cool.onnx").write_bytes(b"")
    assert bayguard("check", "--config", rig.config).returncode == 1
    rig.start()
    rig.module.closings += 1
    until(lambda: rig.alarm("model_failed") and rig.module.writes)
    assert (5, 0, True) not in rig.module.writes
    rig.stop()

    rig.configure()
    rig.start()
    assert means_c(rig.state) == pytest.approx([191] * 3, abs=2)


def test_rule_9_neither_the_broker_nor_the_disk_delays_a_block(rig):
    rig.start_permitted()
    rig.broker.send_signal(signal.SIGSTOP)
    with closing(sqlite3.connect(rig.folder / "state/bayguard.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        rig.module.closings += 1
        until(lambda: rig.module.writes[-1] == (5, 0, False))
        assert not (rig.folder / "state/behind").exists()  # the write is still waiting
        rig.broker.send_signal(signal.SIGCONT)
        until(lambda: rig.alarm("store_failed", "agent"))
    until(lambda: rig.alarm("store_failed", "agent") is False)
    assert len(rig.events("closing")) == 1


def test_events_outlast_the_broker_and_a_restart(rig):
    rig.start_permitted()
    rig.stop_broker()
    rig.module.closings += 1
    until(lambda: not rig.module.permit)
    assert rig.stop() == 0
    rig.start()
    rig.start_broker()
    until(lambda: rig.events("closing"))
    until(lambda: rig.latest.get("status", {}).get("online"))
    rig.send(closing_message("late", "A", 170, 1))
    until(lambda: means_c(rig.fresh_state())[0] < 25)


def test_an_event_in_flight_to_a_broker_that_dies_is_sent_again(rig):
    rig.start_permitted()
    rig.broker.send_signal(signal.SIGSTOP)
    rig.module.closings += 1
    until(lambda: "q1: closing 1" in rig.log)
    time.sleep(0.5)  # it is in the frozen broker's socket
    rig.broker.kill()
    rig.broker.wait()
    assert rig.stop() == 0
    rig.start_broker()
    until(lambda: rig._link.connected)
    rig.start()
    assert [event["count"] for event in until(lambda: rig.events("closing"))] == [1]


def test_bad_and_retained_messages_change_nothing(rig):
    rig.send(closing_message("old", "A", 1600), retain=True)
    rig.start_permitted()
    for payload in (b"\xff{", b" " * 2_000_000, b'{"id": 1, "pole": "A", "sample_rate_hz": NaN}'):
        rig.send(payload)
    until(lambda: len(rig.events("refused")) == 3)
    for event, cause in zip(
        rig.events("refused"), ["not JSON", "over the limit", "sample_rate_hz"], strict=True
    ):
        assert cause in event["cause"]
    assert (rig.fresh_state()["permit"], rig.events("closing")) == (True, [])


def test_commissioning_needs_force_after_a_closing_whether_running_or_not(rig):
    rig.start_permitted()
    close(rig, 1600)
    for _ in ("running", "stopped"):
        refused = rig.commission()
        assert (refused.returncode, "--force" in refused.stderr) == (1, True)
        rig.stop()
    assert rig.commission("--force").returncode == 0
    rig.start()
    until(lambda: rig.module.permit)


def test_rule_1_a_second_agent_on_the_same_folder_is_refused_and_writes_nothing(rig):
    rig.start_permitted()
    rig.module.writes.clear()
    second = rig.ask("run")
    assert (second.returncode, "in use" in second.stderr) == (1, True)
    assert set(rig.module.writes) == {(5, 0, True)}
    assert rig.ask("status").returncode == 0


def test_readings_by_mqtt_go_stale_and_a_retained_one_is_not_fresh(rig):
    sensor = '[devices.mast]\npoints.air = { topic = "mast", field = "air.c", max_age_s = 2 }'
    rig.configure(ambient='"mast.air"', extra=sensor)
    rig.send({"air": {"c": -30}}, "mast", retain=True)
    rig.start()
    until(lambda: rig.latest.get("status"))
    assert rig.fresh_state()["inputs"]["ambient"]["value"] is None
    rig.send({"air": {"c": 12.5}}, "mast")
    until(lambda: rig.state["inputs"]["ambient"]["quality"] == "good")
    assert rig.latest["device/mast"]["values"] == {"air": 12.5}
    until(lambda: rig.alarm("ambient_lost"))


def test_check_live_reads_each_point_and_writes_nothing(rig):
    rig.module.ambient_c = -1.3
    done = bayguard("check", "--config", rig.config, "--live")
    assert (done.returncode, "-1.3" in done.stdout, rig.module.writes) == (0, True, [])
    rig.stop_module()
    done = bayguard("check", "--config", rig.config, "--live")
    assert (done.returncode, "io.closings: no connection" in done.stderr) == (1, True)
    assert rig.commission().returncode == 1


def test_the_demo_tells_its_story_and_stops():
    done = bayguard("demo")
    assert (done.returncode, done.stderr) == (0, "")
    marks = [
        "blocked (interval)",
        "coil ON",
        "blocked (hot)",
        "blocked (hot)",
        "coil ON",
        "oil is poor",
    ]
    rest = done.stdout
    for mark in marks:
        _, found, rest = rest.partition(mark)
        assert found, mark


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_unit_is_valid_and_sandboxed(tmp_path):
    text = (ROOT / "systemd/bayguard.service").read_text()
    unit = tmp_path / "bayguard.service"
    unit.write_text(text.replace("/opt/bayguard/bin", str(Path(sys.executable).parent)))
    command = ["systemd-analyze", "verify", "--recursive-errors=no", unit]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=15", unit], check=True
    )
