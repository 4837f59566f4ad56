"""What every command gets without asking: a timeout, progress, a note on long work, and the check on its outputs."""

from collections.abc import Mapping
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any

import click

from cisexact.cli.long_work import announcing
from cisexact.cli.options import shaped_by_horizon
from cisexact.cli.outputs import check_outputs, outputs_of
from cisexact.cli.progress import progress_on_terminal
from cisexact.deadline import within
from cisexact.errors import warn_unused


def framed(job: str, name: str, example: str, *, computes: bool) -> click.Command:
    """The command of that name, with ``--timeout`` and ``--force`` if they apply and it has none of its own."""
    command = copy(bare := _bare(job, name))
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
            return within(seconds, partial(_invoke, job, name, given))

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
    with announcing():
        return callback(**given)
