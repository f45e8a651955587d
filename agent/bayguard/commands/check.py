from argparse import Namespace
from functools import cache
from pathlib import Path

from bayguard import config
from bayguard.commands._live import survey
from bayguard.config.breakers import BreakerSettings
from bayguard.core.ratings import AMBIENT_C, Outcome, outcome
from bayguard.errors import CheckError, InputError, ModelError
from bayguard.links.mqtt import MqttLink
from bayguard.models.insulator import InsulatorModel
from bayguard.models.oil import OilModel


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config)
    failures = []
    for name, result in rate(settings, arguments.config).items():
        if isinstance(result, ModelError):
            failures.append(f"breakers.{name}.resistor: {result}")
        else:
            _show(name, settings.breakers[name], result)
    for name, transformer in settings.transformers.items():
        try:
            OilModel.load(transformer.model)
        except ModelError as error:
            failures.append(f"transformers.{name}.model: {error}")
    for name, insulator in settings.insulators.items():
        try:
            insulator.require_cover(model := InsulatorModel.load(insulator.model))
            if "creepage_mm" not in model.used:
                print(f"Insulator {name}: its model's data has no creepage_mm to check it against")
        except ModelError as error:
            failures.append(f"insulators.{name}.model: {error}")
    MqttLink(settings.mqtt, {})  # reads its certificates and password
    if settings.web:
        print("[web] has no effect: this version serves no page")
    if arguments.live:
        failures += survey(settings)
    if failures:
        raise CheckError("\n".join(failures))
    print(f"{arguments.config}: all checks passed")


def rate(settings: config.Config, path: Path) -> dict[str, Outcome | ModelError]:
    """Refuses ratings that could never give a permit."""
    results: dict[str, Outcome | ModelError] = {}
    load, hopeless = cache(settings.resistor), []
    for name, breaker in settings.breakers.items():
        try:
            results[name] = result = outcome(breaker, load(breaker.resistor))
        except ModelError as error:
            results[name] = error
            continue
        if result.highest_ambient_c is None:
            hopeless.append(
                f"breakers.{name}.limit_c: Can never give a permit: a design closing adds "
                f"{result.rise_k:.0f} K and the margin {result.margin_k:.0f} K, "
                f"which passes {breaker.limit_c:g} °C at any ambient"
            )
    if hopeless:
        raise InputError("\n  ".join([f"{path}:", *hopeless]))
    return results


def _show(name: str, breaker: BreakerSettings, result: Outcome) -> None:
    def minutes(wait_s: float | None) -> str:
        return "no end in sight" if wait_s is None else f"{wait_s / 60:.0f} min"

    output = "none: advice only"
    if permit := breaker.permit:
        output = f"{permit.device} coil {permit.coil}" + ", held on: advisory" * breaker.advisory
    print(
        f"Breaker {name}, rested at {AMBIENT_C} °C:",
        f"design closing               {breaker.design_a2s:.0f} A²s",
        f"its rise                     {result.rise_k:.1f} K",
        f"margin                       {result.margin_k:.1f} K",
        f"wait after a design closing  {minutes(result.wait_s)}",
        f"wait after a lost history    {minutes(result.worst_wait_s)}",
        f"highest ambient for a permit {result.highest_ambient_c} °C",
        f"permit output                {output}",
        sep="\n  ",
    )
