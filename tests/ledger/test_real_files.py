"""From an agent's own files and exports to the totals. `tests/data/README.md` describes them."""

import json
from decimal import Decimal

import pytest

from sessions_app.ledger.doubles import suspected_double
from sessions_app.writing import housekeeping
from tests.support import DATA, event, otlp, reading
from tests.support.ledger import request
from tests.support.transcripts import CLAUDE, SAMPLES, events_in, report
from ullage.sources.agents import records_in

CASES = sorted(path.parent.name for path in DATA.glob("reports/*/case.json"))


def read(ledger, paths):
    for path in paths:
        ledger.send(*events_in(path))


def files_in(folder):
    return [found.path for found in records_in([folder])]


@pytest.mark.parametrize("name", CASES)
def test_each_reported_fault_gives_its_right_value(ledger, name):
    case = json.loads((DATA / "reports" / name / "case.json").read_text())
    for _ in range(2):
        if "events" in case:
            ledger.send(*case["events"])
        else:
            read(ledger, report(name))
        total, line = ledger.total(), ledger.report().total
        meter = ledger.sessions.filter(parent=None).first().meter
        found = {name: getattr(total, name) for name in ("requests", "input", "output")}
        found |= {"cache_read": total.cache_read, "used": meter.used, "limit": meter.limit.tokens}
        found["cost"] = f"{line.costs.get('USD', Decimal(0)).normalize():f}"
        assert {key: found[key] for key in case["expect"]} == case["expect"]


@pytest.mark.parametrize("source", ["devbox", "renamed"])
@pytest.mark.parametrize("files_first", [True, False])
@pytest.mark.parametrize("agent", ["codex", "claude-code", "claude-code-no-request-id"])
def test_an_export_and_the_transcripts_count_each_call_once(ledger, agent, files_first, source):
    ledger.source, truth = source, otlp.truth(agent)
    steps = [
        lambda: read(ledger, files_in(otlp.AGENTS / agent / "transcript")),
        lambda: otlp.export(ledger, *otlp.bodies(agent)),
    ]
    for step in (steps if files_first else steps[::-1]) * 2:
        step()

    total, totals = ledger.total(), truth["totals"]
    assert (total.requests, total.input, total.output, total.cache_read) == tuple(
        totals[name] for name in ("requests", "input_total", "output_total", "cache_read")
    )
    assert ledger.sessions.get(parent=None).meter.limit.tokens == truth["window"]
    assert not any(map(suspected_double, ledger.sessions.all()))


@pytest.mark.django_db(transaction=True)
def test_deleting_a_subagent_takes_away_its_tokens_and_adds_none_to_its_parent(api, ledger):
    read(ledger, files_in(SAMPLES / CLAUDE))
    subagent = ledger.sessions.exclude(parent=None).first()
    before, parents = ledger.total(), subagent.parent.totals.own

    housekeeping.delete(subagent.pk)
    assert ledger.total() == before - subagent.totals.own
    assert ledger.session(subagent.parent.name).totals.own == parents

    read(ledger, files_in(SAMPLES / CLAUDE))
    assert ledger.total() == before


def test_accounts_that_cannot_be_matched_are_called_doubtful(ledger):
    for n in (1, 2):
        fill, usage = 5_000 * n, {"input": 5_000 * n - 1, "output": 1}
        ledger.source = "editor"
        ledger.send(reading(fill, session="tap"), event("state", "tap", state="idle", usage=usage))
        ledger.source = "watcher"
        ledger.send(request(f"r{n}", fill - 1, "files"), request(f"q{n}", fill + 7, "other"))
        ledger.send(request(f"p{n}", fill + 7, "same script, run twice"))

    doubles = {one.name: suspected_double(one) for one in ledger.sessions.all()}
    assert {name: other.name for name, other in doubles.items() if other} == {
        "tap": "files",
        "files": "tap",
    }


def test_a_subagent_that_was_stored_under_two_names_is_counted_once_when_read_again(ledger):
    root, child = (f"0a1b2c3d-0000-4000-8000-00000000000{n}" for n in (1, 2))
    name, at = f"{root}:subagent:{child}", "2026-12-01T00:00:00Z"
    recorded = request("resp_1", 9_000, name, at=at, secondhand=True)
    ledger.send(event("open", name, parent=root), recorded)
    ledger.send(request("otel-1", 9_000, "logged", at=at))
    # As migration 0006 leaves them.
    ledger.session(name).requests.update(reporter="")
    ledger.session("logged").requests.update(reporter="otlp")
    ledger.sessions.filter(name="logged").update(name=child, global_id=child)
    ledger.sessions.filter(global_id=child).update(reporters="- otlp")
    assert ledger.send(recorded).total().input == 9_000
