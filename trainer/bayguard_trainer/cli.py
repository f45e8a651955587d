"""The options of the `bayguard-train` command."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from bayguard.errors import exit_code
from bayguard.tables.options import add_table_options
from bayguard_trainer import commands


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    return exit_code(lambda: getattr(commands, f"run_{arguments.command}")(arguments))


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="bayguard-train", description="Produce and score bayguard's models."
    )
    subcommands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, help: str) -> argparse.ArgumentParser:
        return subcommands.add_parser(name, help=help, description=help)

    resistor = add("resistor", help="train the model of a resistor stack")
    resistor.add_argument("--spec", type=Path, help="a TOML file; default: the paper's stack")
    resistor.add_argument("--print-spec", action="store_true", help="print that one, to edit")
    resistor.add_argument(
        "--out", type=Path, default=Path("models/resistor"), help="default: %(default)s"
    )
    resistor.add_argument(
        "--lean", action="store_true", help="a quicker model, for stacks that cool slowly"
    )

    quick = add("quick", help="write the bench's quick-cooling test model")
    quick.add_argument(
        "--out", type=Path, default=Path("models/quick"), help="default: %(default)s"
    )

    oil = add("oil", help="train a fleet's model of breakdown voltage")
    insulator = add("insulator", help="train a model of flashover voltage")
    for name, command in (("oil", oil), ("insulator", insulator)):
        command.add_argument("--credit", help="whose data it is; default: the file's name")
        command.add_argument(
            "--out", type=Path, default=Path("models", name), help="default: %(default)s"
        )

    arc = add("arc", help="train a model of the arc between opening contacts")
    _arc_options(arc)

    weibull = add("weibull", help="analyse repeated breakdowns of oil samples")
    weibull.add_argument("--plot", type=Path, metavar="FILE", help="draw it, as PNG, SVG or PDF")
    weibull.add_argument("--json", action="store_true", help="print JSON")

    evaluate = add("evaluate", help="score a model on fresh solver runs")
    evaluate.add_argument("kind", choices=["resistor"], help="of model")
    evaluate.add_argument("--model", default="reference", help="a bundled name or a folder")
    evaluate.add_argument("--cases", type=_count, default=500, help="default: %(default)s")
    evaluate.add_argument("--day", action="store_true", help="24 hours and 30 closings a case")
    evaluate.add_argument("--json", action="store_true", help="print JSON")

    study = add("study", help="run a paper's comparison again")
    study.add_argument(
        "name",
        choices=["resistor", "coati", "mesh", "oil", "insulator", "arc"],
        help="of the study",
    )
    study.add_argument(
        "--plot",
        type=Path,
        default=Path("convergence.png"),
        metavar="FILE",
        help="for the oil study's curves; default: %(default)s",
    )
    study.add_argument("--quick", action="store_true", help="scaled down to seconds, as a check")

    for command in (resistor, study):
        command.add_argument("--storage", metavar="URL", help="a database that shares the search")
    for command in (oil, insulator, arc, weibull, study):
        command.add_argument(
            "--data",
            type=Path,
            required=command not in (arc, study),
            metavar="TABLE",
            help="CSV or a workbook",
        )
        add_table_options(command)
    for command in (resistor, oil, insulator, arc, evaluate, study):
        command.add_argument("--seed", type=_seed, default=0, help="default: %(default)s")
    for command in subcommands.choices.values():
        command.add_argument(
            "--device",
            type=_device_name,
            default="auto",
            help="cpu, cuda or cuda:N; default: CUDA if there is any",
        )
    return top


def _arc_options(arc: argparse.ArgumentParser) -> None:
    add = arc.add_argument
    add("--spec", type=Path, help="a TOML file; default: the paper's circuit and contacts")
    add("--out", type=Path, default=Path("models/arc"), help="default: %(default)s")
    add("--cases", type=_count, default=400, help="to solve; default: %(default)s")
    add("--trials", type=_count, default=50, help="of the search; default: %(default)s")
    add("--case", metavar="D,H,GAP,BREAKING", help="in mm and ms, for --draw or --measure")
    add = arc.add_argument_group("instead").add_mutually_exclusive_group().add_argument
    add("--print-spec", action="store_true", help="print the paper's spec, to edit")
    add("--from", dest="base", metavar="MODEL", help="fine-tune that model on --data")
    add("--draw", type=Path, metavar="FILE", help="solve one case, and draw it as PNG, SVG or PDF")
    add("--measure", type=Path, metavar="WAVEFORM", help="time, voltage and current to a row")


def _device_name(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", text):
        raise argparse.ArgumentTypeError("must be auto, cpu, cuda or cuda:N")
    return text


def _count(text: str) -> int:
    if not 1 <= int(text) <= 20_000:
        raise argparse.ArgumentTypeError("must be from 1 to 20000")
    return int(text)


def _seed(text: str) -> int:
    if not 0 <= int(text) < 1 << 32:
        raise argparse.ArgumentTypeError("must be from 0 to 4294967295")
    return int(text)
