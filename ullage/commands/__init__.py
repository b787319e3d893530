"""The commands that run beside an agent."""
