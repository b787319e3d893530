"""Cutting a session's time into turns, from stored times alone and not the order of arrival."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

Moment = tuple[datetime, int]
"""A time, and a rank that orders what happens at the same instant."""

INSTANT_START, REPORT, START, CALL, AFTER = range(5)
"""At one instant, a report belongs to the turn that ends and a call to the one that starts."""


class StateMark(NamedTuple):
    at: datetime
    state: str
    secondhand: bool = False


def turn_starts(marks: Iterable[StateMark]) -> list[Moment]:
    """While a sender that hears the agent itself is in a turn, its records start no other."""
    starts: list[Moment] = []
    in_turn = {False: False, True: False}
    for (at, secondhand), together in groupby(
        sorted(marks, key=lambda mark: (mark.at, mark.secondhand)),
        key=lambda mark: (mark.at, mark.secondhand),
    ):
        states = {mark.state for mark in together}
        began_and_ended = {"working", "idle"} <= states and not in_turn[secondhand]
        if "idle" in states:
            in_turn[secondhand] = in_turn[True] = False
        if "working" in states:
            if not (in_turn[False] or in_turn[secondhand]):
                starts.append((at, INSTANT_START if began_and_ended else START))
            in_turn[secondhand] = not began_and_ended
    return starts
