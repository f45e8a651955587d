"""Each gateway's command and settings for one job. `make bench` installs them in .peers/."""

import json
import os
from pathlib import Path

from responder import AMBIENT, COUNTER, REGISTERS, WATER
from rig import free_port
from support import ROOT

PEERS = Path(os.environ.get("PEERS", ROOT / ".peers"))
ASSETS = """
[breakers.q{unit}]
resistor = "reference"
limit_c = 320
design_current_a = 1600
design_i2t_a2s = 26845
insertion_ms = 12
frequency_hz = 50
min_interval_s = 0.2
ambient = "d{unit}.r{ambient}"
counter = "d{unit}.r{counter}"
trust_mqtt_waveforms = true
permit = {{ device = "d{unit}", coil = 0, watchdog_s = 2 }}

[transformers.t{unit}]
voltage_kv = 525
water_ppm = "d{unit}.r{water}"
oil_temperature = "d{unit}.r{ambient}"
"""


def bayguard(folder, responder, broker_port, poll_s, whole=False, more=""):
    lines = ['site = "north"', 'state_dir = "state"', f"mqtt.port = {broker_port}", more]
    for unit in responder.units:
        lines += [f"[devices.d{unit}]", f'tcp = "127.0.0.1:{responder.port}"', f"unit = {unit}"]
        lines += [f"poll_s = {max(poll_s, 0.001)}"]
        for n in range(REGISTERS):
            scale = ", scale = 0.1" * (whole and n in (AMBIENT, WATER))
            lines.append(
                f'points.r{n} = {{ table = "holding", address = {n}, type = "uint16"{scale} }}'
            )
        lines.append(
            ASSETS.format(unit=unit, ambient=AMBIENT, counter=COUNTER, water=WATER) * whole
        )
    (config := folder / "bayguard.toml").write_text("\n".join(lines))
    return [PEERS / "bayguard/bin/bayguard", "run", "--config", config]


def bare(folder, responder, broker_port, poll_s):
    script = Path(__file__).with_name("bare.py")
    return [PEERS / "bayguard/bin/python", script, *map(str, (responder.port, broker_port, poll_s))]


def modpoll(folder, responder, broker_port, poll_s):
    lines = []
    for unit in responder.units:
        lines += [f"device,d{unit},{unit}", f"poll,holding_register,0,{REGISTERS},BE_BE"]
        lines += [f"ref,r{n},{n},uint16,r" for n in range(REGISTERS)]
    (config := folder / "modpoll.csv").write_text("\n".join(lines))
    options = (
        f"--daemon --rate {poll_s} --interval 0 --loglevel ERROR --mqtt-version 5.0 "
        f"--tcp 127.0.0.1 --tcp-port {responder.port} --mqtt-host 127.0.0.1 "
        f"--mqtt-port {broker_port} --mqtt-publish-topic-pattern peer/device/{{{{device_name}}}}"
    )
    return [PEERS / "modpoll/bin/modpoll", "--config", config, *options.split()]


def node_red(folder, responder, broker_port, poll_s):
    to_json = (
        "const values = {}; msg.payload.forEach((value, n) => { values['r' + n] = value });"
        "return { topic: msg.topic, payload: JSON.stringify(values) };"
    )
    flow = [
        {"id": "tab", "type": "tab"},
        {"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": broker_port},
        {"id": "out", "z": "tab", "type": "mqtt out", "broker": "broker", "qos": "0"},
        {"id": "json", "z": "tab", "type": "function", "func": to_json, "wires": [["out"]]},
    ]
    for unit in responder.units:
        client = {"id": f"client{unit}", "type": "modbus-client", "clienttype": "tcp"}
        client |= {"tcpHost": "127.0.0.1", "tcpPort": responder.port, "tcpType": "DEFAULT"}
        client |= {"unit_id": unit, "commandDelay": 1, "clientTimeout": 1000}
        client |= {"bufferCommands": True, "parallelUnitIdsAllowed": True}
        read = {"id": f"read{unit}", "z": "tab", "type": "modbus-read", "server": client["id"]}
        read |= {"topic": f"peer/device/d{unit}", "unitid": unit, "dataType": "HoldingRegister"}
        read |= {"adr": 0, "quantity": REGISTERS, "rate": max(1000 * poll_s, 1), "rateUnit": "ms"}
        flow += [client, read | {"wires": [["json"], []]}]
    (folder / "flows.json").write_text(json.dumps(flow))
    settings = {"uiHost": "127.0.0.1", "uiPort": free_port(), "flowFile": "flows.json"}
    settings |= {"editorTheme": {"palette": {"catalogues": []}}}
    (folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
    return [PEERS / "node_modules/.bin/node-red", "--no-telemetry", "--userDir", folder]
