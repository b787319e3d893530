import json
import random

import pytest
from django.test import Client

from sessions_app.ledger.audit import discrepancies
from sessions_app.models import Session, Token
from tests.support import DATA
from tests.support.junk import mangled
from tests.support.transcripts import CLAUDE, CODEX, INTERACTIVE, OLD_CODEX, sample, written
from ullage.sources.agents import start_reading


@pytest.mark.parametrize("folder", [CLAUDE, INTERACTIVE, CODEX, OLD_CODEX])
def test_junk_in_a_transcript_is_complained_of_and_never_ends_the_reading(folder, tmp_path):
    luck, problems = random.Random(folder), []
    for source in sample(folder):
        rows = [json.loads(line) for line in source.read_text().splitlines()]
        for _ in range(60):
            damaged = mangled(rows, luck, 3 * len(rows))
            path = written(tmp_path / source.name, *damaged)
            if mark := start_reading(path):
                json.dumps(list(mark.read(path, problems.append)))
                assert (mark.offset, mark.lines) == (path.stat().st_size, len(rows))
    assert problems


def test_junk_in_a_trace_is_refused_or_counted_and_never_a_server_error(admin):
    token = Token(user=admin, name="t").issue()
    client, luck = Client(headers={"Authorization": f"Bearer {token}"}), random.Random(0)
    trace, statuses = json.loads((DATA / "otlp" / "adk_schema2.json").read_text()), set()
    for _ in range(400):
        body = json.dumps(mangled(trace, luck, 2))
        statuses.add(client.post("/v1/traces", body, "application/json").status_code)
    assert statuses == {200, 400}
    assert [problem for s in Session.objects.all() for problem in discrepancies(s)] == []
