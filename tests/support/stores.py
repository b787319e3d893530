"""The recorded stores of opencode, goose, Gemini CLI and Qwen Code."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from tests.support import DATA
from tests.support.transcripts import events_in, rows_of
from ullage.sources.acp import Translator
from ullage.sources.agents import records_in, start_reading

STORES = DATA / "stores"
AGENTS = ["opencode", "goose", "gemini", "qwen"]


def restored(name, target):
    """As the agent left its data folder."""
    ours = shutil.ignore_patterns("truth.json", "acp.jsonl")
    for dump in shutil.copytree(STORES / name, target, ignore=ours).rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(""))) as database:
            database.executescript(dump.read_text())
            database.execute("PRAGMA journal_mode=WAL")
        dump.unlink()
    return target


def database_in(folder):
    return next(folder.rglob("*.db"))


def writing_to(folder):
    return closing(sqlite3.connect(database_in(folder), isolation_level=None, timeout=0))


def truth(agent):
    return json.loads((STORES / agent / "truth.json").read_text())


def stored_events(folder):
    files = (found.path for found in records_in([folder]))
    return [event for path in files if start_reading(path) for event in events_in(path)]


def tapped_events(name):
    """At the recording's times, where it has them."""
    events, translator, stamp = [], Translator(), {}
    for frame in rows_of(STORES / name / "acp.jsonl"):
        if frame["message"].get("method") == "initialize":  # Another process.
            events += (stamp | event for event in translator.finish())
            translator = Translator()
        if "t" in frame:
            stamp = {"at": datetime.fromtimestamp(frame["t"], UTC).isoformat()}
        events += (stamp | event for event in translator.feed(frame["from"], frame["message"]))
    return events + [stamp | event for event in translator.finish()]
