"""The report command writes everything about a model to one HTML file."""

from pathlib import Path

import click

from cisexact.cli import options
from cisexact.cli.streams import save
from cisexact.model.model import Model
from cisexact.render.report import SECONDS_FOR_A_PART, report


@click.command("report")
@options.model
@options.estimators
@options.episodes
@click.option("--out", type=options.OUTPUT, required=True, metavar="FILE.html")
@click.option("--timeout", default=SECONDS_FOR_A_PART, show_default=True, metavar="SECONDS", help="For each part.")
def command(model: Model, estimators: options.Estimators, episodes: int, out: Path, timeout: float) -> None:
    """Everything about a model, as one HTML file that works offline."""
    save(out, report(model, estimators=estimators, episodes=episodes, timeout=timeout))
