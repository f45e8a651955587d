"""The read-only Modbus server."""

from typing import Annotated

from pydantic import Field, IPvAnyNetwork

from bayguard.config.common import Address, Section

Slots = Annotated[list[str], Field(max_length=49)]  # of assets; "" keeps a place free


class ScadaSettings(Section):
    listen: Address
    allow: list[IPvAnyNetwork] | None = None
    max_clients: int = Field(4, ge=1, le=16)
    idle_s: float = Field(60, gt=0, le=3600)
    breakers: Slots | None = None
    transformers: Slots | None = None
    insulators: Slots | None = None
