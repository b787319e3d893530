"""How often the range of turns left holds on real sessions.

A file has one JSON object a line, for each stretch between two compactions: `agent`, `model`,
`agent_size`, the `fills` at which its turns ended, the fill that it `ended_at`, and whether the
agent `auto_compacted` there.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from statistics import median

from sessions_app.core.effects import CompactedItself
from sessions_app.core.forecast import TUNING, TURNS_KEPT, Tuning, TurnsLeft, turns_left
from sessions_app.core.ladder import Facts
from sessions_app.core.meter import Meter
from sessions_app.core.transition import transition
from ullage.events import parse_event
from ullage.json_fields import Json

CLAUDE_CODES_WINDOW = 200_000
"""It records none, and had this one wherever it compacted by itself."""
AIM = 0.87
"""Above the 80% promised, because other people's sessions will differ."""
FOLDS = 10
TUNINGS = [Tuning(*n) for n in product((1.0, 1.2, 1.4), (1.2, 1.5, 1.8), (0, 4, 8))]


@dataclass(frozen=True)
class Case:
    """The end of a turn, with how many more whole turns really followed."""

    stretch: int
    agent: str
    fills: Sequence[int]
    full_at: int | None
    truth: int
    shown: TurnsLeft | None

    def tuned(self, tuning: Tuning) -> "Case":
        return replace(self, shown=turns_left(self.fills, self.fills[-1], self.full_at, tuning))


@dataclass(frozen=True)
class Score:
    forecasts: int
    held: float
    sooner: float
    ratio: float
    """The median of (high + 1) ÷ (low + 1)."""
    span: float
    """The median of high less low."""


def score(cases: Iterable[Case]) -> Score | None:
    made = [(case.shown.low, case.truth, case.shown.high) for case in cases if case.shown]
    if not made:
        return None
    return Score(
        len(made),
        sum(low <= truth <= high for low, truth, high in made) / len(made),
        sum(truth < low for low, truth, _ in made) / len(made),
        median((high + 1) / (low + 1) for low, _, high in made),
        median(high - low for low, _, high in made),
    )


def until_compaction(stretches: Sequence[Json], *, learning: bool) -> Iterator[Case]:
    """Through `transition`. With `learning`, each stretch knows where the one before compacted."""
    points: dict[str, dict[int, int]] = {}
    now = datetime.now(UTC)
    for number, stretch in enumerate(stretches):
        if not stretch["auto_compacted"]:
            continue
        agent, fills = stretch["agent"], stretch["fills"]
        known = points.setdefault(agent, {}) if learning else {}
        meter = Meter(facts=Facts(compaction_points=tuple(known.items())))
        size = stretch["agent_size"] or CLAUDE_CODES_WINDOW
        meter = replace(meter, agent=agent, model=stretch["model"], agent_size=size)
        for turn, used in enumerate(fills, 1):
            for raw in (
                {"type": "state", "state": "working"},
                {"type": "usage_update", "used": used},
                {"type": "state", "state": "idle"},
            ):
                meter, _ = transition(meter, parse_event({"session": "s", **raw}), now)
            truth, full_at = len(fills) - turn, meter.limit.full_at
            yield Case(number, agent, meter.turn_fills or [used], full_at, truth, meter.turns_left)
        end = {"type": "compaction", "before": stretch["ended_at"], "automatic": True}
        _, effects = transition(meter, parse_event({"session": "s", **end}), now)
        known.update((e.window, e.fill) for e in effects if isinstance(e, CompactedItself))


def until_last_turn(stretches: Sequence[Json]) -> Iterator[Case]:
    """The other stretches, by the bare function, to a point halfway through their last turn."""
    for number, stretch in enumerate(stretches):
        fills = stretch["fills"]
        if stretch["auto_compacted"] or len(fills) < 2:
            continue
        point = sum(fills[-2:]) // 2
        fitting = next((n for n, used in enumerate(fills) if used > point), len(fills))
        for turn in range(1, fitting + 1):
            seen = fills[:turn][-TURNS_KEPT:]
            yield Case(number, stretch["agent"], seen, point, fitting - turn, None).tuned(TUNING)


def fit(*groups: Sequence[Case]) -> Tuning:
    """The narrowest that reaches the aim on the first group, and 80% on the rest."""

    def rank(tuning: Tuning) -> tuple[float, float]:
        scores = [s for group in groups if (s := score(case.tuned(tuning) for case in group))]
        short = sum(max((0.8 if n else AIM) - s.held, 0) for n, s in enumerate(scores))
        return short, sum(s.ratio for s in scores)

    return min(TUNINGS, key=rank)


def held_out(*groups: Sequence[Case]) -> list[list[Case]]:
    """Each case as forecast by a tuning that was fitted without its stretch."""
    results: list[list[Case]] = [[] for _ in groups]
    for fold in range(FOLDS):
        tuning = fit(*([c for c in group if c.stretch % FOLDS != fold] for group in groups))
        for group, result in zip(groups, results, strict=True):
            result += [case.tuned(tuning) for case in group if case.stretch % FOLDS == fold]
    return results


def report(path: Path) -> None:
    stretches = [json.loads(line) for line in path.read_text().splitlines() if line.strip()]
    by_habit = list(until_compaction(stretches, learning=False))
    others = list(until_last_turn(stretches))
    unseen, others_unseen = held_out(by_habit, others)
    rows = {
        "To the agent's habit": by_habit,
        "To the agent's habit, held out": unseen,
        **{
            f"… of which {agent}": [case for case in unseen if case.agent == agent]
            for agent in sorted({case.agent for case in unseen})
        },
        "To where it last compacted": list(until_compaction(stretches, learning=True)),
        "Other stretches": others,
        "Other stretches, held out": others_unseen,
    }
    print("| Counting | Forecasts | Held | Filled sooner | High ÷ low | High less low |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, cases in rows.items():
        if s := score(cases):
            shares = f"{s.held:.0%} | {s.sooner:.0%}"
            print(f"| {name} | {s.forecasts} | {shares} | {s.ratio:.1f} | {s.span:g} |")
    print(f"\nIn use: {TUNING}\nBest on this file: {fit(by_habit, others)}")
