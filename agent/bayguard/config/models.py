"""The models that a configuration names, each loaded and checked once."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from bayguard.config import Config
from bayguard.config.estimates import InsulatorSettings
from bayguard.errors import ModelError
from bayguard.models.insulator import InsulatorModel
from bayguard.models.oil import OilModel
from bayguard.models.resistor import ResistorModel

T = TypeVar("T")
KEYS = {"breakers": "resistor", "transformers": "model", "insulators": "model"}  # by section


class Use(NamedTuple):
    key: str
    folder: Path
    model: ResistorModel | OilModel | InsulatorModel | ModelError


class Models(NamedTuple):
    """By asset. One that fails has its error instead, and stops no other."""

    breakers: dict[str, ResistorModel | ModelError]
    transformers: dict[str, OilModel | ModelError]
    insulators: dict[str, InsulatorModel | ModelError]

    @classmethod
    def load(cls, config: Config) -> Self:
        resistor, oil = _once(config.resistor), _once(OilModel.load)
        flashover = _once(InsulatorModel.load)
        return cls(
            {name: resistor(each.resistor) for name, each in config.breakers.items()},
            {name: oil(each.model) for name, each in config.transformers.items()},
            {
                name: _covering(flashover(each.model), each)
                for name, each in config.insulators.items()
            },
        )

    def uses(self, config: Config) -> Iterator[Use]:
        for section, key in KEYS.items():
            for name, settings in getattr(config, section).items():
                yield Use(
                    f"{section}.{name}.{key}", getattr(settings, key), getattr(self, section)[name]
                )

    def failures(self, config: Config) -> dict[str, str]:
        """In words, by key."""
        failed = (use for use in self.uses(config) if isinstance(use.model, ModelError))
        return {use.key: f"{use.key}: {use.model}" for use in failed}


def _once(load: Callable[[Path], T]) -> Callable[[Path], T | ModelError]:
    @cache
    def loaded(folder: Path) -> T | ModelError:
        try:
            return load(folder)
        except ModelError as error:
            return error

    return loaded


def _covering(
    model: InsulatorModel | ModelError, settings: InsulatorSettings
) -> InsulatorModel | ModelError:
    try:
        if isinstance(model, InsulatorModel):
            settings.require_cover(model)
    except ModelError as error:
        return error
    return model
