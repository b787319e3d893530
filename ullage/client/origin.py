"""Where this installation came from, and which version it is."""

import json
from importlib.metadata import distributions

UNKNOWN = "REPOSITORY_URL"


def installed_version() -> str:
    """With the commit, if pip installed it from git, since many commits share a number."""
    for installed in (*distributions(name="ullage"), *distributions(name="ullage-sender")):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id", "")[:7]
        return f"{installed.version} ({commit})" if commit else installed.version
    return ""


def repository_url(package: str) -> str:
    """As pip recorded it, if it installed the package from a git host."""
    for installed in distributions(name=package):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin and not origin["url"].startswith("file:"):
            return str(origin["url"])
    return UNKNOWN
