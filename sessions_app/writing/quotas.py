"""Storing `quota` events. They belong to an account, so they move no session's meter.

Every reading is kept, and a window is worked out from its readings alone, so their order and
their repeats do not matter.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from sessions_app.core import identity
from sessions_app.core.quotas.course import NO_SESSION, SAME_RESET, Course, Reading
from sessions_app.db.bulk import Table, Texts
from sessions_app.models import Quota, QuotaReading, QuotaWindow, Session
from sessions_app.models.quotas import from_seconds
from sessions_app.writing.submissions import Submission
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage import events, quota_figures
from ullage.events import InvalidEvent
from ullage.names import digest
from ullage.wire import MAX_NAME_LENGTH

MOST_QUOTAS = 100
"""For each user."""
MOST_SOURCES = 100
FORGOTTEN_PER_STEP = 1_000


class QuotaWriter:
    """Serves one transaction."""

    def __init__(self, work: UnitOfWork) -> None:
        self._work = work
        self._quotas: dict[int, dict[str, Quota]] = {}
        self._taken: dict[str, tuple[Quota, Reading]] = {}

    def take(
        self, event: events.Quota, at: datetime, submission: Submission, session: Session | None
    ) -> None:
        """Keeps the good windows, and then raises `InvalidEvent` if there was a bad one."""
        problems = []
        for index in range(len(event.windows)):
            try:
                self._take(event, index, at, submission, session)
            except ValueError as error:
                problems.append(f"windows.{index}: {error}")
        if problems:
            kept = ["the other windows were kept"] * (len(problems) < len(event.windows))
            raise InvalidEvent("; ".join(problems + kept))

    def save(self) -> None:
        if not self._taken:
            return
        stored = QuotaReading.objects.filter(key__among=Texts(list(self._taken)))
        for key in stored.values_list("key", flat=True):
            del self._taken[key]
        table = Table(QuotaReading, ["quota_id", "key", *Reading._fields])
        table.insert((quota.pk, key, *reading) for key, (quota, reading) in self._taken.items())
        new: defaultdict[Quota, list[Reading]] = defaultdict(list)
        for quota, reading in self._taken.values():
            new[quota].append(reading)
        for quota, readings in new.items():
            changed = [_add_to_window(quota, alike) for alike in _by_reset(readings)]
            quota.current = quota.windows.latest("latest_reset")
            quota.save(update_fields=["current"])
            self._work.changes.of(quota.user_id).quotas = True
            if quota.current in changed:
                self._work.changes.quotas.append(quota)

    def _take(
        self,
        event: events.Quota,
        index: int,
        at: datetime,
        submission: Submission,
        session: Session | None,
    ) -> None:
        if isinstance(window := event.windows[index], str):
            raise ValueError(window)
        quota_figures.check_reset(window.resets_at, window.minutes, at)
        quota = self._quota(event, window, submission)
        who = identity.global_id(event.session) or (submission.source, event.session)
        # A deleted session's readings are still the account's.
        reporter = str(session.pk) if session else digest(who) if event.session else NO_SESSION
        percent, reset = round(window.used_percent, 4) + 0.0, window.resets_at.timestamp()
        said = (event.id, index) if event.id else (event.at or at, percent, reset)
        reading = Reading(at.timestamp(), percent, reporter, reset)
        self._taken.setdefault(digest(quota.pk, who, *map(str, said)), (quota, reading))
        if session:
            self._work.sessions.unused.discard(session.pk)
            if quota.pk not in session.quotas:
                session.quotas = sorted([*session.quotas, quota.pk])
                self._work.sessions.touch(session)

    def _quota(
        self, event: events.Quota, window: events.QuotaWindow, submission: Submission
    ) -> Quota:
        if (known := self._quotas.get(user_id := submission.user_id)) is None:
            known = self._quotas[user_id] = {
                q.digest: q for q in Quota.objects.filter(user=user_id)
            }
        names = {
            "provider": event.provider.lower()[:MAX_NAME_LENGTH],
            "account": (event.account or "").strip(),
            "minutes": window.minutes,
            "scope": window.scope or "",
        }
        if (quota := known.get(key := digest(*names.values()))) is None:
            if len(known) >= MOST_QUOTAS:
                raise ValueError(f"a user may have {MOST_QUOTAS} quotas; forget one on the page")
            quota = known[key] = Quota.objects.create(user_id=user_id, digest=key, **names)
        is_new_source = submission.source not in quota.sources
        if is_new_source or (window.scope_name and not quota.scope_name):
            quota.sources = [*quota.sources, *[submission.source] * is_new_source][-MOST_SOURCES:]
            quota.scope_name = quota.scope_name or window.scope_name or ""
            quota.save(update_fields=["sources", "scope_name"])
        return quota


def forget(pk: int, work: UnitOfWork) -> bool:
    """One step of deleting a quota. True once it is gone."""
    if (quota := Quota.objects.filter(pk=pk).first()) is None:
        return True
    some = quota.readings.values("pk")[:FORGOTTEN_PER_STEP]
    if QuotaReading.objects.filter(pk__in=some).delete()[0] == FORGOTTEN_PER_STEP:
        return False
    work.changes.users.add(quota.user_id)
    quota.delete()
    return True


def _by_reset(readings: list[Reading]) -> Iterator[list[Reading]]:
    """Each list is in the order of its reset times."""
    alike: list[Reading] = []
    for reading in sorted(readings, key=lambda one: one.resets_at):
        if alike and reading.resets_at - alike[-1].resets_at > SAME_RESET:
            yield alike
            alike = []
        alike.append(reading)
    yield alike


def _add_to_window(quota: Quota, readings: list[Reading]) -> QuotaWindow:
    """Readings whose reset lies between two windows' show that those are one."""
    first, last = readings[0].resets_at, readings[-1].resets_at
    near = quota.windows.filter(
        latest_reset__gte=from_seconds(first - SAME_RESET),
        earliest_reset__lte=from_seconds(last + SAME_RESET),
    )
    fresh = QuotaWindow(
        quota=quota, earliest_reset=from_seconds(first), latest_reset=from_seconds(last)
    )
    window, *others = [*near.order_by("pk"), fresh]
    for other in others:
        window.earliest_reset = min(window.earliest_reset, other.earliest_reset)
        window.latest_reset = max(window.latest_reset, other.latest_reset)
        window.told, window.awaited = (
            sorted({*window.told, *other.told}),
            window.awaited | other.awaited,
        )
        if other.pk:
            other.delete()

    course, readings = window.course, sorted(readings)
    if len(others) > 1 or (course.newest and readings[0] < course.newest):
        resets = (window.earliest_reset.timestamp() - 1, window.latest_reset.timestamp() + 1)
        stored = quota.readings.filter(resets_at__range=resets).values_list(*Reading._fields)
        course, readings = Course(), sorted(map(Reading._make, stored))
    for reading in readings:
        course.follow(reading)
    window.store(course)
    return window
