"""The plan for `ullage setup`."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from ullage.client import health, home, labels_file
from ullage.client.account_labels import AccountLabels
from ullage.client.choices import FILE as CHOICES_FILE
from ullage.client.choices import Choices
from ullage.client.home import Address, data_folder
from ullage.setup import files, service, shell_lines
from ullage.setup.agent_settings import Settings
from ullage.setup.agents import AGENTS, CODEX, Agent, Version
from ullage.setup.plan import Plan, Step
from ullage.setup.record import Record, Touched
from ullage.sources.agents import STORES
from ullage.sources.hooks import EVENTS, GUARDED

TRUST_ADVICE = (
    "When Codex next starts, it asks whether to trust the new hooks. They run only once you agree."
)


def plan(
    choices: Choices,
    address: Address | None,
    *,
    with_service: bool,
    account: str | None = None,
    guard: bool | None = None,
) -> Plan:
    """`address` is a server to join. `account` labels the folders found, or unlabels if empty.

    With `guard` left out, each agent keeps the guard that it has.
    """
    planner = _Planner(guard)
    # First, so that nothing is sent before the exclusions hold.
    planner.save_choices(choices)
    planner.remember_source()
    if account is not None:
        planner.label_folders(account)
    if address:
        planner.join(address)
    for agent in AGENTS.values():
        planner.connect(agent)
    planner.name_other_agents()
    if planner.plan.found:
        planner.run_watcher(address.url if address else None, with_service)
    else:
        planner.plan.notes.append(
            f"Found no agent under {Path.home()}. Install one, and run `ullage setup` again."
        )
    return planner.plan


class _Planner:
    def __init__(self, guard: bool | None) -> None:
        self.plan, self._guard = Plan(), guard
        self._record = Record.load()

    def save_choices(self, choices: Choices) -> None:
        if choices == (saved := Choices.load()):
            return
        self._add_vital(CHOICES_FILE, "save your choice of what is sent", choices.save)
        is_narrower = {*choices.exclude} - {*saved.exclude} or (
            (choices.since or date.min) > (saved.since or date.min)
        )
        if is_narrower and (data_folder() / health.EXPECTED).exists():
            self.plan.notes.append(
                "A watcher has run here. What it sent stays on the board until you delete it."
            )

    def remember_source(self) -> None:
        source = os.environ.get("ULLAGE_SOURCE", "").strip()
        if source and source != home.remembered_source():
            save = partial(home.write_private, data_folder() / home.SOURCE_FILE, f"{source}\n")
            self._add_vital(home.SOURCE_FILE, f"remember this machine's name, {source}", save)

    def label_folders(self, account: str) -> None:
        """Where the environment names an agent's folder, that one alone is meant."""
        named = [agent for agent in AGENTS.values() if os.environ.get(agent.folder_variable)]
        paths = (path for agent in named or AGENTS.values() for path in agent.settings_files())
        saved = AccountLabels.load().by_folder
        folders = [str(labels_file.whole(path.parent)) for path in paths]
        if changed := [folder for folder in folders if saved.get(folder, "") != account]:
            labels = saved | dict.fromkeys(changed, account)
            save = AccountLabels({folder: one for folder, one in labels.items() if one}).save
            where = ", ".join(map(files.shown, changed))
            what = f"label the quotas of {where} as {account}" if account else f"unlabel {where}"
            self._add_vital(labels_file.FILE, what, save)

    def join(self, address: Address) -> None:
        path, local = data_folder() / home.JOINED_SERVER_FILE, home.local_server(data_folder())
        if local and local.token == address.token and home.is_same_server(local.url, address.url):
            if path.exists():
                self._add_vital(path.name, "go back to this machine's own server", path.unlink)
        elif not (home.joined_url(data_folder()) and home.joined_server(data_folder()) == address):
            save = partial(home.remember_joined_server, data_folder(), address)
            self._add_vital(path.name, f"remember {address.url} and its token, privately", save)

    def connect(self, agent: Agent) -> None:
        paths = agent.settings_files()
        version = agent.version() if paths else None
        named = " ".join(filter(None, [agent.title, ".".join(map(str, version or ()))]))
        for path in paths:
            self.plan.found.append(f"{named} in {files.shown(path.parent)}")
            try:
                before = Settings(files.read(path) or "")
                after = self._connected(agent, version, path)
                if after.text != before.text:
                    files.check_writable(path)
                    write = partial(self._write_settings, agent, version, path)
                    self.plan.steps.append(Step(files.shown(path), _changes(before, after), write))
            except (OSError, ValueError) as error:
                self.plan.leave_alone(path, error)
            else:
                self.plan.warnings += filter(None, [agent.why_ignored(path, after.json)])
                self.plan.warnings += filter(None, [agent.why_disabled(path, after.json)])
        if paths and len(agent.events_in(version)) < len(EVENTS[agent.name]):
            why = "is too old for some hooks" if version else "gave no version"
            self.plan.notes.append(
                f"{named} {why}, so it gets only those that it is sure to know. "
                "Run `ullage setup` again after an update."
            )

    def name_other_agents(self) -> None:
        for store in STORES:
            folders = [f.expanduser() for f in store.usual_folders() if f.expanduser().exists()]
            if folders and all(store is not agent.store for agent in AGENTS.values()):
                where = ", ".join(map(files.shown, folders))
                self.plan.found.append(f"{store.name} in {where}, which the watcher reads as it is")

    def run_watcher(self, url: str | None, with_service: bool) -> None:
        manager, notes = service.for_this_system(), self.plan.notes
        installed, is_covered = manager.installed(), _is_watched(url)
        if is_covered and not installed:
            notes.append("A watcher is already running, so no service is needed.")
        elif not with_service:
            notes += [] if is_covered else [_run_by_hand()]
            if (
                not (installed or health.is_running())
                and (data_folder() / health.EXPECTED).exists()
            ):
                detail = "no longer say that the watcher has stopped, until one runs again"
                self.plan.steps.append(
                    Step("The status line and the board", [detail], health.forget_watcher)
                )
        elif not manager.is_available():
            notes.append(f"This system has no service manager that Ullage knows. {_run_by_hand()}")
        elif not installed and manager.path.exists():
            notes.append(f"{files.shown(manager.path)} is your own, so it is left as it is.")
        elif installed != manager.definition() or not is_covered:
            what = "start the watcher again" if installed else "run the watcher now and at login"
            details = [f"{what}, as a {manager.manager} service of your user"]
            start = partial(self._start_service, manager)
            self.plan.steps.append(Step(files.shown(manager.path), details, start))

    def _add_vital(self, name: str, detail: str, write: Callable[[], None]) -> None:
        def take() -> None:
            self._record.make_folder(data_folder())
            write()

        self.plan.steps.append(Step(files.shown(data_folder() / name), [detail], take, True))

    def _connected(self, agent: Agent, version: Version | None, path: Path) -> Settings:
        touched = self._record.settings.get(path)
        settings = Settings(files.read(path) or "", touched.originals if touched else None)
        settings.add_hooks(shell_lines.hook(agent.name), agent.events_in(version))
        if version:
            settings.remove_hooks(keep=agent.events_in(version))
        if self._guard or (self._guard is None and settings.our_guards()):
            settings.add_guards(shell_lines.guard(agent.name), GUARDED)
        else:
            settings.remove_guards()
        if agent.has_status_line:
            settings.add_status_line()
        return settings

    def _write_settings(self, agent: Agent, version: Version | None, path: Path) -> str | None:
        # Read again, since the agent may have saved it while the user was deciding.
        settings, touched = self._connected(agent, version, path), self._record.settings.get(path)
        created = not path.exists() or bool(touched and touched.created)
        self._record.make_folder(data_folder())
        self._record.make_folder(path.parent)
        self._record.settings[path] = Touched(
            agent=agent.name, created=created, originals=settings.originals
        )
        self._record.save()
        files.replace(path, settings.text)
        return TRUST_ADVICE if agent is CODEX else None

    def _start_service(self, manager: service.Service) -> str | None:
        is_new = not manager.installed()
        self._record.make_folder(data_folder())
        self._record.make_folder(manager.path.parent)
        if manager.installed() != manager.definition():
            files.replace(manager.path, manager.definition())
        try:
            manager.start()
        except service.ServiceError as error:
            if is_new:  # Or `doctor` would expect a service that never ran.
                with suppress(service.ServiceError):
                    manager.stop()
                manager.remove()
            return f"The watcher could not be started as a service ({error}). {_run_by_hand()}"
        return None


