"""The page in a real browser, and the metrics through promtool."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from rig import free_port, listens, until
from support import ROOT

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def port(rig):
    rig.configure(extra=f'[web]\nlisten = "127.0.0.1:{(port := free_port())}"')
    return port


def get(port, path, method="GET", **headers):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", None, headers, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""
    except OSError:
        return None, ""


def server_of(rig):
    [child] = (
        p
        for path in Path(f"/proc/{rig.agent.pid}/task").glob("*/children")
        for p in path.read_text().split()
    )
    return int(child)


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_an_operator_sees_whether_to_close_and_sees_when_that_is_unknown(rig, port):
    expect.set_options(timeout=30_000)
    rig.start_permitted()
    until(lambda: get(port, "/healthz")[0] == 200)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page, errors, asked = browser.new_page(viewport={"width": 360, "height": 740}), [], set()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: asked.add(request.url.split("/")[2]))
        page.goto(f"http://127.0.0.1:{port}/")
        card = page.locator("[data-breaker=q1]")
        expect(card).to_contain_text("✓ May close")
        expect(page.locator("#estimates")).to_contain_text(re.compile(r"\d+ kV \(\d+ to \d+\)"))
        expect(page.locator("#devices")).to_contain_text("3 points, all good")

        rig.module.closings += 1
        expect(card).to_contain_text(re.compile(r"▲ DO NOT CLOSE\s*Wait 2 h 1\d min.*too hot"))
        expect(page.locator("figure")).to_have_attribute("data-closings", "1")
        rig.ask("bypass", "q1", "--minutes", 5, "--by", MARKUP, "--reason", MARKUP)
        expect(card).to_contain_text("■ BYPASSED")
        expect(page.locator("#alarms")).to_contain_text(MARKUP)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        for stop, go_on in ((signal.SIGSTOP, signal.SIGCONT), (signal.SIGKILL, None)):
            rig.agent.send_signal(stop)
            expect(page.locator("#stale")).to_be_visible()
            expect(card).to_contain_text("UNKNOWN")
            if go_on:
                rig.agent.send_signal(go_on)
                expect(page.locator("#stale")).to_be_hidden()
        assert (errors, asked, page.locator("img").count()) == ([], {f"127.0.0.1:{port}"}, 0)
    until(lambda: not listens(port))


@pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")
def test_the_metrics_pass_promtool_and_serve_the_rules_and_the_dashboard(rig, port):
    insulator = "[insulators.i1]\nservice_kv = 36\ncreepage_mm = 668\narcing_mm = 289\n"
    insulator += 'humidity_pct = "io.water"\n'
    rig.config.write_text(f"{rig.config.read_text()}\n{insulator}")
    rig.ask("lab", "i1", "--by", "test", "--esdd-mg-cm2", 0.1)
    rig.module.water_ppm = 60
    rig.start_hot()
    text = until(lambda: "oil_poor" in (text := get(port, "/metrics")[1]) and text)
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    assert all(name.startswith("bayguard_") for name in values)
    assert values['bayguard_breaker_permit{breaker="q1",site="north"}'] == "0.0"
    assert (
        180
        < float(values['bayguard_breaker_hot_spot_celsius{breaker="q1",pole="B",site="north"}'])
        < 192
    )

    shipped = ROOT / "deploy/prometheus"
    subprocess.run(["promtool", "test", "rules", shipped / "rules.test.yml"], check=True)
    panels = json.loads((shipped / "dashboard.json").read_text())["panels"]
    queries = [
        {"record": f"panel{each['id']}", "expr": each["targets"][0]["expr"]} for each in panels
    ]
    (rules := rig.folder / "panels.yml").write_text(
        json.dumps({"groups": [{"name": "all", "rules": queries}]})
    )
    subprocess.run(["promtool", "check", "rules", rules], check=True)
    used = set(re.findall(r"bayguard_\w+", rules.read_text() + (shipped / "rules.yml").read_text()))
    assert used - set(re.findall(r"bayguard_\w+", text)) == set()


def test_rule_9_no_client_delays_a_block_and_health_follows_the_decisions(rig, port):
    with socket.create_server(("127.0.0.1", port)):
        rig.start_permitted()
        until(lambda: rig.alarm("web_failed", "agent"))
    until(lambda: get(port, "/healthz")[0] == 200)
    assert get(port, "/state.json", Host="elsewhere.example")[0] == 421
    assert [get(port, "/state.json", "POST")[0], get(port, "/trends/q9")[0]] == [405, 404]
    assert get(port, "/static/../server.py")[0] in (403, 404)

    with contextlib.ExitStack() as clients:
        for number in range(100):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall(
                b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20 if number % 2 else b"\xff"
            )
        os.kill(server := server_of(rig), signal.SIGSTOP)  # the slowest server there can be
        rig.module.closings, closed_s = 1, time.monotonic()
        until(lambda: not rig.module.permit)
        assert time.monotonic() - closed_s < 1
        os.kill(server, signal.SIGKILL)
    until(lambda: get(port, "/healthz")[0] == 200)

    rig.agent.send_signal(signal.SIGSTOP)
    until(lambda: get(port, "/healthz")[0] == 503)
    assert re.findall(r"(?m)^\w.*", get(port, "/metrics")[1]) == [
        'bayguard_deciding{site="north"} 0.0'
    ]
    assert len(rig.log.splitlines()) < 20
