"""The formula command prints means and variances as formulas in the horizon."""

import click

from cisexact.analysis.horizon.formula import formulas
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show
from cisexact.model.model import Model


@click.command("formula")
@options.model
@options.estimators
@click.option("--where", multiple=True, metavar="p=q", help="The formula where the general one degenerates. Repeats.")
@click.option("--full", is_flag=True, help="Show every term exactly, and not only the dominant ones.")
@options.many_episodes
@options.format
def command(
    model: Model, estimators: options.Estimators, where: tuple[str, ...], full: bool, episodes: int | str, format: str
) -> Status:
    """Mean and variance as formulas in the horizon T."""
    result = formulas(model, estimators, where=where, full=full, episodes=episodes)
    show(result, format)
    return status_of_answers(result.estimators.values(), named=estimators is not None, format=format)
