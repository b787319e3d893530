import json
import shutil

import pytest

from tests.support import DATA
from ullage.sources.agents import STORES, records_in, start_reading

SAMPLES = DATA / "transcripts"
CLAUDE, INTERACTIVE = "claude_code_2.1.358", "claude_code_2.1.358_interactive"
CODEX, OLD_CODEX = "codex_0.177.3", "codex_0.130.0"
A, B, C = (f"{c * 8}-0000-4000-8000-00000000000{n}" for n, c in enumerate("abc", 1))


def sample(name):
    return [found.path for found in records_in([SAMPLES / name])]


def copy_of(name, target):
    return shutil.copytree(SAMPLES / name, target, ignore=shutil.ignore_patterns("truth.json"))


def events_in(path):
    problems = []
    events = [e for some in start_reading(path).read(path, problems.append) for e in some]
    assert problems == []
    return events


def report(name):
    """The files of a fault that people have reported of other tools."""
    return [found.path for found in records_in([DATA / "reports" / name])]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def of_type(kind, events):
    return [event for event in events if event["type"] == kind]


def events_row_by_row(path, rows):
    """As a watcher gets them that saves and loads its place after every row."""
    events, cursor = [], None
    for count in range(len(rows)):
        written(path, *rows[: count + 1])
        if cursor := cursor or start_reading(path):
            cursor.expect_more()
            events += (e for some in cursor.read(path, pytest.fail) for e in some)
            store = next(store for store in STORES if store.name == cursor.store_name)
            cursor = store.load(json.loads(json.dumps(cursor.dump())))
    return events


def reply(
    key, tokens, second, session=A, stop="end_turn", output=10, model="claude-sonnet-4-6", **row
):
    usage = {"input_tokens": tokens, "output_tokens": output}
    message = {"id": key, "model": model, "stop_reason": stop, "usage": usage}
    return claude_row("assistant", second, session, message=message, **row)


def claude_row(kind, second, session=A, **fields):
    stamp = f"2026-01-01T00:00:{second:02}.000Z"
    return {"type": kind, "sessionId": session, "timestamp": stamp, "cwd": "/home/x/shop", **fields}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def written(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(lines(*rows))
    return path
