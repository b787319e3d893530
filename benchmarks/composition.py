"""How far each category is from the truth, beside the usual guess of characters ÷ 4."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Result
from sessions_app.core import stored_contents
from sessions_app.core.composition import CATEGORIES, Step, Window
from ullage.events import Request, parse_event
from ullage.sources.agents import records_in, start_reading

SAMPLES = Path(__file__).parent.parent / "tests" / "data" / "composition"


def errors() -> Iterator[Result]:
    worst: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for folder in sorted(SAMPLES.iterdir()):
        served = json.loads((folder / "truth.json").read_text())["requests"]
        truths = {call["id"]: call["categories"] for call in served if call["kind"] == "main"}
        for request, *both in _estimates(folder):
            if truth := truths.get(request.request):
                for method, found in enumerate(both):
                    off = {name: abs(found[name] - truth.get(name, 0)) for name in CATEGORIES}
                    for name, tokens in (off | {"all together": sum(off.values())}).items():
                        worst[name][method] = max(worst[name][method], 100 * tokens / request.input)
    for name, (ours, usual) in worst.items():
        if usual:
            yield Result(f"Largest error in {name}, % of the fill", ours, usual)


def _estimates(folder: Path) -> Iterator[tuple[Request, Counter[str], Counter[str]]]:
    """The usual guess is given the true total and reasoning, and calls the rest the baseline."""
    window, characters = Window(), Counter[str]()
    for request in _requests(folder):
        change = stored_contents.loaded(stored_contents.dumped(request))
        window.enter(Step(request.input, change, request.output, request.reasoning or 0))
        characters = Counter() if change.afresh else characters
        for item in change.items or ():
            characters[item.category] += item.size or 0
        usual = Counter({name: size // 4 for name, size in characters.items()})
        usual["reasoning"], usual["baseline"] = window.categories["reasoning"], 0
        usual["baseline"] = request.input - usual.total()
        yield request, Counter(window.categories), usual
        window.reply()


def _requests(folder: Path) -> Iterator[Request]:
    """Each as it was last reported."""
    latest: dict[str, object] = {}
    for found in records_in([folder]):
        cursor = start_reading(found.path)
        for events in cursor.read(found.path, print) if cursor else ():
            latest |= {event["request"]: event for event in events if event["type"] == "request"}
    for event in latest.values():
        if isinstance(request := parse_event(event), Request) and request.context:
            yield request
