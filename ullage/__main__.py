"""`python -m ullage`, and the `ullage` command of the `ullage-sender` package."""

import sys

from ullage.commands.quick.start import run_if_quick


def main() -> None:
    """Both packages install a command of this name, so whichever came last must do for both."""
    run_if_quick(sys.argv[1:])
    from ullage.commands import cli

    command = cli.main
    if cli.run_by_agent(sys.argv[1:]) is None:
        from importlib.metadata import entry_points

        for entry in entry_points(group="console_scripts", name="ullage"):
            if entry.module != "ullage.__main__":
                command = entry.load()
    command(prog_name="ullage")


if __name__ == "__main__":
    main()
