"""The least value of a formula is found exactly in one parameter, and sought by a numerical search in several."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeAlias

from flint import arb_poly, fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.polynomials import rational_polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.regions.conditions import univariate, value_at
from cisexact.algebra.regions.intervals import Interval, Intervals
from cisexact.algebra.regions.line import cells, sign_at
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.solver import AlgebraicPoint, small_points
from cisexact.errors import NoAnswerError

Extended: TypeAlias = Algebraic | str
"""A real number, ``"oo"`` or ``"-oo"``."""

_BITS = 256
_GRID_POINTS, _STARTS = 200, 3
_DENOMINATORS = (*range(1, 13), 20, 50, 100, 1_000, 10_000, 1_000_000)


class Candidate(NamedTuple):
    """A value of a formula at ``point`` or, if it is not ``attained``, its limit there from inside ``cell``."""

    value: Extended
    point: Mapping[str, Extended]
    attained: bool
    cell: Interval | None = None


def least_of(found: Iterable[Candidate]) -> Candidate:
    """Among equal values, one that is attained."""
    return min(found, key=lambda one: (_rank(one.value), not one.attained))


def infimum(function: Exact, name: str, within: Intervals) -> Candidate:
    """The function is monotone between the zeros of its derivative, so the infimum is at the end of such a cell."""
    slope = function.derivative(name) if isinstance(function, RationalFunction) else ZERO
    ends: dict[Extended, Interval] = {}
    for cell in sorted(cells(within, [slope]), key=lambda one: (one.sample.degree, one.is_point)):
        if not slope:
            return Candidate(limit_at_end(function, cell.sample, cell), {name: cell.sample}, True, cell)
        rises = cell.is_point or sign_at(slope, cell.sample) == 1
        end = (cell.lower or "-oo") if rises else (cell.upper or "oo")
        if cell.is_point or end not in ends or (not ends[end].is_point and limit_at_end(function, end, cell) == "-oo"):
            ends[end] = cell
    kept = _not_ruled_out(function, ends)
    return least_of(
        Candidate(limit_at_end(function, end, ends[end]), {name: end}, ends[end].is_point, ends[end]) for end in kept
    )


def limit_at_end(function: Exact, end: Extended, cell: Interval) -> Extended:
    """The limit of a formula in one parameter at an end of a cell, in which it has no pole."""
    if not isinstance(function, RationalFunction):
        return Algebraic.of(function)
    above, below = univariate(function.numerator), univariate(function.denominator)
    if isinstance(end, str):
        if above.degree() <= below.degree():
            return Algebraic.of(above[below.degree()] / below[below.degree()])
    elif sign_at(function, end) is not None:
        modulus = rational_polynomial(end.minimal)
        return end.image(above * below.xgcd(modulus)[1] % modulus)
    pieces = cells([cell], [function])
    nearest = pieces[0] if end in ("-oo", cell.lower) else pieces[-1]
    return "oo" if sign_at(function, nearest.sample) == 1 else "-oo"


def best_found(
    function: Exact,
    ranges: Mapping[str, Range],
    contains: Callable[[Mapping[str, fmpq]], bool],
    any_point: Callable[[], AlgebraicPoint | None],
) -> Candidate:
    """Floats propose points, and the choice among them is exact."""
    from scipy.optimize import minimize

    def point(values: Iterable[float], denominator: int = 10**9) -> dict[str, fmpq]:
        fractions = (Fraction(value).limit_denominator(denominator) for value in values)
        return {name: fmpq(x.numerator, x.denominator) for name, x in zip(ranges, fractions, strict=True)}

    def height(values: Iterable[float]) -> float:
        if not all(abs(value) < 1e100 for value in values) or not contains(there := point(values)):
            return 1e301
        return float(max(min(value_at(function, there), fmpq(10**300)), fmpq(-(10**300))))

    grid = [one for one in islice(small_points(ranges), _GRID_POINTS) if contains(one)]
    if not grid:
        fractions = {name: x.rational for name, x in (any_point() or {}).items() if x.rational is not None}
        if len(fractions) < len(ranges):
            raise NoAnswerError("no point with rational coordinates was found to start from")
        grid = [fractions]
    grid.sort(key=partial(value_at, function))
    for start in grid[: _STARTS if ranges else 0]:
        first = [float(value) for value in start.values()]
        end = minimize(height, first, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-14}).x
        grid += filter(contains, (point(end, denominator) for denominator in _DENOMINATORS))
    best = min(grid, key=partial(value_at, function))
    return Candidate(Algebraic.of(value_at(function, best)), {k: Algebraic.of(x) for k, x in best.items()}, True)


def _rank(value: Extended) -> tuple[int, Algebraic]:
    return (0, value) if isinstance(value, Algebraic) else (1 if value == "oo" else -1, Algebraic.of(0))


def _not_ruled_out(function: Exact, ends: Iterable[Extended]) -> list[Extended]:
    """An exact value costs a resultant, so a point is dropped where a ball shows that another is lower."""
    assert isinstance(function, RationalFunction)
    above, below = univariate(function.numerator).numer(), univariate(function.denominator).numer()
    bits = _BITS + max(above.height_bits(), below.height_bits())
    with working_precision(bits):
        points = {end: end.ball(bits) for end in ends if isinstance(end, Algebraic)}
        balls = {end: arb_poly(above)(x) / arb_poly(below)(x) for end, x in points.items()}
        beaten = {end for end, ball in balls.items() if any(other < ball for other in balls.values())}
    return [end for end in ends if end not in beaten]
