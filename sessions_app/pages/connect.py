"""The exact command and editor settings that connect an agent to this server."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from django.conf import settings

from sessions_app.accounts import server_url

EXAMPLE_AGENT = ["goose", "acp"]
ZED_SETTINGS = """{
  "agent_servers": {
    "goose, metered": {
%s
    }
  }
}"""


@dataclass(frozen=True, slots=True)
class Recipe:
    command: str
    editor_settings: str
    needs_token: bool


def connection_recipe(*, for_staff: bool) -> Recipe:
    """The data folder's token reports as the first admin, whose sessions only staff can see."""
    program, environment = "ullage", {}
    local = for_staff and not settings.ULLAGE_PUBLIC_URL
    if local:
        installed = Path(sys.executable).with_name("ullage")
        program = str(installed) if installed.exists() else program
        if platformdirs.user_data_path("ullage") != settings.ULLAGE_HOME:
            environment["ULLAGE_HOME"] = str(settings.ULLAGE_HOME)
    else:
        environment = {"ULLAGE_URL": server_url(), "ULLAGE_TOKEN": "YOUR_TOKEN"}

    arguments = ["tap", "--", *EXAMPLE_AGENT]
    assignments = [f"{name}={shlex.quote(value)}" for name, value in environment.items()]
    agent = {"type": "custom", "command": program, "args": arguments, "env": environment}
    lines = ",\n".join(f'      "{name}": {json.dumps(value)}' for name, value in agent.items())
    return Recipe(
        command=" ".join([*assignments, shlex.join([program, *arguments])]),
        editor_settings=ZED_SETTINGS % lines,
        needs_token=not local,
    )
