"""The optimize command finds the parameter values that minimise a variance or an MSE."""

import click

from cisexact.claims.proofs.optimize import optimize
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT
from cisexact.cli import options
from cisexact.cli.streams import show
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model


@click.command("optimize")
@options.model
@click.argument("objective")
@click.option("--timeout", default=DEFAULT_TIMEOUT, show_default=True, metavar="SECONDS", help="Stop after this long.")
@options.episodes
@options.load
@options.gradient
@options.format
def command(
    model: Model,
    objective: str,
    timeout: float,
    episodes: int,
    gradient: str | None,
    estimators: tuple[Estimator, ...],
    format: str,
) -> None:
    """The parameters that minimise a variance or MSE, such as "Var(PDIS)"."""
    show(
        optimize(model, objective, timeout=timeout, estimators=estimators, episodes=episodes, gradient=gradient), format
    )
