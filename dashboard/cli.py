"""The full package's commands: the sender's, and the server's."""

import click

from dashboard import elsewhere
from ullage.commands import cli
from ullage.commands.cli import Entry as Entry

COMMANDS = {
    "serve": Entry("dashboard.serve:serve", "Run the dashboard."),
    **cli.COMMANDS,
    "status": Entry("dashboard.status:status", "Print the board."),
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


class LazyGroup(cli.LazyGroup):
    entries = COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "provider" and elsewhere.is_only_a_sender():
            return cli.main.get_command(ctx, cmd_name)
        if cmd_name in COMMANDS and COMMANDS[cmd_name].needs_database:
            from dashboard import bootstrap

            elsewhere.say_which_database(cmd_name)
            ctx.meta["reports_elsewhere"] = bool(elsewhere.other_server())
            bootstrap.set_up()
            ctx.with_resource(bootstrap.plain_errors())
        return super().get_command(ctx, cmd_name)


@click.group(cls=LazyGroup)
@click.version_option(package_name="ullage")
def main() -> None:
    """Live context-window meters for AI agent sessions."""


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    from django.core.management import execute_from_command_line

    from dashboard import bootstrap

    elsewhere.say_which_database("manage")
    bootstrap.set_up(
        migrate=arguments[:1] in (("createsuperuser",), ("changepassword",), ("shell",))
    )
    execute_from_command_line(["ullage manage", *arguments])
