"""Session ids that the integrations and the importer build, and must build alike."""

import hashlib

from ullage.wire import MAX_NAME_LENGTH


def digest(*parts: object) -> str:
    """An id made from content, so that sending the same thing again changes nothing."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def joined(*parts: str) -> str:
    """An id that is too long keeps its end, and a hash of the whole."""
    name = "/".join(parts)
    if len(name) <= MAX_NAME_LENGTH:
        return name
    whole = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
    return f"{whole}/{name[-(MAX_NAME_LENGTH - 33) :]}"
