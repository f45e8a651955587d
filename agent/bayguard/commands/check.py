import json
from argparse import Namespace

from bayguard import config, vetting
from bayguard.commands import _live
from bayguard.config.breakers import BreakerSettings
from bayguard.core.ratings import AMBIENT_C, Outcome, outcome
from bayguard.errors import CheckError, ModelError
from bayguard.links.mqtt import MqttLink


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config)
    models = vetting.rated(settings, arguments.config)
    MqttLink(settings.mqtt, {})  # reads its certificates and password
    outcomes = {
        name: outcome(settings.breakers[name], model)
        for name, model in models.breakers.items()
        if not isinstance(model, ModelError)
    }
    points, records, failures = _live.survey(settings) if arguments.live else ([], {}, [])
    failures = [*models.failures(settings).values(), *failures]
    if arguments.json:
        breakers = {
            name: {"design_i2t_a2s": settings.breakers[name].design_a2s, **result._asdict()}
            for name, result in outcomes.items()
        }
        print(
            json.dumps(
                {"breakers": breakers, "points": points, "records": records, "failures": failures}
            )
        )
    else:
        for name, result in outcomes.items():
            _show(name, settings.breakers[name], result)
        for name, flashover in models.insulators.items():
            if not isinstance(flashover, ModelError) and "creepage_mm" not in flashover.used:
                print(f"Insulator {name}: its model's data has no creepage_mm to check it against")
        if arguments.live:
            _live.show(settings, points, records)
        if not failures:
            print(f"{arguments.config}: all checks passed")
    if failures:
        raise CheckError("\n".join(failures))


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
