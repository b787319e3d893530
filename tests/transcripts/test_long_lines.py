"""However long a line is and whatever it holds, reading it takes little memory."""

import json
import random
import subprocess

import pytest

from tests.support import ULLAGE, eventually, program
from tests.support.transcripts import claude_row, lines, reply, written
from ullage import json_size
from ullage.commands import importer
from ullage.sources.agents import start_reading
from ullage.sources.records.lines import zstd


def holding(key, tokens, value):
    return lines(reply(key, tokens, 2, x=None)).encode().replace(b"null", value)


def objects(count):
    return b"[" + b"{}," * count + b"0]"


@pytest.mark.parametrize(("command", "suffix"), [("import", ""), ("watch", ".zst")])
def test_huge_lines_under_a_memory_cap(server, api, tmp_path, command, suffix):
    path, log = tmp_path / f"t.jsonl{suffix}", tmp_path / "log"
    with (zstd.open if suffix else open)(path, "wb") as file:
        file.write(holding("a", 1, '"😀'.encode() + b"x" * 120_000_000 + b'"'))
        file.write(holding("b", 20, objects(20_000_000)))
        file.write(holding("c", 300, b"0"))
    with log.open("w") as output:
        capped = [program("prlimit"), "--as=1000000000", ULLAGE, command, path]
        process = subprocess.Popen(capped, env=server.env, stdout=output, stderr=output)
    try:
        eventually(lambda: "Transcripts: 1" in log.read_text() or process.poll(), 100)
    finally:
        process.terminate()
        process.wait(10)
        path.unlink()
    assert f"{path}:2: the line holds over 1,000,000 JSON values" in log.read_text()
    assert ("Traceback" in log.read_text(), api.spent()) == (False, (2, 301))


def read(cursor, path):
    problems = []
    events = [event for some in cursor.read(path, problems.append) for event in some]
    return [event["input"] for event in events if event["type"] == "request"], problems


def test_a_half_written_long_line_waits_and_keeps_its_number(tmp_path):
    path = tmp_path / "t.jsonl"
    content = holding("a", 1, b"0") + holding("b", 2, objects(900_000)) + b"oops\n"
    path.write_bytes(content[:-1000])
    cursor = start_reading(path)
    assert read(cursor, path) == ([1], [])
    path.write_bytes(content + b"\0" * 30_000_000 + holding("c", 3, b"0"))
    inputs, problems = read(cursor, path)
    assert (inputs, [p.split(": ")[0] for p in problems]) == ([3], [f"{path}:2", f"{path}:3"])


def test_a_file_of_one_refused_line_is_named(tmp_path):
    path = written(tmp_path / "t.jsonl", claude_row("user", 1, x=["x" * 4000] * 7000))
    (problem,) = read(start_reading(path), path)[1]
    assert problem == f"{path}:1: the line holds over 24 MiB besides its long texts"
    path.write_bytes(objects(1_000_000))
    assert "holds over 1,000,000 JSON values" in importer.gather([path]).problems[0]


def test_countless_broken_lines_are_summed_up(server, api, tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_bytes(holding("a", 1, b"0") + b"x\n" * 1_500)
    listed = server.run("import", str(path)).stderr.splitlines()
    assert (len(listed), listed[-1]) == (1_001, f"ullage: {path}: and 500 more problems")


def test_shortening_keeps_the_start_of_every_string_wherever_chunks_end(monkeypatch):
    monkeypatch.setattr(json_size, "STRING_BYTES", 40)
    luck, signs = random.Random(1), ['"', "\\", "\\u0022", "u", "é", "😀", "\n", ",", "{", "x"]
    for _ in range(500):
        monkeypatch.setattr(json_size, "CHUNK_BYTES", luck.randrange(1, 90))
        texts = ["".join(luck.choices(signs, k=luck.randrange(60))) for _ in range(4)]
        whole = json.dumps(texts, ensure_ascii=luck.random() < 0.5).encode()
        kept = json_size.shortened(json_size.chunks_of(whole), max_values=4, max_bytes=180)
        for short, text in zip(json.loads(kept), texts, strict=True):
            assert text.startswith(short)
            assert len(short) >= min(len(text), 2)
        with pytest.raises(json_size.TooLarge):
            json_size.shortened(json_size.chunks_of(whole), max_values=3, max_bytes=180)
