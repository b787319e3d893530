import json
import subprocess
import sys
from contextlib import contextmanager

from tests.support import DATA, ULLAGE

RECORDINGS = sorted(path.stem for path in (DATA / "acp").glob("*.jsonl"))
EXPECTED = json.loads((DATA / "acp" / "expected.json").read_text())

# Plays the agent's half of a recording, waiting for each line of the client's.
REPLAYING_AGENT = """
import json, sys
for frame in map(json.loads, open(sys.argv[1])):
    if frame["from"] == "client":
        input()
    else:
        print(json.dumps(frame["message"]), flush=True)
"""


def frames(name):
    return [json.loads(line) for line in (DATA / "acp" / f"{name}.jsonl").read_text().splitlines()]


@contextmanager
def replaying(name, env, *options):
    """Plays the editor's half through `ullage tap`.

    Gives an iterator over the points, as line numbers, at which the agent waits for the editor.
    """
    agent = [sys.executable, "-c", REPLAYING_AGENT, DATA / "acp" / f"{name}.jsonl"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)

    def play():
        for line, frame in enumerate(frames(name), 1):
            if frame["from"] == "client":
                yield line - 1
                tap.stdin.write(json.dumps(frame["message"]).encode() + b"\n")
                tap.stdin.flush()
            else:
                assert json.loads(tap.stdout.readline()) == frame["message"]

    with subprocess.Popen([ULLAGE, "tap", *options, "--", *agent], env=env, **pipes) as tap:
        yield play()
        assert tap.communicate() == (b"", b"")
