"""Claude Code: its transcripts and its status line, which loads this at every step."""
