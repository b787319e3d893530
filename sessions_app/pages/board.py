"""The board: which sessions it lists for a filter, and in what order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Case, Count, Q, When
from django.template.loader import render_to_string

from sessions_app.ingest.batch import Changes
from sessions_app.models import Session
from sessions_app.models.sessions import SessionQuerySet
from sessions_app.pages.base import Fragment, LivePage
from sessions_app.pages.connect import connection_recipe
from sessions_app.pages.meter import NEAR_LIMIT, Gauge
from ullage.wire import MAX_NAME_LENGTH

PAGE_SIZE = 50
SUBAGENTS_SHOWN = 4
SUBAGENT_DEPTH_SHOWN = 3
STATES = ("working", "waiting", "idle", "disconnected", "closed")

_OPEN = ~Q(state="closed")
_CLOSED_LAST = Case(When(_OPEN, then=0), default=1)
_FLAGS = {"near": _OPEN & Q(fill__gte=NEAR_LIMIT), "disputed": _OPEN & Q(disputed=True)}
_ROW_CACHE_SIZE = 2_000
_rows: dict[tuple[object, ...], tuple[int, Fragment]] = {}
"""Each row as last rendered, with its session's version then."""


@dataclass(frozen=True, slots=True)
class Filters:
    q: str = ""
    state: str = ""
    """Empty for the last day's sessions, or `all`, or one state."""
    flag: str = ""
    provider: str = ""
    source: str = ""
    page: str = ""

    @classmethod
    def from_query(cls, query: Mapping[str, object]) -> "Filters":
        given = {name: str(query.get(name, "")) for name in cls.__dataclass_fields__}
        return cls(**{k: v.replace("\0", "").strip()[:MAX_NAME_LENGTH] for k, v in given.items()})

    @property
    def query(self) -> str:
        return urlencode({name: value for name, value in asdict(self).items() if value})

    @property
    def narrows(self) -> bool:
        return replace(self, page="") not in (Filters(), Filters(state="all"))

    def apply(self, sessions: SessionQuerySet) -> SessionQuerySet:
        if self.state in STATES:
            sessions = sessions.filter(state=self.state)
        elif self.state != "all" and not self.q:
            sessions = sessions.recent()
        if self.provider:
            sessions = sessions.filter(provider__iexact=self.provider)
        if self.source:
            sessions = sessions.filter(source=self.source)
        return sessions.filter(_FLAGS.get(self.flag, Q())).search(self.q)


@dataclass(frozen=True)
class Board(LivePage):
    owner_id: int | None
    """None for staff, who see everyone's sessions."""
    filters: Filters

    @classmethod
    def for_viewer(cls, user: User, query: Mapping[str, object]) -> "Board":
        return cls(None if user.is_staff else user.pk, Filters.from_query(query))

    @property
    def sessions(self) -> SessionQuerySet:
        everyone = Session.objects.all()
        return everyone if self.owner_id is None else everyone.filter(user=self.owner_id)

    def is_affected_by(self, changes: Changes) -> bool:
        return bool(changes.users) and self.owner_id in (None, *changes.users)

    def fragments(self) -> dict[str, Fragment]:
        return {"summary": self._summary(), "list": self._list()}

    def choices(self, field: str) -> list[str]:
        seen = self.sessions.recent().order_by(field).values_list(field, flat=True).distinct()
        return sorted({*seen[:100], getattr(self.filters, field)} - {""}, key=str.casefold)

    def _summary(self) -> Fragment:
        counts = self.sessions.recent().aggregate(
            open=Count("pk", filter=_OPEN),
            waiting=Count("pk", filter=Q(state="waiting")),
            near=Count("pk", filter=_FLAGS["near"]),
            disputes=Count("pk", filter=_FLAGS["disputed"]),
        )
        context = {"counts": counts, "filters": self.filters}
        return Fragment(render_to_string("board/_summary.html", context))

    def _list(self) -> Fragment:
        matching = self.filters.apply(self.sessions)
        # Without a filter, subagents fold under a parent that is listed.
        heads = matching if self.filters.narrows else matching.exclude(parent__in=matching)
        # By creation and not by activity, so that a row stays where the eye left it.
        ordered = _for_rows(heads).order_by(_CLOSED_LAST, "-created_at", "-pk")
        page = Paginator(ordered, PAGE_SIZE).get_page(self.filters.page)
        listed = list(page)
        children = {} if self.filters.narrows else _descendants(listed, matching)
        lines = [line for head in listed for line in _family(head, children, depth=0)]
        show_user = self.owner_id is None and len({session.user_id for session in listed}) > 1
        rows = tuple(_row(*line, show_user) for line in lines)

        context = {"rows": rows, "page": page, "filters": self.filters}
        if page.has_previous():
            context["previous"] = replace(self.filters, page=str(page.number - 1)).query
        if page.has_next():
            context["next"] = replace(self.filters, page=str(page.number + 1)).query
        if not rows and not self.sessions.exists():
            context["recipe"] = connection_recipe(for_staff=self.owner_id is None)
        shape = ([session.pk for session, _, _ in lines], page.number, page.paginator.count)
        return Fragment(render_to_string("board/_list.html", context), rows, shape)


def _for_rows(sessions: SessionQuerySet) -> SessionQuerySet:
    return sessions.select_related("user", "limit_entry__provider")


def _descendants(heads: list[Session], among: SessionQuerySet) -> dict[int | None, list[Session]]:
    children = defaultdict(list)
    level = heads
    for _ in range(SUBAGENT_DEPTH_SHOWN):
        level = list(_for_rows(among.filter(parent__in=level)).order_by(_CLOSED_LAST, "-pk"))
        for child in level:
            children[child.parent_id].append(child)
    return children


def _family(
    session: Session, children: Mapping[int | None, list[Session]], depth: int
) -> Iterator[tuple[Session, int, int]]:
    """Each session with its depth, and how many of its subagents are left folded."""
    own = children.get(session.pk, [])
    yield session, depth, len(own[SUBAGENTS_SHOWN:])
    for child in own[:SUBAGENTS_SHOWN]:
        yield from _family(child, children, depth + 1)


def _row(session: Session, depth: int, folded: int, show_user: bool) -> Fragment:
    owner = session.user.username if show_user else ""
    key = (session.pk, session.created_at, depth, folded, owner)
    if key in _rows and _rows[key][0] == session.version:
        return _rows[key][1]
    if len(_rows) > _ROW_CACHE_SIZE:
        _rows.clear()
    context = {"session": session, "meter": session.meter, "gauge": Gauge.of(session)}
    html = render_to_string(
        "board/_row.html", {**context, "depth": depth, "folded": folded, "owner": owner}
    )
    _rows[key] = (session.version, Fragment(html))
    return _rows[key][1]
