"""Reading a row's id from text."""


def row_id(text: str) -> int | None:
    """None for what is no number, or too long for the database to compare."""
    return int(text) if text.isdecimal() and len(text) < 19 else None
