"""Certified balls around the roots of rational polynomials, and polynomials whose roots are made from others.

A root is named by its polynomial and its place in `complex_roots`. That place is the same at every precision.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from flint import acb, acb_poly, arb, fmpq, fmpq_poly

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.algebra.numbers.polynomials import (
    Coefficients,
    Polynomial,
    from_power_sums,
    polynomial,
    power_sums,
    rational_polynomial,
)
from cisexact.algebra.numbers.precision import working_precision

MAX_DEGREE = 600
"""Of a polynomial whose roots are products of other roots."""

_FIRST_BITS = 64


def precisions(bits: int = 64) -> Iterator[int]:
    """For ever, so only for questions that some precision is known to settle."""
    while True:
        yield bits
        bits *= 2


def complex_roots(factor: Coefficients, bits: int) -> tuple[acb, ...]:
    """Disjoint balls, each good to ``bits`` bits, around the roots of a squarefree monic polynomial with numbers.

    The real roots come first, ascending, and only they have an imaginary part of exactly 0.
    """
    return _placed_roots(factor, 1 << (max(bits, _FIRST_BITS) - 1).bit_length())


@lru_cache(maxsize=1024)
def _placed_roots(factor: Coefficients, bits: int) -> tuple[acb, ...]:
    """FLINT's order of the non-real roots changes with the precision, so the first isolation names them for good."""
    if bits == _FIRST_BITS or len(factor) == 2:
        return _isolated(factor, bits)
    first = _placed_roots(factor, _FIRST_BITS)
    if all(root.rel_accuracy_bits() >= bits for root in first):
        return first
    # A root lies in both of its balls. So where only one new ball meets an old one, the two hold the same root.
    for finer in (_isolated(factor, more) for more in precisions(bits)):
        matches = [[root for root in finer if root.overlaps(old)] for old in first]
        if all(len(match) == 1 for match in matches):
            break
    return tuple(root for (root,) in matches)


def _isolated(factor: Coefficients, bits: int) -> tuple[acb, ...]:
    whole = rational_polynomial(factor)
    with working_precision(bits):
        if whole.degree() == 1:
            return (acb(-whole[0]),)
        roots = [root for root, _ in whole.numer().complex_roots()]
    real = sorted((root for root in roots if root.imag.is_zero()), key=lambda root: ends(root.real))
    return (*real, *(root for root in roots if not root.imag.is_zero()))


def real_balls(factor: Coefficients, bits: int) -> list[arb]:
    return [root.real for root in complex_roots(factor, bits) if root.imag.is_zero()]


def value_at(coefficients: Sequence[Exact], point: acb | arb) -> acb:
    """At the working precision."""
    return acb_poly(rational_polynomial(coefficients))(acb(point))


def ends(ball: arb) -> tuple[fmpq, fmpq]:
    """The exact ends of a finite ball."""
    middle, radius = (part * fmpq(2) ** int(power) for part, power in (ball.mid().man_exp(), ball.rad().man_exp()))
    return middle - radius, middle + radius


def products(left: Coefficients, right: Coefficients) -> Coefficients:
    """Its roots are αβ, for each root α of ``left`` and β of ``right``."""
    degree = _checked((len(left) - 1) * (len(right) - 1))
    pairs = zip(power_sums(left, degree + 1), power_sums(right, degree + 1), strict=True)
    return from_power_sums([a * b for a, b in pairs][1:])


def pair_products(factor: Coefficients) -> Coefficients:
    """Its roots are αβ, for each unordered pair of roots, a root with itself included."""
    degree = _checked(len(factor) * (len(factor) - 1) // 2)
    sums = power_sums(factor, 2 * degree + 1)
    return from_power_sums([(sums[k] ** 2 + sums[2 * k]) / 2 for k in range(1, degree + 1)])


def images(factor: Coefficients, function: Polynomial) -> Coefficients:
    """Its roots are ``function(α)``, for each root α."""
    modulus, sums = polynomial(factor, numeric=isinstance(function, fmpq_poly)), power_sums(factor, len(factor) - 1)
    power, traces = modulus * ZERO + ONE, []
    for _ in sums:
        power = power * function % modulus
        traces.append(total(a * b for a, b in zip(power.coeffs(), sums, strict=False)))
    return from_power_sums(traces)


def _checked(degree: int) -> int:
    budget.at_most(degree, MAX_DEGREE, "roots", "a polynomial for the products of roots")
    return degree
