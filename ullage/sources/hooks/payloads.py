"""Turning one hook's JSON into events. They are built field by field, so no text gets into one."""

from ullage.json_fields import Json, folder_name, mapping, mappings, name
from ullage.wire import MAX_TOKENS

MOST_SUBAGENTS = 64

_QUESTIONS = ("AskUserQuestion", "request_user_input")
_OUTCOMES = {"Stop": "completed", "StopFailure": "failed", "Interrupt": "cancelled"}
_REMINDERS = {"permission_prompt": "permission", "elicitation_dialog": "question"}
_PLAIN = {"SessionEnd": "exit", "UserPromptSubmit": "prompt", "PreCompact": "compacting"}


def events_of(agent: str, payload: Json, at: str) -> list[Json]:
    session, subagent = name(payload.get("session_id")), name(payload.get("agent_id"))
    # Claude Code's own helpers, such as its summariser, have an id and no type.
    if not session or (subagent and payload.get("agent_type") == ""):
        return []
    names = {"agent": agent, "project": name(folder_name(payload.get("cwd")))}
    common = {"type": "signal", "session": session, "at": at, **names}
    signals = _signals(agent, payload)
    if not subagent:
        own = [one for one in signals if not one["signal"].startswith("subagent")]
        return [_given(common | _model(payload) | signal) for signal in own]

    from ullage.names import joined  # It loads OpenSSL, which most hooks can do without.

    # As the parsers of transcripts name it.
    child = joined(f"{session}:subagent:{subagent}") if agent == "codex" else subagent
    opened = {"type": "open", "id": "hook", "parent": session, "secondhand": True, "restore": False}
    for_child = [mine for signal in signals for mine in _as_its_own(signal)]
    events = [common | {"session": child} | one for one in [opened] * bool(for_child) + for_child]
    events += [common | {"subagent": subagent} | one for s in signals for one in _as_parents(s)]
    return [_given(event) for event in events]


def _signals(agent: str, payload: Json) -> list[Json]:
    tool = name(payload.get("tool_name"))
    use = {"tool": tool, "call": name(payload.get("tool_use_id"))}
    match event := name(payload.get("hook_event_name")):
        case "SessionStart":
            return _start(agent, payload.get("source"))
        # Codex asks a question with no permission request.
        case "PreToolUse" | "PermissionRequest" if tool in _QUESTIONS and (
            agent == "codex" or event == "PermissionRequest"
        ):
            return [{"signal": "ask", "reason": "question", **use}]
        case "PermissionRequest":
            return [{"signal": "ask", "reason": "permission", **use}]
        case "PreToolUse":
            return [{"signal": "tool", **use}]
        case "PostToolUseFailure" if payload.get("is_interrupt") is True:
            return [{"signal": "stop", "outcome": "cancelled"}]
        case "PostToolUse" | "PostToolUseFailure":
            return [{"signal": "tool_done", **use}]
        case "Stop" | "StopFailure" | "Interrupt":
            stop = {"signal": "stop", "outcome": _OUTCOMES[event], "subagents": _running(payload)}
            return [stop | _cause(payload)]
        case "Notification":
            return _notification(name(payload.get("notification_type")))
        case "SubagentStart":
            return [{"signal": "subagent_start"}]
        case "SubagentStop":
            return [{"signal": "subagent_stop", "subagents": _running(payload)}]
        case "PostCompact" if payload.get("trigger") == "manual":
            return [{"signal": "stop", "outcome": "completed"}]
        case "PostCompact":
            return [{"signal": "compacted"}]
    return [{"signal": _PLAIN[event]}] if event in _PLAIN else []


def _start(agent: str, source: object) -> list[Json]:
    if agent == "codex":  # It comes only once a prompt has been sent.
        return [*([] if source == "compact" else [{"signal": "found"}]), {"signal": "tool"}]
    return [{"signal": "alive" if source == "compact" else "start"}]


def _notification(kind: str | None) -> list[Json]:
    if kind == "idle_prompt":  # The only word of an interruption from older versions.
        return [{"signal": "stop"}]
    return [{"signal": "remind", "reason": _REMINDERS[kind]}] if kind in _REMINDERS else []


def _cause(payload: Json) -> Json:
    if payload.get("error") != "rate_limit":
        return {}
    from ullage.sources.claude_code.quotas import says_used_up  # Hooks must start quickly.

    return {"out_of_quota": says_used_up(payload.get("last_assistant_message")) or None}


def _running(payload: Json) -> list[str] | None:
    """A command left running in the background, such as a web server, holds up no turn."""
    if not isinstance(tasks := payload.get("background_tasks"), list):
        return None
    subagents = (task for task in mappings(tasks) if task.get("type") == "subagent")
    ids = (name(t.get("id")) for t in subagents if t.get("status") in ("running", "pending", None))
    return list(filter(None, ids))[:MOST_SUBAGENTS]


def _as_its_own(signal: Json) -> list[Json]:
    match signal["signal"]:
        case "subagent_start":
            return [{"signal": "found"}, {"signal": "prompt"}]
        case "subagent_stop":
            return [{"signal": "stop", "outcome": "completed"}]
        case "ask" | "remind":
            return []  # It is the session that waits, since the prompt is in its terminal.
    return [signal | {"subagents": None}]


def _as_parents(signal: Json) -> list[Json]:
    if signal["signal"] in ("stop", "exit"):
        return [{"signal": "subagent_stop"}]
    if signal["signal"] in (
        "tool",
        "tool_done",
        "ask",
        "remind",
        "subagent_start",
        "subagent_stop",
    ):
        return [signal]
    return []


def _model(payload: Json) -> Json:
    model = name(payload.get("model"))
    size = mapping(payload.get("context_window")).get("context_window_size")
    return {
        "model": model,
        "provider": "anthropic" if model and model.startswith("claude-") else None,
        "agent_size": size if type(size) is int and 0 < size <= MAX_TOKENS else None,
    }


def _given(event: Json) -> Json:
    return {field: value for field, value in event.items() if value is not None}
