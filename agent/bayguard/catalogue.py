"""Every alarm: how much it matters, what it means, and what to do about it."""

from typing import Literal, NamedTuple

AGENT = "agent"  # the asset id of the agent's own alarms

Kind = Literal["breaker", "transformer", "insulator", "agent"]
Severity = Literal["high", "medium", "low"]


class Entry(NamedTuple):
    kind: Kind
    severity: Severity
    text: str
    remedy: str
    on_delay_s: float = 0
    off_delay_s: float = 2
    suppressed_by: str | None = None  # an alarm of the same asset that says enough
    concealable: bool = True  # it may be shelved, delayed or taken out of service


CATALOGUE = {
    "resistor_hot": Entry(
        "breaker",
        "high",
        "The closing resistor is near or above its limit",
        "Do not close. If it passed its limit, have the breaker inspected first.",
    ),
    "closed_while_blocked": Entry(
        "breaker",
        "high",
        "The breaker closed without a permit",
        "Find out who or what closed it, and check the permit's wiring.",
    ),
    "bypassed": Entry(
        "breaker",
        "high",
        "The interlock is bypassed",
        "Read the interlock's own verdict before closing, and end the bypass when you can.",
        off_delay_s=0,
        concealable=False,
    ),
    "counter_lost": Entry(
        "breaker",
        "high",
        "Closings cannot be counted, so closing is blocked",
        "Restore the device that counts them, or its link.",
    ),
    "output_lost": Entry(
        "breaker",
        "high",
        "The permit output cannot be confirmed",
        "The coil may be stuck on: read the published permit before closing. Check the module.",
        on_delay_s=1,
    ),
    "model_failed": Entry(
        "breaker",
        "high",
        "The resistor model failed its checks, so closing is blocked",
        "Install the model again, with `bayguard models`.",
    ),
    "history_lost": Entry(
        "breaker",
        "medium",
        "The resistor's history is unknown, so it is taken to be hot",
        "Wait for the permit or, if the breaker has been idle, commission it.",
        off_delay_s=0,
    ),
    "closing_uncounted": Entry(
        "breaker",
        "medium",
        "A closing was seen that the count does not show",
        "Check that the count still steps, and that the recorder is not late.",
    ),
    "ambient_lost": Entry(
        "breaker",
        "medium",
        "The ambient reading is lost, so a high one is assumed",
        "Restore the sensor. Until then waits are longer.",
        on_delay_s=1,
        off_delay_s=1,
        suppressed_by="counter_lost",
    ),
    "position_lost": Entry(
        "breaker",
        "low",
        "The position contact is lost, so only the counter shows closings",
        "Restore the contact's input.",
        on_delay_s=1,
        off_delay_s=1,
        suppressed_by="counter_lost",
    ),
    "current_lost": Entry(
        "breaker",
        "low",
        "The RMS current is lost, so the counter goes unchecked and full load is assumed",
        "Restore the meter or its link.",
        on_delay_s=1,
        off_delay_s=1,
        suppressed_by="counter_lost",
    ),
    "stream_lost": Entry(
        "breaker",
        "low",
        "The current stream has stopped, so it lowers no booking",
        "Restore the recorder or its link.",
        on_delay_s=3,
    ),
    "records_lost": Entry(
        "breaker",
        "low",
        "The record folder cannot be used, so no record lowers a booking",
        "Restore the folder, and the agent's right to read it.",
        on_delay_s=3,
    ),
    "advisory": Entry(
        "breaker",
        "low",
        "The permit coil is held on, and blocks nothing",
        "Read the published permit before closing. Remove `advisory` to enforce it.",
        off_delay_s=0,
        concealable=False,
    ),
    "oil_poor": Entry(
        "transformer",
        "medium",
        "The oil is poor by IEC 60422",
        "Have a sample tested, and dry the oil if the laboratory agrees.",
        on_delay_s=3,
        off_delay_s=5,
    ),
    "oil_input_lost": Entry(
        "transformer",
        "low",
        "An oil reading is lost",
        "Restore the sensor or its link.",
        on_delay_s=3,
    ),
    "oil_model_failed": Entry(
        "transformer",
        "low",
        "The oil model failed its checks",
        "Install the model again, with `bayguard models`.",
    ),
    "wash_due": Entry(
        "insulator",
        "medium",
        "The margin against flashover in wet weather is too small",
        "Wash the insulator, and enter that with `bayguard lab`.",
        on_delay_s=3,
        off_delay_s=5,
    ),
    "pollution_unmeasured": Entry(
        "insulator",
        "low",
        "A measurement of pollution is due",
        "Measure it, and enter it with `bayguard lab`.",
        on_delay_s=3,
    ),
    "insulator_input_lost": Entry(
        "insulator",
        "low",
        "A reading of weather or pollution is lost",
        "Restore the sensor or its link.",
        on_delay_s=3,
    ),
    "insulator_model_failed": Entry(
        "insulator",
        "low",
        "The insulator model failed its checks, or is not of this insulator",
        "Run `bayguard check`, and install a model that passes.",
    ),
    "store_failed": Entry(
        "agent",
        "medium",
        "The state cannot be stored",
        "Free the disk or make it writable. A restart before then loses the history.",
    ),
    "store_damaged": Entry(
        "agent",
        "medium",
        "The stored state was damaged, and has been set aside",
        "Check the gateway's storage, and then delete the damaged file.",
        off_delay_s=60,
    ),
    "scada_failed": Entry(
        "agent",
        "medium",
        "The SCADA server cannot listen",
        "Free its port, or change `scada.listen`.",
    ),
    "web_failed": Entry(
        "agent",
        "low",
        "The web page and the metrics are not being served",
        "Free their port, or change `web.listen`.",
        on_delay_s=1,
    ),
    "trends_failed": Entry(
        "agent",
        "low",
        "The trends cannot be stored",
        "Free the disk or make it writable. No permit rests on them.",
        suppressed_by="store_failed",
    ),
    "broker_lost": Entry(
        "agent",
        "low",
        "The broker cannot be reached, so events wait on disk",
        "Restore the broker or its link. The agent's log has the cause.",
        on_delay_s=10,
    ),
}
