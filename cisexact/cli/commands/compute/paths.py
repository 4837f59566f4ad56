"""The paths command lists every trajectory, or each estimator's distribution."""

from pathlib import Path

import click

from cisexact.cli import options
from cisexact.cli.streams import save, show
from cisexact.model.model import Model


@click.command("paths")
@options.model
@options.estimators
@click.option("--distribution", is_flag=True, help="Show each estimator's values and their probabilities instead.")
@click.option("--dot", type=options.OUTPUT, help="Also write the graph for Graphviz; with -, print only the graph.")
@options.format
def command(model: Model, estimators: options.Estimators, distribution: bool, dot: Path | None, format: str) -> None:
    """Every trajectory, with its probability and estimates."""
    # These load NetworkX, which `cisexact --help` should not wait for.
    from cisexact.analysis.explaining.paths import paths
    from cisexact.render.views.computed.paths import Distributions

    result = paths(model, estimators)
    if dot is not None:
        save(dot, result.to_dot() + "\n")
    if dot != Path("-"):
        show(Distributions(result) if distribution else result, format)
