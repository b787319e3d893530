"""The board: which sessions it lists for a filter, and in what order."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator
from django.db.models import Count, Exists, F, Max, OuterRef, Q, prefetch_related_objects
from django.template.loader import render_to_string
from django.utils import timezone

from sessions_app.db.distinct import distinct_names
from sessions_app.db.folding import fold
from sessions_app.db.snapshots import snapshot
from sessions_app.ledger.quotas.gauges import on_board
from sessions_app.ledger.report import Breakdown, Line, Slice, total_since
from sessions_app.models import Charge, Request, Session
from sessions_app.models.sessions import OPEN, UNSEEN, SessionQuerySet
from sessions_app.models.viewer import Viewer
from sessions_app.pages import budgets, deletions, zones
from sessions_app.pages.base import Fragment, Patch, Rendering, ViewersPage, earliest
from sessions_app.pages.board_family import Row, nested, parents_from, upwards
from sessions_app.pages.board_order import InOrder
from sessions_app.pages.board_rows import DEEPEST_INDENT as DEEPEST_INDENT
from sessions_app.pages.board_rows import Rows
from sessions_app.pages.connect import connection_recipe
from sessions_app.pages.meter import NEAR_LIMIT
from sessions_app.pages.quotas import board_gauges
from sessions_app.pages.senders import Troubles
from sessions_app.writing.changes import Changes, Touched
from ullage.wire import MAX_NAME_LENGTH

PAGE_SIZE = 50
MENUS = ("provider", "source")
NAMES_IN_A_MENU = 1_000
STATES = ("working", "waiting", "idle", "disconnected", "closed")

_OPEN = ~Q(state="closed")
_FLAGS = {
    "waiting": Q(state="waiting"),
    "near": _OPEN & Q(fill__gte=NEAR_LIMIT),
    "disputed": _OPEN & Q(disputed=True),
}
_NEEDS_ATTENTION = Q(urgency__lt=OPEN)


@dataclass(frozen=True, slots=True)
class Filters:
    q: str = ""
    state: str = ""
    """Empty for the last day's sessions, `all`, `archived`, or one state."""
    flag: str = ""
    provider: str = ""
    source: str = ""
    page: str = ""
    user: str = ""
    team: str = ""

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
        flags = (*_FLAGS, "finished", "today")
        return {f: replace(self, flag="" if f == self.flag else f, page="").query for f in flags}

    @property
    def narrows(self) -> bool:
        return replace(self, page="") not in (Filters(state=s) for s in ("", "all", "archived"))

    def in_scope(self, sessions: SessionQuerySet) -> SessionQuerySet:
        """Those that the State menu takes in. A search looks at all time."""
        if self.state == "archived":
            sessions = sessions.exclude(archived_at=None)
        elif not self.q:
            sessions = sessions.filter(archived_at=None)
        if self.state in STATES:
            sessions = sessions.filter(state=self.state)
        elif self.state not in ("all", "archived") and not self.q:
            sessions = sessions.recent()
        return sessions

    def apply(self, sessions: SessionQuerySet, user_id: int | None = None) -> SessionQuerySet:
        sessions = self.in_scope(sessions)
        if self.provider:
            sessions = sessions.filter(provider__folded=fold(self.provider))
        if self.source:
            sessions = sessions.filter(source__folded=fold(self.source))
        if self.user:
            sessions = sessions.filter(user__username=self.user)
        return sessions.filter(_flags(user_id).get(self.flag, Q())).search(self.q)


