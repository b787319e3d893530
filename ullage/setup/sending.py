"""Choosing what is sent, and saying so before the first upload."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ullage.client.choices import Choices
from ullage.setup import files, history
from ullage.setup.agents import AGENTS

PROJECTS_LISTED = 30


def with_exclusions(choices: Choices, exclude: Iterable[str], include: Iterable[str]) -> Choices:
    """Raises `ValueError` for an empty name, or for taking back what is not excluded."""
    patterns = dict.fromkeys([*choices.exclude, *map(_pattern, exclude)])
    for given in include:
        if not (found := {given, _pattern(given)} & patterns.keys()):
            listed = ", ".join(patterns) or "nothing"
            raise ValueError(f"{given} is not among the exclusions, which are: {listed}")
        patterns = {pattern: None for pattern in patterns if pattern not in found}
    return replace(choices, exclude=tuple(patterns))


def describe(choices: Choices) -> Iterator[str]:
    yield "token counts, sizes, costs, states, ids, and the names of models, tools and projects"
    yield "how much of a plan's allowance is used"
    yield "never prompts, replies, tools' input or your files"
    yield from summary(choices)


def summary(choices: Choices) -> Iterator[str]:
    yield "titles and git branches too" if choices.titles else "no titles or git branches"
    yield f"history from {choices.since} on" if choices.since else "all history"
    if choices.paths:
        yield "the names of the files that tools use"
    if choices.exclude:
        yield f"nothing from {', '.join(map(files.shown, choices.exclude))}"


def projects(choices: Choices) -> Iterator[str]:
    folders = history.project_folders(agent.store for agent in AGENTS.values())
    for folder in folders[:PROJECTS_LISTED]:
        yield files.shown(folder) + " (excluded)" * choices.excludes(folder)
    if len(folders) > PROJECTS_LISTED:
        yield f"and {len(folders) - PROJECTS_LISTED:,} older ones"
    for pattern in choices.exclude if folders else ():
        if not any(map(Choices(exclude=(pattern,)).excludes, folders)):
            yield f"(none of these matches {files.shown(pattern)})"


def _pattern(given: str) -> str:
    """A bare name stays one, and a path is made whole, since senders run in other folders."""
    if not given.strip():
        raise ValueError("an exclusion needs a folder or its name")
    path = Path(os.path.expanduser(given))  # noqa: PTH111
    is_name = len(path.parts) == 1 and not given.startswith(("./", ".\\")) and given != ".."
    if given.startswith("*") or (is_name and not path.is_absolute()):
        return given.rstrip("/\\")
    return os.path.abspath(path)  # noqa: PTH100
