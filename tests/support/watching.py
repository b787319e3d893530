import subprocess
from contextlib import contextmanager

from tests.support import ULLAGE, eventually


def tokens(api):
    total = api.get("/usage")["total"]
    return total["input"] + total["output"]


@contextmanager
def watching(server, *paths):
    log = server.folder / "watch.log"
    with log.open("w") as output:
        command = [ULLAGE, "watch", *paths]
        process = subprocess.Popen(command, env=server.env, stdout=output, stderr=output)
    try:
        eventually(lambda: "Watching" in log.read_text())
        yield log
    finally:
        process.terminate()
        assert process.wait(10) == 0
    assert "Traceback" not in log.read_text()


def append(path, text):
    with path.open("a") as file:
        file.write(text)
