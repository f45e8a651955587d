"""How to reach the broker. Secrets stay in their files, so no error or log can quote one."""

import ipaddress
from typing import Literal, Self

from pydantic import Field, model_validator

from bayguard.config.common import LocalPath, Section


class TlsSettings(Section):
    ca_file: LocalPath | None = None  # the system's authorities without it
    cert_file: LocalPath | None = None
    key_file: LocalPath | None = None

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("Needs the cert_file for its key_file")
        return self


class MqttSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int | None = Field(None, ge=1, le=65535)
    protocol: Literal["5", "3.1.1"] = "5"
    username: str | None = Field(None, min_length=1)
    password_file: LocalPath | None = None
    tls: TlsSettings | None = None

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)

    @property
    def exposes_password(self) -> bool:
        return bool(self.password_file) and not (self.tls or _is_loopback(self.host))

    @model_validator(mode="after")
    def _keeps_its_password(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("Needs the username for its password_file")
        if self.exposes_password:
            raise ValueError("Needs tls, or the password would cross the network in the clear")
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
