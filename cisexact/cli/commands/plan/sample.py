"""The sample command writes seeded episodes to a file, and prints the exact answers."""

from pathlib import Path

import click

from cisexact.analysis.auditing.sampling import sample
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show
from cisexact.errors import InputError
from cisexact.model.model import Model


@click.command("sample")
@options.model
@options.estimators
@click.option("--episodes", type=click.IntRange(min=1), required=True, metavar="N", help="How many to draw.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--out", type=options.OUTPUT, required=True, metavar="FILE.npz")
@options.format
def command(model: Model, estimators: options.Estimators, episodes: int, seed: int, out: Path, format: str) -> Status:
    """Write seeded episodes as arrays, with the exact answers beside them."""
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out}: the arrays are written as .npz. Give the file that ending.")
    result = sample(model, episodes, seed=seed, estimators=estimators)
    result.save(out)
    show(result, format)
    return status_of_answers(result.exact.estimators.values(), named=estimators is not None, format=format)
