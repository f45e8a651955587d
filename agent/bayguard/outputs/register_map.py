"""What the SCADA server's registers mean. RTUs are built on this: add to it, and move nothing."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from bayguard.catalogue import AGENT
from bayguard.config import Config
from bayguard.core.oil_class import CLASSES
from bayguard.core.readings import Payload

VERSION = 1
BLOCK = 100  # registers for each asset
FIRST_BLOCKS = {"breaker": 100, "transformer": 5100, "insulator": 10_100}
LIMITS = {"uint16": (0, 0xFFFE, 0xFFFF), "int16": (-0x7FFF, 0x7FFF, 0x8000)}  # and "unknown"
LIMITS["uint32"] = 0, 0xFFFF_FFFE, 0xFFFF_FFFF

CAUSES = ("stopped", "permitted", "interval", "hot", "blind", "model", "bypassed")
QUALITIES = ("good", "awaited", "stale", "bad")
ALARM_BITS = {
    "agent": (
        "store_failed",
        "store_damaged",
        "broker_lost",
        "scada_failed",
        "web_failed",
        "trends_failed",
    ),
    "breaker": (
        *("resistor_hot", "closed_while_blocked", "bypassed", "counter_lost", "output_lost"),
        *("model_failed", "history_lost", "closing_uncounted", "ambient_lost", "position_lost"),
        *("current_lost", "stream_lost", "records_lost", "advisory"),
    ),
    "transformer": ("oil_poor", "oil_input_lost", "oil_model_failed"),
    "insulator": (
        *("wash_due", "pollution_unmeasured", "insulator_input_lost", "insulator_model_failed"),
    ),
}


class Register(NamedTuple):
    offset: int
    name: str
    type: str
    meaning: str
    read: Callable[[Payload], Any]
    scale: float = 1
    unit: str = ""

    def words(self, state: Payload) -> list[int]:
        lowest, highest, unknown = LIMITS[self.type]
        value = self.read(state)
        raw = unknown if value is None else min(max(round(value / self.scale), lowest), highest)
        return list(divmod(raw, 1 << 16)) if self.type == "uint32" else [raw & 0xFFFF]


def _at(*keys: str) -> Callable[[Payload], Any]:
    return lambda state: reduce(lambda table, key: table[key], keys, state)


def _codes(names: tuple[str, ...]) -> str:
    return "; ".join(f"{code} {name}" for code, name in enumerate(names))


def _quality(offset: int, *kinds: str) -> Register:
    def worst(state: Payload) -> int | None:
        inputs = [each for role, each in state["inputs"].items() if role.startswith(kinds)]
        return max((QUALITIES.index(each["quality"]) for each in inputs), default=None)

    return Register(offset, f"{kinds[0]}_quality", "uint16", _codes(QUALITIES), worst)


def _alarms(kind: str) -> list[Register]:
    def bits(key: str) -> Callable[[Payload], int]:
        return lambda state: sum(
            1 << n for n, name in enumerate(ALARM_BITS[kind]) if name in state[key]
        )

    names = f"bits: {_codes(ALARM_BITS[kind])}"
    return [
        Register(20, "alarms_active", "uint32", names, bits("active")),
        Register(22, "alarms_unacknowledged", "uint32", names, bits("unacknowledged")),
    ]


def _tenths(offset: int, name: str, meaning: str, unit: str, *keys: str) -> Register:
    return Register(offset, name, "int16", meaning, _at(*keys or [name]), 0.1, unit)


def _class(state: Payload) -> int | None:
    return CLASSES.index(state["iec_60422_class"]) if state["iec_60422_class"] else None


def _count_beyond(state: Payload) -> int:
    return len(state["beyond_data"])


REGISTERS = {
    "agent": [
        Register(0, "map_version", "uint16", "of this map", lambda _: VERSION),
        Register(
            1,
            "heartbeat",
            "uint16",
            "changes every second; if not, trust nothing",
            _at("heartbeat"),
        ),
        *_alarms("agent"),
    ],
    "breaker": [
        Register(0, "permit", "uint16", "1 while closing is permitted", _at("permit")),
        Register(1, "cause", "uint16", _codes(CAUSES), lambda state: CAUSES.index(state["cause"])),
        Register(2, "wait_s", "uint32", "until the permit", _at("wait_s"), unit="s"),
        Register(4, "enforced", "uint16", "1 if the permit drives a coil", _at("enforced")),
        Register(5, "coil", "uint16", "the permit coil, as read back", _at("coil")),
        _tenths(6, "peak_c", "after a design closing, with the margin", "°C"),
        _tenths(7, "limit_c", "the rating", "°C", "ratings", "limit_c"),
        *(
            _tenths(first + n, f"{key}_{pole.lower()}", f"of pole {pole}", "°C", "poles", pole, key)
            for first, key in ((8, "hot_spot_c"), (11, "mean_c"))
            for n, pole in enumerate("ABC")
        ),
        *(
            _quality(n, kind)
            for n, kind in enumerate(("ambient", "counter", "position", "current"), 14)
        ),
        *_alarms("breaker"),
    ],
    "transformer": [
        _tenths(0, "bdv_kv", "breakdown voltage, tested at 20 °C", "kV"),
        _tenths(1, "bdv_low_kv", "low end of its 90 % interval", "kV"),
        _tenths(2, "bdv_high_kv", "high end of its 90 % interval", "kV"),
        _tenths(3, "bdv_in_service_kv", "at the oil's temperature", "kV"),
        _tenths(4, "saturation_pct", "relative saturation with water", "%"),
        _tenths(5, "bdv_cold_kv", "should the oil cool", "kV"),
        _tenths(6, "trend_kv_per_month", "of the breakdown voltage", "kV"),
        Register(7, "iec_60422_class", "uint16", _codes(CLASSES), _class),
        _quality(14, "water", "saturation"),
        _quality(15, "temperature"),
        _quality(16, "particles"),
        *_alarms("transformer"),
    ],
    "insulator": [
        _tenths(0, "flashover_kv", "in the present weather", "kV"),
        _tenths(1, "flashover_low_kv", "low end of its 90 % interval", "kV"),
        _tenths(2, "flashover_high_kv", "high end of its 90 % interval", "kV"),
        _tenths(3, "margin_pct", "over the service voltage", "%"),
        _tenths(4, "wet_margin_pct", "of the low end, in wet weather", "%"),
        Register(5, "beyond_data", "uint16", "inputs outside the model's data", _count_beyond),
        _quality(14, "humidity"),
        _quality(15, "temperature"),
        _quality(16, "esdd", "nsdd"),
        *_alarms("insulator"),
    ],
}


class Block(NamedTuple):
    address: int
    kind: str
    asset: str

    def words(self, state: Payload) -> list[int]:
        words = [0] * BLOCK
        for register in REGISTERS[self.kind]:
            own = register.words(state)
            words[register.offset : register.offset + len(own)] = own
        return words


def blocks(config: Config) -> Iterator[Block]:
    assert config.scada
    yield Block(0, "agent", AGENT)
    for kind, first in FIRST_BLOCKS.items():
        listed, assets = (getattr(each, f"{kind}s") for each in (config.scada, config))
        for place, name in enumerate(assets if listed is None else listed):
            if name:
                yield Block(first + BLOCK * place, kind, name)
