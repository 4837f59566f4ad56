"""The variance command prints the mean, bias, variance and MSE of each estimator."""

from dataclasses import replace
from typing import get_args

import click

from cisexact.analysis.moments.quick_way import quicker
from cisexact.analysis.moments.variance import compare
from cisexact.analysis.setting import is_infinite
from cisexact.cli import options
from cisexact.cli.long_work import announcing
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show
from cisexact.engines.question import ArithmeticName, Engine


def _episodes(context: click.Context, option: click.Parameter, text: str) -> int | str:
    return "inf" if is_infinite(text) else int(click.IntRange(min=1)(text, option, context))


@click.command("variance")
@click.argument("model")
@options.overrides
@options.estimators
@click.option(
    "--episodes", default="1", callback=_episodes, metavar="N", help="Estimate from N episodes, or inf.  [default: 1]"
)
@click.option(
    "--engine",
    type=click.Choice(get_args(Engine), case_sensitive=False),
    default="auto",
    help="Sum over every path, or follow the moment recursion (the default).",
)
@click.option(
    "--arithmetic",
    type=click.Choice(get_args(ArithmeticName), case_sensitive=False),
    default="exact",
    help="Fractions (the default), or certified enclosures for long horizons and large models.",
)
@click.option("--digits", type=click.IntRange(min=1), metavar="D", help="Significant digits of each enclosure.")
@click.option("--order", type=click.IntRange(2, 4), default=2, metavar="K", help="Central moments up to order 3 or 4.")
@click.option("--covariances", is_flag=True, help="Add the covariance of each pair of estimators.")
@options.format
def command(
    *,
    model: str,
    overrides: options.Overrides,
    estimators: options.Estimators,
    episodes: int | str,
    engine: Engine,
    arithmetic: ArithmeticName,
    digits: int | None,
    order: int,
    covariances: bool,
    format: str,
) -> Status:
    """Exact mean, bias, variance and MSE of each estimator. -T inf and --episodes inf give their limits."""
    infinite = is_infinite(overrides.horizon)
    loaded = (replace(overrides, horizon=None) if infinite else overrides).load_any(model)

    def quick_way(seconds: float) -> str:
        plain = arithmetic == "exact" and engine != "paths" and order == 2 and not (infinite or covariances)
        names = quicker(loaded, estimators, episodes, seconds) if plain and isinstance(episodes, int) else []
        return f"With --arithmetic interval, {', '.join(names)} would take moments." if names else ""

    with announcing(quick_way):
        result = compare(
            loaded,
            estimators,
            "inf" if infinite else None,
            episodes=episodes,
            engine=engine,
            order=order,
            covariances=covariances,
            arithmetic=arithmetic,
            digits=digits,
        )
    show(result, format)
    return status_of_answers(result.estimators.values(), named=estimators is not None, format=format)
