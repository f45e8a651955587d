"""An event in words, for the log and for `history`."""

from bayguard.core.readings import Payload

TELLINGS = {
    "closing": "closing {number}",
    "alarm": "alarm {name} is {state}",
    "commission": "commissioned at {ambient_c} °C",
    "bypass": "bypassed until {until}",
    "bypass_ended": "bypass ended",
    "lab": "results entered",
    "refused": "refused an input: {cause}",
    "reload": "the configuration was reloaded",
    "record": "record {file}",
    "dropped": "{count} events were dropped before they could be delivered",
}


def told(event: Payload) -> str:
    remarks = [
        TELLINGS[event["kind"]].format_map(event),
        event.get("shelved_until") and f"until {event['shelved_until']}",
        event["kind"] == "closing" and event["count"] is not None and f"count {event['count']}",
        ", ".join(f"{pole} {a2s:.0f} A²s" for pole, a2s in event.get("i2t_a2s", {}).items()),
        ", ".join(f"{name} {value:g}" for name, value in event.get("values", {}).items()),
        event.get("days_ago", 0) >= 1 and f"from {int(event['days_ago'])} days before",
        event.get("closing") and f"closing {event['closing']}",
        event.get("clock_offset_s") is not None
        and f"its clock is {event['clock_offset_s']:+} s off",
        event.get("doubt") and f"it {event['doubt']}",
        event.get("permitted") is False and "without a permit",
        event.get("forced") and "forced",
        event.get("by") and f"by {event['by']}" + " over MQTT" * (event.get("via") == "mqtt"),
        event.get("reason") and f"reason: {event['reason']}",
        event.get("active") and not event.get("by") and event["message"],
    ]
    text = "; ".join(remark for remark in remarks if remark)
    return text if text.isprintable() else ascii(text)  # a refusal may quote its sender
