"""Compressed, damaged and uncounted files, and those that an earlier release read."""

import json
import random
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from tests.support.transcripts import (
    CODEX,
    A,
    B,
    claude_row,
    events_in,
    lines,
    of_type,
    reply,
    report,
    rows_of,
    sample,
    written,
)
from ullage.client.batch_sender import BatchSender
from ullage.commands import importer
from ullage.commands.request_count import RequestCount
from ullage.sources import claude_code
from ullage.sources.agents import start_reading
from ullage.sources.records import jsonl
from ullage.sources.records.lines import parse, zstd


def read(path, cursor=None):
    problems = []
    events = [
        e for some in (cursor or start_reading(path)).read(path, problems.append) for e in some
    ]
    return [call["input"] for call in of_type("request", events)], problems


def ago(minutes):
    return {"timestamp": (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()}


def test_a_compressed_rollout_is_read_once_and_like_the_plain_one(tmp_path):
    assert sum(sum(read(path)[0]) for path in report("codex-zst")) == 17_000
    plain = sample(CODEX)[0]
    content, path = plain.read_bytes(), tmp_path / f"{plain.name}.zst"
    path.write_bytes(zstd.compress(content[:999]) + zstd.compress(content[999:]))
    assert events_in(path) == events_in(plain)

    read(path, cursor := start_reading(path))
    assert (cursor.still_holds(path), read(path, cursor)) == (True, ([], []))
    path.write_bytes(zstd.compress(content + b"\n"))
    assert not cursor.still_holds(path)


def test_a_damaged_compressed_file_is_named_unless_the_plain_one_is_still_there(tmp_path):
    luck, path = random.Random(1), tmp_path / "t.jsonl.zst"
    rows = [reply(f"m{n}", 1, 1, padding=luck.randbytes(500).hex()) for n in range(400)]
    whole = zstd.compress(lines(*rows).encode())
    for damaged in (b"not zstd", whole[:40], whole[:-1], whole[: len(whole) * 3 // 4]):
        path.write_bytes(damaged)
        (problem,) = importer.gather([tmp_path]).problems or read(path)[1]
        assert problem.startswith(f"{path}: the compressed file is damaged")
    assert read(path)[0]
    written(tmp_path / "t.jsonl", *rows)
    assert read(path)[1] == []


def test_whole_records_on_one_line_all_count_and_a_half_one_waits(tmp_path):
    first, second, third = (lines(reply(f"m{n}", n, n)).strip() for n in (1, 2, 3))
    path = tmp_path / "t.jsonl"
    path.write_text(first + second + third[:20])
    cursor = start_reading(path)
    assert read(path, cursor) == ([], [])
    path.write_text(f"{first}{second}{third} oops\n")
    inputs, (problem,) = read(path, cursor)
    assert (inputs, problem.startswith(f"{path}:1: not valid JSON")) == ([1, 2, 3], True)


def test_an_oversized_first_line_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 1000)
    path = written(tmp_path / "t.jsonl", claude_row("user", 0, x="x" * 500_000), reply("m", 7, 1))
    assert read(path) == ([7], [f"{path}:1: the line is longer than 0 MiB"])


def test_a_transcript_is_recognised_behind_hundreds_of_summaries(tmp_path):
    summaries = [{"type": "summary", "summary": "x" * 60, "leafUuid": B}] * 900
    assert read(written(tmp_path / "t.jsonl", *summaries, reply("m", 7, 1))) == ([7], [])


def test_an_older_sessions_answer_stays_completed_when_it_is_resumed(tmp_path):
    filler = reply("x", 0, 3, output=0, model="<synthetic>")
    path = written(tmp_path / "t.jsonl", reply("m", 7, 1, stop=None), filler)
    assert of_type("state", events_in(path))[-1]["outcome"] == "completed"


def without_usage(path):
    usage = ("token_usage_record", "token_count")
    return [r for r in rows_of(path) if {r["type"], r["payload"].get("type")}.isdisjoint(usage)]


@pytest.mark.parametrize(
    ("rows", "is_error"),
    [
        ([reply("m", 0, 1, output=0)], True),
        ([reply("m", 0, 1, output=0, stop=None)], True),
        ([reply("m", 0, 1, output=0) | ago(0)], True),
        ([reply("m", 0, 1, output=0, stop=None) | ago(0)], False),
        ([reply("m", 0, 1, output=0), reply("n", 5, 2)], False),
        ([reply("m", 0, 1, output=0, model="<synthetic>")], False),
        ([reply("m", 0, 1, output=0, isApiErrorMessage=True)], False),
        ([reply("m", 0, 1, B, output=0), reply("n", 5, 2, B)], False),
        (without_usage(sample(CODEX)[0]), True),
        (rows_of(sample(CODEX)[2])[:17], False),
        ([row | ago(0) for row in rows_of(sample(CODEX)[0])[:10]], False),
    ],
)
def test_a_file_with_replies_of_its_own_and_no_usage_is_named_once(tmp_path, rows, is_error):
    path = written(tmp_path / f"{A}.jsonl", *rows)
    problems = read(path, cursor := start_reading(path))[1] + read(path, cursor)[1]
    assert [p.startswith(f"{path}: it has replies but no") for p in problems] == [True] * is_error


def test_a_request_that_is_in_several_events_and_files_is_one(tmp_path):
    rows, count = [reply("m", 9, 1, stop=None), reply("m", 9, 2, output=50)], RequestCount()
    count.add(events_in(written(tmp_path / "t.jsonl", *rows[:1])))
    count.add(events_in(written(tmp_path / f"{B}.jsonl", *rows, reply("n", 1, 3, B))))
    assert len(count) == 2


def test_reading_again_after_an_upgrade_leaves_a_running_turn_running(ledger, tmp_path):
    rows = [reply("m1", 100, 1, stop="tool_use") | ago(3000)]
    path = written(tmp_path / f"{A}.jsonl", *rows)
    cursor = start_reading(path)

    def follow(cursor):
        events = [e for some in cursor.read(path, pytest.fail) for e in some]
        return ledger.send(*events).session(A).state, len(of_type("request", events))

    assert follow(cursor) == ("idle", 1)
    rows += [claude_row("user", 0, permissionMode="default") | ago(1)]
    written(path, *rows)
    assert follow(cursor) == ("working", 0)

    released = {name: cursor.dump()[name] for name in ("dialect", "offset", "lines", "seal")}
    renewed = claude_code.STORE.load(released).brought_up_to_date()
    assert follow(renewed) == ("working", 1)
    assert follow(claude_code.STORE.load(renewed.dump()).brought_up_to_date()) == ("working", 0)
    assert ledger.total().tokens == 110


ODD_VALUES = [
    *("NaN", "-Infinity", "1e999", "-0", "-0.0", "1E-7", "0.30000000000000004", "9" * 30),
    *(r'"\ud800"', r'"\udc00\ud83d\ude00"', r'"\u0000\/"', '"é\u2028\x7f"', "[" * 300 + "]" * 300),
    '{"a":1,"b":2,"a":3}',
]


@pytest.mark.parametrize("value", ODD_VALUES, ids=lambda value: ascii(value)[:24])
@pytest.mark.parametrize("around", ["%s\n", "\ufeff%s\r\n"])
def test_an_odd_value_is_read_and_sent_as_pythons_json_has_it(value, around):
    text, sent = f'{{"type":"odd","value":{value}}}', []
    records, problem = parse((around % text).encode())
    assert (repr(records), problem) == (repr([json.loads(text)]), None)

    def send(source, events):
        sent.extend(events)
        return len(events)

    with BatchSender(Mock(send=send), "laptop") as sender:
        sender.add(records)
    assert (repr(list(map(json.loads, sent))), sent[0].isascii()) == (repr(records), True)
