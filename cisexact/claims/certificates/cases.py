"""A proof over several parameters is certified by a point in each case of the model, and the checker's SMT-LIB."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from cisexact import budget, checker
from cisexact.claims.certificates.question import Certificate, is_named_by, with_tables
from cisexact.claims.claim import Claim
from cisexact.deadline import with_timeout
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.model.model import Model


def cases(document: Certificate) -> Certificate:
    """The ``points`` and the ``smtlib`` of a certificate's argument, or nothing if they cannot be found.

    Raises `checker.Rejected` if the search meets a point at which the statement is false.
    """
    with suppress(LimitError, checker.Beyond):
        if document["verdict"] == "proved" and document.get("gradient") is None:
            return with_timeout(budget.ATTEMPT, partial(_covering, checker.Question(document)))
    return {}


def checked_smtlib(found: Mapping[str, checker.Json], model: Model, claim: Claim | None) -> str | None:
    """The SMT-LIB that the certificate of this proof holds, if it holds any. ``found`` is the JSON of the proof."""
    if found["verdict"] == "proved" and len(model.free_parameters) > 1 and claim:
        with suppress(InputError, LimitError, NoAnswerError, checker.Rejected):  # A user's estimator has no table.
            if is_named_by(claim, found["statement"]):
                return cases(with_tables(found, model, claim)).get("smtlib")
    return None


def check_smtlib(smtlib: str) -> None:
    """Raises `checker.Rejected` or `checker.Beyond` unless z3 finds the problem unsatisfiable."""
    import z3

    solver = z3.SolverFor("QF_NRA", ctx=z3.Context())
    solver.from_string(smtlib)
    checker.need((answer := solver.check()) != z3.sat, "its cases leave out some values of the parameters")
    checker.need(answer == z3.unsat, "z3 cannot solve its SMT-LIB", checker.Beyond)


def _covering(question: checker.Question) -> Certificate:
    """Asks z3 for parameters that no case so far covers, until there are none."""
    import z3

    context = z3.Context()
    solver, found = z3.SolverFor("QF_NRA", ctx=context), []
    points: list[dict[str, str]] = []
    while (answer := solver.check()) == z3.sat and len(points) < budget.CERTIFICATE_CASES:
        values = (solver.model().eval(z3.Real(x, context), model_completion=True) for x in question.symbols)
        texts = ((x if z3.is_rational_value(x) else x.approx(20)).as_string() for x in values)
        if (point := dict(zip(question.free, texts, strict=True))) in points:
            break  # This case has only irrational points.
        points.append(point)
        found.append(question.case(point))
        solver.add(z3.parse_smt2_string(question.smtlib(found[-1:]), ctx=context))
    return {"points": points, "smtlib": question.smtlib(found)} if answer == z3.unsat else {}
