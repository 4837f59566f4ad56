"""This module checks, exactly, that a formula rewritten for people still equals the sequence that it came from.

The tree that will be shown is evaluated as a sum of terms weight · base^k, with each name replaced by the value of its
own definition. Powers of distinct bases are independent, so the formula is right for all horizons and all parameters
exactly if each base has the weight that it has in the exact sequence. In a sum over the roots of χ, the two weights
need to agree only modulo χ.
"""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import mul
from typing import TypeAlias

from flint import fmpq

from cisexact.algebra.expressions.tree import Call, Identifier, Node, Numeral, Power, Product, Sum
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, grouped_totals, total
from cisexact.algebra.numbers.polynomials import Irreducible, as_coefficients, as_formula
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.sequences.recurrences.modes import mode
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ZERO, Recurrent, scaled
from cisexact.analysis.horizon.readable.residues import (
    INDEX,
    ROOT,
    at_root,
    derivative,
    has_short_modes,
    unreduced_weight,
)
from cisexact.progress import track

_ModeWeights: TypeAlias = dict[tuple[Exact, Irreducible | None], Exact]
"""The weight of each base. A term that is summed over the roots of a polynomial has that polynomial beside its base."""
Assignment: TypeAlias = Mapping[str, Exact]


def is_equal(node: Node, values: Assignment, exact: Recurrent) -> bool:
    """Whether the formula in k is ``exact`` at every k past its exceptional first terms."""
    gaps: dict[Irreducible, Exact] = {factor: -_weight(exact, factor) for factor, _ in track(exact.factors, "Checking")}
    for (base, head), weight in _terms(node, values).items():
        scale = base if head is None else base / variable(ROOT)
        factor = Irreducible((-base, ONE)) if head is None else scaled(head, scale)
        gaps[factor] = gaps.get(factor, ZERO) + (weight if head is None else at_root(weight, variable(ROOT) / scale))
    return all(factor == ROOT_ZERO or _vanishes(gap, factor) for factor, gap in gaps.items())


def evaluated(node: Node, values: Assignment) -> Exact:
    """For a node without powers in the index. A name that has no value is a parameter."""
    match node:
        case Numeral(value):
            return value
        case Identifier(name):
            return values[name] if name in values else variable(name)
        case Sum(added, subtracted):
            return total([*(evaluated(one, values) for one in added), *(-evaluated(one, values) for one in subtracted)])
        case Product(factors, divisors):
            parts = [*(evaluated(one, values) for one in factors), *(1 / evaluated(one, values) for one in divisors)]
            return reduce(mul, parts)
        case Power(base, Numeral(exponent)):
            return evaluated(base, values) ** int(exponent.p)
        case Power(base, exponent) if isinstance(whole := evaluated(exponent, values), fmpq) and whole.q == 1:
            return evaluated(base, values) ** int(whole.p)
        case Call("of", (function, point), primes):
            return at_root(derivative(evaluated(function, values), len(primes)), evaluated(point, values))
    raise ValueError(f"only a whole term can hold {node}")


def _weight(exact: Recurrent, factor: Irreducible) -> Exact:
    if len(factor) > 2 and not has_short_modes(exact):
        return unreduced_weight(exact, factor)
    return as_formula([as_formula(one, ROOT) for one in mode(exact, factor).coefficients], INDEX)


def _vanishes(gap: Exact, factor: Irreducible) -> bool:
    """At each root of the irreducible factor."""
    if len(factor) == 2 or not isinstance(gap, RationalFunction):
        return not gap
    modulus = as_formula(factor, ROOT)
    assert isinstance(modulus, RationalFunction)
    names = tuple(sorted({*gap.names, *modulus.names}))
    return bool((gap.over(names)[0] % modulus.over(names)[0]).is_zero())


def _terms(node: Node, values: Assignment) -> _ModeWeights:
    match node:
        case Sum(added, subtracted):
            signed = (*((one, 1) for one in added), *((one, -1) for one in subtracted))
            return _sum((key, x if sign > 0 else -x) for one, sign in signed for key, x in _terms(one, values).items())
        case Product(factors, divisors):
            parts = [*(_terms(one, values) for one in factors), *(_power(_terms(one, values), -1) for one in divisors)]
            return reduce(_product, parts)
        case Power(base, Numeral(exponent)):
            return _power(_terms(base, values), int(exponent.p))
        case Power(base, exponent):
            below, above = evaluated(base, values), evaluated(exponent, values)
            offset, slope = as_coefficients(above, INDEX)
            assert isinstance(offset, fmpq) and isinstance(slope, fmpq) and offset.q == slope.q == 1
            return {(below ** int(slope.p), None): below ** int(offset.p)}
        case Call("RootSum", (roots, Call("Lambda", (_, body)))):
            coefficients = as_coefficients(evaluated(roots, values), ROOT)
            head = Irreducible(value / coefficients[-1] for value in coefficients)
            return {(base, head): weight for (base, _), weight in _terms(body, values).items()}
    return {(ONE, None): evaluated(node, values)}


def _sum(terms: Iterable[tuple[tuple[Exact, Irreducible | None], Exact]]) -> _ModeWeights:
    return {key: weight for key, (weight,) in grouped_totals((key, [x]) for key, x in terms).items() if weight}


def _product(left: _ModeWeights, right: _ModeWeights) -> _ModeWeights:
    assert not (any(head for _, head in left) and any(head for _, head in right)), "sums over roots are not multiplied"
    return _sum(((a * b, f or g), x * y) for (a, f), x in left.items() for (b, g), y in right.items())


def _power(terms: _ModeWeights, exponent: int) -> _ModeWeights:
    if len(terms) > 1 and exponent > 0:
        return reduce(_product, [terms] * exponent)
    (((base, head), weight),) = terms.items()
    assert head is None
    return {(base**exponent, None): weight**exponent}
