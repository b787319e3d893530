"""`ullage setup`: shows what it would change, asks, and connects the agents on this machine."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial

import click

from ullage.client import account_labels, home, labels_file
from ullage.client.choices import Choices, UnreadableChoices
from ullage.client.home import Address
from ullage.client.loopback import is_loopback
from ullage.commands.piped_input import peek_line, read_line
from ullage.setup import approval, connecting, joining, machine, sending, undoing
from ullage.setup.plan import Plan

PIPE_SECONDS = 3.0
"""How long a pipe may take to give a token, before a code is shown instead."""


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--undo", is_flag=True, help="Take out what this command added.")
@click.option("--no-service", is_flag=True, help="Do not install the watcher as a service.")
@click.option("--url", metavar="URL", help="Join a team's server, and remember it.")
@click.option("--token", help="A token, in place of approving a code. With -, it is asked for.")
@click.option("--guard/--no-guard", default=None, help="Stop the agents once a budget is spent.")
@click.option(
    "--exclude",
    multiple=True,
    metavar="PROJECT",
    help="Never send this folder, or folders of this name. May be repeated; * is a wildcard.",
)
@click.option("--include", multiple=True, metavar="PROJECT", help="Take an exclusion back.")
@click.option("--since", metavar="DATE", help="Send no history before YYYY-MM-DD; `all` resets it.")
@click.option("--titles/--no-titles", default=None, help="Send sessions' names and git branches.")
@click.option(
    "--paths/--no-paths", default=None, help="Send the names of the files that tools use."
)
@click.option(
    "--account",
    metavar="LABEL",
    envvar=labels_file.VARIABLE,
    help="Label the plan that these agents' folders use. '' takes the label off.",
)
def setup(
    yes: bool,
    dry_run: bool,
    undo: bool,
    no_service: bool,
    url: str | None,
    token: str | None,
    exclude: tuple[str, ...],
    include: tuple[str, ...],
    since: str | None,
    titles: bool | None,
    paths: bool | None,
    account: str | None = None,
    guard: bool | None = None,
) -> None:
    """Connect the agents on this machine: their hooks, the status line and the watcher.

    Your own hooks and settings are kept, and it is safe to repeat.
    """
    if undo:
        if url or token or exclude or include or since or {titles, paths, guard} != {None}:
            raise click.UsageError("--undo takes no server and no choices")
        plan = undoing.plan()
    else:
        choices = _choices(exclude, include, since, titles)
        choices = choices if paths is None else replace(choices, paths=paths)
        account = account and labels_file.tidied(account)
        address, destination = _server(url, token, dry_run)
        plan = connecting.plan(
            choices, address, with_service=not no_service, account=account, guard=guard
        )
        _section("Found", plan.found)
        _section(destination, sending.describe(choices))
        _section("Projects so far (leave one out with --exclude)", sending.projects(choices))
    for step in plan.steps:
        _section(step.subject, step.details)
    _say(plan.notes)
    _complain([*plan.warnings, *plan.problems])
    if dry_run:
        click.echo("This was a dry run, so nothing was changed.")
        return
    if plan.steps and not yes:
        _confirm()
    _carry_out(plan, undo)


def _choices(
    exclude: Iterable[str], include: Iterable[str], since: str | None, titles: bool | None
) -> Choices:
    try:
        account_labels.AccountLabels.load()
        choices = sending.with_exclusions(Choices.load(), exclude, include)
    except UnreadableChoices as error:
        raise click.ClickException(f"{error}. Mend that file, or delete it.") from None
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    try:
        if since is not None:
            choices = replace(choices, since=None if since == "all" else date.fromisoformat(since))
    except ValueError:
        raise click.UsageError(f"--since takes a day as YYYY-MM-DD, or `all`: {since}") from None
    if (
        since
        and choices.since
        and choices.since > datetime.now().astimezone().date() + timedelta(1)
    ):
        raise click.UsageError(f"--since {since} is in the future, so no usage would be sent")
    return choices if titles is None else replace(choices, titles=titles)


def _server(given: str | None, token: str | None, dry_run: bool) -> tuple[Address | None, str]:
    """The server to join, if any, and a heading that says where sessions will go."""
    try:
        if not (url := joining.wanted_url(given, token)):
            return None, _present_destination()
        if url.startswith("http://") and not is_loopback(url):
            _complain([f"{url} is not https, so the token and what is sent travel unencrypted."])
        if (other := os.environ.get("ULLAGE_URL")) and not home.is_same_server(other, url):
            _complain([f"ULLAGE_URL is {other}. Unset it, since it comes before --url."])
        if dry_run:
            return joining.unchecked(url, token), f"Sent to {url}, once the token is checked"
        token = _ask_token() if token == "-" else token
        address, user = joining.checked(url, token, partial(_new_token, url))
    except joining.CannotJoin as error:
        # What the environment names is in use already, so its server may just be down.
        if isinstance(error, joining.Unreachable) and not (given or token):
            _complain([f"The token was not checked: {error}."])
            return error.address, f"Sent to {error.address.url}"
        raise click.ClickException(f"{error}. Nothing was changed.") from None
    return address, f"Sent to {url}, as {user}"


def _present_destination() -> str:
    try:
        server = home.joined_server(home.data_folder()) or home.local_server(home.data_folder())
    except LookupError as error:
        raise click.ClickException(str(error)) from None
    return f"Sent to {server.url}" if server else "Sent, once you start `ullage serve` here"


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _new_token(url: str) -> str:
    # Scripts pipe a token in. What is piped may also be the answer to "Make these changes?".
    if not _has_terminal() and peek_line(PIPE_SECONDS).lower() not in ("", "y", "yes", "n", "no"):
        return read_line()
    return approval.token_by_code(url, _show_code) or _ask_token()


def _show_code(page: str, code: str) -> None:
    click.echo(f"To let this machine report as you, open\n\n  {page}\n")
    click.echo(f"and check that it shows the code {click.style(code, bold=True)}. Waiting…\n")


def _ask_token() -> str:
    if not _has_terminal():
        return read_line()
    return str(click.prompt("Token, from the server's Connect page", hide_input=True))


def _confirm() -> None:
    question = "Make these changes?"
    if _has_terminal():
        is_agreed = click.confirm(question)
    else:
        click.echo(f"{question} [y/N]")
        if not (answer := read_line()):
            raise click.ClickException("no answer came, so nothing was changed. Add --yes.")
        is_agreed = answer.lower() in ("y", "yes")
    if not is_agreed:
        click.echo("Nothing was changed.")
        raise SystemExit(1)


def _carry_out(plan: Plan, undo: bool) -> None:
    said = len(plan.problems)
    _say(plan.carry_out())
    if undo:
        undoing.finish(plan)
    else:
        machine.describe()
    _complain(plan.problems[said:])
    if plan.problems:
        raise click.ClickException("not everything was done; see above")
    if not plan.steps:
        click.echo("There is nothing to undo." if undo else "There is nothing to change.")
    elif undo:
        click.echo("Undone. Sessions that were already sent stay on the board.")
    elif plan.warnings:
        click.echo("Done, but see the warnings above. `ullage doctor` checks each part.")
    else:
        click.echo("Done. `ullage doctor` checks each part, and `ullage setup --undo` undoes it.")


def _section(heading: str, lines: Iterable[str]) -> None:
    if lines := list(lines):
        click.secho(f"{heading}:", bold=True)
        click.echo("".join(f"{_wrapped(line)}\n" for line in lines))


def _wrapped(line: str) -> str:
    if not sys.stdout.isatty():
        return f"  {line}"
    return textwrap.fill(
        line,
        shutil.get_terminal_size().columns,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _say(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"{note}\n")


def _complain(problems: Iterable[str]) -> None:
    for problem in problems:
        click.secho(f"{problem}\n", fg="yellow", err=True)
