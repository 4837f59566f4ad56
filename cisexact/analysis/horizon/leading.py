"""This module finds the leading term of a variance as the horizon grows, with its constant."""

from typing import cast

import sympy

from cisexact.algebra.numbers.polynomials import Irreducible
from cisexact.algebra.sequences import orders
from cisexact.algebra.sequences.closed_form_sympy import T, factored
from cisexact.algebra.sequences.parts import MAIN
from cisexact.algebra.sequences.recurrences.modes import mode
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model


def leading_expressions(variance: Sequence, model: Model) -> tuple[sympy.Expr, ...]:
    """For each residue of T, an expression whose ratio to the variance tends to 1; or 0 where the variance ends at 0.

    With parameters, it holds except where its constant vanishes or its base ties with another.
    """
    if not variance.is_numeric:
        return (_generic(variance, model),)
    return tuple(
        sympy.S.Zero if one is None else one.constant.to_sympy() * T**one.degree * one.rate.to_sympy() ** T
        for one in orders.leading_terms(variance.parts)
    )


def largest_factor(variance: Sequence, model: Model) -> Irreducible | None:
    """The linear factor whose root is the largest for all values of the parameters, or None if there is no root."""
    main = variance.parts.get(MAIN, NOTHING)
    if variance.parts.keys() - {MAIN} or any(len(factor) > 2 for factor in main.powers):
        raise NoAnswerError("its roots are not rational in the parameters, so give them values to find the largest")
    region, factors = model.region(1), [factor for factor, _ in main.factors]
    for factor in factors:
        rivals = [sign * other[0] for other in factors if other is not factor for sign in (1, -1)]
        if all(region.sign(rival - factor[0]) in (">", ">=") for rival in rivals):
            return factor
    if not factors:
        return None
    raise NoAnswerError("no one root is proved to be the largest for all values of the parameters")


def _generic(variance: Sequence, model: Model) -> sympy.Expr:
    if (factor := largest_factor(variance, model)) is None:
        return sympy.S.Zero
    top = mode(variance.parts[MAIN], factor)
    term = factored(top.coefficients[-1][0]) * T ** (len(top.coefficients) - 1) * factored(top.base) ** T
    return cast("sympy.Expr", term)
