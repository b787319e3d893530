"""Fills the columns of 0005, so that every total stays what it was.

The server then applies the present prices and rules to history, in the background. The rules here
are spelt out, and not imported, so that later code cannot change this migration.
"""

import json
import re
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import migrations
from django.db.models import F

COUNTS = ("requests", "input", "output", "cache_read", "cache_write", "reasoning")
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
GLOBAL = re.compile(rf"(?:{UUID}:subagent:)?({UUID})")
CLAUDE_SUBAGENT = re.compile(r"a(?:[a-z_]+-)?[0-9a-f]{6,16}")
GUESSED_MODELS = ("claude-sonnet-4-6", "claude-opus-4-6")
GUESSED_WINDOW = 1_000_000
"""The watcher used to send it for those models after an advisor's reply, as the agent's word."""


def table(apps: Any, schema_editor: Any, name: str) -> Any:
    return apps.get_model("sessions_app", name).objects.using(schema_editor.connection.alias)


def name_sessions(apps: Any, schema_editor: Any) -> None:
    sessions, requests = (table(apps, schema_editor, name) for name in ("Session", "Request"))
    requests.filter(key__startswith="otel-").update(reporter="otlp")
    reporters: dict[int, set[str]] = {pk: set() for pk in sessions.values_list("pk", flat=True)}
    parents = dict(sessions.values_list("pk", "parent"))
    for pk, reporter in requests.values_list("session", "reporter").distinct():
        while pk:
            reporters[pk].add(reporter or "-")
            pk = parents[pk]

    rows = list(sessions.values_list("pk", "user", "name"))
    ids = {pk: found[1] for pk, _, name in rows if (found := GLOBAL.fullmatch(name.lower()))}
    for pk, _, name in rows:
        if parents[pk] in ids and len(name) <= 36 and CLAUDE_SUBAGENT.fullmatch(name):
            ids[pk] = name
    # One session may be stored twice, under two sources.
    shared: dict[tuple[int, str], set[str]] = {}
    for pk, user, _ in rows:
        if pk in ids:
            shared.setdefault((user, ids[pk]), set()).update(reporters[pk])
    for pk, user, _ in rows:
        if pk in ids:
            known = " ".join(sorted(shared[user, ids[pk]]))
            sessions.filter(pk=pk).update(global_id=ids[pk], reporters=known)


def fill_shares(apps: Any, schema_editor: Any) -> None:
    sessions, turns, claims, charges = (
        table(apps, schema_editor, name) for name in ("Session", "Turn", "Claim", "Charge")
    )
    charges.filter(counted=True).update(reported=F("amount"))
    holders = {pk for rows in (turns, claims, charges) for pk in _sessions_with(rows)}
    for pk in sorted(holders):
        stored = json.loads(sessions.values_list("stored_totals", flat=True).get(pk=pk))
        own_turns = list(turns.filter(session=pk).order_by("pk"))
        _keep_stated_counts(own_turns)
        turns.bulk_update(own_turns, ["at", "stated", *COUNTS], batch_size=200)

        with_tokens = [turn for turn in own_turns if turn.input or turn.output]
        unpriced = Counter(turn.model for turn in with_tokens)
        unpriced.update(
            claims.filter(session=pk).exclude(input=0, output=0).values_list("model", flat=True)
        )
        reported: Counter[str] = Counter()
        for currency, amount in charges.filter(session=pk).values_list("currency", "reported"):
            reported[currency] += int(Decimal(amount) * 10**12)
        stored |= {
            "turns": {name: sum(getattr(turn, name) for turn in own_turns) for name in COUNTS},
            "partial_turns": sum(turn.lower_bound for turn in with_tokens),
            "turn_reports": len(own_turns),
            "unpriced_sums": unpriced,
            "reported": +reported,
        }
        sessions.filter(pk=pk).update(stored_totals=json.dumps(stored), version=F("version") + 1)


def _sessions_with(rows: Any) -> Any:
    return rows.values_list("session", flat=True).distinct()


def _keep_stated_counts(turns: list[Any]) -> None:
    """Equal usage at one instant now reads as a repeat, but these were stored as two turns."""
    seen: Counter[tuple[Any, ...]] = Counter()
    for turn in turns:
        turn.stated = [getattr(turn, name) for name in COUNTS]
        same = (turn.at, *turn.stated)
        turn.at += timedelta(microseconds=seen[same])
        seen[same] += 1
        if not turn.counted:
            vars(turn).update(dict.fromkeys(COUNTS, 0))


def forget_guessed_windows(apps: Any, schema_editor: Any) -> None:
    sessions, remembered = (table(apps, schema_editor, n) for n in ("Session", "RememberedLimit"))
    remembered.filter(agent="claude-code", model__in=GUESSED_MODELS, tokens=GUESSED_WINDOW).delete()
    guessed = sessions.filter(agent="claude-code", model__in=GUESSED_MODELS)
    for pk, text in list(guessed.values_list("pk", "stored_meter")):
        if (meter := json.loads(text)).get("named_secondhand"):
            for holder, name in ((meter, "agent_size"), (meter["facts"], "remembered")):
                if holder[name] == GUESSED_WINDOW:
                    holder[name] = None
                    changed = {"stored_meter": json.dumps(meter), "agent_size": meter["agent_size"]}
                    sessions.filter(pk=pk).update(**changed, version=F("version") + 1)


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0005_costs_and_compaction_points")]
    operations = [
        migrations.RunPython(name_sessions),
        migrations.RunPython(fill_shares),
        migrations.RunPython(forget_guessed_windows),
    ]
