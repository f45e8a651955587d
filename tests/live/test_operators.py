"""Alarms, the outbox and the owner's controls, through MQTT and the command line."""

import json
import signal
import stat
from datetime import datetime
from itertools import pairwise

import jsonschema

from bayguard import config
from bayguard.bench.substation import closing_message
from bayguard.clock import Clock
from bayguard.core.readings import Reading
from bayguard.store import Store, events
from rig import until
from support import ROOT

OIL = {"asset": "t1", "alarm": "oil_poor"}


def oil_alarm_is(rig, state):
    return until(lambda: rig.alarm("oil_poor", "t1", "state") == state)


def test_an_alarm_is_handled_by_mqtt_and_by_cli_and_survives_kills(rig):
    rig.module.water_ppm = 45
    rig.command("shelve", **OIL, minutes=60, retain=True)
    rig.start_permitted()
    oil_alarm_is(rig, "unacknowledged")  # the retained command was not obeyed

    rig.command("acknowledge", **OIL, by="Control room")
    until(lambda: any(event.get("via") == "mqtt" for event in rig.events("alarm")))
    rig.stop(signal.SIGKILL)
    rig.start()
    oil_alarm_is(rig, "acknowledged")

    shelving = rig.ask("alarm", "shelve", "t1", "oil_poor", "--minutes", 30, "--by", "Site")
    assert "t1 oil_poor: shelved until 2" in shelving.stdout
    rig.stop(signal.SIGKILL)
    rig.start()
    oil_alarm_is(rig, "shelved")
    told, kept = shelving.stdout.split()[-1], rig.alarm("oil_poor", "t1", "shelved_until")
    assert abs(datetime.fromisoformat(kept) - datetime.fromisoformat(told)).total_seconds() < 1
    assert "t1 oil_poor (medium): shelved until" in rig.ask("status").stdout
    assert rig.ask("alarm", "unshelve", "t1", "oil_poor", "--by", "Site").returncode == 0
    assert (
        "acknowledged" in rig.ask("alarm", "acknowledge", "t1", "oil_poor", "--by", "Site").stdout
    )

    for arguments, cause in [
        (("shelve", "t1", "oil_poor"), "minutes: Field required"),
        (("acknowledge", "t1", "oil_por"), "there is no alarm 'oil_por' of 't1'"),
    ]:
        refused = rig.ask("alarm", *arguments, "--by", "Site")
        assert (refused.returncode, cause in refused.stderr) == (2, True)

    rig.stop()
    assert "no agent is running" in rig.ask("status").stderr
    deeds = [line.split(None, 2)[2] for line in rig.ask("history", "--people").stdout.splitlines()]
    assert deeds[:2] == [
        "q1       commissioned at 20.0 °C; by test",
        "t1       alarm oil_poor is acknowledged; by Control room over MQTT",
    ]
    assert len(deeds) == 5
    [last] = rig.ask("history", "--asset", "q1", "--last", 1, "--json").stdout.splitlines()
    assert json.loads(last)["kind"] == "commission"


def test_a_bypass_turns_the_coil_on_and_ends_by_itself(rig):
    rig.start_hot()
    assert stat.S_IMODE((rig.folder / "state/control.sock").stat().st_mode) == 0o600
    assert rig.ask("bypass", "q1", "--minutes", 5, "--by", "Site").returncode == 2  # no reason
    bypass = ("bypass", "q1", "--by", "Site", "--reason", "storm", "--minutes")
    assert rig.ask(*bypass, 5).returncode == 0
    until(lambda: rig.module.permit and rig.alarm("bypassed"))
    assert "Breaker q1: BYPASSED until" in rig.ask("status").stdout
    assert rig.ask("bypass", "q1", "--end", "--by", "Site").returncode == 0
    until(lambda: not rig.module.permit and not rig.alarm("bypassed"))

    rig.module.writes.clear()
    assert rig.ask(*bypass, 0.03).returncode == 0
    until(lambda: len(rig.events("bypass_ended")) == 2 and not rig.module.permit)
    assert (5, 0, True) in rig.module.writes
    assert [event["by"] for event in rig.events("bypass_ended")] == ["Site", None]
    assert "by Site; reason: storm" in rig.ask("history").stdout
    status = json.loads(rig.ask("status", "--json").stdout)["breakers"]["q1"]
    assert (status["cause"], status["coil"]) == ("hot", False)

    rig.send(b"{")
    until(lambda: rig.events("refused"))
    schemas = {
        path.stem: json.loads(path.read_text()) for path in (ROOT / "docs/schemas").iterdir()
    }
    for topic, payload in dict(rig.messages).items():
        jsonschema.validate(payload, schemas[topic.partition("/")[0]])
    jsonschema.validate(closing_message("a", "A", 170), schemas["closing"])
    jsonschema.validate({"action": "acknowledge", **OIL, "by": "Site"}, schemas["command"])


