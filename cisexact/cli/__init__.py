"""The command line: arguments in, exit status out.

A command is a module in `cisexact.cli.commands` that defines ``command``, and a name in `COMMANDS`.
It returns its exit status, or nothing for 0. Errors, warnings, progress and Ctrl-C are handled here for all.
"""

from importlib import import_module
from typing import Any

import click

from cisexact import __version__
from cisexact.cli.progress import progress_on_terminal
from cisexact.cli.status import failures_as_statuses
from cisexact.cli.streams import tolerate_any_encoding, warnings_as_lines
from cisexact.errors import suggestion

COMMANDS = (
    "variance",
    "paths",
    "explain",
    "formula",
    "growth",
    "check",
    "prove",
    "search",
    "verify",
    "advise",
    "optimize",
    "best-behavior",
    "plot",
    "report",
    "sample",
    "catalog",
    "init",
)


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"unknown command {cmd_name!r}. {suggestion(cmd_name, COMMANDS)}")
        command: click.Command = import_module(f"cisexact.cli.commands.{cmd_name.replace('-', '_')}").command
        return command

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        tolerate_any_encoding()
        with failures_as_statuses():  # --help does its work while the arguments are parsed
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> None:
        with failures_as_statuses(), warnings_as_lines(), progress_on_terminal():
            status = super().invoke(ctx)
        ctx.exit(int(status or 0))


@click.group("cisexact", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="cisexact %(version)s")
def main() -> None:
    """Exact means and variances of off-policy estimators.

    Try: cisexact variance counterexample-a
    """
