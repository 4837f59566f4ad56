"""This module encloses the roots of rational polynomials in certified balls, and builds polynomials from such roots.

A root is named by its polynomial and its place in `complex_roots`. That place is the same at every precision.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import cast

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

_FIRST_BITS = 64
_NEWTON_STEPS = 5


def precisions(bits: int = 64) -> Iterator[int]:
    """For ever, so only for questions that some precision is known to settle."""
    while True:
        yield bits
        bits *= 2


def complex_roots(factor: Coefficients, bits: int) -> tuple[acb, ...]:
    """Balls, each good to ``bits`` bits and holding just one root, for a squarefree monic polynomial with numbers.

    The real roots come first, ascending, and only they have an imaginary part of exactly 0.
    """
    return _placed_roots(factor, 1 << (max(bits, _FIRST_BITS) - 1).bit_length())


@lru_cache(maxsize=1024)
def _placed_roots(factor: Coefficients, bits: int) -> tuple[acb, ...]:
    """FLINT's order of the non-real roots changes with the precision, so the first isolation names them for good."""
    if bits == _FIRST_BITS or len(factor) == 2:
        return _isolated(factor, bits)
    coarse = _placed_roots(factor, bits // 2)
    # A root lies in both of its balls. So a new ball that meets only one of the old ones holds that one's root.
    for finer in chain([_polished(factor, coarse, bits)], (_isolated(factor, more) for more in precisions(bits))):
        owners = [[place for place, old in enumerate(coarse) if old.overlaps(root)] for root in finer]
        if sorted(owners) == [[place] for place in range(len(coarse))]:
            break
    placed = dict(zip((place for (place,) in owners), finer, strict=True))
    with working_precision(2 * bits):
        return tuple(
            acb(placed[place].real) if old.imag.is_zero() else placed[place] for place, old in enumerate(coarse)
        )


def _polished(factor: Coefficients, roots: Sequence[acb], bits: int) -> list[acb]:
    """Narrower balls by Newton's method, which is far quicker than a new isolation. Any that fail are left out.

    Some root lies within degree · |f(z)/f'(z)| of any point z.
    """
    found = []
    with working_precision(bits + 4 * len(factor) + 64):  # The value near a root loses bits with the degree.
        function = acb_poly(rational_polynomial(factor).numer())
        slope = function.derivative()
        for ball in roots:
            point = ball.mid()
            for _ in range(_NEWTON_STEPS):
                if ball.rel_accuracy_bits() >= bits + 2:
                    found.append(ball)
                    break
                step = function(point) / slope(point)
                error = arb(0, (function.degree() * abs(step)).abs_upper())
                ball, point = point + acb(error, error), (point - step).mid()
    return found


def _isolated(factor: Coefficients, bits: int) -> tuple[acb, ...]:
    whole = rational_polynomial(factor)
    with working_precision(bits):
        if whole.degree() == 1:
            return (acb(-whole[0]),)
        roots = [root for root, _ in cast("list[tuple[acb, int]]", whole.numer().complex_roots())]  # The stub errs.
    real = sorted((root for root in roots if root.imag.is_zero()), key=lambda root: ends(root.real))
    return (*real, *(root for root in roots if not root.imag.is_zero()))


def real_balls(factor: Coefficients, bits: int) -> list[arb]:
    return [root.real for root in complex_roots(factor, bits) if root.imag.is_zero()]


def polynomial_at(coefficients: Sequence[Exact], point: acb | arb) -> acb:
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
    budget.at_most(degree, budget.ROOT_PRODUCTS, "roots", "a polynomial for the products of roots")
    return degree
