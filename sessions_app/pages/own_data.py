"""What a member's machines have sent, and who can see it."""

import json
from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize

from sessions_app.core import stored_contents
from sessions_app.models import Destination, Event, Quota, Request, Session, ToolUse
from sessions_app.models.teams import leads_of
from sessions_app.models.viewer import staff_see_only_totals

EXAMPLES = 6
EVENTS_SHOWN = 8
SESSIONS_SEARCHED = 5
REQUESTS_SEARCHED = 2_000
LONGEST_EVENT = 1_500


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    examples: list[str]
    """From the user's own data, so empty if none has been sent."""
    is_in_totals: bool = False


@dataclass(frozen=True)
class OwnData:
    user: User

    @property
    def sessions(self) -> QuerySet[Session]:
        return Session.objects.filter(user=self.user, erased_at=None)

    @cached_property
    def count(self) -> int:
        return self.sessions.count()

    @property
    def only_totals(self) -> bool:
        return staff_see_only_totals()

    @cached_property
    def overseers(self) -> list[User]:
        found = User.objects.filter(Q(is_staff=True) | leads_of(self.user.pk), is_active=True)
        return list(found.exclude(pk=self.user.pk).order_by("username"))

    @property
    def alerts_are_shared(self) -> bool:
        return not self.only_totals and Destination.objects.filter(owner=None).exists()

    def kinds(self) -> list[Kind]:
        requests = Request.objects.filter(user=self.user)
        counts = [f"{count:,} request{pluralize(count)}"] if (count := requests.count()) else []
        tools = (
            ToolUse.objects.filter(user=self.user).exclude(tool="").values_list("tool", flat=True)
        )
        newest = self.sessions.order_by("-updated_at").first()
        return [
            Kind("Token counts and costs", counts, is_in_totals=True),
            Kind("Models", self._named("model"), is_in_totals=True),
            Kind("Agents", self._named("agent"), is_in_totals=True),
            Kind("Sessions, their states and their times", [newest.name] if newest else []),
            Kind("Machines' names", self._named("source")),
            Kind("Providers", self._named("provider")),
            Kind("Projects, by folder name", self._named("project")),
            Kind("Titles, with --titles", self._named("title")),
            Kind("Git branches, with --titles", self._named("branch")),
            Kind("Tools' names and sizes", list(tools.distinct().order_by("tool")[:EXAMPLES])),
            Kind("Files' names, with --paths", self._files()),
            Kind(
                "Your plan's quotas",
                [str(one) for one in Quota.objects.filter(user=self.user)[:EXAMPLES]],
            ),
        ]

    def latest_events(self) -> list[str]:
        sessions = list(self.sessions.order_by("-updated_at")[:SESSIONS_SEARCHED])
        events = Event.objects.filter(session__in=sessions).order_by("-pk")[:EVENTS_SHOWN]
        texts = (json.dumps({"type": one.type, **one.sent}, ensure_ascii=False) for one in events)
        return [text[:LONGEST_EVENT] + "…" * (len(text) > LONGEST_EVENT) for text in texts]

    def _named(self, column: str) -> list[str]:
        # Also of deleted sessions, where their spend is kept.
        stored = Session.objects.filter(user=self.user)
        names = stored.exclude(**{column: ""}).values_list(column, flat=True)
        return list(names.distinct().order_by(column)[:EXAMPLES])

    def _files(self) -> list[str]:
        latest = Request.objects.filter(user=self.user).order_by("-at")[:REQUESTS_SEARCHED]
        stored = latest.values_list("contents", flat=True)
        items = (item for one in stored for item in stored_contents.loaded(one).items or ())
        names = list(dict.fromkeys(item.file for item in items if item.file))[:EXAMPLES]
        is_sure = names or len(stored) < REQUESTS_SEARCHED
        return names if is_sure else [f"none in your latest {REQUESTS_SEARCHED:,} requests"]
