"""A count in a saved run, which may have passed through a store that writes 500.0 or "500"."""

from typing import Annotated

from pydantic import BeforeValidator, Field


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("is true or false, not a count")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_flag)]
"""For a number that is sent as it is, and so has its range checked as part of an event."""
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
