"""What a user can say about a table that it does not say itself."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from typing import NamedTuple, Self


class Options(NamedTuple):
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    decimal: str | None = None
    columns: Mapping[str, str] = {}  # their heading, by our name
    units: Mapping[str, str] = {}

    @classmethod
    def given(cls, arguments: Namespace) -> Self:
        pairs = dict(arguments.column), dict(arguments.unit)
        return cls(arguments.encoding, arguments.sheet, arguments.decimal, *pairs)


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table").add_argument
    for option, form, purpose in (
        ("--column", "NAME=HEADING", "your heading for one of our columns"),
        ("--unit", "NAME=UNIT", "a column's unit, whatever its heading says"),
    ):
        add(option, type=_pair, action="append", default=[], metavar=form, help=purpose)
    add("--sheet", help="of a workbook; default: the only one that has the columns")
    add("--decimal", choices=[".", ","], metavar="MARK", help="if the numbers do not show it")
    add("--encoding", default=Options().encoding, help="of a CSV file; default: UTF-8")


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value.strip()):
        raise ArgumentTypeError("needs our name, an equals sign, and yours")
    return name.strip().lower(), value.strip()
