import json
import re

import pytest

from tests.support import DATA
from ullage.commands import importer

FILES = [
    ("openai_agents_py/03_resumed.json", "cached_tokens"),
    ("openai_agents_js/02_resumed_a.json", "cached_tokens"),
    ("openai_agents_py/03_resumed.json", "reasoning_tokens"),
    ("adk/session.json", "prompt_?token_?count"),
]


def gathered(tmp_path, name, field, spelling):
    text = json.dumps(json.loads((DATA / "run-states" / name).read_text()))
    text, changes = re.subn(rf'("{field}": )\d+', rf"\g<1>{spelling}", text, flags=re.IGNORECASE)
    assert changes
    (path := tmp_path / "run.json").write_text(text)
    found = importer.gather([path])
    return [event | {"at": None} for run in found.runs for event in run], found.problems


@pytest.mark.parametrize(("name", "field"), FILES)
def test_a_count_may_be_a_float_or_text_and_anything_else_is_named(tmp_path, name, field):
    plain = gathered(tmp_path, name, field, "5")
    assert plain[0] != gathered(tmp_path, name, field, "0")[0]
    for spelling in ("5.0", '"5"'):
        assert gathered(tmp_path, name, field, spelling) == plain
    for spelling in ("5.5", '"many"', "true", "-5", "[5]"):
        events, (problem,) = gathered(tmp_path, name, field, spelling)
        assert not events
        assert re.search(f"run.json: .*{field}: ", problem, re.IGNORECASE)
