import json
from argparse import Namespace

from bayguard.config.schema import json_schema
from bayguard.schemas import TOPICS

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def main(arguments: Namespace) -> None:
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, topic in TOPICS.items():
        schema = {"$schema": DIALECT, **topic.payload.json_schema()}
        (arguments.folder / f"{name}.json").write_text(json.dumps(schema, indent=1) + "\n")
    (arguments.folder / "config.json").write_text(json.dumps(json_schema(), indent=1) + "\n")
    print(f"Wrote {len(TOPICS) + 1} schemas to {arguments.folder}")
