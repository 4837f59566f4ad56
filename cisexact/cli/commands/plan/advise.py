"""The advise command says which estimator is best, and how many episodes each needs."""

import click

from cisexact.analysis.planning.advice import advise
from cisexact.cli import options
from cisexact.cli.long_work import announcing
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show


@click.command("advise")
@click.argument("model")
@options.overrides
@options.estimators
@click.option("--error", default="0.1", show_default=True, metavar="E", help="How far from the value the mean may be.")
@click.option("--confidence", default="0.95", show_default=True, metavar="C", help="How likely it must be that close.")
@options.format
def command(
    model: str, overrides: options.Overrides, estimators: options.Estimators, error: str, confidence: str, format: str
) -> Status:
    """Which estimator is best, and how many episodes each needs."""
    exact = format in ("json", "csv")
    with announcing(lambda _: "With --format table, enclosures stand in for the slow fractions." * exact):
        result = advise(overrides.load_any(model), error, confidence, estimators=estimators, exact=exact)
    show(result, format)
    return status_of_answers(result.estimators.values(), named=estimators is not None, format=format)