def _is_watched(url: str | None) -> bool:
    """The watcher of `serve --watch` reports to its own server, and not to a joined one."""
    joined, local = url or home.joined_url(data_folder()), home.local_server(data_folder())
    goes_elsewhere = joined and local and not home.is_same_server(joined, local.url)
    manager = service.for_this_system()
    return health.is_running() and bool(manager.installed() or not goes_elsewhere)


def _run_by_hand() -> str:
    return f"For token counts and history, keep this running: {shell_lines.watch_by_hand()}"


def _changes(before: Settings, after: Settings) -> list[str]:
    old, new = ({hook.event: hook.command for hook in s.our_hooks()} for s in (before, after))
    details = []
    if added := [event for event in new if event not in old]:
        details.append(f"add a hook for {', '.join(added)}")
    if any(old.get(event, command) != command for event, command in new.items()):
        details.append("update Ullage's hooks")
    if details:
        details.append(f"each runs: {next(iter(new.values()))}")
    if removed := [event for event in old if event not in new]:
        details.append(f"remove Ullage's hook for {', '.join(removed)}, unknown to this version")
    had, has = ([hook.command for hook in s.our_guards()] for s in (before, after))
    if has and had != has:
        details.append(f"stop prompts and tools once a budget is spent, by running: {has[0]}")
    elif had != has:
        details.append("remove the budget guard")
    if before.status_line != after.status_line:
        if before.status_line is None:
            details.append("add a status line that shows how full the context is")
        elif shell_lines.is_our_status_line(before.status_line):
            details.append("update Ullage's part of the status line")
        else:
            details.append("keep your status line, and give Ullage a copy of its input")
    return details
