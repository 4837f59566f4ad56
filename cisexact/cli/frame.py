"""This module gives every command a timeout, progress, a note on long work, and the check on its outputs."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any

import click

from cisexact.cli.long_work import announcing
from cisexact.cli.options import shaped_by_horizon
from cisexact.cli.outputs import check_outputs, outputs_of
from cisexact.cli.progress import progress_on_terminal
from cisexact.cli.streams import warn_ignored
from cisexact.deadline import with_timeout
from cisexact.errors import InputError, warn_unused


class _Framed(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click keeps the last value of an option that does not repeat, and says nothing."""
        order = [] if ctx.resilient_parsing else self.make_parser(ctx).parse_args(list(args))[2]
        for one, count in Counter(order).items():
            if count > 1 and isinstance(one, click.Option) and not (one.multiple or one.is_flag):
                warn_ignored(f"{one.opts[0]} is given {count} times, and only the last has an effect.")
        return super().parse_args(ctx, args)


def framed(job: str, name: str, example: str, *, computes: bool) -> click.Command:
    """The command of that name, with ``--timeout`` and ``--force`` if they apply and it has none of its own."""
    command = _Framed(name, help=(bare := _bare(job, name)).help)
    own = {one.name for one in bare.params}
    added = []
    if computes and "timeout" not in own:
        added.append(click.Option(["--timeout"], type=float, metavar="SECONDS", help="Stop after this long."))
    if outputs_of(bare) and "force" not in own:
        added.append(click.Option(["--force"], is_flag=True, help="Let an output replace a model or an input."))

    def run(**given: Any) -> object:
        check_outputs(bare, given, force=bool(given.get("force")))
        if given.get("horizon") and not shaped_by_horizon(*map(given.get, ("target", "behavior", "weights_from"))):
            if given.get("horizons"):
                warn_unused("--horizon", "--horizons")
            elif job == "Derive a formula":
                warn_unused("--horizon", f"{name}, which answers for every horizon")
        seconds = {one.name: given.pop(str(one.name)) for one in added}.get("timeout")
        with progress_on_terminal():
            return with_timeout(seconds, partial(_invoke, job, name, given))

    command.params, command.callback = [*bare.params, *added], run
    command.epilog = f"\b\nExample:\n  cisexact {name} {example}"
    return command


def _bare(job: str, name: str) -> click.Command:
    folder = job.split()[0].lower()
    command: click.Command = import_module(f"cisexact.cli.commands.{folder}.{name.replace('-', '_')}").command
    return command


def _invoke(job: str, name: str, given: Mapping[str, object]) -> object:
    callback = _bare(job, name).callback
    assert callback is not None
    try:
        with announcing():
            return callback(**given)
    except SystemExit as end:  # Its status would read as a verdict.
        raise InputError(f"a function of yours called exit({end.code!r:.60}), so there is no answer") from None
