"""The parameter values at which a formula degenerates, and the model at such values.

A moment and its formula are both rational in the parameters, so they agree wherever the formula is defined.
It is undefined where two of its roots meet, or one of them vanishes, and there its coefficients have poles.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from cisexact.algebra.numbers.algebraic import real_roots
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.factoring import irreducible_factors
from cisexact.algebra.numbers.rational_function import quotient
from cisexact.algebra.printing.formatting import readable
from cisexact.algebra.regions.conditions import Condition, univariate
from cisexact.algebra.regions.region import Region
from cisexact.algebra.sequences.recurrences.modes import modes
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.errors import InputError
from cisexact.model.model import Model
from cisexact.model.substitution import substitute

Where: TypeAlias = str | Iterable[str] | Mapping[str, object]


def specialized(model: Model, where: Where | None) -> Model:
    """The model on which equations such as ``"p = q"`` hold."""
    if isinstance(where, Mapping):
        where = [f"{name} = {value}" for name, value in where.items()]
    for equation in where.split(",") if isinstance(where, str) else where or ():
        name, _, value = (part.strip() for part in equation.replace("==", "=").partition("="))
        if not name.isidentifier() or not value:
            raise InputError(f"where is {equation!r:.80}; expected one parameter on the left, such as p = q or p = 1/2")
        model = substitute(model, name, value)
    return model


def degenerate_values(model: Model, sequences: Iterable[Sequence]) -> tuple[str, ...]:
    """An equation for each pole of the closed forms that is not proved to lie outside the valid region."""
    parts = (part for sequence in sequences if not sequence.is_numeric for part in sequence.parts.values())
    values = [value for part in parts for mode in modes(part) for value in mode.values()]
    poles: dict[Exact, None] = {}
    denominators = {str(v.denominator) + str(v.names): v for v in values if isinstance(v, RationalFunction)}
    for value in denominators.values():
        one = value.denominator.context().constant(1)
        poles |= {quotient(value.names, part, one): None for part, _ in irreducible_factors(value.denominator)}
    if not poles:
        return ()
    region = model.region(1)
    equations = [_equation(pole) for pole in poles if isinstance(pole, RationalFunction) and _may_vanish(pole, region)]
    return tuple(sorted(equations, key=lambda text: (len(text), text)))


def _may_vanish(pole: RationalFunction, region: Region) -> bool:
    if len(pole.parameters) == 1:
        (name,) = pole.parameters
        roots = real_roots(univariate(pole.numerator))
        allowed = region.ranges.get(name)
        return any(allowed is None or root in allowed for root in roots)
    return region.sign(pole) not in ("<", ">")


def _equation(pole: RationalFunction) -> str:
    """Solved for a parameter where that is simple, so that it can be given back as ``where``."""
    for name in pole.parameters:
        slope = pole.derivative(name)
        if not isinstance(slope, RationalFunction):
            return f"{name} = {readable(-pole.at({name: ZERO}) / slope)}"
    return str(Condition(pole, "!=")).replace("!=", "=")
