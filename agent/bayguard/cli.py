"""The `bayguard` command. A subcommand's module is imported only when it runs."""

import argparse
import datetime
import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from bayguard import __version__
from bayguard.errors import exit_code
from bayguard.tables.options import add_table_options

CONFIG = "the configuration, in TOML"


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's pool would only cost memory
    arguments = parser().parse_args(argv)
    return exit_code(
        lambda: import_module(f"bayguard.commands.{arguments.command}").main(arguments)
    )


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="bayguard",
        description="Permits a breaker to close only when its closing resistor can take it.",
        epilog="Exit codes: 0 success, 1 a check failed, 2 bad input.",
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, configured: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        if configured:
            added.add_argument("--config", type=Path, required=True, metavar="FILE", help=CONFIG)
        return added

    demo = command("demo", "watch the agent in a simulated substation", configured=False)
    demo.add_argument("--keep", action="store_true", help="go on running, to look at its page")
    init = command("init", "write a commented configuration, and its schema", configured=False)
    init.add_argument(
        "file", type=Path, nargs="?", default=Path("bayguard.toml"), help="default: %(default)s"
    )
    command("run", "run the agent; SIGHUP reloads its configuration")
    command("reload", "have the running agent take its configuration and models again")
    _models_options(command("models", "list, check, install or roll back models", configured=False))

    check = command("check", "check the configuration and models, and show what the ratings mean")
    check.add_argument("--live", action="store_true", help="also read every point once")

    commission = command("commission", "declare that a breaker has been idle and is at ambient")
    commission.add_argument("breaker", help="its id")
    commission.add_argument("--force", action="store_true", help="despite a recent closing")

    bypass = command("bypass", "permit closing for a while, whatever the interlock says")
    bypass.add_argument("breaker", help="its id")
    span = bypass.add_mutually_exclusive_group(required=True)
    span.add_argument("--minutes", type=float, help="up to 480")
    span.add_argument("--end", action="store_true", help="end it early")
    bypass.add_argument("--reason", help="why; needed with --minutes")

    alarm = command("alarm", "acknowledge, shelve or unshelve an alarm")
    alarm.add_argument("action", choices=["acknowledge", "shelve", "unshelve"], help="what to do")
    alarm.add_argument("asset", help="a breaker, transformer or insulator, or agent")
    alarm.add_argument("alarm", help="its name, as status shows it")
    alarm.add_argument("--minutes", type=float, help="to shelve it for, up to 1440")

    _lab_options(lab := command("lab", "enter a laboratory's results for oil or pollution"))

    for order in (commission, bypass, alarm, lab):
        order.add_argument("--by", required=True, metavar="NAME", help="who answers for it")

    status = command("status", "show the running agent's permits, temperatures and alarms")
    history = command("history", "show what happened, and who did what")
    history.add_argument("--asset", help="only this asset, or agent")
    history.add_argument("--people", action="store_true", help="only what people did")
    history.add_argument(
        "--last", type=int, metavar="N", help="0 for all; default: 50, or all as CSV"
    )
    history.add_argument("--csv", action="store_true", help="print the events as CSV")
    history.add_argument("--trends", action="store_true", help="temperatures and estimates, as CSV")

    _bench_options(command("bench", "test an agent in a simulated bay", configured=False))
    schemas = command(
        "schemas", "write JSON Schemas of payloads and configuration", configured=False
    )
    schemas.add_argument("folder", type=Path, help="to write them in")

    replay = command("replay", "run the decisions on a file of events, in virtual time")
    replay.add_argument("events", type=Path, metavar="EVENTS.jsonl", help="readings and waveforms")

    record = command("record", "list the closings in a COMTRADE record")
    record.add_argument("breaker", help="whose ratings apply")
    record.add_argument("record", type=Path, help="a CFG, CFF or zip file")
    record.add_argument(
        "--channels", metavar="A,B,C", help="numbers from 1, or names; default: the phase currents"
    )
    record.add_argument("--encoding", help="of the text; default: the breaker's, or else UTF-8")
    record.add_argument(
        "--plot", nargs="?", const="", metavar="FILE", help="draw it, as PNG, SVG or PDF"
    )
    command("registers", "print the SCADA server's register map as CSV")

    predict = command("predict", "print a table as CSV, with estimates added", configured=False)
    predict.add_argument("kind", choices=["oil", "insulator", "arc"], help="of model")
    predict.add_argument("table", type=Path, metavar="TABLE", help="CSV or a workbook")
    predict.add_argument("--model", help="a model's folder; default: the bundled one")
    add_table_options(predict)

    for reporter in (check, status, history, record):
        reporter.add_argument("--json", action="store_true", help="print JSON")
    return top


