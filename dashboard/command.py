"""The full package's `ullage` command, which loads no more than an agent's hook needs."""

import sys

from ullage.commands.quick.start import run_if_quick


def main(prog_name: str | None = None) -> None:
    run_if_quick(sys.argv[1:])
    from dashboard import cli

    cli.main(prog_name=prog_name)
