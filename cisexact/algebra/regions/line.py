"""The signs of formulas in one parameter are decided exactly here.

The real roots of the numerators and denominators cut an interval into cells, each a point or an open interval, on
which every formula has one sign. Descartes' rule of signs shows cheaply that most polynomials have no root there.
"""

from collections.abc import Iterable, Iterator
from itertools import count, pairwise

from flint import arb_poly, fmpq, fmpq_poly, fmpz_poly

from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import Exact, RationalFunction, sign_of
from cisexact.algebra.numbers.polynomials import rational_polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.regions.conditions import Clause, Condition, univariate
from cisexact.algebra.regions.intervals import Interval, Intervals, union
from cisexact.progress import track

_HALVINGS = 8
_COARSE_BITS = 6
_SHIFT = fmpz_poly([1, 1])


def cells(within: Iterable[Interval], values: Iterable[Exact]) -> list[Interval]:
    """The points and open intervals, in order, on which each value has one sign or is undefined."""
    functions = dict.fromkeys(value for value in values if isinstance(value, RationalFunction))
    parts = [univariate(part) for value in functions for part in (value.numerator, value.denominator)]
    found = []
    for interval in within:
        polynomials = () if interval.is_point else track(parts, "Isolating roots", len(parts))
        found += interval.cut(root for part in polynomials for root in _roots(part, interval))
    return found


def satisfying(within: Iterable[Interval], clauses: Iterable[Clause]) -> Intervals:
    """The part of the intervals on which every clause holds."""
    found = tuple(within)
    for clause in clauses:
        pieces = cells(found, (one.value for one in clause))
        found = union(cell for cell in pieces if any(holds_on(cell, one) for one in clause))
    return found


def holds_on(cell: Interval, condition: Condition) -> bool:
    """Whether the condition holds on a cell that was cut for its value."""
    return sign_at(condition.value, cell.sample) in condition.signs


def surely_holds(interval: Interval, conditions: Iterable[Condition]) -> bool:
    """True only if the conditions hold on the whole interval. It never isolates a root, so high degrees are cheap."""
    parts = interval.cut(())
    for condition in conditions:
        if not all(holds_on(cell, condition) for cell in parts):
            return False
        if isinstance(value := condition.value, RationalFunction) and not interval.is_point:
            above, below = univariate(value.numerator), univariate(value.denominator)
            if not (_rootless(above, interval) and _rootless(below, interval)):
                return False
    return True


def sign_at(value: Exact, point: Algebraic) -> int | None:
    """The sign of a formula in one parameter at a point, or None at a pole."""
    if not isinstance(value, RationalFunction):
        return sign_of(value)
    below = _polynomial_sign(univariate(value.denominator), point)
    return _polynomial_sign(univariate(value.numerator), point) * below if below else None


def _polynomial_sign(polynomial: fmpq_poly, point: Algebraic) -> int:
    if (fraction := point.rational) is not None:
        return sign_of(polynomial(fraction))
    bits = 64 + polynomial.numer().height_bits()
    for attempt in count():  # Unless the value is 0, some precision shows its sign.
        with working_precision(bits << attempt):
            if sign := sign_of(arb_poly(polynomial.numer())(point.ball(bits << attempt))):
                return sign
        if not attempt and (polynomial % rational_polynomial(point.minimal)).is_zero():
            break
    return 0


def _roots(polynomial: fmpq_poly, interval: Interval) -> Iterator[Algebraic]:
    """Every root strictly inside the interval, and perhaps others."""
    if not _rootless(polynomial, interval):
        for part, _ in polynomial.factor()[1]:
            if not _rootless(part, interval):
                yield from real_roots(part)


def _rootless(polynomial: fmpq_poly, interval: Interval) -> bool:
    """True only if there is no root strictly inside the interval."""
    if polynomial.degree() < 1:
        return True
    low = None if interval.lower is None else interval.lower.bounds()[0]
    high = None if interval.upper is None else interval.upper.bounds()[1]
    if low is not None and high is not None:
        # Long ends make long coefficients, so a slightly wider interval with short ends is tried first.
        grid = 2 ** (_COARSE_BITS + (1 / (high - low)).ceil().bit_length())
        outer = _rounded_down(low, grid), -_rounded_down(-high, grid)
        units = (polynomial(fmpq_poly([a, b - a])).numer() for a, b in dict.fromkeys([outer, (low, high)]))
        return any(_rootless_past_zero(_reversed(unit)(_SHIFT), _HALVINGS) for unit in units)
    if (end := high if low is None else low) is None:
        return False
    return _rootless_past_zero(polynomial(fmpq_poly([end, -1 if low is None else 1])).numer(), _HALVINGS)


def _rounded_down(value: fmpq, grid: int) -> fmpq:
    return value if value.q <= grid else fmpq((value * grid).floor(), grid)


def _rootless_past_zero(polynomial: fmpz_poly, halvings: int) -> bool:
    """The changes of sign among the coefficients exceed the number of positive roots by an even number."""
    changes = sum(a != b for a, b in pairwise(number > 0 for number in polynomial.coeffs() if number))
    if changes == 0 or changes % 2 or not halvings or polynomial(1) == 0:
        return changes == 0
    return all(_rootless_past_zero(half(_SHIFT), halvings - 1) for half in (polynomial, _reversed(polynomial)))


def _reversed(polynomial: fmpz_poly) -> fmpz_poly:
    """Its roots are the reciprocals."""
    return fmpz_poly(polynomial.coeffs()[::-1])
