"""The prove command proves a statement, or gives a counterexample."""

import click

from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT, prove
from cisexact.cli import options
from cisexact.cli.exports import Exports, export_options
from cisexact.cli.status import Status
from cisexact.cli.streams import show
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model

_STATUSES = {"proved": Status.DONE, "disproved": Status.FALSE, "undecided": Status.UNDECIDED}


@click.command("prove")
@options.model
@click.argument("statement")
@click.option("--horizons", metavar="1..N|all|N..", help="Where it must be true.  [default: the model's horizon]")
@click.option("--timeout", default=DEFAULT_TIMEOUT, show_default=True, metavar="SECONDS", help="Then it is undecided.")
@options.episodes
@options.load
@options.gradient
@export_options
@options.format
def command(
    model: Model,
    statement: str,
    horizons: str | None,
    timeout: float,
    episodes: int,
    gradient: str | None,
    estimators: tuple[Estimator, ...],
    exports: Exports,
    format: str,
) -> Status:
    """Prove a statement for all parameters, or give a counterexample."""
    proof = prove(
        model, statement, horizons, timeout=timeout, estimators=estimators, episodes=episodes, gradient=gradient
    )
    show(proof, format)
    exports.write(proof, timeout)
    return _STATUSES[proof.verdict]
