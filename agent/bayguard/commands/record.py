import json
from argparse import Namespace
from pathlib import Path

from bayguard import config
from bayguard.config.breakers import DEFAULT_ENCODING, BreakerSettings, text_encoding
from bayguard.core.operations import Operation
from bayguard.errors import InputError
from bayguard.sources import comtrade, reader


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config).breaker(arguments.breaker)
    channels, encoding = None, DEFAULT_ENCODING
    if settings.records:
        channels, encoding = settings.records.channels, settings.records.encoding
    try:
        encoding = text_encoding(arguments.encoding or encoding)
    except ValueError as error:
        raise InputError(f"--encoding: {error}") from error
    wanted = arguments.channels.split(",") if arguments.channels else channels
    record = comtrade.read(arguments.record, wanted, encoding)
    operations = reader.operations(record, settings)

    if arguments.json:
        closings = [
            {
                "pole": pole,
                "at_s": round(each.at_s, 6),
                "i2t_a2s": round(each.booked_a2s(settings), 1),
                "doubt": each.doubt,
                "frees": list(operation.idle),
            }
            for operation in operations
            for pole, each in operation.insertions.items()
        ]
        print(json.dumps(closings))
    else:
        _describe(record, operations, settings)
    if arguments.plot is not None:
        try:
            from bayguard.commands._plot import draw
        except ModuleNotFoundError as error:
            raise InputError('--plot needs the extra: pip install "bayguard[plot]"') from error
        file = Path(arguments.plot or f"{arguments.record.stem}.png")
        draw(record, operations, settings, arguments.record.name, file)
        if not arguments.json:
            print(f"Drawn in {file}")


def _describe(record: comtrade.Record, found: list[Operation], settings: BreakerSettings) -> None:
    print(f"Poles A, B and C are channels {', '.join(record.channels)}")
    for operation in found:
        for pole, each in operation.insertions.items():
            note = f" (it {each.doubt}, so at least the design closing)" if each.doubt else ""
            booked_a2s = each.booked_a2s(settings)
            print(f"Pole {pole} closes at {each.at_s:.4f} s: {booked_a2s:.0f} A²s{note}")
        if operation.idle:
            print(f"Poles {' and '.join(operation.idle)} take no part")
    if not found:
        print("No closing")
