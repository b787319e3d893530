"""Where this installation came from, for messages that say what to install."""

import json
from importlib.metadata import distributions

UNKNOWN = "REPOSITORY_URL"


def repository_url(package: str) -> str:
    """As pip recorded it, if it installed the package from a git host."""
    for installed in distributions(name=package):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin and not origin["url"].startswith("file:"):
            return str(origin["url"])
    return UNKNOWN
