"""The search command finds the smallest model in which a statement is true."""

from pathlib import Path
from typing import Any

import click

from cisexact.claims.searching.search import NOT_FOR_SHRINKING, PROBABILITIES, REWARDS, search
from cisexact.cli import options
from cisexact.cli.exports import Exports, export_options
from cisexact.cli.status import Status
from cisexact.cli.streams import show
from cisexact.errors import warn_unused


@click.command("search")
@click.argument("statement", required=False)
@click.option("--refute", metavar="CLAIM", help="Look for a violation of this ID or statement instead.")
@click.option("--drop", metavar="HYPOTHESIS", multiple=True, help="Refute the claim without it. Repeats.")
@click.option("--shrink", metavar="MODEL", help="Make this model smaller, instead of searching a space.")
@options.model_out("Write the model, as .toml or .json.")
@click.option("--states", "--max-states", "states", type=int, help="The most states.  [default: 2]")
@click.option("--actions", type=int, help="Actions in each state.  [default: 2]")
@click.option("-T", "--horizon", "--max-horizon", "horizon", type=int, help="The most steps.  [default: 3]")
@click.option("--rewards", metavar="LIST", help=f"The rewards to choose from.  [default: {REWARDS}]")
@click.option("--probabilities", metavar="LIST", help=f"Those to choose from.  [default: {PROBABILITIES}]")
@click.option("--random", is_flag=True, help="Let an action have two outcomes.")
@click.option("--terminal", is_flag=True, help="Let an action end the episode.")
@click.option("--discount", metavar="X", help="[default: 1]")
@click.option("-j", "--jobs", type=int, metavar="N", help="Local processes to use.")
@click.option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at this address.")
@click.option("--checkpoint", type=options.OUTPUT, metavar="FILE", help="Record progress here, and resume from it.")
@options.episodes
@options.load
@options.gradient
@export_options
@options.format
def command(statement: str | None, out: Path | None, exports: Exports, format: str, **choices: Any) -> Status:
    """Find the smallest model in which a statement is true."""
    given = {name: value for name, value in choices.items() if value is not None and value is not False}
    for name in NOT_FOR_SHRINKING if "shrink" in given else ():
        if given.pop(name, None) is not None:  # Even at its default value.
            warn_unused(f"--{name}", "--shrink")
    result = search(statement, **given)
    show(result, format)
    if result.model is None:
        return Status.UNDECIDED if result.undecided else Status.FALSE
    if out is not None:
        result.model.save(out)
    if exports:
        exports.write(result.proof())
    return Status.DONE
