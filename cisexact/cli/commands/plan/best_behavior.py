"""The best-behavior command finds the behavior policy that minimises the variance of PDIS."""

from pathlib import Path

import click

from cisexact.analysis.planning.behavior import best_behavior
from cisexact.cli import options
from cisexact.cli.streams import show
from cisexact.model.model import Model


@click.command("best-behavior")
@options.model
@click.option("--denominator", default=1_000, show_default=True, metavar="N", help="Round to multiples of 1/N.")
@options.model_out("Write the model with that behavior.")
@options.format
def command(model: Model, denominator: int, out: Path | None, format: str) -> None:
    """The behavior policy that minimises the variance of PDIS."""
    result = best_behavior(model, denominator=denominator)
    if out is not None:
        result.model.save(out)
    show(result, format)
