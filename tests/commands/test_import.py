import codecs
import shutil

import pytest

from tests.support import DATA
from tests.support.database import assert_exact

STATES = DATA / "run-states"


def totals(api):
    total = api.get("/usage")["total"]
    return total["requests"], total["input"], total["output"]


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("openai_agents_py", (9, 135_000, 495)),
        ("openai_agents_js", (8, 116_000, 436)),
        ("adk", (9, 51_000, 552)),
    ],
)
def test_importing_twice_gives_the_true_totals(server, api, folder, expected):
    for _ in range(2):
        result = server.run("import", str(STATES / folder))
        assert (result.returncode, result.stderr) == (0, "")
        assert totals(api) == expected
    assert "Skipped as something else: 1" in result.stdout
    assert_exact()


def test_a_bad_file_is_named_and_costs_only_itself(server, api, tmp_path):
    folder = tmp_path / "saved runs"
    folder.mkdir()
    good = (STATES / "openai_agents_py" / "01_plain.json").read_bytes()
    (folder / "windows.txt").write_bytes(codecs.BOM_UTF8 + good.replace(b"\n", b"\r\n"))
    (folder / "cut.json").write_bytes(good[:200])
    (folder / "negative.json").write_bytes(good.replace(b"11000", b"-5"))
    shutil.copy(STATES / "adk" / "truth.json", tmp_path)
    result = server.run("import", str(folder), str(tmp_path / "truth.json"))
    assert (result.returncode, totals(api)) == (1, (1, 11_000, 51))
    assert "cut.json: not valid JSON" in result.stderr
    assert "negative.json: requests.0.input: Input should be greater" in result.stderr
    assert "truth.json: not an OpenAI Agents run state or an ADK session" in result.stderr


def test_with_no_server_the_import_fails_and_says_why(unstarted_server):
    result = unstarted_server.run("import", str(STATES / "adk"))
    assert (result.returncode, result.stdout) == (1, "")
    assert "start `ullage serve`" in result.stderr


def test_a_saved_run_may_come_through_a_pipe(server, api):
    saved = (STATES / "openai_agents_py" / "01_plain.json").read_text()
    assert server.run("import", "/dev/stdin", input=saved).returncode == 0
    assert totals(api) == (1, 11_000, 51)
