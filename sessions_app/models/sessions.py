import json
import re
from collections.abc import Collection
from datetime import timedelta
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone
from pydantic import TypeAdapter

from sessions_app.core import identity
from sessions_app.core.ledger import Totals
from sessions_app.core.meter import Meter
from sessions_app.db.folding import fold
from sessions_app.db.indexes import CoveringIndex
from sessions_app.db.prepared import in_batches, prepared
from sessions_app.models.deletions import Deletion, leaving_users
from sessions_app.models.viewer import Viewer, as_viewer
from ullage.wire import MAX_NAME_LENGTH, MAX_TITLE_LENGTH

RECENT = timedelta(days=1)
"""A session silent for longer leaves the live board and keeps no probe running."""

NEAR_LIMIT = 0.9
"""The `fill` from which a session needs attention."""

WAITING, NEAR, DISPUTED, OPEN, CLOSED = range(5)
"""A session's `urgency`, the most urgent first."""

_METER = TypeAdapter(Meter)
_TOTALS = TypeAdapter(Totals)
_OPAQUE_ID = re.compile(r"[0-9a-f-]{16,}")
_SEARCHED = attrgetter(
    "name",
    "source",
    "title",
    "chosen_title",
    "project",
    "branch",
    "agent",
    "provider",
    "model",
)
_ALWAYS_IN_VIEW = 16
"""How much of a name is left where it is cut to fit."""

UNSEEN = Q(unseen=True, state="idle", parent=None)
"""Finished, and not yet looked at."""
HAS_SENDER_LIMIT = Q(stored_meter__contains='"sender_limit":{')
UNANALYSED = Q(revision__gt=F("analysed"))


class SessionQuerySet(models.QuerySet["Session"]):
    def visible_to(self, user: Viewer | User) -> "SessionQuerySet":
        return self.filter(as_viewer(user).visible, erased_at=None)

    def known_as(self, source: str, name: str) -> "Session | None":
        """The session that a sender means by these."""
        if found := self.filter(source=source, name=name).first():
            return found
        anywhere = identity.global_id(name) or identity.subagent_id(name)
        return self.filter(global_id=anywhere).order_by("pk").first() if anywhere else None

    def open(self) -> "SessionQuerySet":
        return self.exclude(state="closed")

    def recent(self) -> "SessionQuerySet":
        return self.filter(updated_at__gte=timezone.now() - RECENT)

    def search(self, query: str) -> "SessionQuerySet":
        """Every word must occur in some field, in any case."""
        found = self
        for word in fold(query).split():
            found = found.filter(searched__contains=word)
        return found


class SessionManager(models.Manager["Session"]):
    """Leaves out the deleted sessions whose rows are still being removed."""

    def get_queryset(self) -> SessionQuerySet:
        return _undeleted().all()


@cache
def _undeleted() -> SessionQuerySet:
    return SessionQuerySet(Session).filter(deletion=None).exclude(user__in=leaving_users())


