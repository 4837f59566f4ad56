"""The verify command checks a certificate."""

import click

from cisexact.claims.certificates import verify
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT
from cisexact.cli import options
from cisexact.cli.status import Status
from cisexact.cli.streams import show

_STATUSES = {"verified": Status.DONE, "refuted": Status.FALSE, "undecided": Status.UNDECIDED}


@click.command("verify")
@click.argument("certificate")
@click.option("--timeout", default=DEFAULT_TIMEOUT, show_default=True, metavar="SECONDS", help="Then it is undecided.")
@options.format
def command(certificate: str, timeout: float, format: str) -> Status:
    """Check a certificate, with an independent checker where it can."""
    result = verify(certificate, timeout=timeout)
    show(result, format)
    return _STATUSES[result.verdict]
