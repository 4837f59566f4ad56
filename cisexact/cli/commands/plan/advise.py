import click

from cisexact.analysis.planning.advice import advise
from cisexact.cli import options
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
    result = advise(
        overrides.load_any(model), error, confidence, estimators=estimators, exact=format in ("json", "csv")
    )
    show(result, format)
    return status_of_answers(result.estimators.values(), named=estimators is not None, format=format)
