"""Every way to cut a file into rows of text: one for each separator, or for each sheet."""

import contextlib
import csv
import io
import zipfile
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from bayguard.errors import InputError
from bayguard.tables.options import Options

HEAD_ROWS = 50
BLOCK, LONGEST_LINE = 16_384, 100_000  # characters
LARGEST_WORKBOOK_MB = 500  # unpacked
SEPARATORS = ";\t,|"  # a lone column takes the first, so that its decimal commas survive
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

Row = tuple[int, list[str]]  # with the number of its line


class Cut(NamedTuple):
    head: list[Row]
    after: Callable[[int], Iterator[Row]]  # a line
    separator: str = ""
    sheet: str = ""


@contextlib.contextmanager
def cuts(path: Path, options: Options) -> Iterator[list[Cut]]:
    try:
        if path.suffix.lower() in WORKBOOKS:
            yield _sheets(path, options)
        else:
            with _opened(path, options.encoding) as file:
                lines = chain.from_iterable(_blocks(file))
                head = list(islice(lines, HEAD_ROWS))
                yield [_separated(head, lines, each) for each in SEPARATORS]
    except UnicodeError as error:
        raise InputError(
            f"not {options.encoding} text; name its encoding with --encoding"
        ) from error


def _opened(path: Path, encoding: str) -> TextIO:
    try:
        return path.open(encoding=encoding, newline="")
    except LookupError as error:
        raise InputError(f"--encoding: {error}") from error


def _blocks(file: TextIO) -> Iterator[io.StringIO]:
    """Of whole lines. Checking each line's length instead would slow every table."""
    line = 1
    while block := file.read(BLOCK):
        line += block.count("\n")
        if len(rest := file.readline(LONGEST_LINE)) == LONGEST_LINE:
            raise InputError(f"line {line} has over {LONGEST_LINE} characters")
        line += 1
        yield io.StringIO(block + rest, newline="")


def _separated(head: list[str], rest: Iterator[str], separator: str) -> Cut:
    def rows(lines: Iterator[str], skipped: int, strict: bool) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=separator, strict=strict)
        try:
            for cells in reader:
                yield skipped + reader.line_num, cells
        except csv.Error as error:
            raise InputError(
                f"line {skipped + reader.line_num}: check the quotes: {error}"
            ) from error

    return Cut(
        list(rows(iter(head), 0, strict=False)),
        lambda line: rows(chain(head[line:], rest), line, strict=True),
        separator,
    )


def _sheets(path: Path, options: Options) -> list[Cut]:
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    def text(cell: object) -> str:
        if isinstance(cell, float):  # with as many digits as a spreadsheet keeps
            return f"{cell:.15g}".replace(".", options.decimal or ".")
        return cell.value if isinstance(cell, CellError) else str(cell)

    def rows(name: str, skipped: int) -> Iterator[Row]:
        sheet: Any = loaded(name)
        if not sheet.height:
            return iter(())
        numbered = enumerate(sheet.iter_rows(preserve_errors=True), 1)
        return ((n, [*map(text, cells)]) for n, cells in islice(numbered, skipped, None))

    try:
        if _unpacked_mb(path) > LARGEST_WORKBOOK_MB:
            raise InputError(f"unpacks to over {LARGEST_WORKBOOK_MB} MB; save it as CSV")
        book, wanted = CalamineWorkbook.from_path(path), options.sheet
        loaded = lru_cache(1)(partial(book.get_sheet_by_name, load_merged_cells=False))
        if wanted and wanted not in book.sheet_names:
            raise InputError(f"has no sheet {wanted!r}; it has: {', '.join(book.sheet_names)}")
        return [
            Cut(list(islice(rows(name, 0), HEAD_ROWS)), partial(rows, name), sheet=name)
            for name in ([wanted] if wanted else book.sheet_names)
        ]
    except CalamineError as error:
        raise InputError(f"not a workbook that can be read: {error}") from error


def _unpacked_mb(path: Path) -> float:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(each.file_size for each in archive.infolist()) / 1e6
    except zipfile.BadZipFile:  # the oldest kind is not packed
        return path.stat().st_size / 1e6
