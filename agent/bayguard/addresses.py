"""Network addresses, as people write them."""

import ipaddress


def host_and_port(text: object) -> tuple[str, int]:
    host, _, port = str(text).rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError('Should be a host and a port, such as "127.0.0.1:502"')
    return host.strip("[]"), int(port)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
