"""Lists and checks models."""

import json
from argparse import Namespace
from pathlib import Path

from bayguard import config
from bayguard.config.models import Models
from bayguard.core.readings import Payload
from bayguard.errors import CheckError, ModelError
from bayguard.models.kinds import load_any
from bayguard.models.runner import BUNDLED, locate
from bayguard.models.shelf import SHELF, Slot


def survey(arguments: Namespace) -> None:
    names = getattr(arguments, "models", None)
    folders = {
        name: locate(name, Path()) for name in names or sorted(p.name for p in BUNDLED.iterdir())
    }
    users: dict[Path, list[str]] = {}
    if arguments.config:
        settings, base = config.load(arguments.config), arguments.config.absolute().parent
        for use in Models.load(settings).uses(settings):
            users.setdefault(use.folder, []).append(use.key)
        for folder in () if names else (*sorted(base.glob(f"{SHELF}/[!.]*/")), *users):
            if folder.parent != BUNDLED:
                folders[
                    str(folder.relative_to(base) if folder.is_relative_to(base) else folder)
                ] = folder
    found = [_described(name, folder, users.get(folder, [])) for name, folder in folders.items()]
    if arguments.json:
        print(json.dumps(found))
    for each in () if arguments.json else found:
        print(
            f"{each['name']}: {each['fault'] or '{kind}, {checksum:.12}, passes'.format_map(each)}"
        )
        version = each["version"] and f"version {each['version']}"
        for line in filter(None, (version, each.get("trained_on"), *each["used_by"])):
            print(f"  {line if line.isprintable() else ascii(line)}")
    if arguments.action == "check" and (
        failed := [each["name"] for each in found if each["fault"]]
    ):
        raise CheckError(f"failed: {', '.join(failed)}")


def _described(name: str, folder: Path, used_by: list[str]) -> Payload:
    current = Slot(folder).current
    facts = {"name": name, "version": current and current.name, "used_by": used_by, "fault": None}
    try:
        manifest = load_any(folder).manifest
    except ModelError as error:
        return facts | {"fault": str(error)}
    return {**facts, **manifest.model_dump(include={"kind", "checksum", "trained_on", "errors"})}
