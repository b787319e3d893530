"""Reading the token from an `Authorization` header."""

from urllib.parse import unquote


def bearer_secret(header: str) -> str:
    """Empty if there is none.

    OpenTelemetry's variables spell the space `%20`, and Claude Code sends that as it stands.
    No token holds a percent sign, so decoding changes none.
    """
    scheme, _, secret = unquote(header).partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
