"""Runs in the guest, as an engineer would: install, commission, reload, upgrade and remove."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import time
import urllib.request
import zipfile
from pathlib import Path

CONFIG = Path("/etc/bayguard/bayguard.toml")
MODULE = """
import asyncio, pathlib
from bayguard.bench.substation import IoModule
from bayguard.bench.wiring import serving
async def main():
    async with serving([module := IoModule()], "/dev/ttyS2"):
        while True:
            module.closings = int(pathlib.Path("/run/closings").read_text() or module.closings)
            with open("/run/coil", "a") as coil:
                coil.write(str(int(module.permit)))
            await asyncio.sleep(0.02)
asyncio.run(main())
"""
EDITS = {
    'tcp = "127.0.0.1:5020"': 'serial = "/dev/ttyS1"\nparity = "none"\ntimeout_s = 2',
    "poll_s = 0.1": "poll_s = 1",  # the emulated processor is slow
    "# username": "username",
    "# password_file": "password_file",
    "# permit": "permit",
    "# resistor =": 'resistor = "reference"',
    "# limit_c =": "limit_c = 320",
    "# design_current_a =": "design_current_a = 1600\ndesign_i2t_a2s = 26845",
    "# insertion_ms =": "insertion_ms = 12",
    "# frequency_hz =": "frequency_hz = 50",
    "# min_interval_s =": "min_interval_s = 5",
}


def sh(command, code=0):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert done.returncode == code, (command, done)
    return done.stdout + done.stderr


def until(condition):
    deadline_s = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.2)
    return found


def status():
    return json.loads(sh(f"bayguard status --json --config {CONFIG}"))


def fact(name):
    return sh(f"systemctl show --value --property {name} bayguard").strip()


def coil():
    return Path("/run/coil").read_text()


def release_s():
    return until(lambda: status()["breakers"]["q1"]["wait_s"]) + time.monotonic()


def variant(bundle, name, first_line):
    """The same bundle, with a line put before `bayguard run`."""
    folder = shutil.copytree(bundle, bundle.with_name(name))
    [wheel] = folder.glob("wheels/bayguard-*")
    with zipfile.ZipFile(bundle / "wheels" / wheel.name) as old, zipfile.ZipFile(wheel, "w") as new:
        for each in old.namelist():
            new.writestr(
                each, first_line.encode() * each.endswith("commands/run.py") + old.read(each)
            )
    digest, pins = hashlib.sha256(wheel.read_bytes()).hexdigest(), folder / "requirements.txt"
    pins.write_text(re.sub(r"(?m)^(bayguard==.*:).*", rf"\g<1>{digest}", pins.read_text()))
    return folder


def steps():
    sh("tar -xf /root/bayguard-*.tar -C /root")
    [bundle] = Path("/root").glob("bayguard-*/")
    sh(f"{bundle}/install.sh")
    listing = "find /opt /etc /var/lib/bayguard /usr/local -printf '%p %C@\\n'"
    before = sh(listing)
    assert "installed already" in sh(f"{bundle}/install.sh")
    assert sh(listing) == before
    yield "installs with no network, and a second run changes nothing"

    sh("mosquitto_passwd -c -b /etc/mosquitto/passwords bayguard secret")
    Path("/etc/mosquitto/conf.d/test.conf").write_text(
        "listener 1883\npassword_file /etc/mosquitto/passwords\n"
    )
    sh("systemctl restart mosquitto; umask 077; echo secret > /etc/bayguard/secrets/mqtt-password")
    sh("echo 0 > /run/closings; touch /run/coil; cp -a /opt/bayguard/current/ /root/module")
    subprocess.Popen(["/root/module/bin/python", "-c", MODULE])
    text = CONFIG.read_text()
    for old, new in EDITS.items():
        text = text.replace(old, new)
    CONFIG.write_text(text)
    until(coil)
    sh(f"bayguard commission --config {CONFIG} q1 --by test")
    sh("systemctl enable --now bayguard")
    until(lambda: coil().endswith("1") and status()["broker_connected"])
    until(lambda: not any(alarm["active"] for alarm in status()["alarms"]))
    assert urllib.request.urlopen("http://127.0.0.1:8080/").status == 200
    yield "runs sandboxed, with a serial port, a credential, the page and a store that root wrote"
    yield sh("systemd-analyze security bayguard | tail -1").strip()

    start, process = len(coil()), fact("MainPID")
    CONFIG.write_text(text.replace("limit_c = 320", "limit_c = 310"))
    sh("systemctl reload bayguard")
    CONFIG.write_text(text.replace("limit_c", "limit"))
    sh("systemctl reload bayguard", 1)
    assert status()["breakers"]["q1"]["ratings"]["limit_c"] == 310
    assert (set(coil()[start:]), fact("MainPID")) == ({"1"}, process)
    CONFIG.write_text(text.replace("limit_c = 320", "limit_c = 310"))
    yield "reloads, and refuses a bad file, with the coil on throughout"

    os.kill(int(process), 19)
    until(lambda: coil().endswith("0"))
    until(lambda: fact("MainPID") not in (process, "0") and coil().endswith("1"))
    for _ in range(7):
        os.kill(process := int(until(lambda: int(fact("MainPID")))), 9)
        until(lambda old=process: int(fact("MainPID")) not in (old, 0))
    until(lambda: fact("ActiveState") == "active" and coil().endswith("1"))
    yield "is restarted by the watchdog when frozen, and after seven kills in a row"

    sh("echo 1 > /run/closings")
    until(lambda: status()["breakers"]["q1"]["cause"] == "hot" and coil().endswith("0"))
    wait_ends_s, start = release_s(), len(coil())
    assert "Installed" in sh(f"{variant(bundle, 'newer', '# newer' + chr(10))}/install.sh")
    newer = Path("/opt/bayguard/current").readlink()
    assert wait_ends_s - 10 < release_s() < wait_ends_s + 120
    yield "keeps its wait through an upgrade"
    broken = variant(bundle, "broken", "raise SystemExit(3)\n")
    assert "the old one is back" in sh(f"{broken}/install.sh", 1)
    assert Path("/opt/bayguard/current").readlink() == newer
    assert wait_ends_s - 10 < release_s() < wait_ends_s + 240
    assert set(coil()[start:]) == {"0"}
    yield "goes back from a version that does not start"

    assert "resistor too hot" not in sh("journalctl -u bayguard -o cat -p warning")
    assert "refused" in sh("journalctl -u bayguard -o cat -p warning")
    yield f"logs with priorities, and has {int(fact('MemoryCurrent')) >> 20} MiB charged to it"

    sh(f"{bundle}/install.sh --remove")
    assert not Path("/opt/bayguard").exists()
    assert (fact("ActiveState"), CONFIG.exists()) == ("inactive", True)
    assert Path("/var/lib/bayguard/bayguard.db").exists()
    yield "is removed, and its data stays"


if __name__ == "__main__":
    try:
        for done in steps():
            print("ok:", done)
    except Exception:
        print(sh("journalctl -u bayguard -n 40"))
        raise
    else:
        print("All checks passed")
    finally:
        time.sleep(3)  # for the journal to reach the console
