"""The files in which Claude Code and Codex record their sessions, read as events."""
