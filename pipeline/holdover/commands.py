"""The tree of commands, and how errors become messages and exit codes."""

import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import click

from holdover.cli.output import warn
from holdover.errors import HoldoverError
from holdover.version import VERSION

# Each of these modules has a click command called `command`, and is imported only when it is needed.
_CLI = ("demo", "run", "rates", "report", "compare", "resummarise", "show", "calibrate", "erase", "repair")
_SESSION = ("forgotten", "handoff", "view", "manifest", "verify", "replay")
COMMANDS = {name: f"cli.{name}" for name in _CLI} | {"mcp": "mcp.command", "hook": "hook.command"}
COMMANDS["setup"] = "hook.setup.command"
SESSION_COMMANDS = {name: f"cli.{name}" for name in _SESSION}


class _LazyGroup(click.Group):
    def __init__(self, *args: Any, modules: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.modules, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.modules:
            command: click.Command = import_module(f"holdover.{self.modules[cmd_name]}").command
            return command
        return self.commands.get(cmd_name)


@click.group(
    cls=_LazyGroup, modules=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(VERSION, prog_name="holdover")
def holdover() -> None:
    """Measure what AI coding agents forget when their context is compacted."""


@holdover.group(cls=_LazyGroup, modules=SESSION_COMMANDS)
def session() -> None:
    """Answer for one session, straight from its log."""


def invoke(arguments: Sequence[str]) -> int:
    """Run a command, and give its exit code."""
    try:
        return holdover.main(list(arguments), "holdover", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        warn("interrupted; what was committed is kept")
        return 130
    except HoldoverError as error:
        warn(f"error: {error}")
        return error.exit_code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        warn(f"error: {error}")
        return 1
