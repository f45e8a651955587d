import json
from argparse import Namespace
from pathlib import Path

from bayguard.config.schema import json_schema
from bayguard.errors import InputError

TEMPLATE = Path(__file__).parents[1] / "config/template.toml"
SCHEMA = "bayguard.schema.json"  # as the template's first line has it


def main(arguments: Namespace) -> None:
    path = arguments.file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name(SCHEMA).write_text(json.dumps(json_schema(), indent=1) + "\n")
    try:
        with path.open("xb") as file:
            file.write(TEMPLATE.read_bytes())
    except FileExistsError:
        raise InputError(f"{path} exists, and is left as it is; {SCHEMA} is up to date") from None
    print(f"Wrote {path} and {SCHEMA}. Enter the ratings, then run: bayguard check --config {path}")
