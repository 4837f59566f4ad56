"""The explain command says why one estimator has less variance than another."""

import click

from cisexact.analysis.explaining.explain import explain
from cisexact.cli import options
from cisexact.cli.status import Status, status_of_answers
from cisexact.cli.streams import show
from cisexact.model.model import Model


@click.command("explain")
@options.model
@options.estimators
@options.format
def command(model: Model, estimators: options.Estimators, format: str) -> Status:
    """Why one estimator has less variance than another."""
    result = explain(model, estimators)
    show(result, format)
    return status_of_answers(result.estimators.values(), named=estimators is not None, format=format)
