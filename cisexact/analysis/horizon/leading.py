"""The leading term of a variance, with its constant."""

from typing import Any

import sympy

from cisexact.algebra.sequences.asymptotics import asymptotics
from cisexact.algebra.sequences.closed_form_sympy import T, factored
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.explaining.term_variances import relation
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model


def leading_terms(spread: Spread, model: Model) -> tuple[Any, ...]:
    """For each residue of T, an expression whose ratio to the variance tends to 1; or 0 where the variance ends at 0.

    With parameters, it holds except where its constant vanishes or its base ties with another.
    """
    if not spread.is_numeric:
        return (_generic(spread, model),)
    return tuple(
        sympy.S.Zero if one is None else one.constant.to_sympy() * T**one.degree * one.rate.to_sympy() ** T
        for one in asymptotics(spread).residues
    )


def _generic(spread: Spread, model: Model) -> Any:
    modes = spread.main.modes
    if spread.rest.modes or any(mode.degree > 1 for mode in modes):
        raise NoAnswerError("its roots are not rational in the parameters, so give them values to find the largest")
    region = model.region(1)
    for mode in modes:
        rivals = [sign * other.base for other in modes if other is not mode for sign in (1, -1)]
        if all(relation(mode.base, rival, region) in (">", ">=") for rival in rivals):
            return factored(mode.coefficients[-1][0]) * T ** (len(mode.coefficients) - 1) * factored(mode.base) ** T
    raise NoAnswerError("no one root is proved to be the largest for all values of the parameters")
