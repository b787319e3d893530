"""How often a quota's forecast holds, on simulated days. No real subscriber's days are known."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from sessions_app.core.quotas.course import FULL, Course, Reading
from sessions_app.core.quotas.forecast import DAY, HISTORY, HOUR, runs_out

WEEK, STEP = 7 * DAY, 120
"""A person who is at work sends a request every `STEP` seconds."""
BREAK = 30 * 60

Spells = Callable[[random.Random, int], list[tuple[float, float]]]
"""The hours between which someone works on a day. Day 0 is a Monday."""


def _office(luck: random.Random, day: int) -> list[tuple[float, float]]:
    start = luck.uniform(8, 10)
    is_off = day % 7 > 4 or luck.random() < 0.05
    return [] if is_off else [(start, start + 3.5), (start + 4.25, start + luck.uniform(7, 9))]


def _evenings(luck: random.Random, day: int) -> list[tuple[float, float]]:
    if day % 7 > 4:
        return [(10, 10 + luck.uniform(2, 9))]
    return [(19.5, 19.5 + luck.uniform(1, 4))] if luck.random() < 0.6 else []


def _irregular(luck: random.Random, day: int) -> list[tuple[float, float]]:
    start = luck.uniform(7, 16)
    return [(start, start + luck.uniform(1, 8))] if luck.random() < 0.6 else []


@dataclass(frozen=True)
class Person:
    spells: Spells
    unevenness: float
    """σ of the log of the pace, which is drawn anew for each task and for each day."""


PEOPLE = {
    "Office hours, steady": Person(_office, 0.15),
    "Office hours, uneven": Person(_office, 0.5),
    "Evenings and weekends": Person(_evenings, 0.4),
    "No fixed days or hours": Person(_irregular, 0.5),
}


@dataclass
class Score:
    outcomes: Counter[str] = field(default_factory=Counter)
    widths: list[float] = field(default_factory=list)

    def share(self, part: str, *whole: str) -> float:
        return self.outcomes[part] / sum(self.outcomes[name] for name in (part, *whole))

    @property
    def held(self) -> float:
        return self.share("held", "sooner", "later")


def requests(person: Person, luck: random.Random, days: int) -> Iterator[tuple[float, float]]:
    """Each one's time and size. A task lasts about half an hour, and some are pauses."""
    zone = luck.randrange(24) * HOUR
    for day in range(days):
        mood, pace = luck.lognormvariate(0, person.unevenness / 2), 1.0
        for start, end in person.spells(luck, day):
            for second in range(int(start * HOUR), int(end * HOUR), STEP):
                if luck.random() < STEP / (30 * 60):
                    pauses = luck.random() < person.unevenness / 4
                    pace = 0 if pauses else luck.lognormvariate(0, person.unevenness)
                if pace:
                    yield zone + day * DAY + second, mood * pace * luck.expovariate(1)


def simulate(person: Person, length: int, people: int) -> Score:
    """Each person's allowance is near what they use, since only then is a forecast of interest."""
    score, luck = Score(), random.Random(16)
    for _ in range(people):
        days = 56 if length == WEEK else 14
        sent = list(requests(person, luck, days))
        usual = sum(size for _, size in sent) / days * 7 if length == WEEK else 3.5 * HOUR / STEP
        allowance, earlier = usual * luck.uniform(0.6, 1.4), list[Course]()
        for reset, calls in _windows(sent, length, luck.uniform(0, WEEK)):
            recent = [course for course in earlier if course.as_of > calls[0][0] - HISTORY]
            earlier.append(_follow(calls, allowance, reset, length, recent, score))
    return score


def _windows(
    sent: list[tuple[float, float]], length: int, phase: float
) -> list[tuple[float, list[tuple[float, float]]]]:
    """A week resets at a fixed time, and five hours begin with a request. The last is cut short."""
    windows: list[tuple[float, list[tuple[float, float]]]] = []
    for at, size in sent:
        if not windows or at >= windows[-1][0]:
            windows.append((at + length - ((at - phase) % WEEK if length == WEEK else 0), []))
        windows[-1][1].append((at, size))
    return windows[:-1]


def _follow(
    calls: list[tuple[float, float]],
    allowance: float,
    reset: float,
    length: int,
    earlier: list[Course],
    score: Score,
) -> Course:
    course, used, said = Course(), 0.0, []
    for n, (at, size) in enumerate(calls):
        used += size / allowance * FULL
        course.follow(Reading(at, min(int(used), FULL), "one", reset))
        if used >= FULL:
            break
        if n % (30 if length == WEEK else 5) == 0 and (
            out := runs_out(course, length, earlier, at)
        ):
            said.append((at, out))
    truth = course.full_at or reset
    for at, (earliest, latest) in said:
        outcome = "sooner" if truth < earliest else "later" if truth > latest else "held"
        score.outcomes[outcome] += 1
        end = min(latest, truth)
        times = [at, *(sent for sent, _ in calls if at < sent < end), end]
        if length < DAY and max(after - before for before, after in pairwise(times)) < BREAK:
            score.outcomes["held at work" if outcome == "held" else "missed at work"] += 1
        score.widths.append(latest - earliest)
    if course.full_at:
        is_warned = any(truth - at >= length / 10 for at, _ in said)
        score.outcomes["warned" if is_warned else "unwarned"] += 1
    if any(out.latest < reset for _, out in said):
        score.outcomes["true alert" if course.full_at else "false alert"] += 1
    return course


def main() -> None:
    print(
        "| Simulated person | Window | Held | With no break | Ran out sooner | Width | Warned "
        "| Alerts borne out |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for window, length in (("5-hour", 5 * HOUR), ("weekly", WEEK)):
        for name, person in PEOPLE.items():
            score = simulate(person, length, 200)
            at_work = f"{score.share('held at work', 'missed at work'):.0%}" if length < DAY else ""
            print(
                f"| {name} | {window} | {score.held:.0%} | {at_work} "
                f"| {score.share('sooner', 'held', 'later'):.0%} "
                f"| {median(score.widths) / HOUR:.1f} h | {score.share('warned', 'unwarned'):.0%} "
                f"| {score.share('true alert', 'false alert'):.0%} |"
            )


if __name__ == "__main__":
    main()
