"""The commands that need no server beside them. Each is imported only when it is named."""

import io
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

import click


class Entry(NamedTuple):
    path: str
    summary: str
    needs_database: bool = False


COMMANDS = {
    "setup": Entry("ullage.commands.setup:setup", "Connect the agents on this machine."),
    "tap": Entry("ullage.commands.tap:tap", "Run an ACP agent and report its sessions."),
    "proxy": Entry("ullage.commands.proxy:proxy", "Relay to a model server and report the calls."),
    "import": Entry(
        "ullage.commands.importer:import_files", "Send agents' records and saved runs."
    ),
    "watch": Entry("ullage.commands.watch:watch", "Follow the records that agents keep."),
    "statusline": Entry("ullage.commands.statusline:statusline", "Be Claude Code's status line."),
    "hook": Entry("ullage.commands.hook:hook", "Be a hook of Claude Code or Codex."),
    "guard": Entry("ullage.commands.guard:guard", "Be a hook that stops at a spent budget."),
    "status": Entry("ullage.commands.status:status", "Print the board."),
    "doctor": Entry("ullage.commands.doctor:doctor", "Say why an agent is not showing up."),
    "provider": Entry("ullage.commands.provider:provider", "Probe a model server from here."),
}
SERVER_COMMANDS = "serve prices token login-link verify backup restore manage"


def run_by_agent(arguments: Sequence[str]) -> str | None:
    """The command's name, if it is one that an agent runs and waits for."""
    match arguments:
        case [_, "--help"]:
            return None
        case ["hook" | "guard" | "statusline" as name, *_]:
            return name
    return None


class LazyGroup(click.Group):
    entries: ClassVar[Mapping[str, Entry]] = COMMANDS

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        _allow_any_output()
        given = sys.argv[1:] if args is None else args
        # On Windows, click expands `*` and `~` in every argument. Only paths to read want that.
        options.setdefault("windows_expand_args", bool({"import", "watch"} & {*given[:1]}))
        name = run_by_agent(given)
        if name is None:
            return super().main(args, *more, **options)
        # An agent takes exit status 2, which is click's for a bad argument, as an order to stop,
        # and gives a hook's output to the model.
        output = io.StringIO() if name == "hook" else sys.stdout
        errors = io.StringIO() if name != "statusline" else sys.stderr
        with suppress(BaseException), redirect_stdout(output), redirect_stderr(errors):
            super().main(args, *more, **options)
        raise SystemExit(0)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.entries)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in self.entries.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.entries:
            command: click.Command = resolve_name(self.entries[cmd_name].path)
            return command
        if cmd_name in SERVER_COMMANDS.split():
            from ullage.client.origin import repository_url

            raise click.ClickException(
                f"`ullage {cmd_name}` is a command of the server, and only the sender is installed "
                "here. Run it on the server's machine, or change to the full package:\n"
                "  pip uninstall ullage-sender\n"
                f'  pip install "git+{repository_url("ullage-sender")}"'
            )
        return None


def _allow_any_output() -> None:
    """Windows gives a pipe or a file a code page that has no meter bars and few alphabets."""
    for stream in (sys.stdout, sys.stderr):
        if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


@click.group(cls=LazyGroup)
@click.version_option(package_name="ullage-sender")
def main() -> None:
    """Report the AI agent sessions on this machine to an Ullage server."""