def _models_options(models: argparse.ArgumentParser) -> None:
    actions = models.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, purpose in {
        "list": "show the bundled models, and those of a configuration",
        "check": "the same, but exit with 1 if one fails",
        "install": "put a model in use as models/NAME, beside the configuration",
        "rollback": "return to the version of models/NAME before this one",
    }.items():
        add = actions.add_parser(name, help=purpose, description=purpose).add_argument
        changes = name in ("install", "rollback")
        add("--config", type=Path, required=changes, metavar="FILE", help=CONFIG)
        if changes:
            add("name", metavar="NAME", help="letters, digits, _ and -")
        else:
            add("--json", action="store_true", help="print JSON")
        if name == "install":
            add("source", metavar="MODEL", help="a folder from the trainer, or a bundled name")
        elif name == "check":
            add("models", nargs="*", metavar="MODEL", help="folders or bundled names; default: all")


def _lab_options(lab: argparse.ArgumentParser) -> None:
    def date(text: str) -> datetime.date:
        return datetime.date.fromisoformat(text)

    lab.add_argument("asset", help="a transformer or an insulator")
    lab.add_argument(
        "--date", type=date, metavar="YYYY-MM-DD", help="of the sample; default: today"
    )
    add = lab.add_argument_group("a transformer's oil").add_argument
    for option, meaning in (
        ("--bdv-kv", "breakdown voltage, by IEC 60156"),
        ("--water-ppm", "in that sample; default: the sensor's reading"),
        ("--copper-ppm", "in mg/kg"),
        ("--iron-ppm", "in mg/kg"),
        ("--acidity-mg-koh-g", "neutralisation value"),
        ("--service-years", "the oil's age"),
    ):
        add(option, type=float, metavar="N", help=meaning)
    add("--purified", action="store_const", const=1, help="earlier breakdown tests lapse")
    add = lab.add_argument_group("an insulator's pollution").add_argument
    add("--esdd-mg-cm2", type=float, metavar="N", help="equivalent salt deposit density")
    add("--nsdd-mg-cm2", type=float, metavar="N", help="non-soluble deposit density")
    add("--washed", action="store_true", help="enters zero for both")


def _bench_options(bench: argparse.ArgumentParser) -> None:
    add = bench.add_argument
    add("scenarios", nargs="*", help="files, folders or bundled names; default: all bundled ones")
    add("--out", type=Path, default=Path("bench-report"), metavar="DIR", help="for the reports")
    add("--io", choices=["tcp", "rtu"], default="tcp", help="the link of the counter and permit")
    add("--slack-s", type=float, default=0, metavar="S", help="added to every deadline")
    add("--agent", metavar="COMMAND", help="starts the agent; default: this bayguard")

    add = bench.add_argument_group("an agent on a real gateway").add_argument
    add("--gateway", metavar="HOST:PORT", help="the broker that it uses")
    add("--listen", metavar="HOST:PORT", help="where it reaches this bench by Modbus TCP")
    add("--serial", metavar="PORT", help="this bench's serial port, for Modbus RTU")
    add("--gateway-serial", metavar="PORT", help="the gateway's end of it; default: the same name")
    add("--credentials", type=Path, metavar="FILE", help="a TOML file with this bench's [mqtt]")
    add("--control", metavar="COMMAND", help="is run with start, stop, kill, freeze or thaw")
    add("--print-config", action="store_true", help="print the configuration that it must run")