class Session(models.Model):
    """Written by the writer alone."""

    user = models.ForeignKey(User, models.CASCADE, related_name="agent_sessions", db_index=False)
    source = models.CharField(max_length=MAX_NAME_LENGTH)
    name = models.CharField(
        max_length=MAX_NAME_LENGTH, db_index=True, help_text="The sender's session id."
    )
    global_id = models.CharField(
        max_length=36, blank=True, db_index=True, help_text="Names it under any source."
    )
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    forked_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks")
    # The fork point: a request, else a time, else how many requests the origin had then.
    forked_after = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    forked_at = models.DateTimeField(null=True)
    forked_position = models.PositiveIntegerField(default=0)
    limit_entry = models.ForeignKey(
        "LimitEntry", models.SET_NULL, null=True, related_name="sessions"
    )
    connection = models.CharField(max_length=32, blank=True, help_text="The last socket heard.")
    heard_directly = models.BooleanField(default=True, help_text="That socket is no watcher's.")
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField(db_index=True)
    version = models.PositiveBigIntegerField(default=0)
    stored_meter = models.TextField(default="{}")
    stored_totals = models.TextField(default="{}")
    last_position = models.PositiveIntegerField(default=0, help_text="Numbers its requests.")
    reporters = models.TextField(blank=True, help_text="Of its requests, with spaces between.")
    thinned_through = models.PositiveBigIntegerField(default=0, help_text="An event's id.")
    thinned_until = models.DateTimeField(null=True)
    chosen_title = models.CharField(
        max_length=MAX_TITLE_LENGTH, blank=True, help_text="A person's."
    )
    archived_at = models.DateTimeField(null=True)
    deletion = models.ForeignKey(
        Deletion, models.CASCADE, null=True, related_name="+", db_index=False
    )
    deleted_until = models.DateTimeField(null=True, help_text="It was deleted then, and went on.")
    erased_at = models.DateTimeField(null=True, help_text="It is deleted, but its spend is kept.")
    # By kind, the alerts that have gone off and must not go off again yet.
    alarms = models.JSONField(default=dict, help_text="Never changed in place.")
    finished_at = models.DateTimeField(null=True, help_text="The newest end of a turn.")
    unseen = models.BooleanField(default=False, help_text="Its owner has not looked since then.")
    label_start = models.CharField(max_length=_ALWAYS_IN_VIEW, blank=True, help_text="Folded.")
    revision = models.BigIntegerField(default=1, help_text="Rises with what an analysis reads.")
    analysed = models.BigIntegerField(default=0, help_text="The revision that was last analysed.")
    # From that analysis: the provider's cache of this context, and the cost of reading it again.
    warm_until = models.DateTimeField(null=True)
    cache_life = models.PositiveIntegerField(null=True, help_text="In seconds.")
    warm_cost = models.PositiveBigIntegerField(null=True, help_text="In 10⁻¹² dollars.")
    cold_cost = models.PositiveBigIntegerField(null=True, help_text="In 10⁻¹² dollars.")
    quotas = models.JSONField(default=list, help_text="Those that it has reported, by id.")

    # Copies of the meter's fields, to filter and group by.
    state = models.CharField(max_length=20, default="idle", db_index=True)
    agent = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    provider = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    title = models.CharField(max_length=MAX_TITLE_LENGTH, blank=True)
    project = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    branch = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    account = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    agent_size = models.PositiveIntegerField(null=True)
    fill = models.FloatField(null=True, help_text="Used over the limit.")
    disputed = models.BooleanField(default=False)
    urgency = models.SmallIntegerField(default=OPEN)
    searched = models.TextField(blank=True, help_text="Its names, folded.")

    objects = SessionManager.from_queryset(SessionQuerySet)()
    with_deleted = models.Manager["Session"]()

    COPIED = (
        "state",
        "agent",
        "provider",
        "title",
        "project",
        "branch",
        "account",
        "agent_size",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "source", "name"], name="one_session")
        ]
        indexes = [
            models.Index(
                fields=["deletion"], condition=Q(deletion__isnull=False), name="being_deleted"
            ),
            models.Index(fields=["user"], condition=UNANALYSED, name="unanalysed"),
            models.Index(fields=["user", "updated_at"], name="recent_of_user"),
            # For the menus. Their conditions keep SQLite from choosing them for other queries.
            models.Index(fields=["provider"], condition=~Q(provider=""), name="providers_named"),
            models.Index(fields=["source"], condition=~Q(source=""), name="sources_named"),
            # A search of everyone's sessions reads only this, which is a tenth of the table.
            CoveringIndex(
                fields=["urgency", "-created_at", "-id"],
                holding=[
                    *("user", "parent", "archived_at", "erased_at", "deletion"),
                    *("provider", "source", "searched"),
                ],
                name="in_board_order",
            ),
        ]

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.pk])

    @property
    def label(self) -> str:
        meter = self.meter
        if self.erased_at:
            return "a deleted session"
        if title := self.chosen_title or meter.title:
            return title
        if not self.parent_id:
            return meter.project or self.name
        # A subagent shares its parent's folder, and its id often starts with its parent's.
        own = re.split("/|:subagent:", self.name)[-1] or self.name
        return f"subagent {own[-4:]}" if _OPAQUE_ID.fullmatch(own) else own

    @property
    def other_project(self) -> str:
        """Its project, where a title has taken that name's place."""
        return "" if self.meter.project == self.label else self.meter.project

    @property
    def look(self) -> str:
        """Equal for sessions whose labels a reader could take for one another."""
        return " ".join(fold(self.label).split())[:_ALWAYS_IN_VIEW]

    @property
    def is_unseen(self) -> bool:
        """As `UNSEEN`."""
        return self.unseen and self.meter.state == "idle" and not self.parent_id

    def is_unseen_by(self, user_id: int | None) -> bool:
        """Only its owner sees the mark."""
        return self.is_unseen and self.user_id == user_id

    @property
    def rests_on_cache(self) -> bool:
        """Whether `warm_until` is current, and nothing is under way that would renew the cache."""
        is_current = self.warm_until is not None and self.analysed == self.revision
        return is_current and self.meter.state in ("idle", "waiting") and not self.parent_id

    @property
    def is_silent(self) -> bool:
        """Open, but so long unheard that its limit is left as it was until it reports again."""
        return not self.meter.closed and self.updated_at < timezone.now() - RECENT

    @property
    def short_id(self) -> str:
        """Shown even with no twin in sight. `twins.short_ids` gives one that is sure to differ."""
        by_project = self.label == self.meter.project and not self.parent_id
        return self.name[-4:] if by_project and _OPAQUE_ID.fullmatch(self.name) else ""

    @cached_property
    def meter(self) -> Meter:
        return _METER.validate_json(self.stored_meter)

    @cached_property
    def totals(self) -> Totals:
        return _TOTALS.validate_json(self.stored_totals)

    def rearm(self, kind: str) -> bool:
        """Let this kind of alert go off again. Returns whether it had gone off."""
        had_gone_off = kind in self.alarms
        if had_gone_off:
            self.alarms = {name: mark for name, mark in self.alarms.items() if name != kind}
        return had_gone_off

    def store(self) -> None:
        """Bring the columns in line with `meter` and `totals`."""
        if "totals" in vars(self):
            self.stored_totals = _TOTALS.dump_json(self.totals).decode()
        meter, limit = self.meter, self.meter.limit
        self.version += 1
        self.stored_meter = _METER.dump_json(meter).decode()
        for name in self.COPIED:
            setattr(self, name, getattr(meter, name))
        self.revision += self.model != meter.shown_model  # Another model has another cache.
        self.model, self.label_start = meter.shown_model, self.look
        self.fill = meter.used / limit.full_at if meter.used is not None and limit.full_at else None
        if meter.overflow:  # The meter shows only what fitted.
            self.fill = max(self.fill or 0, 1)
        self.disputed = limit.disputed
        self.urgency = urgency_of(self.state, self.fill, self.disputed)
        self.searched = fold("\n".join(_SEARCHED(self)))


