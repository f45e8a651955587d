import json
from argparse import Namespace

from bayguard.schemas import PAYLOADS

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def main(arguments: Namespace) -> None:
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, payload in PAYLOADS.items():
        schema = {"$schema": DIALECT, **payload.json_schema()}
        (arguments.folder / f"{name}.json").write_text(json.dumps(schema, indent=1) + "\n")
    print(f"Wrote {len(PAYLOADS)} schemas to {arguments.folder}")