def test_in_advisory_mode_the_coil_stays_on_and_the_advice_is_published(rig):
    rig.configure(advisory="true")
    rig.start_hot()
    assert (rig.state["permit"], rig.state["enforced"], rig.alarm("advisory")) == (
        False,
        False,
        True,
    )
    assert set(rig.module.writes) == {(5, 0, True)}
    assert "(advice only)" in rig.ask("status").stdout


def test_by_default_nothing_from_the_network_lifts_a_block(rig):
    rig.configure(trust_mqtt_waveforms=None)
    release_s = rig.start_hot()
    rig.module.writes.clear()
    rig.record()
    rig.command("bypass", breaker="q1", reason="none", minutes=5)
    rig.command("commission", breaker="q1", force=True)
    rig.command("shelve", asset="q1", alarm="bypassed", minutes=5)
    until(lambda: len(rig.events("refused")) == 3)
    assert rig.release_s() > release_s - 3
    assert (5, 0, True) not in rig.module.writes


def test_bad_or_too_many_commands_are_refused_and_stay_text(rig):
    rig.start_permitted()
    rig.command("\x1b[2J")
    rig.command("acknowledge", **OIL, by="x" * 5000)
    for _ in range(250):  # over the limit, even if a new minute begins
        rig.command("unshelve", **OIL)
    until(lambda: len(rig.events("refused")) >= 3)
    _, large, many = (event["cause"] for event in rig.events("refused")[:3])
    assert ("over the limit of 4096" in large, "more than 120" in many) == (True, True)
    history = rig.ask("history", "--last", 0).stdout
    assert ("[2J" in history, "\x1b" in history + rig.log) == (True, False)


def test_after_a_day_without_a_broker_every_alarm_event_comes_in_order(rig, monkeypatch):
    """The day is virtual: an alarm chatters, and a faulty sender overflows the log."""
    monkeypatch.setattr(events, "KEPT", 4000)
    settings = config.load(rig.config)
    with Store(settings.state_dir) as store:
        state, clock, day = store.load(), Clock(), []
        site = state.resume(settings, clock)
        for now_s in range(0, 86_400, 15):
            values = {"io.water": (45, 6)[now_s // 30 % 2], "io.ambient": 20}
            site.read(now_s, {point: Reading(v, now_s, now_s + 20) for point, v in values.items()})
            site.report_estimate(now_s, "t1")
            site.emit("q1", {"kind": "refused", "cause": "not JSON"})
            day += state.number(site.events)
        assert store.save(state.capture(site, clock), day, undelivered_seq=1)
    alarms = [event for event in day if event["kind"] == "alarm"]
    assert len(alarms) == 2880

    rig.start()
    until(lambda: len(rig.messages) > 500)
    rig.stop(signal.SIGKILL)
    rig.start()
    rig.stop_broker()
    rig.start_broker()
    until(lambda: json.loads(rig.ask("status", "--json").stdout)["undelivered_events"] == 0, 90)
    until(lambda: rig.events("dropped") and len(rig.events("alarm")) > len(alarms))

    assert rig.events("alarm")[: len(alarms)] == alarms
    numbers = [
        0,
        *dict.fromkeys(payload["seq"] for topic, payload in rig.messages if topic == "event"),
    ]
    assert numbers == sorted(numbers)
    missing = sum(later - earlier - 1 for earlier, later in pairwise(numbers))
    until(lambda: sum(event["count"] for event in rig.events("dropped")) >= missing)
    assert missing == len(day) - 3000
