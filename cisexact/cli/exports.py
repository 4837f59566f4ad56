"""These options write a proof to files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

import cisexact
from cisexact.claims.claim import Claim
from cisexact.claims.proofs.proof import Proof
from cisexact.cli.options import OUTPUT, Command
from cisexact.cli.streams import save, tell
from cisexact.deadline import with_timeout
from cisexact.errors import InputError, LimitError, NoAnswerError


def _certificate(proof: Proof) -> str:
    from cisexact.claims.certificates.document import certificate, certificate_text

    return certificate_text(certificate(proof))


# Each writer is imported only if its file is asked for. The slowest comes last.
_FORMS: dict[str, tuple[Callable[[Proof], str], str]] = {
    "certificate": (_certificate, "JSON that `verify` checks."),
    "script": (lambda proof: cisexact.python_script(proof), "A script that checks it without cisexact."),
    "smtlib": (Proof.smtlib, "The question over parameters, for any SMT solver."),
    "latex": (lambda proof: cisexact.latex_proof(proof), "A proposition with its proof, for pdflatex."),
}


def _text(form: str, proof: Proof, claim: Claim | None) -> str:
    """The claim travels beside the proof, whose pickle leaves it out."""
    return _FORMS[form][0](replace(proof, claim=claim))


@dataclass(frozen=True)
class Exports:
    paths: dict[str, Path]

    def __bool__(self) -> bool:
        return bool(self.paths)

    def write(self, proof: Proof, seconds: float | None = None) -> None:
        """A form that this proof lacks, or that takes longer, is skipped with a warning. The verdict still stands."""
        for form, path in self.paths.items():
            try:
                text = with_timeout(seconds, partial(_text, form, proof, proof.claim))
            except (InputError, LimitError, NoAnswerError) as error:
                tell("Warning", f"{path} is not written: {error}")
            else:
                save(path, text)


def export_options(command: Command) -> Command:
    """Passes the files that were asked for as ``exports``."""

    @wraps(command)
    def gathered(**arguments: Any) -> object:
        paths = {form: path for form in _FORMS if (path := arguments.pop(form)) is not None}
        return command(exports=Exports(paths), **arguments)

    decorated: Command = gathered
    for form, (_, description) in reversed(_FORMS.items()):
        decorated = click.option(f"--{form}", type=OUTPUT, metavar="FILE", help=description)(decorated)
    return decorated
