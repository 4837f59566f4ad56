"""The leading term of a variance, with its constant."""

import sympy

from cisexact.algebra.sequences import orders
from cisexact.algebra.sequences.closed_form_sympy import T, factored
from cisexact.algebra.sequences.modes import modes
from cisexact.algebra.sequences.parts import MAIN
from cisexact.algebra.sequences.recurrent import NOTHING
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model


def leading_terms(variance: Sequence, model: Model) -> tuple[sympy.Expr, ...]:
    """For each residue of T, an expression whose ratio to the variance tends to 1; or 0 where the variance ends at 0.

    With parameters, it holds except where its constant vanishes or its base ties with another.
    """
    if not variance.is_numeric:
        return (_generic(variance, model),)
    return tuple(
        sympy.S.Zero if one is None else one.constant.to_sympy() * T**one.degree * one.rate.to_sympy() ** T
        for one in orders.leading_terms(variance.parts)
    )


def _generic(variance: Sequence, model: Model) -> sympy.Expr:
    main = variance.parts.get(MAIN, NOTHING)
    if variance.parts.keys() - {MAIN} or any(len(factor) > 2 for factor in main.powers):
        raise NoAnswerError("its roots are not rational in the parameters, so give them values to find the largest")
    region, found = model.region(1), modes(main)
    for mode in found:
        rivals = [sign * other.base for other in found if other is not mode for sign in (1, -1)]
        if all(region.sign(mode.base - rival) in (">", ">=") for rival in rivals):
            return factored(mode.coefficients[-1][0]) * T ** (len(mode.coefficients) - 1) * factored(mode.base) ** T
    if not found:
        return sympy.S.Zero
    raise NoAnswerError("no one root is proved to be the largest for all values of the parameters")
