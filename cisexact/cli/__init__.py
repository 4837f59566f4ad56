"""This package is the command line, which takes arguments and returns an exit status.

A command is a line in `JOBS`, and a module that defines ``command`` in its job's folder of `cisexact.cli.commands`.
It returns its exit status, or nothing for 0. Errors and warnings are handled here, and the rest in `frame`.

When cisexact is the program, this process only watches. A worker imports the command, reads its options and computes,
so neither a slow import nor a long call of FLINT or z3 can delay the progress line or Ctrl-C. Keep this module, and
those that it imports, light.
"""

import gc
import io
from contextlib import nullcontext, redirect_stdout
from functools import partial
from typing import Any

import click

from cisexact import __version__
from cisexact.cli.progress import progress_on_terminal
from cisexact.cli.status import failures_as_statuses
from cisexact.cli.streams import say, tolerate_any_encoding, warnings_as_lines, write
from cisexact.errors import suggestion
from cisexact.worker import Worker

# The commands by job, each with a summary and the arguments of an example.
JOBS = {
    "Compute a variance": {
        "variance": ("Exact mean, bias, variance and MSE of each estimator.", "coin -T 10 -e IS,PDIS,SIS"),
        "paths": ("Every trajectory, with its probability and estimates.", "counterexample-a"),
        "explain": ("Why one estimator has less variance than another.", "counterexample-a"),
    },
    "Derive a formula": {
        "formula": ("Mean and variance as formulas in the horizon T.", "coin -e IS --free p --free q"),
        "growth": ("How each variance grows with T, and where rankings change.", "ring-5"),
    },
    "Prove or refute": {
        "prove": (
            "Prove a statement for all parameters, or give a counterexample.",
            'coin "Var(PDIS) <= Var(IS)" --free p --horizons all --certificate proof.json',
        ),
        "verify": ("Check a certificate, with an independent checker where it can.", "proof.json"),
        "check": ("Judge the theorems, or your own claims.", 'coin --claim "Var(SIS) <= T" --horizons all'),
        "search": ("Find the smallest model in which a statement is true.", '"Var(IS) < Var(PDIS)"'),
    },
    "Plan an experiment": {
        "advise": ("Which estimator is best, and how many episodes each needs.", "coin --error 0.1"),
        "optimize": ("The parameters that minimise a variance or MSE.", 'coin "Var(PDIS)" --free q'),
        "best-behavior": ("The behavior policy that minimises the variance of PDIS.", "ring-5 -T 10"),
        "sample": (
            "Write seeded episodes as arrays, with the exact answers.",
            "coin --episodes 100 --out episodes.npz",
        ),
    },
    "Draw": {
        "plot": ("Draw the model, its variances, or their phases.", "coin -T 20 --out coin.png"),
        "report": ("Everything about a model, as one HTML file that works offline.", "coin --out coin.html"),
    },
    "Start a model": {
        "init": ("Write a commented starter model.", "--out mine.toml"),
        "catalog": ("List the built-in models, or print one as a file to edit.", "coin"),
    },
}
COMMANDS = {name: job for job, commands in JOBS.items() for name in commands}

_HELP = ["-h", "--help"]
_OWN_PROCESS = "own process"
"""The context's object when cisexact is the program, and is not called from another one."""


class _Commands(click.Group):
    """Imports only the command that runs."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.main(*args, obj=None if args or kwargs.keys() - {"prog_name"} else _OWN_PROCESS, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"unknown command {cmd_name!r}. {suggestion(cmd_name, COMMANDS)}")
        from cisexact.cli.frame import framed

        job = COMMANDS[cmd_name]
        return framed(job, cmd_name, JOBS[job][cmd_name][1], computes=job != "Start a model")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in JOBS.items():
            with formatter.section(job):
                for name, (summary, example) in commands.items():
                    formatter.write(f"  {name:{width}}  {summary}\n  {'':{width}}  $ cisexact {name} {example}\n")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        tolerate_any_encoding()
        with failures_as_statuses():  # --help does its work while the arguments are parsed
            if ctx.obj == _OWN_PROCESS and args and args[0] in COMMANDS and not ctx.resilient_parsing:
                with Worker(partial(_status, args)) as worker, progress_on_terminal():
                    ctx.exit(worker.call())
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with failures_as_statuses(), warnings_as_lines():
            status = super().invoke(ctx)
        ctx.exit(int(status or 0))


@click.group("cisexact", cls=_Commands, context_settings={"help_option_names": _HELP})
@click.version_option(__version__, message="cisexact %(version)s")
def main() -> None:
    """Exact means and variances of off-policy estimators.

    `cisexact COMMAND --help` lists a command's options.
    """


def _status(arguments: list[str]) -> int:
    """Runs a command line in the worker."""
    gc.set_threshold(100_000)  # Importing makes many objects and next to no garbage.
    printed = io.StringIO()  # Click prints help and mistakes itself, but only the parent may print.
    try:
        with redirect_stdout(printed) if set(arguments) & set(_HELP) else nullcontext():
            status: int = main.main(arguments, "cisexact", standalone_mode=False)
        write(printed.getvalue(), data=False)
        return status
    except click.ClickException as error:
        error.show(printed)
        say(printed.getvalue())
        return error.exit_code
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else 2
