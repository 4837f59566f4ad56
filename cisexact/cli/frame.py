"""What every command gets without asking: a timeout, a prompt Ctrl-C, progress, and the check on its outputs."""

from collections.abc import Mapping
from copy import copy
from functools import partial
from importlib import import_module
from time import monotonic
from typing import Any

import click
from click.core import ParameterSource

from cisexact.cli.outputs import check_outputs, outputs_of
from cisexact.cli.progress import progress_on_terminal
from cisexact.deadline import checked_seconds
from cisexact.errors import warn_unused
from cisexact.worker import Worker

OWN_PROCESS = "own process"
"""The context's object when cisexact is the program, and is not called from another one."""

_OVERRIDES = {
    "--horizons": "--horizon",
    "--shrink": "--states --actions --horizon --rewards --probabilities --random --terminal --discount --jobs "
    "--scheduler --checkpoint",
}


def framed(job: str, name: str, example: str, *, computes: bool) -> click.Command:
    """The command of that name, with ``--timeout`` and ``--force`` if they apply and it has none of its own."""
    began = monotonic()
    command = copy(bare := _bare(job, name))
    importing = monotonic() - began
    own = {one.name for one in bare.params}
    added = []
    if computes and "timeout" not in own:
        added.append(click.Option(["--timeout"], type=float, metavar="SECONDS", help="Stop after this long."))
    if outputs_of(bare) and "force" not in own:
        added.append(click.Option(["--force"], is_flag=True, help="Let an output replace a model or an input."))

    def run(**given: Any) -> object:
        check_outputs(bare, given, force=bool(given.get("force")))
        _warn_of_overridden(bare)
        seconds = checked_seconds({one.name: given.pop(str(one.name)) for one in added}.get("timeout"))
        work = partial(_invoke, job, name, given)
        with progress_on_terminal(waited=importing):
            if seconds is None and not (computes and click.get_current_context().obj == OWN_PROCESS):
                return work()
            with Worker(work) as worker:
                return worker.call(seconds=seconds)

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
    return callback(**given)


def _warn_of_overridden(command: click.Command) -> None:
    source = click.get_current_context().get_parameter_source
    typed = [
        next((flag for flag in one.opts if flag.startswith("--")), "")
        for one in command.params
        if source(str(one.name)) is ParameterSource.COMMANDLINE
    ]
    for stronger in typed:
        for flag in typed:
            if flag in _OVERRIDES.get(stronger, "").split():
                warn_unused(flag, stronger)
