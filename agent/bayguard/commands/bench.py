import asyncio
import shlex
import signal
import sys
from argparse import Namespace
from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel

from bayguard.addresses import host_and_port
from bayguard.bench import scenario
from bayguard.bench.bay import Layout, around_gateway, around_own_agent
from bayguard.bench.player import Player, Result
from bayguard.config.broker import MqttSettings
from bayguard.config.common import load_toml
from bayguard.errors import CheckError, InputError

GATEWAY_OPTIONS = ("listen", "serial", "gateway_serial", "credentials", "control", "print_config")
MOST_SLACK_S = 5

Bay = AbstractAsyncContextManager[tuple[Layout, Player]]


class Credentials(BaseModel):
    """Any file with an [mqtt] table will do."""

    mqtt: MqttSettings


def main(arguments: Namespace) -> None:
    scenarios = scenario.load(arguments.scenarios)
    if not 0 <= arguments.slack_s <= MOST_SLACK_S:
        raise InputError(f"--slack-s must be from 0 to {MOST_SLACK_S}")
    if arguments.gateway:
        layout = _gateway(arguments)
        if arguments.print_config:
            print(layout.agent_config(), end="")
            return
        bay = around_gateway(layout, _words(arguments.control))
    else:
        if stray := next((key for key in GATEWAY_OPTIONS if getattr(arguments, key)), None):
            raise InputError(f"--{stray.replace('_', '-')} needs --gateway")
        command = _words(arguments.agent) or [sys.executable, "-m", "bayguard"]
        bay = around_own_agent(
            arguments.io, arguments.slack_s, command, arguments.out / "agent.log"
        )
    if not (find_spec("amqtt") and find_spec("jinja2")):
        raise InputError('The bench needs its extra: in a checkout, run pip install ".[bench]"')
    from bayguard.bench import report

    arguments.out.mkdir(parents=True, exist_ok=True)
    for old in ("junit.xml", "report.html"):  # a run that is cut short must not leave a pass
        (arguments.out / old).unlink(missing_ok=True)
    try:
        layout, results = asyncio.run(_play(bay, scenarios))
    except asyncio.CancelledError:
        raise CheckError("the bench was stopped") from None
    setup = {
        "Agent": f"on the gateway at {arguments.gateway}"
        if arguments.gateway
        else "the bench's own",
        "Slack on deadlines": f"{layout.slack_s:g} s",
        "Counter and permit": f"Modbus {layout.links['io'].upper()}",
        "Sensors": f"Modbus {layout.links['sensors'].upper()}",
    }
    report.write(arguments.out, results, setup)
    outcomes = [result.outcome for result in results]
    counts = ", ".join(f"{outcomes.count(each)} {each}" for each in ("passed", "failed", "skipped"))
    summary = f"{counts}; see {arguments.out / 'report.html'}"
    if "failed" in outcomes or "passed" not in outcomes:
        raise CheckError(summary)
    print(summary)


async def _play(bay: Bay, scenarios: dict[Path, scenario.Scenario]) -> tuple[Layout, list[Result]]:
    task = asyncio.current_task()
    assert task
    # As Ctrl-C does, so that no agent is left behind. A shell's & has SIGINT itself ignored.
    task.get_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    results, lack = [], None
    async with bay as (layout, player):
        for path, each in scenarios.items():
            if lack := lack or await player.settle():
                result = Result(path.stem, each, "failed", f"could not start: {lack}")
            else:
                result = await player.play(path.stem, each)
            results.append(result)
            cause = f"\n{'':<8}{result.cause}" if result.cause else ""
            print(f"{result.outcome:<8}{result.name}: {each.title}{cause}", flush=True)
    return layout, results


def _gateway(arguments: Namespace) -> Layout:
    if arguments.agent:
        raise InputError("--agent starts an agent here, so it cannot go with --gateway")
    if arguments.io == "rtu" and not arguments.serial:
        raise InputError("--io rtu needs --serial")
    (host, port), listen = (_address(arguments, key) for key in ("gateway", "listen"))
    mqtt = MqttSettings(host=host, port=port)
    if arguments.credentials:
        mqtt = load_toml(arguments.credentials, Credentials).mqtt
        mqtt = mqtt.model_copy(update={"host": host, "port": port})
        if mqtt.exposes_password:
            raise InputError(
                f"{arguments.credentials}: mqtt: Needs tls to send a password to {host}"
            )
    agent_serial = arguments.gateway_serial or arguments.serial
    return Layout(mqtt, listen, arguments.serial, agent_serial, arguments.io, arguments.slack_s)


def _address(arguments: Namespace, option: str) -> tuple[str, int]:
    try:
        return host_and_port(getattr(arguments, option))
    except ValueError as error:
        raise InputError(f"--{option}: {error}") from error


def _words(command: str | None) -> list[str]:
    try:
        return shlex.split(command or "")
    except ValueError as error:
        raise InputError(f"{command}: {error}") from error
