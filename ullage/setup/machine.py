"""Telling the server's Machines page what runs here."""

import re
from contextlib import suppress

from ullage.client import api_client, home
from ullage.client.origin import installed_version
from ullage.setup.agents import AGENTS
from ullage.sources.agents import STORES


def describe() -> None:
    """An older server, or one that is away, does without."""
    with suppress(LookupError, OSError, api_client.Unanswered):
        # One that has only just been installed has hooks, and no sessions yet.
        agents = {name for name, agent in AGENTS.items() if agent.settings_files()} | {
            _as_sessions_say(store.name)
            for store in STORES
            if any(folder.expanduser().exists() for folder in store.usual_folders())
        }
        described = {
            "source": home.default_source(),
            "version": installed_version(),
            "agents": sorted(agents),
        }
        api_client.put(home.configured_server(), "machine", described)


def _as_sessions_say(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])| ", "-", name).lower()
