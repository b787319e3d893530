"""The connect page, and the exact commands that connect each kind of agent to this server."""

import json
import shlex
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
from django.conf import settings
from django.utils import timezone

from sessions_app.accounts import server_url
from sessions_app.models import Rejection, Scope, Session, Token
from sessions_app.models.sessions import RECENT
from sessions_app.pages import telemetry
from sessions_app.pages.base import Fragment, LivePage, render_parts
from sessions_app.pages.senders import Troubles
from sessions_app.writing.changes import Changes
from ullage.client import origin
from ullage.client.loopback import is_loopback

EXAMPLE_AGENT = ["goose", "acp"]
PLACEHOLDER = "YOUR_TOKEN"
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
    shell: str = ""
    """`ullage`, with whatever must come before it in a shell."""
    exports: str = ""
    url: str = ""
    token: str = PLACEHOLDER

    @property
    def repository(self) -> str:
        return _repository()

    @property
    def is_on_loopback(self) -> bool:
        return is_loopback(self.url)

    @property
    def joining(self) -> str:
        """It needs no token, which keeps that out of the shell's history."""
        install = f'pip install "git+{self.repository}#subdirectory=sender"'
        return f"{install}\nullage setup --url {shlex.quote(self.url)}"

    @property
    def telemetry(self) -> dict[str, str]:
        return telemetry.recipes(self.url, self.token)

    @property
    def needs_install(self) -> bool:
        return self.needs_token or self.token != PLACEHOLDER

    @property
    def status_line(self) -> str:
        return json.dumps(
            {"statusLine": {"type": "command", "command": f"{self.shell} statusline"}}
        )


@cache
def _repository() -> str:
    return origin.repository_url("ullage")


def connection_recipe(*, for_staff: bool, token: str | None = None) -> Recipe:
    """The data folder's token reports as the first admin, whose sessions only staff can see."""
    program, environment = "ullage", {}
    local = for_staff and not (token or settings.ULLAGE_PUBLIC_URL)
    if local:
        installed = Path(sys.executable).with_name("ullage")
        program = str(installed) if installed.exists() else program
        if platformdirs.user_data_path("ullage") != settings.ULLAGE_HOME:
            environment["ULLAGE_HOME"] = str(settings.ULLAGE_HOME)
    else:
        environment = {"ULLAGE_URL": server_url(), "ULLAGE_TOKEN": token or PLACEHOLDER}

    arguments = ["tap", "--", *EXAMPLE_AGENT]
    assignments = [f"{name}={shlex.quote(value)}" for name, value in environment.items()]
    shell = " ".join([*assignments, shlex.quote(program)])
    agent = {"type": "custom", "command": program, "args": arguments, "env": environment}
    lines = ",\n".join(f'      "{name}": {json.dumps(value)}' for name, value in agent.items())
    return Recipe(
        command=f"{shell} {shlex.join(arguments)}",
        editor_settings=ZED_SETTINGS % lines,
        needs_token=not (local or token),
        shell=shell,
        exports=" ".join(assignments),
        url=server_url(),
        token=token or PLACEHOLDER,
    )


@dataclass(frozen=True)
class ConnectPage(LivePage):
    user_id: int
    awaited_id: int | None = None
    """The token that was just made."""

    min_gap = 0.5

    @property
    def users(self) -> frozenset[int]:
        return frozenset([self.user_id])

    def is_affected_by(self, changes: Changes) -> bool:
        return self.user_id in changes.users

    def fragments(self) -> dict[str, Fragment]:
        tokens = list(Token.objects.filter(user=self.user_id, revoked_at=None).order_by("-pk"))
        senders = [token for token in tokens if token.scope != Scope.READ]
        awaited = [token for token in senders if self.awaited_id in (None, token.pk)]
        rejections = Rejection.objects.filter(token__in=awaited).select_related("token")
        failing = {rejection.pk for rejection in rejections if rejection.ongoing}
        heard = max(
            (t for t in awaited if t.last_event_at and t.pk not in failing),
            key=lambda t: t.last_event_at or t.created_at,
            default=None,
        )
        own = Session.objects.filter(user=self.user_id, erased_at=None)
        latest = heard and own.order_by("-updated_at").first()
        since = timezone.now() - RECENT
        context = {
            "tokens": tokens,
            "awaited": awaited,
            "heard": heard,
            "latest": latest,
            "rejections": [one for one in rejections if one.ongoing or one.at > since],
        }
        troubles = {"troubles": Troubles.of(self.user_id).fragment()}
        return render_parts("connect", ("status", "tokens"), context) | troubles
