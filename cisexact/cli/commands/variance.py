from typing import get_args

import click

from cisexact.analysis.moments import compare
from cisexact.analysis.solver import Engine
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show
from cisexact.model.model import Model


@click.command("variance")
@options.model
@options.estimators
@click.option("--episodes", type=click.IntRange(min=1), default=1, metavar="N", help="Average over N episodes.")
@click.option(
    "--engine",
    type=click.Choice(get_args(Engine), case_sensitive=False),
    default="auto",
    help="Sum over every path, or follow the moment recursion (the default).",
)
@click.option("--order", type=click.IntRange(2, 4), default=2, metavar="K", help="Central moments up to order 3 or 4.")
@click.option("--covariances", is_flag=True, help="Add the covariance of each pair of estimators.")
@options.format
def command(
    model: Model, estimators: str | None, episodes: int, engine: Engine, order: int, covariances: bool, format: str
) -> Status:
    """Exact mean, bias, variance and MSE of each estimator."""
    result = compare(model, estimators, episodes=episodes, engine=engine, order=order, covariances=covariances)
    show(result, format)
    return status_of_answers(result.estimators.values(), named=estimators is not None)
