import json
import re

import pytest

from bayguard import config
from bayguard.cli import main
from bayguard.config.broker import MqttSettings
from support import CONTACT, configure


@pytest.fixture
def check(tmp_path, capsys):
    def check(**changes):
        code = main(["check", "--config", str(configure(tmp_path, **changes))])
        return code, "".join(capsys.readouterr())

    return check


def test_it_shows_what_the_ratings_mean(check):
    code, text = check()
    figures = dict(re.findall(r"  (\w[\w ]*?) +([\d.]+) ", text))
    assert code == 0
    assert float(figures["its rise"]) == pytest.approx(171.1, abs=0.2)
    assert 15 + 0.14 * 171 < float(figures["margin"]) < 15 + 0.2 * 171
    assert (
        30
        < float(figures["wait after a design closing"])
        < float(figures["wait after a lost history"])
    )
    assert 320 - 171 - 50 < float(figures["highest ambient for a permit"]) < 320 - 171 - 15


def test_it_lists_every_mistake_with_its_key(check):
    code, text = check(
        limit_c="nan",
        insertion_ms='"12"',
        ambient='"io.nothing"',
        resistor='"nowhere"',
        permit='{ device = "oi", coil = -1, watchdog_s = 2 }',
        limt_c=3,
        extra='[devices.x]\ntcp = "host"\n'
        'points.p = { table = "holding", address = 70000, type = "int16" }',
    )
    in_breaker = [
        "limit_c",
        "insertion_ms",
        "ambient",
        "resistor",
        "permit.device",
        "permit.coil",
        "limt_c",
    ]
    expected = {f"breakers.q1.{key}" for key in in_breaker} | {
        "devices.x.tcp",
        "devices.x.points.p.address",
    }
    assert (code, set(re.findall(r"(?m)^  (\S+):", text))) == (2, expected)


@pytest.mark.parametrize(
    "key",
    ["limit_c", "design_current_a", "insertion_ms", "frequency_hz", "min_interval_s", "counter"],
)
def test_rule_10_ratings_have_no_defaults(check, key):
    code, text = check(**{key: None})
    assert (code, f"breakers.q1.{key}: Field required" in text) == (2, True)


RTU = '[devices.{}]\nserial = "/dev/ttyS0"\nunit = {}\nbaud = {}\n'
CONVERTED = '[devices.{}]\nrtu_over_tcp = "127.0.0.1:1"\nunit = {}\n'
SECOND = """
[breakers.q2]
resistor = "reference"
limit_c = 320
design_current_a = 1600
insertion_ms = 12
frequency_hz = 50
min_interval_s = 180
ambient = "io.ambient"
counter = "io.water"
permit = { device = "io", coil = 0, watchdog_s = 2 }
"""


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"limit_c": 150}, "breakers.q1.limit_c: Can never give a permit"),
        ({"permit": '{ device = "io", coil = 0 }'}, "Needs watchdog_s or heartbeat_coil"),
        ({"permit": '{ device = "io", coil = 0, heartbeat_coil = 0 }'}, "already used"),
        ({"extra": SECOND}, "breakers.q2.permit.coil: Is already used as breakers.q1.permit.coil"),
        ({"design_i2t_a2s": 26.8}, "check its unit"),
        ({"counter": '"io.ambient"'}, "cannot have a scale"),
        ({"counter": None, "io": CONTACT, "position": '"io.closed"'}, "could go unseen"),
        ({"io": 'x = { table = "holding", address = 9 }'}, "points.x: A register needs a type"),
        (
            {"permit": '{ device = "io", coil = 0, heartbeat_coil = 1, reset_coil = 2 }'},
            "for its reset_coil",
        ),
        ({"permit": '{ device = "io", coil = 0, watchdog_s = 2, reset_coil = 0 }'}, "already used"),
        ({"extra": "[alarms.oil_por]"}, "alarms.oil_por: There is no such alarm"),
        ({"extra": '[alarms.oil_poor]\nout_of_service = ["q1"]'}, "'q1' has no such alarm"),
        ({"extra": "[alarms.bypassed]\non_delay_s = 60"}, "Cannot be delayed"),
        (
            {"extra": "[devices.x]\nunit = 2"},
            "devices.x: Needs one of tcp, serial and rtu_over_tcp",
        ),
        ({"io": 'x = { table = "input", address = 9, bit = 16 }'}, "within an integer"),
        ({"io": 'x = { table = "coil", address = 9, valid_if = { y = 1 } }'}, "x.valid_if: 'y'"),
        ({"io": 'x = { table = "coil", address = 9, plausible = [1, 0] }'}, "lowest plausible"),
        ({"current": '"io.water"'}, "rated_current_a: Field required"),
        ({"counter": '{ A = "io.closings", B = "io.water" }'}, "q1.counter.C: Field required"),
        (
            {"counter": '{ A = "io.closings", B = "io.water", C = "io.water" }'},
            "q1.counter.C: Is already used as breakers.q1.counter.B",
        ),
        ({"records": '{ folder = "r", encoding = "hex" }'}, "not a text encoding"),
        (
            {"extra": '[devices.x]\nprofile = "vaisala"\ntcp = "127.0.0.1:1"'},
            "devices.x.profile: 'vaisala' is neither a file nor one of eastron-sdm630",
        ),
        (
            {
                "extra": '[devices.a]\ntcp = "127.0.0.1:1"\nrequest_pause_s = 0.1',
                "permit": '{ device = "a", coil = 0, watchdog_s = 2 }',
            },
            "devices.a.request_pause_s: Can be 0.02 at most",
        ),
        (
            {
                "extra": CONVERTED.format("a", 1) + CONVERTED.format("b", 2),
                "permit": '{ device = "a", coil = 0, watchdog_s = 2 }',
            },
            "needs its own",
        ),
        ({"extra": f"{SECOND}[scada]\nlisten = '127.0.0.1:1'"}, "scada.breakers: Field required"),
        ({"extra": "[scada]\nlisten = '127.0.0.1:1'\nbreakers = ['q']"}, "no breaker 'q'"),
        ({"extra": RTU.format("a", 0, 9600)}, "0 would write to every device"),
        ({"extra": RTU.format("a", 1, 9600) + RTU.format("b", 2, 19200)}, "needs the same baud"),
        (
            {
                "extra": RTU.format("a", 1, 9600) + RTU.format("b", 2, 9600),
                "permit": '{ device = "a", coil = 0, watchdog_s = 2 }',
            },
            "needs its own",
        ),
        ({"mqtt": 'password_file = "p"'}, "Needs the username"),
        ({"mqtt": 'username = "u"\npassword_file = "nowhere"'}, "mqtt.password_file: "),
        ({"mqtt": 'tls.ca_file = "bayguard.toml"'}, "mqtt.tls: cannot use ca_file"),
        ({"mqtt": 'tls.key_file = "k"'}, "Needs the cert_file"),
        ({"time_scale": 10}, "Unknown key"),
        ({"limit_c": ""}, "line"),
    ],
)
def test_unsafe_settings_are_refused(check, changes, cause):
    code, text = check(**changes)
    assert (code, cause in text) == (2, True)


