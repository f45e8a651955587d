"""The status as Prometheus takes it. Every label's value is from the configuration or the code."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from bayguard.web.feed import Feed

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


class Figure(NamedTuple):
    section: str  # of the status
    key: str
    meaning: str
    scale: float = 1


FIGURES = {
    "breaker_permit": Figure("breakers", "permit", "1 while closing is permitted"),
    "breaker_wait_seconds": Figure("breakers", "wait_s", "Until the permit; absent if unknown"),
    "breaker_enforced": Figure("breakers", "enforced", "1 if the permit drives a coil"),
    "breaker_coil": Figure("breakers", "coil", "The permit coil, as read back"),
    "breaker_peak_celsius": Figure("breakers", "peak_c", "After a design closing, with the margin"),
    "breaker_closings_total": Figure("breakers", "closings", "Closings that have been booked"),
    "oil_breakdown_volts": Figure("transformers", "bdv_kv", "Estimated breakdown voltage", 1e3),
    "oil_breakdown_low_volts": Figure("transformers", "bdv_low_kv", "Its 90 % interval", 1e3),
    "oil_breakdown_high_volts": Figure("transformers", "bdv_high_kv", "Its 90 % interval", 1e3),
    "oil_saturation_ratio": Figure("transformers", "saturation_pct", "With water", 0.01),
    "insulator_flashover_volts": Figure("insulators", "flashover_kv", "In this weather", 1e3),
    "insulator_wet_margin_ratio": Figure("insulators", "wet_margin_pct", "Over service", 0.01),
    "device_bad_points": Figure("devices", "bad_points", "Points with no good value"),
    "device_updates_total": Figure("devices", "updates", "Polls, or messages"),
    "device_faulty_updates_total": Figure("devices", "faulty_updates", "Those with a bad point"),
}
OTHERS = {
    "deciding": "1 while the decision loop runs; at 0 all that follows is absent",
    "broker_connected": "1 while the broker is connected",
    "undelivered_events": "Events that wait for the broker",
    "breaker_cause": "1, for the cause of the present decision",
    "breaker_limit_celsius": "The resistor's rating",
    "breaker_hot_spot_celsius": "The best estimate, without margin",
    "breaker_mean_celsius": "The best estimate, without margin",
    "alarm_active": "For each alarm that is not normal: 1 while its condition holds",
}
MEANINGS = OTHERS | {name: figure.meaning for name, figure in FIGURES.items()}


def text(feed: Feed) -> bytes:
    return generate_latest(_Collector(feed))


class _Collector(NamedTuple):
    feed: Feed

    def collect(self) -> list[Metric]:
        families: dict[str, Metric] = {}
        site = {"site": self.feed.status["site"]} if self.feed.status else {}
        for name, labels, value in _samples(self.feed):
            if value is not None:
                if name not in families:
                    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                    families[name] = kind(f"bayguard_{name}", MEANINGS[name])
                families[name].add_sample(f"bayguard_{name}", site | labels, value)
        return list(families.values())


def _samples(feed: Feed) -> Iterator[tuple[str, dict[str, str], Any]]:
    yield "deciding", {}, (fresh := feed.fresh)
    if not fresh:
        return
    status = feed.status
    for name in ("broker_connected", "undelivered_events"):
        yield name, {}, status[name]
    for name, (section, key, _, scale) in FIGURES.items():
        for asset, state in status[section].items():
            yield name, {section[:-1]: asset}, state[key] and round(state[key] * scale, 6)
    for asset, state in status["breakers"].items():
        yield "breaker_cause", {"breaker": asset, "cause": state["cause"]}, 1
        yield "breaker_limit_celsius", {"breaker": asset}, state["ratings"]["limit_c"]
        for pole, each in state["poles"].items():
            for key in ("hot_spot", "mean"):
                yield f"breaker_{key}_celsius", {"breaker": asset, "pole": pole}, each[f"{key}_c"]
    for alarm in status["alarms"]:
        labels = {key: alarm[key] for key in ("asset", "name", "severity", "state")}
        yield "alarm_active", labels, alarm["active"]
