import json

from tests.support import DATA

RECORDINGS = sorted(path.stem for path in (DATA / "acp").glob("*.jsonl"))
EXPECTED = json.loads((DATA / "acp" / "expected.json").read_text())


def frames(name):
    return [json.loads(line) for line in (DATA / "acp" / f"{name}.jsonl").read_text().splitlines()]
