"""The options by which a command is told of a model server."""

import click

from ullage.client.upstreams import Upstream

key_env_option = click.option(
    "--key-env", default="", metavar="VAR", help="The ULLAGE_KEY_… that holds a key for probes."
)


def upstream_from(url: str, key_env: str = "", *, hint: str = "--upstream") -> Upstream:
    try:
        return Upstream(url, key_env=key_env)
    except ValueError as error:
        about = "--key-env" if "ULLAGE_KEY_" in str(error) else hint
        raise click.BadParameter(str(error), param_hint=about) from None
