from pathlib import Path

import click

from cisexact.cli import options
from cisexact.model.model import Model
from cisexact.render.plots import KINDS, plot


@click.command("plot")
@options.model
@options.estimators
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), help="[default: by the free parameters]")
@click.option("--out", type=options.OUTPUT, required=True, metavar="FILE", help="Ending in .png, .svg or .pdf.")
def command(model: Model, estimators: options.Estimators, kind: str | None, out: Path) -> None:
    """Draw the model, or its variances."""
    plot(model, kind, estimators, out=out)
