import json
from argparse import Namespace
from datetime import timedelta

from bayguard import control
from bayguard.core.readings import Payload
from bayguard.core.requests import Status

COIL = {True: "on", False: "off", None: "none, or not confirmed"}
OIL = {
    "bdv_kv": "{bdv_kv} kV ({bdv_low_kv} to {bdv_high_kv}), {iec_60422_class} by IEC 60422",
    "bdv_cold_kv": "{bdv_cold_kv} kV when cold",
    "trend_kv_per_month": "{trend_kv_per_month:+} kV a month",
}
INSULATOR = {
    "flashover_kv": "{flashover_kv} kV ({flashover_low_kv} to {flashover_high_kv})",
    "margin_pct": "margin {margin_pct:.0f} %",
    "wet_margin_pct": "at least {wet_margin_pct:.0f} % when wet",
}


def main(arguments: Namespace) -> None:
    status = control.ask(control.folder_of(arguments.config), Status())
    if arguments.json:
        print(json.dumps(status))
        return
    for name, state in status["breakers"].items():
        _show_breaker(name, state)
    for name, oil in status["transformers"].items():
        print(f"Transformer {name}: breakdown voltage {_told(oil, OIL)}")
    for name, insulator in status["insulators"].items():
        print(f"Insulator {name}: flashover voltage {_told(insulator, INSULATOR)}")
    for name, device in status["devices"].items():
        if device["fault"]:
            print(
                f"Device {name}: "
                + "{bad_points} of {points} points are bad; {fault}".format_map(device)
            )
    broker = "connected" if status["broker_connected"] else "not connected"
    print(f"Broker: {broker}, {status['undelivered_events']} events to deliver")
    print("Alarms:" if status["alarms"] else "Alarms: none")
    for alarm in status["alarms"]:
        until = f" until {alarm['shelved_until']}" if alarm["shelved_until"] else ""
        print("  {asset} {name} ({severity}): {state}".format_map(alarm) + until)
        if alarm["message"] != "Normal":
            print("    {message}\n    {remedy}".format_map(alarm))


def _told(state: Payload, phrases: dict[str, str]) -> str:
    told = [text.format_map(state) for key, text in phrases.items() if state[key] is not None]
    told += [f"{name} is beyond the model's data" for name in state.get("beyond_data", ())]
    return "; ".join(told) or "unknown"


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
