"""This module finds the residues of a sequence's z-transform, as rational functions of the root and the index.

The term u(k) is the sum of the residues of x^k N(x)/χ(x). At a simple root λ that is λ^k N(λ)/χ'(λ). Reducing such a
weight to a polynomial in λ puts a resultant into its denominator, which can take hours with parameters. Left as a
quotient, it is short and is found at once.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from math import comb, factorial, prod

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.numbers.polynomials import Irreducible, as_coefficients, as_formula, series_quotient
from cisexact.algebra.numbers.rational_function import as_function, variable
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, polynomial_product

INDEX, ROOT = "#k", "#x"
"""The names of the index and of the root in a sum over roots, until they are spelled. No parameter has this mark."""

_MOST_REDUCED = 6_000
"""The predicted terms of all the coefficients that belong to factors of degree above 2, once they are reduced."""


def residue(above: Sequence[Exact], below: Iterable[Sequence[Exact]], root: Exact, offset: int = 0) -> Exact:
    """The weight of root^k in the residue of x^(k - offset) · above / ∏ below, at a pole of order ``len(above)``.

    All are Taylor coefficients about the root. A factor that vanishes there is given without its constant term.
    """
    bottom = polynomial_product(one[: len(above)] for one in below)[: len(above)]
    series = series_quotient([x / bottom[0] for x in above], [x / bottom[0] for x in bottom], len(above))
    return total(
        value * falling(offset, j) / factorial(j) / root ** (j + offset) for j, value in enumerate(reversed(series))
    )


def falling(first: int, count: int) -> Exact:
    """(k - first)(k - first - 1)..., with this many factors."""
    return prod((variable(INDEX) - first - i for i in range(count)), start=ONE)


def taylor(polynomial: Sequence[Exact], point: Exact, count: int) -> list[Exact]:
    """The first coefficients of h ↦ polynomial(point + h)."""
    return [
        total(value * comb(i, j) * point ** (i - j) for i, value in enumerate(polynomial) if i >= j)
        for j in range(count)
    ]


def unreduced_weight(sequence: Recurrent, factor: Irreducible) -> Exact:
    """The weight of each root of the factor."""
    root, count = variable(ROOT), sequence.powers[factor]
    shifted = {one: taylor(one, root, count + 1)[one == factor :] for one in sequence.powers}
    below = (shifted[one] for one, power in sequence.powers.items() for _ in range(power))
    return residue(taylor(sequence.numerator, root, count), below, root)


def has_short_modes(sequence: Recurrent) -> bool:
    """Whether it is quick to reduce every weight, by a prediction from the degrees of the resultants."""
    large = (factor for factor, _ in sequence.factors if len(factor) > 3)
    return sequence.is_numeric or sum(_reduced_terms(sequence, factor) for factor in large) <= _MOST_REDUCED


def _reduced_terms(sequence: Recurrent, factor: Irreducible) -> int:
    """The common denominator has the resultant with each factor, to a power that grows with both multiplicities.

    A term counts once for each parameter.
    """
    own, power, degrees = _degrees(factor), sequence.powers[factor], Counter[str]()
    for other, count in sequence.factors:
        for name, degree in _degrees(other).items():
            degrees[name] += (count + power - 1) * degree * (len(factor) - 1 - (other == factor))
        for name, degree in own.items():
            degrees[name] += (count + power - 1) * degree * (len(other) - 1 - (other == factor))
    return prod(degree + 1 for degree in degrees.values()) * len(degrees) * power * (len(factor) - 1)


def at_root(value: Exact, point: Exact, name: str = ROOT) -> Exact:
    """With the point in place of the root."""
    if not isinstance(value, RationalFunction) or point == variable(name):
        return value
    if name not in value.parameters:
        return value
    above, below = (
        reduce(lambda high, low: high * point + low, as_coefficients(as_function(value.names, side), name)[::-1])
        for side in (value.numerator, value.denominator)
    )
    return above / below


def derivative(value: Exact, order: int) -> Exact:
    """In the root."""
    for _ in range(order):
        value = value.derivative(ROOT) if isinstance(value, RationalFunction) else ZERO
    return value


def _degrees(factor: Irreducible) -> dict[str, int]:
    """In each parameter, once its denominators are cleared."""
    whole = as_formula(factor, ROOT)
    assert isinstance(whole, RationalFunction)
    return {name: int(d) for name, d in zip(whole.names, whole.numerator.degrees(), strict=True) if name != ROOT}
