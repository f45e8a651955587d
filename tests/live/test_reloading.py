"""A running agent takes another configuration, or another model."""

import json
import signal
import time

import pytest

from rig import free_port, listens, until
from support import bayguard, means_c, resealed

MORE = """
[devices.air.points]
water = { topic = "sensors/water", max_age_s = 60 }
[transformers.t2]
voltage_kv = 66
water_ppm = "air.water"
"""


def coil_writes(rig):
    return {
        bool(value)
        for function, address, value in rig.module.writes
        if (function, address) == (5, 0)
    }


def test_rule_8_the_coil_stays_on_through_good_and_bad_reloads(rig):
    rig.start_permitted()
    rig.module.writes.clear()
    scada = f'[scada]\nlisten = "127.0.0.1:{(port := free_port())}"\ntransformers = []'
    rig.configure(
        limit_c=310,
        io='spare = { table = "holding", address = 1, type = "uint16" }',
        extra=MORE + scada,
    )
    assert rig.ask("reload").returncode == 0
    until(lambda: rig.state["ratings"]["limit_c"] == 310 and listens(port))
    until(lambda: "spare" in rig.latest["device/io"]["values"])
    until(
        lambda: (
            rig.send(12, "sensors/water")
            or rig.latest.get("transformer/t2/state", {}).get("bdv_kv")
        )
    )

    for change, code, told in [
        ({"limit_c": '"hot"'}, 2, "breakers.q1.limit_c"),
        ({"limit_c": 100}, 2, "Can never give a permit"),
        ({"mqtt": 'protocol = "3.1.1"'}, 2, "mqtt: Changes only with a restart"),
        ({"resistor": '"oil"'}, 1, "breakers.q1.resistor"),
    ]:
        rig.configure(**change)
        done = rig.ask("reload")
        assert (done.returncode, told in done.stderr) == (code, True)
    assert json.loads(rig.ask("status", "--json").stdout)["breakers"]["q1"]["permit"]
    rig.config.unlink()
    rig.agent.send_signal(signal.SIGHUP)
    until(lambda: len(rig.events("refused")) == 5)
    assert rig.fresh_state()["ratings"]["limit_c"] == 310

    rig.configure()
    rig.agent.send_signal(signal.SIGHUP)
    until(lambda: len(rig.events("reload")) == 2 and not listens(port))
    assert coil_writes(rig) == {True}
    assert {
        state["permit"] for topic, state in rig.messages[-30:] if topic == "breaker/q1/state"
    } == {True}
    rig.module.closings += 1
    until(lambda: not rig.module.permit)


def test_rule_1_a_breaker_that_is_removed_loses_its_permit_and_one_that_is_added_is_heard(rig):
    rig.start_permitted()
    rig.config.write_text(rig.config.read_text().replace("breakers.q1", "breakers.q2"))
    assert rig.ask("reload").returncode == 0
    until(lambda: not rig.module.permit and rig.state["cause"] == "stopped")
    until(lambda: rig.send(b"{", "bayguard/north/breaker/q2/closing") or rig.events("refused"))
    assert rig.events("refused")[0]["asset"] == "q2"
    assert not rig.module.permit


def test_rule_6_models_are_installed_and_rolled_back_without_cooling_the_stack(rig):
    def models(*arguments):
        return bayguard("models", *arguments, "--config", rig.config)

    assert models("install", "q1", "reference").returncode == 0
    rig.configure(resistor='"models/q1"')
    release_s = rig.start_hot()

    (resealed(rig.folder / "damaged") / "cool.onnx").write_bytes(b"")
    for source, told in [
        (rig.folder / "damaged", "checksum"),
        ("oil", "breakers.q1"),
        ("quick", "bench only"),
    ]:
        done = models("install", "q1", source)
        assert (done.returncode, told in done.stderr) == (1, True)
    assert rig.release_s() == pytest.approx(release_s, abs=3)

    new = resealed(rig.folder / "new", error_k=0.1)
    assert "version 2. The agent has taken it" in models("install", "q1", new).stdout
    until(lambda: min(means_c(rig.state)) > 319)
    assert "version 1. The agent has taken it" in models("rollback", "q1").stdout
    assert rig.fresh_state()["wait_s"] + time.monotonic() > release_s
    assert not rig.module.permit
