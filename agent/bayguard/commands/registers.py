import csv
import sys
from argparse import Namespace

from bayguard import config
from bayguard.errors import InputError
from bayguard.outputs.register_map import LIMITS, REGISTERS, blocks


def main(arguments: Namespace) -> None:
    settings = config.load(arguments.config)
    if not settings.scada:
        raise InputError(f'{arguments.config}: add [scada] with a listen = "host:port" first')
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(
        ["address", "number", "asset", "name", "type", "scale", "unit", "unknown", "meaning"]
    )
    for block in blocks(settings):
        asset = "'" * block.asset.startswith("-") + block.asset  # or a spreadsheet would run it
        for each in REGISTERS[block.kind]:
            address, unknown = block.address + each.offset, f"0x{LIMITS[each.type][2]:X}"
            kind = each.type, each.scale, each.unit, unknown
            number = address + (30_001 if address < 9999 else 300_001)
            table.writerow([address, number, asset, each.name, *kind, each.meaning])
