from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from cisexact.claims.searching.search import NOT_FOR_SHRINKING, PROBABILITIES, REWARDS, search
from cisexact.cli import options
from cisexact.cli.exports import Exports, export_options
from cisexact.cli.status import Status
from cisexact.cli.streams import show
from cisexact.errors import warn_unused
from cisexact.model.io.files import file_kind
from cisexact.model.parts.messages import located


@click.command("search")
@click.argument("statement", required=False)
@click.option("--refute", metavar="CLAIM", help="Look for a violation of this ID or statement instead.")
@click.option("--drop", metavar="HYPOTHESIS", multiple=True, help="Refute the claim without it. Repeats.")
@click.option("--shrink", metavar="MODEL", help="Make this model smaller, instead of searching a space.")
@click.option("--out", type=options.MODEL_OUTPUT, metavar="FILE", help="Write the model, as .toml or .json.")
@click.option("--states", "--max-states", "states", default=2, show_default=True, help="The most states.")
@click.option("--actions", default=2, show_default=True, help="Actions in each state.")
@click.option("-T", "--horizon", "--max-horizon", "horizon", default=3, show_default=True, help="The most steps.")
@click.option("--rewards", metavar="LIST", help=f"The rewards to choose from.  [default: {REWARDS}]")
@click.option("--probabilities", metavar="LIST", help=f"Those to choose from.  [default: {PROBABILITIES}]")
@click.option("--random", is_flag=True, help="Let an action have two outcomes.")
@click.option("--terminal", is_flag=True, help="Let an action end the episode.")
@click.option("--discount", metavar="X", default="1", show_default=True)
@click.option("-j", "--jobs", default=1, metavar="N", help="Local processes to use.")
@click.option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at this address.")
@click.option("--checkpoint", type=options.OUTPUT, metavar="FILE", help="Record progress here, and resume from it.")
@options.episodes
@options.load
@options.gradient
@export_options
@options.format
def command(statement: str | None, out: Path | None, exports: Exports, format: str, **choices: Any) -> Status:
    """Find the smallest model in which a statement is true."""
    if out is not None:  # Before the work, not after it.
        with located(str(out)):
            file_kind(out)
    source = click.get_current_context().get_parameter_source
    for name in NOT_FOR_SHRINKING if choices["shrink"] else ():
        del choices[name]
        if source(name) is ParameterSource.COMMANDLINE:  # Even at its default value.
            warn_unused(f"--{name}", "--shrink")
    result = search(statement, **choices)
    show(result, format)
    if result.model is None:
        return Status.UNDECIDED if result.undecided else Status.FALSE
    if out is not None:
        result.model.save(out)
    if exports:
        exports.write(result.proof())
    return Status.DONE
