import re
import shutil
from argparse import Namespace
from pathlib import Path

from bayguard import config, control, vetting
from bayguard.commands._survey import survey
from bayguard.config.models import KEYS
from bayguard.core.requests import Reload
from bayguard.errors import CheckError, InputError, ModelError
from bayguard.models.kinds import load_any
from bayguard.models.runner import locate
from bayguard.models.shelf import SHELF, Slot


def main(arguments: Namespace) -> None:
    if arguments.action in ("list", "check"):
        survey(arguments)
        return
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", arguments.name):
        raise InputError(f"{arguments.name!r}: a name is letters, digits, _ and -")
    slot = Slot(arguments.config.absolute().parent / SHELF / arguments.name)
    if arguments.action == "install":
        load_any(source := locate(arguments.source, Path()).resolve())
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
    load_any(version)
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
