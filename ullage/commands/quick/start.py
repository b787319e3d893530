"""Running a command just as `ullage setup` writes it, without loading click."""

import gc
import os
from collections.abc import Callable
from functools import partial


def run_if_quick(arguments: list[str]) -> None:
    """Returns only if the arguments are left to click."""
    gc.disable()
    try:
        if not (command := _named_by(arguments)):
            gc.enable()
            return
        command()
    except BaseException:
        pass  # An agent may take a failure as an order to stop.
    os._exit(0)  # Nothing is left to write, and tidying up would take a tenth of the time.


def _named_by(arguments: list[str]) -> Callable[[], None] | None:
    match arguments:
        case ["hook", "claude-code" | "codex" as agent]:
            from ullage.commands.quick import hook

            return partial(hook.run, agent)
        case ["guard", "claude-code" | "codex" as agent]:
            from ullage.commands.quick import guard

            return partial(guard.run, agent)
        case ["statusline"] | ["statusline", "--quiet"]:
            from ullage.commands.quick import statusline

            return partial(statusline.run, quiet="--quiet" in arguments)
    return None
