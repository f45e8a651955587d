import json
import re
import shutil
from argparse import Namespace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bayguard import config, control, vetting
from bayguard.config.models import KEYS, Models
from bayguard.core.readings import Payload
from bayguard.core.requests import Reload
from bayguard.errors import CheckError, InputError, ModelError, mistakes
from bayguard.models.arc import ArcModel
from bayguard.models.insulator import InsulatorModel
from bayguard.models.manifest import FILE_NAME, Contract
from bayguard.models.oil import OilModel
from bayguard.models.resistor import ResistorModel
from bayguard.models.runner import BUNDLED, locate, read_own
from bayguard.models.shelf import Slot

KINDS: dict[str, Any] = {
    "resistor": ResistorModel,
    "oil": OilModel,
    "insulator": InsulatorModel,
    "arc": ArcModel,
}
SHELF = "models"  # beside the configuration


def main(arguments: Namespace) -> None:
    if arguments.action in ("list", "check"):
        _survey(arguments)
        return
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", arguments.name):
        raise InputError(f"{arguments.name!r}: a name is letters, digits, _ and -")
    slot = Slot(arguments.config.absolute().parent / SHELF / arguments.name)
    if arguments.action == "install":
        _load(source := locate(arguments.source, Path()).resolve())
        version = slot.add(source)
        try:
            told = _put_in_use(arguments.config, slot, version)
        except (CheckError, InputError):
            shutil.rmtree(version)
            raise
    else:
        told = _put_in_use(arguments.config, slot, version := slot.previous())
    print(f"{SHELF}/{arguments.name} is now version {version.name}. {told}")


def _put_in_use(path: Path, slot: Slot, version: Path) -> str:
    _load(version)
    before = slot.current
    if not before:  # no configuration that names it can have been loaded
        slot.switch(version)
        return f'Name it as "{SHELF}/{slot.link.name}" in {path}, and reload.'
    settings = config.load(path)
    trial = _with_model(settings, slot.link, version)
    for use in vetting.rated(trial, path).uses(trial):
        if use.folder == version and isinstance(use.model, ModelError):
            raise CheckError(f"{use.key}: {use.model}")
    slot.switch(version)
    if trial == settings:
        return "No asset uses it."
    try:
        control.ask(settings.state_dir, Reload())
    except control.AbsentError:
        return "The agent will take it when it starts."
    except (CheckError, InputError):
        slot.switch(before)
        raise
    return "The agent has taken it."


def _with_model(settings: config.Config, link: Path, version: Path) -> config.Config:
    sections = {
        section: {
            name: each.model_copy(update={key: version})
            if getattr(each, key).resolve() == link.resolve()
            else each
            for name, each in getattr(settings, section).items()
        }
        for section, key in KEYS.items()
    }
    return settings.model_copy(update=sections)


def _load(folder: Path) -> Any:
    if not folder.is_dir():
        raise InputError(f"{folder} is neither a bundled model nor a folder")
    try:
        kind = Contract.model_validate_json(read_own(folder / FILE_NAME)).kind
    except ValidationError as error:
        raise ModelError(f"model {folder}: {FILE_NAME}: {mistakes(error)[0]}") from error
    except OSError as error:
        raise ModelError(f"model {folder}: {error}") from error
    if kind not in KINDS:
        raise ModelError(f"model {folder}: {kind[:40]!r} is not one of {', '.join(KINDS)}")
    return KINDS[kind].load(folder)


def _survey(arguments: Namespace) -> None:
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
        manifest = _load(folder).manifest
    except ModelError as error:
        return facts | {"fault": str(error)}
    return {**facts, **manifest.model_dump(include={"kind", "checksum", "trained_on", "errors"})}
