"""`ullage hook`, which an agent runs at each step and waits for.

The agent's model may read what a hook prints, and an exit status can refuse a prompt or a tool.
So whatever goes wrong, it prints nothing and succeeds.
"""

import json
import os
import threading
from contextlib import suppress
from datetime import UTC, datetime

import click

from ullage.client.choices import Choices
from ullage.client.quick_post import report
from ullage.json_fields import Json, mapping, text
from ullage.sources.hooks import EVENTS, notes
from ullage.sources.hooks.payloads import events_of

MAX_INPUT_BYTES = 256 * 1024 * 1024
INPUT_SECONDS = 1.0
"""How long it waits for more of an input that is neither whole nor closed."""


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="AGENT", nargs=-1, type=click.UNPROCESSED)
def hook(arguments: tuple[str, ...]) -> None:
    """Be a hook of AGENT, which is claude-code or codex, and report its state.

    `ullage setup` has the agent run this. It reads the agent's JSON, and prints nothing.
    """
    at = datetime.now(UTC).isoformat()
    with suppress(Exception, KeyboardInterrupt):
        given = read_input()  # Even if it is of no use, or the agent's write would fail.
        if arguments[0] in EVENTS:
            _tell(arguments[0], given, at)


def _tell(agent: str, given: bytes, at: str) -> None:
    payload = parsed(given)
    if is_excluded(payload) or not (events := events_of(agent, payload, at)):
        return
    if agent == "codex":
        with suppress(Exception):
            notes.keep(payload)
    # The agent waits for nothing but a last word, which its container might not outlive.
    report(events, wait=events[-1].get("signal") in ("stop", "exit"))


def parsed(given: bytes) -> Json:
    return mapping(json.loads(given.decode("utf-8-sig", errors="replace"), strict=False))


def is_excluded(payload: Json) -> bool:
    # The agent may have changed into a folder outside its project.
    folders = (text(payload.get("cwd")), os.environ.get("CLAUDE_PROJECT_DIR"))
    return any(map(Choices.load().excludes, folders))


def read_input() -> bytes:
    chunks: list[bytes] = []

    def read() -> None:
        size = 0
        with suppress(OSError):
            while size < MAX_INPUT_BYTES and (chunk := os.read(0, 1024 * 1024)):
                chunks.append(chunk)
                size += len(chunk)

    reader, seen = threading.Thread(target=read, daemon=True), -1
    reader.start()
    while reader.is_alive() and seen != (seen := len(chunks)):
        reader.join(INPUT_SECONDS)
    return b"".join(chunks)
