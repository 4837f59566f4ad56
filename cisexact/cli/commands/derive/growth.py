"""The growth command says how each variance grows with the horizon."""

import click

from cisexact.analysis.horizon.growth import growth
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show
from cisexact.model.model import Model


@click.command("growth")
@options.model
@options.estimators
@options.many_episodes
@options.format
def command(model: Model, estimators: options.Estimators, episodes: int | str, format: str) -> Status:
    """How each variance grows with T, and where rankings change.

    With one or two parameters free, such as --free p --free discount, it cuts their region into phases.
    """
    result = growth(model, estimators, episodes=episodes)
    show(result, format)
    return status_of_answers(result.unanswered, named=estimators is not None, format=format)
