"""This module joins the independent checker and a certificate into one Python file."""

import inspect
from functools import partial

from cisexact import budget, checker
from cisexact.claims.certificates.document import certificate, certificate_text
from cisexact.claims.certificates.question import Certificate
from cisexact.claims.proofs.proof import Proof
from cisexact.deadline import with_timeout
from cisexact.errors import NoAnswerError, TimeLimitError

_ENTRY = 'if __name__ == "__main__":\n    sys.exit(main({}))\n'


def python_script(proof: Proof) -> str:
    """A script that checks a proof or a counterexample without cisexact, and exits with 0 only if its argument holds.

    It is the independent checker followed by the `certificate`. It needs the standard library, and SymPy for a verdict
    over parameters. For a proof over several, it prints the problem for an SMT solver to finish.

    Parameters
    ----------
    proof : Proof
        A result of `prove` that is not undecided.

    Returns
    -------
    str
        The text of the script. If the argument is past the checker, `NoAnswerError` says why.

    Examples
    --------
    >>> import cisexact as cx
    >>> '"verdict": "proved"' in cx.python_script(cx.prove("counterexample-a", "Var(IS) < Var(PDIS)"))
    True
    """
    document: Certificate = certificate(proof) | {"values": []}  # The checker does not read them.
    problem = _problem(document)
    if isinstance(problem, checker.Beyond) and proof.verdict == "disproved":  # The counterexample may stand alone.
        document |= dict.fromkeys(checker.REGIONS)
        problem = _problem(document)
    if isinstance(problem, checker.Beyond):
        raise NoAnswerError(f"the argument is past the checker: {problem}. A certificate can still be verified")
    if problem:
        raise NoAnswerError(f"the checker rejects the argument: {problem}")
    # The JSON is ASCII, and without its apostrophes nothing in it can end the string.
    text = certificate_text(document).replace("'", r"\u0027")
    source = inspect.getsource(checker).removesuffix(_ENTRY.format(""))
    return f"{source}CERTIFICATE = r'''\n{text}'''\n\n{_ENTRY.format('CERTIFICATE')}"


def _problem(document: Certificate) -> Exception | None:
    """Why a script would fail. One that is only slow, or that needs a solver, has a use all the same."""
    try:
        with_timeout(budget.ATTEMPT, partial(checker.check, document))
    except (checker.Unsolved, TimeLimitError):
        return None
    except (checker.Beyond, checker.Rejected) as problem:
        return problem
    return None
