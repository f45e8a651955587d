"""The read-only Modbus server."""

from typing import Annotated

from pydantic import Field, IPvAnyNetwork

from bayguard.config.common import Address, Section

Slots = Annotated[list[str], Field(max_length=49)]  # of assets; "" keeps a place free


class ScadaSettings(Section):
    listen: Address
    """As "host:port"."""
    allow: list[IPvAnyNetwork] | None = None
    """Addresses or networks; anyone without it. Modbus has no authentication."""
    max_clients: int = Field(4, ge=1, le=16)
    """Any more are disconnected."""
    idle_s: float = Field(60, gt=0, le=3600)
    """A client that is silent for this long is disconnected."""
    breakers: Slots | None = None
    """Up to 49, in the order of their blocks; "" keeps a place free. Required for two or more."""
    transformers: Slots | None = None
    """Likewise."""
    insulators: Slots | None = None
    """Likewise."""
