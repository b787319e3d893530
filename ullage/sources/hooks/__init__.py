"""The hooks of Claude Code and Codex. It is loaded at every step of an agent, so it stays light."""

_SHARED = (
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "Interrupt",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
)

EVENTS: dict[str, tuple[str, ...]] = {
    "claude-code": (*_SHARED, "PostToolUseFailure", "Notification", "StopFailure"),
    "codex": _SHARED,
}
"""For each agent, the hook events on which `ullage hook AGENT` should run."""

GUARDED = ("UserPromptSubmit", "PreToolUse")
"""Where `ullage guard` can stop either agent."""
