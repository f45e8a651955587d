import json
from argparse import Namespace
from datetime import timedelta

from bayguard import config, control
from bayguard.core.readings import Payload
from bayguard.core.requests import Status

COIL = {True: "on", False: "off", None: "none, or not confirmed"}


def main(arguments: Namespace) -> None:
    status = control.ask(config.load(arguments.config).state_dir, Status())
    if arguments.json:
        print(json.dumps(status))
        return
    for name, state in status["breakers"].items():
        _show_breaker(name, state)
    for name, oil in status["transformers"].items():
        estimate = "{bdv_kv} kV ({bdv_low_kv} to {bdv_high_kv})".format_map(oil)
        print(f"Transformer {name}: breakdown voltage {estimate if oil['bdv_kv'] else 'unknown'}")
    broker = "connected" if status["broker_connected"] else "not connected"
    print(f"Broker: {broker}, {status['undelivered_events']} events to deliver")
    print("Alarms:" if status["alarms"] else "Alarms: none")
    for alarm in status["alarms"]:
        until = f" until {alarm['shelved_until']}" if alarm["shelved_until"] else ""
        print("  {asset} {name} ({severity}): {state}".format_map(alarm) + until)
        if alarm["message"] != "Normal":
            print("    {message}\n    {remedy}".format_map(alarm))


def _show_breaker(name: str, state: Payload) -> None:
    if state["bypassed_until"]:
        verdict = f"BYPASSED until {state['bypassed_until']}"
    elif state["permit"]:
        verdict = "permitted"
    else:
        wait_s = state["wait_s"]
        verdict = f"blocked, wait {'unknown' if wait_s is None else timedelta(seconds=wait_s)}"
    print(f"Breaker {name}: {verdict}" + " (advice only)" * (not state["enforced"]))
    print(f"  reason     {state['reason']}", f"  coil       {COIL[state['coil']]}", sep="\n")
    if state["peak_c"] is not None:
        poles = (f"{pole} {each['hot_spot_c']:.0f} °C" for pole, each in state["poles"].items())
        print(f"  hot spots  {', '.join(poles)}; limit {state['ratings']['limit_c']:g} °C")
    for role, reading in state["inputs"].items():
        print(f"  {role:<10} {reading['value']} ({reading['quality']})")
