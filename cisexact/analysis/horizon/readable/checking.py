"""The exact check of a readable formula.

The tree that will be shown is evaluated as a `Sequence`, with each name replaced by the value of its own definition.
Sequences have a normal form, so equality is decided for all horizons and all parameters at once.
"""

from collections.abc import Mapping
from math import prod
from typing import TypeAlias

from cisexact.algebra.expressions.tree import Call, Name, Node, Number, Power, Product, Sum
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.numbers.polynomials import (
    Coefficients,
    Irreducible,
    inverse_modulo,
    is_numeric,
    polynomial,
    power_sums,
)
from cisexact.algebra.numbers.rational_function import quotient, variable
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, Recurrent
from cisexact.algebra.sequences.sequence import INDEX, Sequence
from cisexact.analysis.horizon.readable.classes import Class, scaled
from cisexact.errors import NoAnswerError

Values: TypeAlias = Mapping[str, Exact | Sequence]


def is_equal(node: Node, values: Values, index: str, exact: Sequence, horizons: Class, first: int) -> bool:
    """Whether the formula in k, here named ``index``, is ``exact`` at each horizon of the class from ``first`` on."""
    found = Sequence.of(evaluated(node, {**values, index: INDEX + horizons.first}))
    gap = (found - horizons.of(exact)).recurrent()
    return not gap or (not gap.factors and horizons.horizon(horizons.first + gap.valid_from - 1) < first)


def evaluated(node: Node, values: Values) -> Exact | Sequence:
    """A name that has no value is a parameter."""
    match node:
        case Number(value):
            return value
        case Name(name):
            return values[name] if name in values else variable(name)
        case Sum(added, subtracted):
            return total([*(evaluated(one, values) for one in added), *(-evaluated(one, values) for one in subtracted)])
        case Product(factors, divisors):
            parts = [*(evaluated(one, values) for one in factors), *(1 / evaluated(one, values) for one in divisors)]
            scale = prod((part for part in parts if not isinstance(part, Sequence)), start=ONE)
            moving = [part for part in parts if isinstance(part, Sequence)]
            return prod(moving[1:], start=moving[0]) * scale if moving else scale
        case Power(base, Number(exponent)):
            return evaluated(base, values) ** int(exponent.p)
        case Power(base, exponent):
            below, above = evaluated(base, values), evaluated(exponent, values)
            assert isinstance(above, Sequence) and not isinstance(below, Sequence)
            return above.__rpow__(below)
        case Call("RootSum", (roots, Call("Lambda", (Name(root), body)))):
            factor, summand = evaluated(roots, values), Sequence.of(evaluated(body, values))
            assert not isinstance(factor, Sequence)
            return _root_sum(_coefficients(factor, root)[0], root, summand.recurrent())
    raise ValueError(f"a formula cannot hold {node}")


def _root_sum(coefficients: Coefficients, root: str, summand: Recurrent) -> Sequence:
    """Each root of the summand is a multiple of ``root``. That gives the recurrence, and traces give the terms."""
    factor = Irreducible(value / coefficients[-1] for value in coefficients)
    sums, found = power_sums(factor, len(factor) - 1), NOTHING
    for linear, power in summand.factors:
        scale = -linear[0] / variable(root)
        if len(linear) > 2 or (isinstance(scale, RationalFunction) and root in scale.parameters):
            raise NoAnswerError("a sum over roots has a term that is no power of the root")
        own = summand.part([linear])
        fractions = [_coefficients(term, root) for term in own.terms(power * len(sums))]
        numeric = is_numeric([*factor, *(x for pair in fractions for side in pair for x in side)])
        modulus, inverses, traces = polynomial(factor, numeric=numeric), {}, []
        for above, below in fractions:
            if below not in inverses:
                inverses[below] = inverse_modulo(polynomial(below, numeric=numeric) % modulus, modulus)
            reduced = polynomial(above, numeric=numeric) % modulus * inverses[below] % modulus
            traces.append(total(a * b for a, b in zip(reduced.coeffs(), sums, strict=False)))
        found += Recurrent.obeying({scaled(factor, scale): power}, lambda _, first=traces: first)  # type: ignore[misc]
    return Sequence.of(found)


def _coefficients(value: Exact, unknown: str) -> tuple[Coefficients, Coefficients]:
    """The numerator and the denominator as polynomials in one variable."""
    if not isinstance(value, RationalFunction) or unknown not in value.parameters:
        return (value,), (ONE,)
    place, ring, sides = value.names.index(unknown), value.numerator.context(), []
    for side in (value.numerator, value.denominator):
        columns = [dict[tuple[int, ...], int]() for _ in range(side.degrees()[place] + 1)]
        for powers, scale in side.terms():
            columns[powers[place]][(*powers[:place], 0, *powers[place + 1 :])] = int(scale)
        sides.append(tuple(quotient(value.names, ring.from_dict(x), ring.constant(1)) if x else ZERO for x in columns))
    return sides[0], sides[1]
