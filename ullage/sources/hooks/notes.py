"""Codex keeps no list of its running sessions, so its hook leaves a note of each for the watcher.

A note has the shape of a file in Claude Code's registry, without a status. It is never sent.
"""

import json
from pathlib import Path

from ullage.client.folder import data_folder, write_private
from ullage.json_fields import Json, mapping
from ullage.names import digest

ANCESTORS_SEARCHED = 4


def folder() -> Path:
    """The watcher makes it, so that no notes are left where none has ever run."""
    return data_folder() / "running"


def path_of(session: object) -> Path:
    return folder() / f"{digest(session)}.json"


def keep(payload: Json) -> None:
    """Raises `OSError` or `ValueError` where there is no note to amend."""
    event, session = payload.get("hook_event_name"), payload.get("session_id")
    path, subagent = path_of(session), payload.get("agent_id")
    if not folder().is_dir():
        return
    if event == "SessionEnd" and not subagent:
        path.unlink(missing_ok=True)
    elif event in ("SessionStart", "UserPromptSubmit") and not subagent:
        if pid := _codex_above():
            places = {"cwd": payload.get("cwd"), "transcript": payload.get("transcript_path")}
            write_private(path, json.dumps({"pid": pid, "sessionId": session, **places}))
    else:
        note, thread = json.loads(path.read_bytes()), subagent or session
        if event == "PermissionRequest":
            write_private(path, json.dumps(note | {"asking": thread} | _request(payload)))
        elif note.get("asking") == thread:
            write_private(path, json.dumps(note | {"asking": None}))


def _request(payload: Json) -> Json:
    import psutil

    # By the clock that dates processes, which on Linux may be a second behind the time of day.
    asked_at = psutil.Process().create_time() * 1000
    return {
        "askedAt": asked_at,
        "command": digest(mapping(payload.get("tool_input")).get("command")),
    }


def _codex_above() -> int | None:
    import psutil  # Most hooks never need it.

    above = psutil.Process().parents()[:ANCESTORS_SEARCHED]
    return next((one.pid for one in above if one.name().lower().startswith("codex")), None)
