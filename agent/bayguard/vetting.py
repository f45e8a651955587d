"""What a configuration must pass, beyond its own validation, before the agent takes it."""

from pathlib import Path

from bayguard.config import Config
from bayguard.config.models import Models
from bayguard.core import ratings
from bayguard.errors import InputError
from bayguard.models.resistor import ResistorModel


def rated(config: Config, path: Path) -> Models:
    """Refuses ratings that could never give a permit."""
    models, hopeless = Models.load(config), []
    for name, breaker in config.breakers.items():
        model = models.breakers[name]
        if isinstance(model, ResistorModel) and ratings.hopeless(breaker, model):
            result = ratings.outcome(breaker, model)
            hopeless.append(
                f"breakers.{name}.limit_c: Can never give a permit: a design closing adds "
                f"{result.rise_k:.0f} K and the margin {result.margin_k:.0f} K, "
                f"which passes {breaker.limit_c:g} °C at any ambient"
            )
    if hopeless:
        raise InputError("\n  ".join([f"{path}:", *hopeless]))
    return models
