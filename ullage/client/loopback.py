"""Telling this machine's own addresses, which no proxy should be asked for, and those near it."""

from ipaddress import ip_address
from urllib.parse import urlsplit

_LOCAL_NAMES = (".local", ".localhost", ".docker.internal", ".containers.internal")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(url: str) -> bool:
    """On this machine or a private network."""
    try:
        host = urlsplit(url).hostname or ""
        if is_loopback(url) or host == "0.0.0.0" or host.endswith(_LOCAL_NAMES):
            return True
        address = ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_private and not address.is_link_local
