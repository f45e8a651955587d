"""pymodbus unpacks a reply register by register, checks each, and spells them all out for a log
that is off: a fifth of the cost of a poll. Importing this module puts these in its place."""

import struct

from pymodbus.pdu import DefinePDU, ModbusPdu
from pymodbus.pdu.data_message import PDUreadHoldingRegisters


@DefinePDU.add
class ReadHolding(PDUreadHoldingRegisters):
    __str__ = ModbusPdu.__str__

    def from_bytes(self, data: bytes) -> str | None:
        if self.is_request or not data[2] or data[2] % 2 or data[2] != len(data) - 3:
            return super().from_bytes(data)
        self.count = data[2] // 2
        self.registers = list(struct.unpack_from(f">{self.count}H", data, 3))
        return None


@DefinePDU.add
class ReadInput(ReadHolding):
    function_code = 4
