"""How to reach the broker. Secrets stay in their files, so no error or log can quote one."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bayguard.addresses import is_loopback
from bayguard.config.common import LocalPath, Section


def _credential(path: Path) -> Path:
    """Only root can read the folder `secrets`, and systemd lends the agent a copy of each file."""
    lent = Path(
        os.environ.get("CREDENTIALS_DIRECTORY", os.devnull), f"{path.parent.name}_{path.name}"
    )
    return lent if lent.is_file() else path


Secret = Annotated[LocalPath, AfterValidator(_credential)]


class TlsSettings(Section):
    ca_file: Secret | None = None
    """Who may have signed the broker's certificate; the system's authorities without it."""
    cert_file: Secret | None = None
    """The agent's certificate, in PEM."""
    key_file: Secret | None = None
    """Its unencrypted key, in PEM."""

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("Needs the cert_file for its key_file")
        return self


class MqttSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    """Its name or address."""
    port: int | None = Field(None, ge=1, le=65535)
    """1883 without it, or 8883 with `tls`."""
    protocol: Literal["5", "3.1.1"] = "5"
    """On 3.1.1, a broker's refusal of an event cannot be seen."""
    username: str | None = Field(None, min_length=1)
    """If the broker asks for one."""
    password_file: Secret | None = None
    """Its first line. It needs `tls`, unless the broker is on loopback."""
    tls: TlsSettings | None = None
    """A table, which may be empty. The broker's certificate and name are always checked."""

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)

    @property
    def exposes_password(self) -> bool:
        return bool(self.password_file) and not (self.tls or is_loopback(self.host))

    @model_validator(mode="after")
    def _keeps_its_password(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("Needs the username for its password_file")
        if self.exposes_password:
            raise ValueError("Needs tls, or the password would cross the network in the clear")
        return self
