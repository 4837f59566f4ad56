"""The command line: arguments in, exit status out.

A command is a line in `JOBS`, and a module that defines ``command`` in its job's folder of `cisexact.cli.commands`.
It returns its exit status, or nothing for 0. Errors and warnings are handled here, and the rest in `frame`.
"""

from typing import Any

import click

from cisexact import __version__
from cisexact.cli.frame import OWN_PROCESS, framed
from cisexact.cli.status import failures_as_statuses
from cisexact.cli.streams import tolerate_any_encoding, warnings_as_lines
from cisexact.errors import suggestion

# The commands by job, each with the arguments of an example.
JOBS = {
    "Compute a variance": {
        "variance": "coin -T 10 -e IS,PDIS,SIS",
        "paths": "counterexample-a",
        "explain": "counterexample-a",
    },
    "Derive a formula": {
        "formula": "coin -e IS --free p --free q",
        "growth": "ring-5",
    },
    "Prove or refute": {
        "prove": 'coin "Var(PDIS) <= Var(IS)" --free p --horizons all --certificate proof.json',
        "verify": "proof.json",
        "check": 'coin --claim "Var(SIS) <= T" --horizons all',
        "search": '"Var(IS) < Var(PDIS)"',
    },
    "Plan an experiment": {
        "advise": "coin --error 0.1",
        "optimize": 'coin "Var(PDIS)" --free q',
        "best-behavior": "ring-5 -T 10",
        "sample": "coin --episodes 100 --out episodes.npz",
    },
    "Draw": {
        "plot": "coin -T 20 --out coin.png",
        "report": "coin --out coin.html",
    },
    "Start a model": {
        "init": "--out mine.toml",
        "catalog": "coin",
    },
}
COMMANDS = {name: job for job, examples in JOBS.items() for name in examples}


class _Commands(click.Group):
    """Imports only the command that runs."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.main(*args, obj=None if args or kwargs else OWN_PROCESS, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"unknown command {cmd_name!r}. {suggestion(cmd_name, COMMANDS)}")
        job = COMMANDS[cmd_name]
        return framed(job, cmd_name, JOBS[job][cmd_name], computes=job != "Start a model")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, examples in JOBS.items():
            with formatter.section(job):
                for name, example in examples.items():
                    summary = framed(job, name, example, computes=False).get_short_help_str(limit=100)
                    formatter.write(f"  {name:{width}}  {summary}\n  {'':{width}}  $ cisexact {name} {example}\n")

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        tolerate_any_encoding()
        with failures_as_statuses():  # --help does its work while the arguments are parsed
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> None:
        with failures_as_statuses(), warnings_as_lines():
            status = super().invoke(ctx)
        ctx.exit(int(status or 0))


@click.group("cisexact", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="cisexact %(version)s")
def main() -> None:
    """Exact means and variances of off-policy estimators.

    `cisexact COMMAND --help` lists a command's options.
    """