def test_rule_9_the_benchs_quick_model_is_refused_for_a_real_site(check):
    code, text = check(resistor='"quick"')
    assert (code, "for the bench only" in text) == (1, True)


def test_a_password_does_not_cross_a_network_in_the_clear():
    login = MqttSettings.model_construct(host="localhost", username="u", password_file="p")
    hosts = ["localhost", "::1", "192.0.2.1", "broker.example"]
    exposed = [login.model_copy(update={"host": host}).exposes_password for host in hosts]
    assert exposed == [False, False, True, True]


def test_a_password_in_the_file_is_refused_and_not_quoted(check):
    code, text = check(mqtt='password = "hunter2"')
    assert (code, "mqtt.password: Unknown key" in text, "hunter2" in text) == (2, True, False)


def test_check_reports_as_json(tmp_path, capsys):
    assert (
        main(["check", "--json", "--live", "--config", str(configure(tmp_path, modbus_port=1))])
        == 1
    )
    report = json.loads(capsys.readouterr().out)
    assert report["breakers"]["q1"]["rise_k"] == pytest.approx(171.2, abs=0.1)
    assert [(each["value"], each["quality"][:3]) for each in report["points"]] == [
        (None, "bad")
    ] * 3
    assert len(report["failures"]) == 3


def test_rule_10_a_new_configuration_lacks_only_the_ratings_and_replaces_none(tmp_path, capsys):
    path = str(tmp_path / "new/site.toml")
    assert main(["init", path]) == 0
    assert main(["check", "--config", path]) == 2
    lacking = re.findall(r"(?m)^  (\S+): Field required$", capsys.readouterr().err)
    keys = "limit_c design_current_a insertion_ms frequency_hz min_interval_s resistor"
    assert lacking == [f"breakers.q1.{key}" for key in keys.split()]
    (tmp_path / "new/site.toml").write_text("mine")
    assert (main(["init", path]), (tmp_path / "new/site.toml").read_text()) == (2, "mine")


def test_a_secret_is_taken_from_systemd_if_it_lends_one(tmp_path, monkeypatch):
    path = configure(tmp_path, mqtt='username = "me"\npassword_file = "secrets/mqtt"')
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert config.load(path).mqtt.password_file == tmp_path / "secrets/mqtt"
    (tmp_path / "secrets_mqtt").touch()
    assert config.load(path).mqtt.password_file == tmp_path / "secrets_mqtt"
