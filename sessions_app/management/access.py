import click

from sessions_app.accounts import sign_in_link
from sessions_app.management.base import echo_table, find_user, validate
from sessions_app.models import AuditKind, Scope, Token
from sessions_app.models.audit_log import record
from sessions_app.models.viewer import staff_see_only_totals


@click.command("login-link")
@click.argument("user", required=False)
def login_link(user: str | None) -> None:
    """Print a sign-in link for USER, by default the first admin. It works once."""
    owner = find_user(user)
    seen = "totals" if staff_see_only_totals() else "sessions"
    role = f"staff, who sees everyone's {seen}" if owner.is_staff else "a member"
    record(AuditKind.SIGN_IN, f"Made a sign-in link for {owner}")
    other = "" if user else " For someone else, run: ullage login-link NAME"
    click.echo(f"This link signs in as {owner} ({role}).{other}", err=True)
    click.echo(sign_in_link(owner))


@click.group()
def token() -> None:
    """Create, list and revoke tokens."""


@token.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(Scope.values), required=True)
@click.option("--user", help="Its owner. Default: the first admin.")
def create(name: str, scope: str, user: str | None) -> None:
    """Print a new token. It cannot be shown again."""
    new = Token(user=find_user(user), name=name, scope=scope)
    validate(new)
    click.echo(new.issue())


@token.command("list")
def list_tokens() -> None:
    """List the tokens that have not been revoked."""
    tokens = Token.objects.filter(revoked_at=None).select_related("user").order_by("pk")
    rows: list[tuple[object, ...]] = [(t.name, t.prefix, t.user, t.scope) for t in tokens]
    echo_table(("NAME", "PREFIX", "USER", "SCOPE"), rows)


@token.command()
@click.argument("name")
@click.option("--user", help="Its owner. Default: the first admin.")
def revoke(name: str, user: str | None) -> None:
    """Revoke a user's tokens with this name or prefix, and end their sockets."""
    owner = find_user(user)
    owned = Token.objects.filter(user=owner)
    if not (owned.filter(name=name) | owned.filter(prefix=name)).revoke():
        raise click.ClickException(f"{owner} has no token named {name!r}")
