"""The plan for `ullage setup --undo`."""

from functools import partial
from pathlib import Path

from ullage.client import health, home, labels_file
from ullage.client.choices import FILE as CHOICES_FILE
from ullage.client.home import data_folder
from ullage.setup import files, service, shell_lines
from ullage.setup.agent_settings import Settings
from ullage.setup.agents import AGENTS, CODEX
from ullage.setup.plan import Plan, Step
from ullage.setup.record import Record, Touched

_REMEMBERED = {
    home.JOINED_SERVER_FILE: "forget the server and its token",
    home.SOURCE_FILE: "forget this machine's name",
    labels_file.FILE: "forget the labels of accounts",
}


def plan() -> Plan:
    undoing, manager = Plan(), service.for_this_system()
    # First, or it would send to the local server once the joined one is forgotten.
    if manager.installed():
        details = ["stop the watcher, and remove its service"]
        undoing.steps.append(Step(files.shown(manager.path), details, partial(_remove, manager)))
    found = {p: Touched(agent=a.name) for a in AGENTS.values() for p in a.settings_files()}
    for path, touched in (found | Record.load().settings).items():
        try:
            _plan_settings(undoing, path, touched)
        except (OSError, ValueError) as error:
            undoing.leave_alone(path, error)
    for name, detail in _REMEMBERED.items():
        if (path := data_folder() / name).exists():
            undoing.steps.append(Step(files.shown(path), [detail], partial(_forget, path)))
    if url := home.joined_url(data_folder()):
        undoing.notes.append(f"The token stays valid until you revoke it at {url}/machines/.")
    if (choices := data_folder() / CHOICES_FILE).exists():
        undoing.notes.append(
            f"Your choice of what is sent stays in {files.shown(choices)}, "
            "so that an excluded project stays excluded."
        )
    return undoing


def finish(undoing: Plan) -> None:
    if not health.is_running():
        health.forget_watcher()
    # A file that was left alone still needs its record.
    if not undoing.problems:
        Record.load().discard()


def _plan_settings(undoing: Plan, path: Path, touched: Touched) -> None:
    before, after = Settings(files.read(path) or ""), _disconnected(path, touched)
    if after.reporting_hooks() or shell_lines.runs(after.status_line or "", "statusline"):
        undoing.notes.append(
            f"{files.shown(path)} also runs Ullage in a command of your own, which stays."
        )
    if not before.holds_ours():
        return
    files.check_writable(path)
    details = ["remove Ullage's hooks"] if before.our_hooks() or before.our_guards() else []
    if before.status_line != after.status_line:
        is_theirs = after.status_line is not None
        details.append("give back your own status line" if is_theirs else "remove the status line")
    if touched.created and not after.text:
        details.append("delete the file, which holds nothing else")
    undoing.steps.append(Step(files.shown(path), details, partial(_write, path, touched)))
    if touched.agent == CODEX.name and not set(after.hooks()) <= set(before.hooks()):
        undoing.notes.append(
            "Hooks that you added after Ullage's move up, so Codex will ask again to trust them."
        )


def _disconnected(path: Path, touched: Touched) -> Settings:
    settings = Settings(files.read(path) or "", touched.originals)
    settings.remove_guards()
    settings.remove_hooks()
    settings.remove_status_line()
    return settings


def _write(path: Path, touched: Touched) -> None:
    text = _disconnected(path, touched).text
    if touched.created and not text:
        files.behind_links(path).unlink(missing_ok=True)
    else:
        files.replace(path, text)


def _forget(path: Path) -> None:
    # While the server and the name are still known, or that board would miss the watcher for good.
    health.forget_watcher()
    path.unlink()


def _remove(manager: service.Service) -> str | None:
    try:
        manager.stop()
    except service.ServiceError as error:
        return f"The watcher could not be stopped ({error}). It will not start again."
    finally:
        manager.remove()
    return None
