"""The `bayguard-train` command. Each subcommand imports its own, slow, libraries."""

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bayguard.errors import InputError, exit_code
from bayguard.tables.options import Options, add_table_options

if TYPE_CHECKING:
    import torch


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="bayguard-train", description="Produce and score bayguard's models."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    resistor = commands.add_parser("resistor", help="train the model of a resistor stack")
    resistor.add_argument("--spec", type=Path, help="a TOML file; default: the paper's stack")
    resistor.add_argument("--print-spec", action="store_true", help="print that one, to edit")
    resistor.add_argument(
        "--out", type=Path, default=Path("models/resistor"), help="default: %(default)s"
    )
    resistor.add_argument(
        "--lean", action="store_true", help="a quicker model, for stacks that cool slowly"
    )
    resistor.set_defaults(command=_resistor)

    quick = commands.add_parser("quick", help="write the bench's quick-cooling test model")
    quick.add_argument(
        "--out", type=Path, default=Path("models/quick"), help="default: %(default)s"
    )
    quick.set_defaults(command=_quick)

    oil = commands.add_parser("oil", help="train a fleet's model of breakdown voltage")
    oil.set_defaults(command=_oil)
    insulator = commands.add_parser("insulator", help="train a model of flashover voltage")
    insulator.set_defaults(command=_insulator)
    for name, command in (("oil", oil), ("insulator", insulator)):
        command.add_argument("--credit", help="whose data it is; default: the file's name")
        command.add_argument(
            "--out", type=Path, default=Path("models", name), help="default: %(default)s"
        )

    arc = commands.add_parser("arc", help="train a model of the arc between opening contacts")
    _arc_options(arc)
    arc.set_defaults(command=_arc)

    weibull = commands.add_parser("weibull", help="analyse repeated breakdowns of oil samples")
    weibull.add_argument("--plot", type=Path, metavar="FILE", help="draw it, as PNG, SVG or PDF")
    weibull.add_argument("--json", action="store_true")
    weibull.set_defaults(command=_weibull)

    evaluate = commands.add_parser("evaluate", help="score a model on fresh solver runs")
    evaluate.add_argument("kind", choices=["resistor"])
    evaluate.add_argument("--model", default="reference", help="a bundled name or a folder")
    evaluate.add_argument("--cases", type=_count, default=500, help="default: %(default)s")
    evaluate.add_argument("--day", action="store_true", help="24 hours and 30 closings a case")
    evaluate.add_argument("--json", action="store_true")
    evaluate.set_defaults(command=_evaluate)

    study = commands.add_parser("study", help="run a paper's comparison again")
    study.add_argument("name", choices=["resistor", "coati", "mesh", "oil", "insulator", "arc"])
    study.add_argument(
        "--plot",
        type=Path,
        default=Path("convergence.png"),
        metavar="FILE",
        help="for the oil study's curves; default: %(default)s",
    )
    study.add_argument("--quick", action="store_true", help="scaled down to seconds, as a check")
    study.set_defaults(command=_study)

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
    for command in commands.choices.values():
        command.add_argument(
            "--device",
            type=_device_name,
            default="auto",
            help="cpu, cuda or cuda:N; default: CUDA if there is any",
        )
    arguments = parser.parse_args(argv)
    return exit_code(lambda: arguments.command(arguments))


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


