"""What each subcommand does. Each imports its own, slow, libraries."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bayguard.errors import InputError
from bayguard.tables.options import Options

if TYPE_CHECKING:
    import torch


def run_arc(arguments: argparse.Namespace) -> None:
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


def run_resistor(arguments: argparse.Namespace) -> None:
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


def run_study(arguments: argparse.Namespace) -> None:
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


def run_quick(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.resistor.quick import build

    _device(arguments)  # it is a formula, with nothing to train
    build(arguments.out)
    print(f"Wrote {arguments.out}")


def run_oil(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.oil import lab
    from bayguard_trainer.oil.train import train

    results, units = lab.read(arguments.data, Options.given(arguments))
    lab.require_fleet(arguments.data, units)
    source = arguments.credit or arguments.data.name
    manifest = train(_out(arguments), results, units, source, arguments.seed, _device(arguments))
    _wrote(arguments.out, manifest.errors)


def run_insulator(arguments: argparse.Namespace) -> None:
    from bayguard_trainer.insulator.train import read, train

    tests, source = (
        read(arguments.data, Options.given(arguments)),
        arguments.credit or arguments.data.name,
    )
    manifest = train(_out(arguments), tests, source, arguments.seed, _device(arguments))
    _wrote(arguments.out, manifest.errors)


def run_weibull(arguments: argparse.Namespace) -> None:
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


def run_evaluate(arguments: argparse.Namespace) -> None:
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
