"""Rewrites the parts of the manual that come from the code. Run it with `make docs`."""

import json
import re
from pathlib import Path

from bayguard.config.schema import json_schema
from bayguard.schemas import TOPICS
from bayguard.web.metrics import MEANINGS

SECTIONS = {
    "Config": "The top of the file",
    "MqttSettings": "`[mqtt]`",
    "TlsSettings": "`[mqtt.tls]`",
    "WebSettings": "`[web]`",
    "ScadaSettings": "`[scada]`",
    "ModbusDevice": "`[devices.<id>]`, by Modbus",
    "ModbusPoint": "Its points",
    "MqttDevice": "`[devices.<id>]`, by MQTT",
    "MqttPoint": "Its points",
    "BreakerSettings": "`[breakers.<id>]`",
    "Permit": "`[breakers.<id>.permit]`",
    "RecordSettings": "`[breakers.<id>.records]`",
    "Tolerances": "`[breakers.<id>.tolerances]`",
    "TransformerSettings": "`[transformers.<id>]`",
    "InsulatorSettings": "`[insulators.<id>]`",
    "AlarmSettings": "`[alarms.<name>]`",
}


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def allowed(key):
    if "maximum" in key:
        low = f"{key['minimum']:g}" if "minimum" in key else f"over {key['exclusiveMinimum']:g}"
        return f"{low} to {key['maximum']:.10g}"
    return ", ".join(f"`{each}`" for each in key.get("enum", ()))


def keys():
    schema, parts = json_schema(), []
    for name, title in SECTIONS.items():
        section = schema["$defs"].get(name, schema)
        required = section.get("required", ["table", "address"] * (name == "ModbusPoint"))
        rows = [
            (
                f"`{key}`",
                f"`{json.dumps(each['default'])}`"
                if "default" in each
                else "required" * (key in required),
                allowed(each),
                each["description"],
            )
            for key, each in section["properties"].items()
        ]
        level = "###" if title == "Its points" else "##"
        parts += [f"{level} {title}", table(["Key", "Default", "Values", ""], rows)]
    return "\n\n".join(parts)


def topics():
    rows = [(f"[`{t.path}`](schemas/{name}.json)", t.kind, t.meaning) for name, t in TOPICS.items()]
    return table(["Topic, and its schema", "", ""], rows)


def metrics():
    return table(["`bayguard_`…", ""], [(f"`{name}`", text) for name, text in MEANINGS.items()])


def regenerated(text):
    def part(found):
        return f"{found[1]}\n\n{globals()[found[2]]()}\n\n<!-- end -->"

    return re.sub(r"(?s)(<!-- generated: (\w+) -->).*?<!-- end -->", part, text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(regenerated(page.read_text()))
