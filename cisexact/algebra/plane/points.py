"""This module finds the exact signs and real roots of polynomials at points whose coordinates are algebraic.

Each coordinate is a root of a polynomial in the coordinates before it, and no minimal polynomial is sought for it. A
sign is read from a ball. A resultant usually tells whether a value is 0. Failing that, Liouville's inequality does: a
number α ≠ 0 of degree D and logarithmic height h has log |α| ≥ -Dh.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cmp_to_key, lru_cache, partial, reduce
from itertools import pairwise
from math import prod
from typing import TYPE_CHECKING, TypeAlias, cast

from flint import acb, acb_poly, arb, arb_poly, fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import common_denominator
from cisexact.algebra.numbers.polynomials import by_powers, rational_polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends, precisions, real_balls
from cisexact.algebra.regions.intervals import simplest_between

if TYPE_CHECKING:
    from _typeshed import SupportsRichComparison

_CLOSE = 256
"""A value whose ball still holds 0 at this precision is tested exactly."""

Point: TypeAlias = "tuple[Coordinate, ...]"
"""The values of the first variables of a ring of polynomials."""


class Coordinate:
    """The one root between ``low`` and ``high`` of a polynomial that changes sign there, upwards if ``rises``.

    The ``coefficients`` are polynomials, to be read at ``base``. ``height`` bounds the root's height, in bits.
    """

    exact: Algebraic | None = None

    def __init__(self, coefficients: Sequence[fmpq_mpoly | fmpq], base: Point, low: arb, high: arb, rises: bool):
        self._coefficients, self._base, self._low, self._high, self._rises = coefficients, base, low, high, rises
        self.degree, self.isolating = len(coefficients) - 1, (low, high)
        self.height = _height(coefficients, base) + 1

    @classmethod
    def of(cls, value: Algebraic | fmpq | int) -> Coordinate:
        value = Algebraic.of(value)
        with working_precision(4 * value.ball().bits() + 128):
            low, high = (value.ball().lower(), value.ball().upper())
        above = len(real_balls(value.minimal, 64)) - 1 - value.index
        found = cls(rational_polynomial(value.minimal).coeffs(), (), low, high, above % 2 == 0)
        found.exact, found.height = value, found.height // found.degree + 1
        return found

    @property
    def rational(self) -> fmpq | None:
        return None if self.exact is None else self.exact.rational

    def polynomial(self, index: int, ring: fmpq_mpoly_ctx | None = None) -> fmpq_mpoly:
        """Its own, in the variable with this index. The ring is needed only if the number is ``exact``."""
        ring = ring or cast(fmpq_mpoly, self._coefficients[0]).context()
        return reduce(lambda rest, one: rest * ring.gen(index) + one, reversed(self._coefficients), ring.constant(0))

    def conjugates(self) -> list[acb]:
        """A ball around each complex root of its polynomial, or none if they were not told apart."""
        return _isolated(self._coefficients, self._base)

    def ball(self, bits: int) -> arb:
        """With an absolute error of about 2^-bits, at a working precision that is high enough to hold it."""
        if self.rational is not None:
            return arb(self.rational)
        working = bits + 64
        while not self._is_within(bits):
            with working_precision(working):
                function = arb_poly([_value(one, self._base, working) for one in self._coefficients])
                while not self._is_within(bits) and self._narrowed(function):
                    pass
            working *= 2
        return self._low.union(self._high)

    def _is_within(self, bits: int) -> bool:
        with working_precision(64):
            return bool(self._high - self._low < arb(2) ** -bits)

    def _narrowed(self, function: arb_poly) -> bool:
        """One step of Newton's method for intervals, or else two probes. False if the precision allows no progress."""
        width, whole = self._high - self._low, self._low.union(self._high)
        if not (slope := function.derivative()(whole)).contains(0):
            near = whole.mid() - function(whole.mid()) / slope
            self._low, self._high = max(self._low, near.lower()), min(self._high, near.upper())
        for eighths in () if 4 * (self._high - self._low) < width else (3, 5):
            probe = (self._low + (self._high - self._low) * eighths / 8).mid()
            if self._low < probe < self._high and not (value := function(probe)).contains(0):
                self._low, self._high = (self._low, probe) if (value > 0) == self._rises else (probe, self._high)
        return bool(4 * (self._high - self._low) < 3 * width)