@dataclass(frozen=True)
class Board(ViewersPage):
    filters: Filters
    zone: str = "UTC"
    user_id: int | None = None
    """Who is looking. Only they see their sessions' marks, their quotas and their troubles."""

    @classmethod
    def for_viewer(
        cls,
        viewer: Viewer,
        query: Mapping[str, object],
        zone: str = "UTC",
        user_id: int | None = None,
    ) -> "Board":
        return cls(viewer, Filters.from_query(query), zone, user_id)

    @property
    def sessions(self) -> SessionQuerySet:
        return Session.objects.visible_to(self.viewer)

    @property
    def shown(self) -> SessionQuerySet:
        return self.sessions.filter(archived_at=None)

    def is_affected_by(self, changes: Changes) -> bool:
        return self.viewer.sees_any(changes.users)

    def fragments(self) -> dict[str, Fragment]:
        return self.render().fragments

    @snapshot()  # A patch counts on from these rows and these counts.
    def render(self) -> "BoardRendering":
        deleting, now = deletions.progress(self.viewer), timezone.now()
        counts, menus, gauges = self.counts(), self.menus(), on_board(self.user_id, now)
        page, lines = self.lines()
        rows = Rows(lines, self._shows_owners(page), self.user_id)
        fragments = {
            "summary": self.summary(counts, today := self.today()),
            "deletions": deleting,
            "troubles": self.troubles(),
            "quotas": board_gauges(self.user_id, gauges),
            "menus": Fragment(render_to_string("board/_menus.html", {"menus": menus})),
            "list": self._list(page, rows),
        }
        zone = zones.named(self.zone)
        tomorrow = zones.midnight(now.astimezone(zone).date() + timedelta(days=1), zone)
        expires_at = earliest(tomorrow, *rows.resets, *(one.window.resets_at for one in gauges))
        return BoardRendering(fragments, self, counts, today, menus, rows, expires_at=expires_at)

    def summary(self, counts: Mapping[str, int], today: Line) -> Fragment:
        context = {"counts": counts, "today": today, "filters": self.filters}
        return Fragment(render_to_string("board/_summary.html", context))

    def troubles(self) -> Fragment:
        return Troubles.of(self.user_id).fragment(budgets.spent_for(self.user_id))

    def choices(self, field: str) -> list[str]:
        """One spelling of each name: the chosen one, else that of the newest session."""
        names = self.filters.in_scope(self.sessions).values(field).annotate(newest=Max("pk"))
        seen = names.order_by("-newest").values_list(field, flat=True)[:NAMES_IN_A_MENU]
        return self._with_chosen(field, seen)

    def menus(self) -> dict[str, list[str]]:
        """The `choices` of each, found faster unless a name has two spellings or they are many."""
        in_scope, menus = self.filters.in_scope(self.sessions), {}
        if self._takes_in_most:
            found = [distinct_names(in_scope, field, NAMES_IN_A_MENU) for field in MENUS]
        else:
            rows = list(in_scope.values_list(*MENUS).distinct())
            found = [list({row[place] for row in rows}) for place in range(len(MENUS))]
        for field, seen in zip(MENUS, found, strict=True):
            is_plain = len(set(map(fold, seen))) == len(seen) < NAMES_IN_A_MENU
            menus[field] = self._with_chosen(field, seen) if is_plain else self.choices(field)
        return menus

    def _with_chosen(self, field: str, seen: Iterable[str]) -> list[str]:
        spellings = {fold(name): name for name in reversed([getattr(self.filters, field), *seen])}
        return [name for _, name in sorted(spellings.items()) if name]

    def whose_choices(self) -> dict[str, list[str]]:
        """Each is empty where there is nothing to choose between."""
        if not self.viewer.sees_others:
            return {}
        people = [user.username for user in self.viewer.people]
        teams = [team.name for team in self.viewer.teams]
        return {"people": people if len(people) > 1 else [], "teams": teams}

    def counts(self) -> dict[str, int]:
        wanted = {"open": _OPEN, **_flags(self.user_id), "attention": _NEEDS_ATTENTION}
        # A name that is also a column's would be taken for it.
        counted = self.shown.recent().aggregate(
            **{f"n_{k}": Count("pk", filter=q) for k, q in wanted.items()}
        )
        return dict(zip(wanted, counted.values(), strict=True))

    def marks(self, session: Session) -> bool:
        """Whether it shows as finished and not yet looked at."""
        return session.is_unseen_by(self.user_id)

    def today(self) -> Line:
        if (users := self.users) and len(users) == 1:
            return total_since(min(users), self._midnight())
        return Breakdown(Slice(self.viewer.in_full, self._midnight()), []).total

    def lines(self) -> tuple[Page[Session], list[Row]]:
        matching = self.filters.apply(self.sessions, self.user_id)
        if self.filters.team:
            matching = matching.filter(self.viewer.of_team(self.filters.team))
        if self.filters.flag == "today":
            since = Q(session=OuterRef("pk"), at__gte=self._midnight())
            priced, charged = (
                Request.objects.exclude(cost=None),
                Charge.objects.filter(counted=True),
            )
            matching = matching.filter(Exists(priced.filter(since)) | Exists(charged.filter(since)))
        lifted = self._lifted()
        ordered: Any = InOrder(self._heads(matching), lifted, are_most=self._takes_in_most)
        page = Paginator(ordered, PAGE_SIZE).get_page(self.filters.page)
        below = matching.none() if self.filters.narrows else matching
        lines = nested(list(page), below, lifted)
        prefetch_related_objects(
            [session for session, _, _ in lines], "user", "limit_entry__provider"
        )
        return page, lines

    @property
    def _takes_in_most(self) -> bool:
        """Of the server's sessions, before any search."""
        filters = self.filters
        is_all_time = filters.state == "all" or (filters.q and not filters.state)
        is_narrow = filters.flag or filters.user or filters.team
        return bool(self.viewer.sees_everyone and is_all_time and not is_narrow)

    def _heads(self, matching: SessionQuerySet) -> SessionQuerySet:
        """Without a filter, subagents fold under a parent that is listed."""
        if self.filters.narrows:
            return matching
        if self._takes_in_most:
            unlisted = Session.with_deleted.exclude(archived_at=None, erased_at=None)
            # The sum keeps SQLite in the one index that has all that is asked.
            return matching.alias(above=F("parent") + 0).filter(
                Q(above=None) | Q(above__in=unlisted)
            )
        return matching.exclude(parent__in=matching)

    def _midnight(self) -> datetime:
        zone = zones.named(self.zone)
        return zones.midnight(datetime.now(zone).date(), zone)

    def _lifted(self) -> dict[int, int]:
        """By id, the urgency of each subagent that needs attention, and of those above it."""
        urgent = self.shown.recent().filter(urgency__lt=OPEN, parent__isnull=False)
        found = list(urgent.order_by("urgency").values_list("urgency", "pk")[:2_000])
        parents = parents_from(pk for _, pk in found)
        return {above: urgency for urgency, pk in reversed(found) for above in upwards(pk, parents)}

    def _shows_owners(self, page: Page[Session]) -> bool:
        return self.viewer.sees_others and len({session.user_id for session in page}) > 1

    def _list(self, page: Page[Session], rows: Rows) -> Fragment:
        context = {"rows": rows.drawn, "page": page, "filters": self.filters}
        if page.has_previous():
            context["previous"] = replace(self.filters, page=str(page.number - 1)).query
        if page.has_next():
            context["next"] = replace(self.filters, page=str(page.number + 1)).query
        if not rows.drawn and not self.sessions.exists():
            context["recipe"] = connection_recipe(for_staff=self.viewer.may_administer)
        shape = (list(rows.places), page.number, page.paginator.count)
        return Fragment(render_to_string("board/_list.html", context), rows.drawn, shape)


