"""This module finds the parameter values at which a formula degenerates, and builds the model at such values.

A moment and its formula are both rational in the parameters, so they agree wherever the formula is defined.
It is undefined where two of its roots meet, or one of them vanishes, and there its coefficients have poles.
"""

from collections.abc import Collection, Iterable, Mapping
from math import prod
from typing import TypeAlias

from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.numbers.algebraic import real_roots
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.factoring import irreducible_factors
from cisexact.algebra.numbers.rational_function import as_function
from cisexact.algebra.printing.formatting import readable
from cisexact.algebra.regions.conditions import Condition, univariate
from cisexact.algebra.regions.region import Region, divisor_of
from cisexact.algebra.sequences.recurrences.modes import modes
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.errors import InputError
from cisexact.estimators.estimator import Estimator, declared
from cisexact.model.model import Model
from cisexact.model.substitution import substitute

Where: TypeAlias = str | Iterable[str] | Mapping[str, object]

_MOST_TERMS = 150
"""Of a polynomial in several parameters whose sign is sought, or that is found as a resultant."""


def specialized(model: Model, where: Where | None, estimators: Collection[Estimator]) -> tuple[Model, tuple[str, ...]]:
    """The model on which equations such as ``"p = q"`` hold, and the note that says so.

    It has the parameters that the estimators read.
    """
    model, imposed = declared(model, estimators), []
    if isinstance(where, Mapping):
        where = [f"{name} = {value}" for name, value in where.items()]
    for equation in where.split(",") if isinstance(where, str) else where or ():
        name, _, value = (part.strip() for part in equation.replace("==", "=").partition("="))
        if not name.isidentifier() or not value:
            raise InputError(f"where is {equation!r:.80}; expected one parameter on the left, such as p = q or p = 1/2")
        before, model = model, substitute(model, name, value)
        imposed.append(f"{name} = {value}")
        names, moves_target = parse_expression(value).names, model.definition.target != before.definition.target
        for one in estimators if names else ():
            if name in (one.derivative, *one.parameters):
                raise InputError(f"where {name} = {value} removes {name}, which {one.name} needs. Solve it for another")
            if moves_target and one.derivative in names:
                raise InputError(
                    f"the gradient in {one.derivative} holds {name} fixed, but where {name} = {value} would move both "
                    f"in the target. Give {one.derivative} and {name} values instead"
                )
    return model, (f"this is the case where {' and '.join(imposed)}",) if imposed else ()


def degenerate_values(model: Model, sequences: Iterable[Sequence]) -> tuple[str, ...]:
    """An equation for each pole of the closed forms that is not proved to lie outside the valid region."""
    parts = (part for sequence in sequences if not sequence.is_numeric for part in sequence.parts.values())
    values = (value for part in parts for mode in modes(part) for value in mode.values())
    divisors = dict.fromkeys(divisor_of(value) for value in values if isinstance(value, RationalFunction))
    return equations(divisors, model.region(1)) if divisors else ()


def equations(values: Iterable[Exact], region: Region) -> tuple[str, ...]:
    """One for each irreducible factor of the numerators that is not proved to keep clear of 0, shortest first."""
    poles = dict.fromkeys(
        as_function(value.names, part)
        for value in values
        if isinstance(value, RationalFunction)
        for part, _ in irreducible_factors(value.numerator)
    )
    texts = (_equation(pole) for pole in poles if isinstance(pole, RationalFunction) and _may_vanish(pole, region))
    return tuple(sorted(texts, key=lambda text: (len(text), text)))


def resultant(first: Exact, second: Exact, name: str) -> Exact | None:
    """What vanishes where the numerators have a common root in one variable. None if it would be too long to read."""
    assert isinstance(first, RationalFunction) and isinstance(second, RationalFunction)
    names = tuple(sorted({*first.parameters, *second.parameters}))
    ours, theirs, place = first.over(names)[0], second.over(names)[0], names.index(name)
    a, b = ours.degrees(), theirs.degrees()
    if prod(int(a[i] * b[place] + b[i] * a[place]) + 1 for i in range(len(names)) if i != place) > _MOST_TERMS:
        return None
    return as_function(names, ours.resultant(theirs, place))


def _may_vanish(pole: RationalFunction, region: Region) -> bool:
    if len(pole.parameters) == 1:
        (name,) = pole.parameters
        roots = real_roots(univariate(pole.numerator))
        allowed = region.ranges.get(name)
        return any(allowed is None or root in allowed for root in roots)
    return len(pole.numerator) > _MOST_TERMS or region.sign(pole) not in ("<", ">")


def _equation(pole: RationalFunction) -> str:
    """Solved for a parameter where that is simple, so that it can be given back as ``where``."""
    for name in pole.parameters:
        slope = pole.derivative(name)
        if not isinstance(slope, RationalFunction):
            return f"{name} = {readable(-pole.at({name: ZERO}) / slope)}"
    return str(Condition(pole, "!=")).replace("!=", "=")
