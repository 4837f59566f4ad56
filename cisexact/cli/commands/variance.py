from dataclasses import replace
from typing import Any, get_args

import click

from cisexact.analysis.moments.solver import Engine
from cisexact.analysis.moments.variance import Arithmetic, compare
from cisexact.analysis.setting import is_infinite
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show


@click.command("variance")
@click.argument("model")
@options.overrides
@options.estimators
@click.option("--episodes", type=click.IntRange(min=1), default=1, metavar="N", help="Average over N episodes.")
@click.option(
    "--engine",
    type=click.Choice(get_args(Engine), case_sensitive=False),
    default="auto",
    help="Sum over every path, or follow the moment recursion (the default).",
)
@click.option(
    "--arithmetic",
    type=click.Choice(get_args(Arithmetic), case_sensitive=False),
    default="exact",
    help="Fractions (the default), or certified enclosures for long horizons and large models.",
)
@click.option("--order", type=click.IntRange(2, 4), default=2, metavar="K", help="Central moments up to order 3 or 4.")
@click.option("--covariances", is_flag=True, help="Add the covariance of each pair of estimators.")
@options.format
def command(model: str, overrides: options.Overrides, estimators: str | None, format: str, **choices: Any) -> Status:
    """Exact mean, bias, variance and MSE of each estimator. -T inf gives their limits."""
    infinite = is_infinite(overrides.horizon)
    loaded = (replace(overrides, horizon=None) if infinite else overrides).load_any(model)
    result = compare(loaded, estimators, "inf" if infinite else None, **choices)
    show(result, format)
    return status_of_answers(result.estimators.values(), named=estimators is not None)
