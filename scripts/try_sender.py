"""Run by a Python that has only the sender: uses each command against the given `ullage` server."""

import json
import os
import pkgutil
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import ullage
from ullage.client.home import data_folder, local_server

SAMPLES = Path(__file__).parents[1] / "tests" / "data" / "transcripts"
NEED_MORE = ("ullage.integrations.", "ullage.sources.otlp.")
"""The first come with an extra, and only the server reads OpenTelemetry."""
ECHO = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"
SENDER = shutil.which("ullage", path=Path(sys.executable).parent) or sys.exit("no command")


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{what}: {found!r}, and not {wanted!r}")


def expect_soon(what: str, find: Callable[[], object], wanted: object) -> None:
    deadline = time.monotonic() + 60
    while find() != wanted and time.monotonic() < deadline:
        time.sleep(0.2)
    expect(what, find(), wanted)


def run(*arguments: str, given: object = "", status: int = 0) -> str:
    text = json.dumps(given) + "\n"
    done = subprocess.run([SENDER, *arguments], input=text, capture_output=True, encoding="utf-8")
    expect(f"{arguments} said {done.stdout + done.stderr}, with status", done.returncode, status)
    return done.stdout + done.stderr


def check_contents() -> None:
    heavy = [name for name in ("django", "daphne", "apprise", "sessions_app") if find_spec(name)]
    expect("installed with the sender", heavy, [])
    for module in pkgutil.walk_packages(ullage.__path__, "ullage."):
        if not module.name.startswith(NEED_MORE):
            import_module(module.name)
    as_module = subprocess.check_output([sys.executable, "-m", "ullage", "--version"], text=True)
    expect("python -m ullage", as_module, run("--version"))
    expect("provider list", "probes no provider" in run("provider", "list"), True)
    expect("serve says what to install", "pip install" in run("serve", status=1), True)


def check_commands(url: str, token: str) -> None:
    import httpx

    api = httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"})

    def tokens() -> int:
        total = api.get("usage").json()["total"]
        return int(total["input"] + total["output"])

    def shown(session: str, field: str) -> list[object]:
        return [s[field] for s in api.get("sessions").json()["items"] if s["session"] == session]

    claude = shutil.copytree(SAMPLES / "claude_code_2.1.358", Path.home() / ".claude")
    run("setup", "--yes", "--no-service", "--url", url, "--token", token)
    expect("setup added hooks", "hooks" in json.loads((claude / "settings.json").read_text()), True)
    run("import", str(SAMPLES / "codex_0.177.3"))
    expect("tokens imported", tokens(), 155_555)
    with subprocess.Popen([SENDER, "watch"], stdout=subprocess.DEVNULL) as watcher:
        try:
            expect_soon("tokens watched", tokens, 155_555 + 161_210)
            expect("doctor sees the watcher", "watcher is running" in run("doctor"), True)
        finally:
            watcher.terminate()

    asking = {"hook_event_name": "PermissionRequest", "session_id": "hook", "tool_name": "Bash"}
    expect("the hook's output", run("hook", "claude-code", given=asking), "")
    expect_soon("the hook's state", lambda: shown("hook", "state"), ["waiting"])
    window = {"context_window_size": 1000, "current_usage": {"input_tokens": 500}}
    line = run("statusline", given={"session_id": "line", "context_window": window})
    expect(f"the status line, {line}, has a meter", "█████░░░░░ 50%" in line, True)
    expect_soon("the status line's reading", lambda: shown("line", "used"), [500])
    update = {"sessionUpdate": "usage_update", "used": 5, "size": 9}
    message = {"method": "session/update", "params": {"sessionId": "tap", "update": update}}
    relayed = run("tap", "--", sys.executable, "-c", ECHO, given=message)
    expect("the tap relayed", json.loads(relayed), message)
    expect_soon("the tap's reading", lambda: shown("tap", "used"), [5])
    with ullage.Reporter() as reporter:
        reporter.usage_update("own", used=7)
    expect_soon("the reporter's reading", lambda: shown("own", "used"), [7])
    expect("status lists the hook's session", "waiting" in run("status").lower(), True)
    run("setup", "--undo", "--yes")


def main(program: str) -> None:
    home = Path.home() / "server"
    apart = {"env": os.environ | {"ULLAGE_HOME": str(home)}, "text": True}
    check_contents()
    command = [program, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **apart) as server:
        try:
            next(line for line in server.stdout if "http" in line)
            create = [program, "token", "create", "laptop", "--scope", "admin"]
            token = subprocess.check_output(create, **apart).strip()
            check_commands(local_server(home).url, token)
        finally:
            server.terminate()


if __name__ == "__main__":
    if Path.home().exists() or data_folder().exists():
        sys.exit("this runs `ullage setup`, so HOME must name a folder that does not exist yet")
    main(sys.argv[1])
