"""The `ullage` command. Each subcommand is imported only when named, so the tap loads no Django."""

from pkgutil import resolve_name
from typing import NamedTuple

import click


class Entry(NamedTuple):
    path: str
    summary: str
    needs_database: bool = False


COMMANDS = {
    "serve": Entry("dashboard.serve:serve", "Run the dashboard."),
    "tap": Entry("ullage.commands.tap:tap", "Run an ACP agent and report its sessions."),
    "import": Entry(
        "ullage.commands.importer:import_files", "Send transcripts and saved agent runs."
    ),
    "watch": Entry("ullage.commands.watch:watch", "Follow Claude Code and Codex transcripts."),
    "statusline": Entry("ullage.commands.statusline:statusline", "Be Claude Code's status line."),
    "status": Entry("dashboard.status:status", "Print the board."),
    "doctor": Entry("ullage.commands.doctor:doctor", "Say why an agent is not showing up."),
    "provider": Entry(
        "sessions_app.management.providers:provider", "Register and inspect providers.", True
    ),
    "prices": Entry(
        "sessions_app.management.prices:prices", "Load prices and windows for new models.", True
    ),
    "token": Entry("sessions_app.management.access:token", "Create, list and revoke tokens.", True),
    "login-link": Entry("sessions_app.management.access:login_link", "Print a sign-in link.", True),
    "verify": Entry("sessions_app.management.ledger:verify", "Recount the ledger.", True),
    "backup": Entry("sessions_app.management.backups:backup", "Copy the database to a file.", True),
    "restore": Entry("sessions_app.management.backups:restore", "Load a backup.", True),
    "manage": Entry("dashboard.cli:manage", "Run one of Django's own commands."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if COMMANDS[cmd_name].needs_database:
            from dashboard import bootstrap

            bootstrap.set_up()
            ctx.with_resource(bootstrap.plain_errors())
        command: click.Command = resolve_name(COMMANDS[cmd_name].path)
        return command


@click.group(cls=LazyGroup)
@click.version_option(package_name="ullage")
def main() -> None:
    """Live context-window meters for AI agent sessions."""


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    from django.core.management import execute_from_command_line

    from dashboard import bootstrap

    bootstrap.set_up(
        migrate=arguments[:1] in (("createsuperuser",), ("changepassword",), ("shell",))
    )
    execute_from_command_line(["ullage manage", *arguments])
