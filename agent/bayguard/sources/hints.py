"""What else a point's manual may have meant. These are only ever shown, never applied."""

import contextlib
from typing import get_args

from bayguard.config.devices import BIT_TABLES, ModbusPoint, Order
from bayguard.links.modbus import LinkError, ModbusLink
from bayguard.sources.registers import decode

# A manual's number for the first address of each table.
FIRST_NUMBERS = {"discrete": (10_001,), "input": (30_001,), "holding": (40_001,)}


async def hints(point: ModbusPoint, link: ModbusLink) -> list[str]:
    """The nearby settings with which a bad point gives a plausible value."""
    if point.table in BIT_TABLES:
        orders: tuple[str, ...] = (point.order,)
    else:
        orders = get_args(Order) if point.words > 1 else ("ABCD", "BADC")
    firsts = [n for n in FIRST_NUMBERS.get(point.table, ()) if 0 <= point.address - n < 10_000]
    found = []
    for address in (point.address + shift for shift in (0, -1, 1, *(-n for n in firsts))):
        if not 0 <= address <= 65536 - point.words:
            continue
        try:
            words = await link.read(point.table, address, point.words)
        except LinkError:
            continue
        for order in orders:
            changes = [f"address = {address}"] * (address != point.address)
            changes += [f'order = "{order}"'] * (order != point.order)
            with contextlib.suppress(ValueError):
                value = decode(point.model_copy(update={"order": order}), words)
                # Zero is what an unused register holds, in any order.
                if changes and (value or point.table in BIT_TABLES):
                    found.append(
                        (len(changes), f"{' and '.join(changes)} gives {value} {point.unit}")
                    )
    return [text.strip() for _, text in sorted(found, key=lambda each: each[0])]
