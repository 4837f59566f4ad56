"""Certified balls around the roots of rational polynomials, and polynomials whose roots are made from others."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from flint import acb, acb_poly, arb, fmpq, fmpq_poly

from cisexact.algebra.numbers.polynomials import from_power_sums, power_sums
from cisexact.algebra.numbers.precision import working_precision
from cisexact.errors import LimitError

Monic = tuple[fmpq, ...]
"""A polynomial with leading coefficient 1, from the constant up."""

MAX_DEGREE = 600
"""Of a polynomial whose roots are products of other roots."""


def precisions(bits: int = 64) -> Iterator[int]:
    """For ever, so only for questions that some precision is known to settle."""
    while True:
        yield bits
        bits *= 2


def complex_roots(factor: Monic, bits: int) -> tuple[acb, ...]:
    """Disjoint balls, each good to ``bits`` bits, for a squarefree polynomial.

    The real roots come first, ascending, and only they have an imaginary part of exactly 0.
    """
    return _complex_roots(factor, 1 << (max(bits, 64) - 1).bit_length())


@lru_cache(maxsize=512)
def _complex_roots(factor: Monic, bits: int) -> tuple[acb, ...]:
    with working_precision(bits):
        if len(factor) == 2:
            return (acb(-factor[0]),)
        return tuple(root for root, _ in fmpq_poly(list(factor)).numer().complex_roots())


def real_balls(factor: Monic, bits: int) -> list[arb]:
    return [root.real for root in complex_roots(factor, bits) if root.imag.is_zero()]


def value_at(coefficients: tuple[Any, ...], point: acb | arb) -> acb:
    return acb_poly(list(coefficients))(point)


def value_at_root(coefficients: tuple[fmpq, ...], factor: Monic, place: int, bits: int) -> acb:
    """Good to ``bits`` bits, for a polynomial of lower degree than the irreducible ``factor``."""
    working = 2 * bits
    while True:
        with working_precision(working):
            value = value_at(coefficients, complex_roots(factor, working)[place])
        if not any(coefficients) or value.rel_accuracy_bits() >= bits:
            return value
        working *= 2


def ends(ball: arb) -> tuple[fmpq, fmpq]:
    middle, radius = (part * fmpq(2) ** int(power) for part, power in (ball.mid().man_exp(), ball.rad().man_exp()))
    return middle - radius, middle + radius


def products(left: Monic, right: Monic) -> Monic:
    """Its roots are αβ, for each root α of ``left`` and β of ``right``."""
    degree = _checked((len(left) - 1) * (len(right) - 1))
    pairs: Any = zip(power_sums(left, degree + 1), power_sums(right, degree + 1), strict=True)
    return from_power_sums([a * b for a, b in pairs][1:])


def pair_products(factor: Monic) -> Monic:
    """Its roots are αβ, for each unordered pair of roots, a root with itself included."""
    degree = _checked(len(factor) * (len(factor) - 1) // 2)
    sums = power_sums(factor, 2 * degree + 1)
    return from_power_sums([(sums[k] ** 2 + sums[2 * k]) / 2 for k in range(1, degree + 1)])


def images(factor: Monic, function: fmpq_poly) -> Monic:
    """Its roots are ``function(α)``, for each root α."""
    modulus, sums = fmpq_poly(list(factor)), power_sums(factor, len(factor) - 1)
    power, traces = fmpq_poly([1]), []
    for _ in sums:
        power = power * function % modulus
        traces.append(sum((a * b for a, b in zip(power.coeffs(), sums, strict=False)), fmpq(0)))
    return from_power_sums(traces)


def _checked(degree: int) -> int:
    if degree > MAX_DEGREE:
        raise LimitError(f"an algebraic number would have degree up to {degree:,}, and the limit is {MAX_DEGREE}")
    return degree