@dataclass
class BoardRendering(Rendering):
    """While no session changes its place, a row and today's cost can be drawn alone."""

    board: Board
    counts: dict[str, int]
    today: Line
    menus: dict[str, list[str]]
    rows: Rows

    def is_outdated_by(self, touched: Touched) -> bool:
        return bool(
            touched.anything
            or touched.rearranged
            or (touched.restated and not self._can_count_marks)
            or (touched.spend and (self.rows.have_budgets or self.board.filters.flag == "today"))
            or (touched.quotas and self.rows.have_failed)
        )

    @property
    def _can_count_marks(self) -> bool:
        """Whether its rows are all the sessions that could be counted as finished."""
        return self.board.filters == Filters() and len(self.rows.places) < PAGE_SIZE

    def patch_for(self, touched: Touched) -> Patch | None:
        moved = (touched.sessions - touched.rearranged) & self.rows.places.keys()
        if touched.anything or not (moved or touched.spend or touched.quotas or touched.tokens):
            return None

        def draw(sessions: Mapping[int, Session]) -> dict[str, Fragment]:
            marked = self.rows.marked
            rows = self.rows.with_fresh([sessions[pk] for pk in moved if pk in sessions])
            fragments = {"list": replace(self.fragments["list"], parts=rows)}
            self.expire_by(*self.rows.resets)
            if touched.spend:
                self.today = self.board.today()
            if self._can_count_marks:
                self.counts["finished"] += self.rows.marked - marked
            if touched.spend or self.rows.marked != marked:
                fragments["summary"] = self.board.summary(self.counts, self.today)
            if touched.quotas:
                gauges = on_board(self.board.user_id, timezone.now())
                fragments["quotas"] = board_gauges(self.board.user_id, gauges)
                self.expire_by(*(gauge.window.resets_at for gauge in gauges))
            if touched.tokens:
                fragments["troubles"] = self.board.troubles()
            return fragments

        return Patch(moved, draw)


def _flags(user_id: int | None) -> dict[str, Q]:
    return {**_FLAGS, "finished": UNSEEN & Q(user=user_id)}