def sign(polynomial: fmpq_mpoly, point: Point) -> int:
    """Raises `LimitError` if the value may be 0, and the precision that would tell is too high."""
    polynomial = _reduced(polynomial, point)
    if not (used := [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]):
        return 0 if polynomial.is_zero() else 1 if polynomial.leading_coefficient() > 0 else -1
    point = point[: used[-1] + 1]
    # What is left of a polynomial in one number, modulo its minimal polynomial, is not 0 there.
    may_vanish = len(used) > 1 or point[-1].exact is None
    for bits in precisions():
        with working_precision(bits + 64):
            if not (value := _value(polynomial, point, bits)).contains(0):
                break
        if may_vanish and bits == _CLOSE and _vanishes(polynomial, point):
            return 0
    return 1 if value > 0 else -1


def roots(polynomial: fmpq_mpoly, point: Point) -> list[Coordinate]:
    """The distinct real roots in the next variable, ascending. The polynomial must not be 0 for all its values."""
    polynomial = _reduced(polynomial, point)
    coefficients = by_powers(polynomial, len(point))
    while not sign(coefficients[-1], point):
        coefficients.pop()
    if all(one.is_constant() for one in coefficients):
        return [Coordinate.of(root) for root in real_roots(fmpq_poly([sum(one.coeffs()) for one in coefficients]))]
    return _roots(coefficients, point)


def has_none_from(polynomial: fmpq_mpoly, point: Point, least: Coordinate) -> bool:
    """True only if there is no root from ``least`` on. It is quick, and true if all roots lie well to its left."""
    with working_precision(256):
        function = arb_poly([_value(one, point, 192) for one in by_powers(polynomial, len(point))])
        shifted = function(arb_poly([least.ball(192), 1])).coeffs()
        return all(one > 0 for one in shifted) or all(one < 0 for one in shifted)


def compared(first: Coordinate, second: Coordinate, base: Point) -> int:
    """The sign of the difference of two coordinates that each extend ``base``."""
    if first.exact is not None and second.exact is not None:
        return (first.exact > second.exact) - (first.exact < second.exact)
    if first.exact is None and second.exact is not None:
        return -compared(second, first, base)
    shares_polynomial = False
    for bits in precisions():
        with working_precision(bits + 64):
            if not (gap := (ball := first.ball(bits)) - second.ball(bits)).contains(0):
                break
        if bits == _CLOSE:
            shares_polynomial = first is second or not sign(second.polynomial(len(base)), (*base, first))
        if shares_polynomial and second.isolating[0] < ball < second.isolating[1]:
            return 0
    return 1 if gap > 0 else -1


def ascending(base: Point) -> Callable[[Coordinate], SupportsRichComparison]:
    """The key that sorts coordinates which extend ``base``."""
    return cmp_to_key(partial(compared, base=base))


def between(low: Coordinate | None, high: Coordinate | None) -> Coordinate:
    """A simple fraction strictly between two different numbers. None is infinite."""
    for bits in precisions():
        with working_precision(bits + 64):
            left = None if low is None else Algebraic.of(ends(low.ball(bits))[1])
            right = None if high is None else Algebraic.of(ends(high.ball(bits))[0])
        if left is None or right is None or left < right:
            break
    return Coordinate.of(simplest_between(left, right))


