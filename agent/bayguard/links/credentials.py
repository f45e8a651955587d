"""Reads the files that prove who the broker and the agent are."""

import ssl
from pathlib import Path

from bayguard.config.broker import TlsSettings
from bayguard.errors import InputError


def tls_context(tls: TlsSettings) -> ssl.SSLContext:
    """It always checks the broker's certificate, and the name in it."""
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        key = "cert_file and key_file"
        if tls.cert_file:  # an encrypted key fails, where it would prompt
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except OSError as error:
        raise InputError(f"mqtt.tls: cannot use {key}: {error}") from error
    return context


def password(path: Path) -> bytes:
    """The first line, as bytes: a decoding error would quote it."""
    try:
        return b"".join(path.read_bytes().splitlines()[:1])
    except OSError as error:
        raise InputError(f"mqtt.password_file: {error}") from error
