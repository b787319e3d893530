"""The board: which sessions it lists for a filter, and in what order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator
from django.db.models import Case, Count, Exists, OuterRef, Q, When
from django.template.loader import render_to_string

from sessions_app.ledger.report import Breakdown, Line, Slice
from sessions_app.models import Charge, Request, Session
from sessions_app.models.sessions import SessionQuerySet
from sessions_app.models.viewer import Viewer
from sessions_app.pages import zones
from sessions_app.pages.base import Fragment, ViewersPage
from sessions_app.pages.connect import connection_recipe
from sessions_app.pages.meter import NEAR_LIMIT, Gauge
from sessions_app.writing.changes import Changes
from ullage.wire import MAX_NAME_LENGTH

PAGE_SIZE = 50
SUBAGENTS_SHOWN = 4
SUBAGENT_DEPTH_SHOWN = 3
STATES = ("working", "waiting", "idle", "disconnected", "closed")

_OPEN = ~Q(state="closed")
_FLAGS = {
    "waiting": Q(state="waiting"),
    "near": _OPEN & Q(fill__gte=NEAR_LIMIT),
    "disputed": _OPEN & Q(disputed=True),
}
_URGENT = tuple(_FLAGS.values())
"""Most urgent first."""
_NEEDS_ATTENTION = Q(*_URGENT, _connector=Q.OR)
_ROW_CACHE_SIZE = 2_000
_rows: dict[tuple[object, ...], tuple[int, Fragment]] = {}
"""Each row as last rendered, with its session's version then."""


@dataclass(frozen=True, slots=True)
class Filters:
    q: str = ""
    state: str = ""
    """Empty for the last day's sessions, `all`, `archived`, or one state."""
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
    def toggles(self) -> dict[str, str]:
        """For each flag, the query that turns it on, or off again."""
        flags = (*_FLAGS, "today")
        return {f: replace(self, flag="" if f == self.flag else f, page="").query for f in flags}

    @property
    def narrows(self) -> bool:
        return replace(self, page="") not in (Filters(state=s) for s in ("", "all", "archived"))

    def apply(self, sessions: SessionQuerySet) -> SessionQuerySet:
        if self.state == "archived":
            sessions = sessions.exclude(archived_at=None)
        elif not self.q:
            sessions = sessions.filter(archived_at=None)
        if self.state in STATES:
            sessions = sessions.filter(state=self.state)
        elif self.state not in ("all", "archived") and not self.q:
            sessions = sessions.recent()
        if self.provider:
            sessions = sessions.filter(provider__iexact=self.provider)
        if self.source:
            sessions = sessions.filter(source=self.source)
        return sessions.filter(_FLAGS.get(self.flag, Q())).search(self.q)


@dataclass(frozen=True)
class Board(ViewersPage):
    filters: Filters
    zone: str = "UTC"

    @classmethod
    def for_viewer(cls, viewer: Viewer, query: Mapping[str, object], zone: str = "UTC") -> "Board":
        return cls(viewer, Filters.from_query(query), zone)

    @property
    def sessions(self) -> SessionQuerySet:
        return Session.objects.visible_to(self.viewer)

    @property
    def shown(self) -> SessionQuerySet:
        return self.sessions.filter(archived_at=None)

    def is_affected_by(self, changes: Changes) -> bool:
        return self.viewer.sees_any(changes.users)

    def fragments(self) -> dict[str, Fragment]:
        return {"summary": self._summary(), "list": self._list()}

    def choices(self, field: str) -> list[str]:
        seen = self.sessions.recent().order_by(field).values_list(field, flat=True).distinct()
        return sorted({*seen[:100], getattr(self.filters, field)} - {""}, key=str.casefold)

    def counts(self) -> dict[str, int]:
        wanted = {"open": _OPEN, **_FLAGS, "attention": _NEEDS_ATTENTION}
        # A name that is also a column's would be taken for it.
        counted = self.shown.recent().aggregate(
            **{f"n_{k}": Count("pk", filter=q) for k, q in wanted.items()}
        )
        return dict(zip(wanted, counted.values(), strict=True))

    def today(self) -> Line:
        return Breakdown(Slice(self.viewer, self._midnight()), []).total

    def lines(self) -> tuple[Page[Session], list[tuple[Session, int, int]]]:
        matching = self.filters.apply(self.sessions)
        if self.filters.flag == "today":
            since = Q(session=OuterRef("pk"), at__gte=self._midnight())
            priced, charged = (
                Request.objects.exclude(cost=None),
                Charge.objects.filter(counted=True),
            )
            matching = matching.filter(Exists(priced.filter(since)) | Exists(charged.filter(since)))
        # Without a filter, subagents fold under a parent that is listed.
        heads = matching if self.filters.narrows else matching.exclude(parent__in=matching)
        # Then by creation and not by activity, so that a row stays where the eye left it.
        ordered = _for_rows(heads).order_by(_by_urgency(self._lifted()), "-created_at", "-pk")
        page = Paginator(ordered, PAGE_SIZE).get_page(self.filters.page)
        children = {} if self.filters.narrows else _descendants(list(page), matching)
        return page, [line for head in page for line in _family(head, children, depth=0)]

    def _midnight(self) -> datetime:
        zone = zones.named(self.zone)
        return zones.midnight(datetime.now(zone).date(), zone)

    def _lifted(self) -> dict[int, set[int]]:
        lifted: defaultdict[int, set[int]] = defaultdict(set)
        urgent = self.shown.recent().filter(_NEEDS_ATTENTION, parent__isnull=False)
        for rank, *above in urgent.values_list(_by_urgency(), "parent", "parent__parent")[:500]:
            lifted[rank].update(filter(None, above))
        return lifted

    def _summary(self) -> Fragment:
        context = {"counts": self.counts(), "today": self.today(), "filters": self.filters}
        return Fragment(render_to_string("board/_summary.html", context))

    def _list(self) -> Fragment:
        page, lines = self.lines()
        show_user = self.viewer.sees_everyone and len({session.user_id for session in page}) > 1
        rows = tuple(_row(*line, show_user) for line in lines)
        context = {"rows": rows, "page": page, "filters": self.filters}
        if page.has_previous():
            context["previous"] = replace(self.filters, page=str(page.number - 1)).query
        if page.has_next():
            context["next"] = replace(self.filters, page=str(page.number + 1)).query
        if not rows and not self.sessions.exists():
            context["recipe"] = connection_recipe(for_staff=self.viewer.may_administer)
        shape = ([session.pk for session, _, _ in lines], page.number, page.paginator.count)
        return Fragment(render_to_string("board/_list.html", context), rows, shape)


def _for_rows(sessions: SessionQuerySet) -> SessionQuerySet:
    return sessions.select_related("user", "budget", "limit_entry__provider")


def _by_urgency(lifted: Mapping[int, set[int]] | None = None) -> Case:
    """`lifted` are the sessions that take each rank from a subagent."""
    ranks = (
        When(urgent | Q(pk__in=(lifted or {}).get(n, ())), then=n)
        for n, urgent in enumerate(_URGENT)
    )
    return Case(*ranks, When(_OPEN, then=len(_URGENT)), default=len(_URGENT) + 1)


def _descendants(heads: list[Session], among: SessionQuerySet) -> dict[int | None, list[Session]]:
    children = defaultdict(list)
    level = heads
    for _ in range(SUBAGENT_DEPTH_SHOWN):
        level = list(_for_rows(among.filter(parent__in=level)).order_by(_by_urgency(), "-pk"))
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
