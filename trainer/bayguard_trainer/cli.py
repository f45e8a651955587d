"""The `bayguard-train` command. Each subcommand imports its own, slow, libraries."""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from bayguard.errors import exit_code


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="bayguard-train", description="Produce and score bayguard's models."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    resistor = commands.add_parser("resistor", help="train the model of the reference stack")
    resistor.add_argument(
        "--out", type=Path, default=Path("models/resistor"), help="default: %(default)s"
    )
    resistor.set_defaults(command=_resistor)

    quick = commands.add_parser("quick", help="write the bench's quick-cooling test model")
    quick.add_argument(
        "--out", type=Path, default=Path("models/quick"), help="default: %(default)s"
    )
    quick.set_defaults(command=_quick)

    oil = commands.add_parser("oil", help="train a model of breakdown voltage")
    oil.add_argument("--data", type=Path, required=True, help="CSV with unit, bdv_kv and water_ppm")
    oil.add_argument(
        "--credit", help="whose data it is, for the manifest; default: the file's name"
    )
    oil.add_argument("--encoding", default="utf-8-sig", help="of the table; default: UTF-8")
    oil.add_argument("--out", type=Path, default=Path("models/oil"), help="default: %(default)s")
    oil.set_defaults(command=_oil)

    evaluate = commands.add_parser("evaluate", help="score a model on fresh solver runs")
    evaluate.add_argument("kind", choices=["resistor"])
    evaluate.add_argument("--model", default="reference", help="a bundled name or a folder")
    evaluate.add_argument("--cases", type=_count, default=500, help="default: %(default)s")
    evaluate.add_argument("--day", action="store_true", help="24 hours and 30 closings a case")
    evaluate.add_argument("--json", action="store_true")
    evaluate.set_defaults(command=_evaluate)

    for command in (resistor, oil, evaluate):
        command.add_argument("--seed", type=_seed, default=0, help="default: %(default)s")
    arguments = parser.parse_args(argv)
    return exit_code(lambda: arguments.command(arguments))


def _resistor(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.resistor.heat_run import PAPER_K, heat_run_k, reference_stack
    from bayguard_trainer.resistor.train import Effort, train

    arguments.out.mkdir(parents=True, exist_ok=True)  # fail now, not after the training
    stack = reference_stack()
    print(f"Heat run, fitted: {heat_run_k(stack).round(2)} K; published: {PAPER_K} K", flush=True)
    _report(train(arguments.out, stack, arguments.seed, Effort()).errors)
    print(f"Wrote {arguments.out}")


def _quick(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.resistor.quick import build

    build(arguments.out)
    print(f"Wrote {arguments.out}")


def _oil(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.oil import lab
    from bayguard_trainer.oil.train import train

    results = lab.read(arguments.data, arguments.encoding)
    _report(
        train(
            arguments.out, results, arguments.credit or arguments.data.name, arguments.seed
        ).errors
    )
    print(f"Wrote {arguments.out}")


def _evaluate(arguments: argparse.Namespace) -> None:
    from bayguard.models.resistor import ResistorModel
    from bayguard.models.runner import locate
    from bayguard_trainer.resistor import duty
    from bayguard_trainer.resistor.evaluate import Truth
    from bayguard_trainer.resistor.heat_run import reference_stack
    from bayguard_trainer.resistor.solver import Solver

    model = ResistorModel.load(locate(arguments.model, Path()))
    draw = duty.day if arguments.day else duty.one_closing
    cases = draw(duty.stream("fresh", arguments.seed), arguments.cases)
    figures = Truth.solve(Solver(reference_stack()), cases).score(model)
    if arguments.json:
        print(json.dumps(figures))
    else:
        _report({draw.__name__: figures})


def _report(errors: Mapping[str, Mapping[str, float]]) -> None:
    for case, figures in errors.items():
        print(f"{case:<30}", *(f"{name} {value:g}" for name, value in figures.items()), sep="  ")


def _count(text: str) -> int:
    if not 1 <= int(text) <= 20_000:
        raise argparse.ArgumentTypeError("must be from 1 to 20000")
    return int(text)


def _seed(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError("must not be negative")
    return int(text)
