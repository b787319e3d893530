"""Where Claude Code keeps its transcripts."""

import os
from pathlib import Path

from ullage.sources.claude_code.transcript import ClaudeCode
from ullage.sources.records.jsonl import JsonlStore


def _folders() -> list[Path]:
    home = Path.home()
    chosen = [one.strip() for one in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",")]
    roots = [Path(one) for one in chosen if one] or [home / ".claude", home / ".config/claude"]
    return [root / "projects" for root in roots]


STORE = JsonlStore(ClaudeCode, _folders)
