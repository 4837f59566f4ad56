"""The plot command draws one picture to a file."""

from pathlib import Path
from typing import get_args

import click

from cisexact.cli import options
from cisexact.model.model import Model
from cisexact.render.plots import KINDS, PlottedQuantity, plot


@click.command("plot")
@options.model
@options.estimators
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), help="[default: by the free parameters]")
@options.episodes
@click.option(
    "--quantity", type=click.Choice(get_args(PlottedQuantity), case_sensitive=False), help="[default: by the kind]"
)
@click.option("--out", type=options.OUTPUT, required=True, metavar="FILE", help="Ending in .png, .svg or .pdf.")
def command(
    model: Model,
    estimators: options.Estimators,
    kind: str | None,
    episodes: int,
    quantity: PlottedQuantity | None,
    out: Path,
) -> None:
    """Draw the model, its variances, or their phases."""
    plot(model, kind, estimators, episodes=episodes, quantity=quantity, out=out)