def urgency_of(state: str, fill: float | None, is_disputed: bool) -> int:
    if state in ("waiting", "closed"):
        return WAITING if state == "waiting" else CLOSED
    return NEAR if (fill or 0) >= NEAR_LIMIT else DISPUTED if is_disputed else OPEN


def sessions_numbered(ids: Collection[int]) -> dict[int, Session]:
    """As `in_bulk`, in a third of the time."""
    return {one.pk: one for some in in_batches(ids) for one in _numbered(some)}


@prepared
def _numbered(ids: Collection[int]) -> models.QuerySet[Session]:
    return Session.objects.filter(pk__in=ids)


class Process(models.Model):
    """A server process that shares the database, and so may hold senders' sockets."""

    name = models.CharField(max_length=32, unique=True)
    seen_at = models.DateTimeField()
    steady_since = models.DateTimeField()

    class Meta:
        verbose_name_plural = "processes"

    def __str__(self) -> str:
        return self.name


class TrialWrite(models.Model):
    """Written after a failure, to learn whether the database takes writes again."""

    data = models.BinaryField()

    def __str__(self) -> str:
        return "trial write"


class Event(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="events")
    key = models.CharField(max_length=300, blank=True, help_text="Its session and its id.")
    at = models.DateTimeField()
    type = models.CharField(max_length=20)
    data = models.TextField(help_text="JSON, as it was sent.")
    # The meter once this event was applied. Null for one that came too late to move it.
    used = models.PositiveIntegerField(null=True)
    limit = models.PositiveIntegerField(null=True)
    mark = models.CharField(max_length=20, blank=True, help_text="A turning point on the chart.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=Q(key__gt=""), name="one_event")
        ]
        indexes = [
            models.Index(fields=["session", "at"], condition=Q(type="state"), name="turn_marks")
        ]

    def __str__(self) -> str:
        return f"{self.type} at {self.at}"

    @property
    def sent(self) -> dict[str, Any]:
        return dict(json.loads(self.data))


class Compaction(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="compactions")
    number = models.PositiveIntegerField(help_text="The meter's, or 0 if it did not count it.")
    at = models.DateTimeField()
    before = models.PositiveIntegerField(null=True)
    after = models.PositiveIntegerField(null=True)
    inferred = models.BooleanField(default=False, help_text="From a sharp fall in the fill.")
    automatic = models.BooleanField(null=True, help_text="The agent's own doing. Null if unsaid.")

    def __str__(self) -> str:
        return f"{self.before} to {self.after}"


class Overflow(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="overflows")
    at = models.DateTimeField()
    limit = models.PositiveIntegerField(null=True)
    prompt = models.PositiveIntegerField(null=True, help_text="An estimate, if it was cut.")
    lower_bound = models.BooleanField(default=False, help_text="Counting stopped at that.")
    read = models.PositiveIntegerField(null=True, help_text="What was left of a cut prompt.")
    truncated = models.BooleanField(help_text="Cut in silence, and not refused.")
    inferred = models.BooleanField(default=False, help_text="From how the fill moved.")
    reporters = models.TextField(blank=True, help_text="With spaces between.")

    def __str__(self) -> str:
        return f"{self.prompt} over {self.limit}"


class Correction(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="corrections")
    at = models.DateTimeField()
    tokens = models.PositiveIntegerField(null=True)
    replaced = models.PositiveIntegerField(null=True)
    origin = models.CharField(max_length=20)
    outcome = models.CharField(max_length=10)
    reason = models.CharField(max_length=20, blank=True)
    # What a probe was asked about. Empty for a size that came from the agent.
    provider = models.ForeignKey("Provider", models.SET_NULL, null=True, related_name="corrections")
    model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    # For a dropped figure: whose limit it would have been, and when it became that after all.
    for_provider = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    for_model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    accepted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.tokens} {self.outcome}"