def _vanishes(polynomial: fmpq_mpoly, point: Point) -> bool:
    """For a value whose ball holds 0. The resultant is 0 just if the value at some conjugate of the last number is."""
    base, last, ring = point[:-1], point[-1], polynomial.context()
    if sign(_resultant(_Key(last.polynomial(len(base), ring)), _Key(polynomial), len(base)), base):
        return False
    with working_precision(2 * _CLOSE):
        function = acb_poly([_value(one, base, _CLOSE) for one in by_powers(polynomial, len(base))])
        own, conjugates = acb(last.ball(_CLOSE)), last.conjugates()
        # Its own root's ball meets ``own``. So if only one ball is suspect, that is its own, and the value is 0.
        if sum(root.overlaps(own) or function(root).contains(0) for root in conjugates) == 1:
            return True
    least = prod(one.degree for one in point) * _height([polynomial], point)
    whole = polynomial * common_denominator(polynomial.coeffs())
    for bits in precisions(least + least // 8):
        budget.at_most(bits, budget.BOUNDARY_BITS, "bits", "the sign at a point of a boundary")
        with working_precision(bits + 64):
            if not (value := _value(whole, point, bits)).contains(0) or abs(value) < arb(2) ** -least:
                break
    return bool(value.contains(0))


class _Key(str):
    """A polynomial that can be hashed."""

    polynomial: fmpq_mpoly

    def __new__(cls, polynomial: fmpq_mpoly) -> _Key:
        found = super().__new__(cls, f"{polynomial.context().nvars()}: {polynomial}")
        found.polynomial = polynomial
        return found


@lru_cache(maxsize=64)
def _resultant(first: _Key, second: _Key, index: int) -> fmpq_mpoly:
    return first.polynomial.resultant(second.polynomial, index)


def _isolated(coefficients: Sequence[fmpq_mpoly | fmpq], point: Point) -> list[acb]:
    with working_precision(2 * _CLOSE):
        try:
            function = acb_poly([_value(one, point, 2 * _CLOSE) for one in coefficients])
            return list(function.roots(tol=arb(2) ** -128, maxprec=2 * _CLOSE))
        except ValueError:
            return []


def _simple_roots(coefficients: list[fmpq_mpoly], point: Point) -> list[Coordinate] | None:
    """If all roots are isolated, and each ball that meets the real line has a change of sign of its own."""
    if not (balls := _isolated(coefficients, point)):
        return None
    with working_precision(2 * _CLOSE):
        function = arb_poly([_value(one, point, 2 * _CLOSE) for one in coefficients])
        wider = (ball.real + arb(0, arb(2) ** -100) for ball in balls if ball.imag.contains(0))
        spans = sorted((ball.lower(), ball.upper()) for ball in wider)
        if all(function(a) * function(b) < 0 for a, b in spans) and all(a[1] < b[0] for a, b in pairwise(spans)):
            return [Coordinate(coefficients, point, low, high, bool(function(high) > 0)) for low, high in spans]
    return None


def _roots(coefficients: list[fmpq_mpoly], point: Point) -> list[Coordinate]:
    """The polynomial is monotone between the roots of its derivative, and each multiple root is one of those."""
    if len(coefficients) < 2:
        return []
    if (found := _simple_roots(coefficients, point)) is not None:
        return found
    unknown = coefficients[0].context().gen(len(point))
    polynomial = reduce(lambda rest, one: rest * unknown + one, reversed(coefficients))
    turns = _roots([power * one for power, one in enumerate(coefficients) if power], point)
    leading = sign(coefficients[-1], point)
    signs = [leading * (-1) ** (len(coefficients) - 1), *(sign(polynomial, (*point, one)) for one in turns), leading]
    found = []
    for (left, right), (below, above) in zip(pairwise([None, *turns, None]), pairwise(signs), strict=True):
        if below * above < 0:
            low, high = (_clear_end(coefficients, point, turn, side) for turn, side in ((left, 1), (right, -1)))
            found.append(Coordinate(coefficients, point, low, high, above > 0))
        elif right is not None and not above:
            found.append(right)
    return found


def _clear_end(coefficients: list[fmpq_mpoly], point: Point, turn: Coordinate | None, side: int) -> arb:
    """A number on that side of a turning point, with no root between them. Without one, Cauchy's bound on the roots."""
    for bits in precisions():
        with working_precision(bits + 64):
            values = [_value(one, point, bits) for one in coefficients]
            if turn is None and not values[-1].contains(0):
                return -side * sum((abs(one / values[-1]) for one in values), arb(2)).upper()
            if turn is not None:
                ball = turn.ball(bits)
                low, high = ball.lower(), ball.upper()
                if not arb_poly(values)(low.union(high)).contains(0):
                    return high if side > 0 else low
    raise AssertionError("the precisions have no end")


def _reduced(polynomial: fmpq_mpoly, point: Point) -> fmpq_mpoly:
    """A polynomial with the same value, of least degree in each coordinate whose minimal polynomial is known."""
    for index, one in enumerate(point):
        if one.rational is not None:
            polynomial = polynomial.subs({index: one.rational})
        elif one.exact is not None and polynomial.degrees()[index] >= one.degree:
            polynomial %= one.polynomial(index, polynomial.context())
    return polynomial


def _value(polynomial: fmpq_mpoly | fmpq, point: Point, bits: int) -> arb:
    """At the working precision, by Horner's rule in the last coordinate."""
    if isinstance(polynomial, fmpq):
        return arb(polynomial)
    if polynomial.is_constant():
        return arb(sum(polynomial.coeffs()))
    inner = [_value(one, point[:-1], bits) for one in by_powers(polynomial, len(point) - 1)]
    return inner[0] if len(inner) == 1 else arb_poly(inner)(point[-1].ball(bits))


def _height(polynomials: Sequence[fmpq_mpoly | fmpq], point: Point) -> int:
    """In bits, a bound on the height of their values together, once their denominators are cleared."""
    numbers = [number for one in polynomials for number in ([one] if isinstance(one, fmpq) else one.coeffs())]
    length = sum(map(abs, numbers), fmpq(0)) * common_denominator(numbers)
    degrees = [one.degrees() for one in polynomials if isinstance(one, fmpq_mpoly)]
    most = (max(0, *(int(row[index]) for row in degrees)) * one.height for index, one in enumerate(point))
    return int(length.ceil().bit_length()) + sum(most)