def _arc(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.arc import spec

    if arguments.base and (arguments.spec or not arguments.data):
        raise InputError("--from needs --data, and keeps its model's own spec")
    if arguments.case and not (arguments.draw or arguments.measure):
        raise InputError("--case goes with --draw or --measure")
    described, options = spec.load(arguments.spec or spec.PAPER), Options.given(arguments)
    case = spec.Case.parsed(arguments.case) if arguments.case else None
    if arguments.print_spec:
        print(spec.PAPER.read_text("utf-8"), end="")
    elif arguments.measure:
        from bayguard_trainer.arc.waveform import measure

        row = (case._asdict() if case else {}) | measure(arguments.measure, options, described)
        print(",".join(row), ",".join(f"{each:.5g}" for each in row.values()), sep="\n")
    elif arguments.draw:
        from bayguard_trainer import pages
        from bayguard_trainer.arc.pictures import draw

        pages.save(draw(described, case or described.middle)[0], arguments.draw)
    else:
        from bayguard_trainer.arc import train

        job = train.Job(arguments.seed, _device(arguments), arguments.cases, arguments.trials)
        measured = train.read(arguments.data, options) if arguments.data else None
        if arguments.base and measured:
            manifest = train.fine_tune(_out(arguments), arguments.base, measured, job)
        else:
            manifest = train.train(_out(arguments), described, measured, job)
        _wrote(arguments.out, manifest.errors)


def _resistor(arguments: argparse.Namespace) -> None:
    if arguments.print_spec:
        print(
            Path(__file__).with_name("resistor").joinpath("paper.toml").read_text("utf-8"), end=""
        )
        return
    from bayguard_trainer.resistor import spec
    from bayguard_trainer.resistor.train import Job, train

    described = spec.load(arguments.spec or spec.PAPER)
    job = Job(arguments.seed, _device(arguments), _storage(arguments), arguments.lean)
    _wrote(arguments.out, train(_out(arguments), described, job).manifest.errors)


def _study(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.insulator.train import read
    from bayguard_trainer.oil import lab
    from bayguard_trainer.studies import arc, coati, insulator, mesh, oil, resistor

    device, quick = _device(arguments), arguments.quick
    if (arguments.name in ("oil", "insulator")) != bool(arguments.data):
        raise InputError("--data: the studies oil and insulator need it, and no other takes it")
    if arguments.name == "oil":
        results = lab.read(arguments.data, Options.given(arguments))
        oil.run(oil.QUICK if quick else oil.Protocol(), *results, arguments.seed, arguments.plot)
    elif arguments.name == "insulator":
        tests = read(arguments.data, Options.given(arguments))
        insulator.run(insulator.QUICK if quick else insulator.Protocol(), tests, arguments.seed)
    elif arguments.name == "resistor":
        protocol = resistor.QUICK if quick else resistor.Protocol()
        resistor.run(protocol, arguments.seed, device, _storage(arguments))
    elif arguments.name == "arc":
        arc.run(arc.QUICK if quick else arc.Protocol(), arguments.seed, device)
    elif arguments.name == "coati":
        coati.run(quick, arguments.seed)
    else:
        mesh.run(quick, device)


def _quick(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.resistor.quick import build

    _device(arguments)  # it is a formula, with nothing to train
    build(arguments.out)
    print(f"Wrote {arguments.out}")


def _oil(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.oil import lab
    from bayguard_trainer.oil.train import train

    results, units = lab.read(arguments.data, Options.given(arguments))
    lab.require_fleet(arguments.data, units)
    source = arguments.credit or arguments.data.name
    manifest = train(_out(arguments), results, units, source, arguments.seed, _device(arguments))
    _wrote(arguments.out, manifest.errors)


def _insulator(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.insulator.train import read, train

    tests, source = (
        read(arguments.data, Options.given(arguments)),
        arguments.credit or arguments.data.name,
    )
    manifest = train(_out(arguments), tests, source, arguments.seed, _device(arguments))
    _wrote(arguments.out, manifest.errors)


def _weibull(arguments: argparse.Namespace) -> None:
    from bayguard_trainer import pages
    from bayguard_trainer.oil import weibull

    samples = weibull.read(arguments.data, Options.given(arguments))
    fits = {
        name: {method: weibull.fit(bdv_kv, each) for method, each in weibull.METHODS.items()}
        for name, bdv_kv in samples.items()
    }
    print(json.dumps(weibull.listed(fits)) if arguments.json else weibull.told(fits))
    if arguments.plot:
        pages.save(weibull.plot(samples, fits), arguments.plot)


def _evaluate(arguments: argparse.Namespace) -> None:
    from bayguard.models.resistor import ResistorModel
    from bayguard.models.runner import locate
    from bayguard_trainer.resistor import duty
    from bayguard_trainer.resistor.convergence import longest_step_s
    from bayguard_trainer.resistor.evaluate import Truth
    from bayguard_trainer.resistor.solver import Solver
    from bayguard_trainer.resistor.train import STACK, STACK_FILE

    model = ResistorModel.load(folder := locate(arguments.model, Path()))
    try:
        stack = STACK.validate_json((folder / STACK_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} has no usable {STACK_FILE} to solve: {error}") from error
    draw = duty.day if arguments.day else duty.one_closing
    cases = draw(duty.stream("fresh", arguments.seed), arguments.cases).suited(stack)
    solver = Solver(stack, step_s=longest_step_s(stack), device=_device(arguments))
    figures = Truth.solve(solver, cases).score(model)
    if arguments.json:
        print(json.dumps(figures))
    else:
        _report({draw.__name__: figures})


def _out(arguments: argparse.Namespace) -> Path:
    out: Path = arguments.out
    if out.exists() and not out.is_dir():  # fail now, not after the training
        raise InputError(f"--out: {out} is not a folder")
    return out


def _wrote(folder: Path, errors: Mapping[str, Mapping[str, float]]) -> None:
    from bayguard_trainer.pages import REPORT

    _report(errors)
    print(f"Wrote {folder}; see {folder / REPORT}")


def _report(errors: Mapping[str, Mapping[str, float]]) -> None:
    for case, figures in errors.items():
        print(f"{case:<30}", *(f"{name} {value:g}" for name, value in figures.items()), sep="  ")


def _device(arguments: argparse.Namespace) -> "torch.device":
    from bayguard_trainer.learning.device import choose

    return choose(arguments.device)


def _storage(arguments: argparse.Namespace) -> str | None:
    from bayguard_trainer.learning.search import open_storage

    url: str | None = arguments.storage
    open_storage(url)  # fail now, not after the solving
    return url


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
