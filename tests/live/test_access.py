"""TLS, passwords and the shipped access rules, against Mosquitto."""

import json
import subprocess
from types import SimpleNamespace

import pytest
import trustme
from paho.mqtt.publish import single

from bayguard.bench.substation import closing_message
from rig import ROOT_TOPIC, free_port, until
from support import ROOT, means_c

SECRET = "correct horse"


@pytest.fixture
def guarded(rig):
    """Beside the rig's own listener, one with the shipped settings and one with passwords."""
    folder, authority = rig.folder, trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    for name in ("broker", "bayguard", "recorder-q1", "operator", "viewer"):
        issued = authority.issue_cert("127.0.0.1" if name == "broker" else name, common_name=name)
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    (folder / "password").write_text(SECRET + "\r\n")
    subprocess.run(
        ["mosquitto_passwd", "-c", "-b", folder / "passwords", "bayguard", SECRET], check=True
    )

    ports = SimpleNamespace(certificate=free_port(), password=free_port())
    shipped = (ROOT / "deploy/mosquitto.conf").read_text().partition("\n\n")[0]
    shipped = shipped.replace("8883", f"{ports.certificate} 127.0.0.1")
    shipped = shipped.replace("/etc/mosquitto/certs", str(folder))
    shipped = shipped.replace("/etc/mosquitto", str(ROOT / "deploy"))
    rig.stop_broker()
    rig.start_broker(
        f"{shipped}\nlistener {ports.password} 127.0.0.1\npassword_file {folder}/passwords\n"
        f"certfile {folder}/broker.pem\nkeyfile {folder}/broker.key\n"
    )
    return ports


def connect(rig, port, settings):
    rig.configure(mqtt=settings)
    rig.config.write_text(rig.config.read_text().replace(str(rig.ports["mqtt_port"]), str(port)))


def test_the_shipped_rules_let_only_the_recorder_send_waveforms(rig, guarded):
    def send(who, topic, payload):
        files = {"ca_certs": "ca.pem", "certfile": f"{who}.pem", "keyfile": f"{who}.key"}
        tls = {key: str(rig.folder / name) for key, name in files.items()}
        single(
            ROOT_TOPIC + topic,
            json.dumps(payload),
            1,
            hostname="127.0.0.1",
            port=guarded.certificate,
            tls=tls,
        )

    tls = 'tls = { ca_file = "ca.pem", cert_file = "bayguard.pem", key_file = "bayguard.key" }'
    connect(rig, guarded.certificate, tls)
    rig.start_hot()
    for who, pole in (("viewer", "A"), ("operator", "A"), ("bayguard", "A"), ("recorder-q1", "B")):
        send(who, "breaker/q1/closing", closing_message(1, pole, 170, count=1))
    until(lambda: means_c(rig.state)[1] < 25)
    assert means_c(rig.state)[0] > 185

    for who in ("viewer", "recorder-q1", "operator"):
        shelving = {"action": "shelve", "asset": "t1", "alarm": "oil_poor", "minutes": 1}
        send(who, "command", shelving | {"by": who})
    until(lambda: rig.events("alarm"))
    assert [event["by"] for event in rig.events("alarm")] == ["operator"]
    assert {topic.partition("/")[0] for topic, _ in rig.messages} == {
        *("status", "event", "device", "breaker", "transformer", "alarm")
    }


@pytest.mark.parametrize(
    ("user", "authority", "host", "logged"),
    [
        ("bayguard", "ca.pem", "127.0.0.1", None),
        ("stranger", "ca.pem", "127.0.0.1", "refuses the connection"),
        ("bayguard", "other-ca.pem", "127.0.0.1", "certificate verify failed"),
        ("bayguard", "ca.pem", "localhost", "Hostname mismatch"),
    ],
)
def test_a_password_goes_only_to_a_proved_broker_and_never_to_the_log(
    rig, guarded, user, authority, host, logged
):
    connect(
        rig,
        guarded.password,
        f'username = "{user}"\npassword_file = "password"\ntls.ca_file = "{authority}"',
    )
    rig.config.write_text(rig.config.read_text().replace('host = "127.0.0.1"', f'host = "{host}"'))
    assert rig.commission().returncode == 0
    rig.launch()
    until(lambda: rig.module.permit and (logged in rig.log if logged else rig.state))
    status = rig.ask("status").stdout
    assert ("Broker: connected" in status) == (logged is None)
    assert SECRET not in rig.log + status + rig.ask("check").stdout + rig.ask("history").stdout
