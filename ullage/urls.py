"""Checking the URLs that operators give."""

from urllib.parse import urlsplit


def has_host(url: str, *schemes: str) -> bool:
    """Whether the URL has one of these schemes, a host, and a usable port if it names one."""
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
