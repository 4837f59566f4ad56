"""The exact infimum of a rational function of one parameter over some cells of the line."""

from collections.abc import Sequence
from typing import NamedTuple

from flint import ctx

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.numbers.polynomials import inverse_modulo, polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import value_at
from cisexact.algebra.regions.line import Cell, univariate, vanishes
from cisexact.algebra.regions.sign_problem import Atom

_BITS = 256


class Candidate(NamedTuple):
    """A ``value`` of None is -∞, and a ``point`` of None is ``direction`` · ∞."""

    value: Algebraic | None
    point: Algebraic | None
    attained: bool
    direction: int = 0


def candidates(function: Exact, name: str, cells: Sequence[Cell]) -> list[Candidate]:
    """Where the infimum can be. The line is cut at the zeros and poles of the function and of its derivative."""
    if not isinstance(function, RationalFunction):
        return [
            Candidate(Algebraic.of(function), Algebraic.of(cell.sample), True) for cell in cells if not cell.irrational
        ]
    above, below = univariate(function.numerator), univariate(function.denominator)
    found: list[Candidate] = []
    points: dict[Algebraic, bool] = {}
    slope = function.derivative(name)
    for cell in cells:
        end, direction = _lower_end(cell, slope, name)
        if end is None and above.degree() <= below.degree():
            limit = above[below.degree()] / below[below.degree()]
            found.append(Candidate(Algebraic.of(limit), None, False, direction))
        elif end is None or vanishes(function.denominator, end):  # It falls toward this end, so to -∞.
            found.append(Candidate(None, end, False, direction))
        else:
            points[end] = points.get(end, False) or cell.interval.lower_closed
    # An exact value costs a resultant, so it is found only where a ball cannot rule the point out.
    with working_precision(_BITS + max(above.numer().height_bits(), below.numer().height_bits())):
        balls = {
            point: (
                value_at(above.coeffs(), point.ball(ctx.prec)) / value_at(below.coeffs(), point.ball(ctx.prec))
            ).real
            for point in points
        }
        kept = [point for point, ball in balls.items() if not any(other < ball for other in balls.values())]
    for point in kept:
        modulus = polynomial(point.minimal)
        found.append(Candidate(point.image(above * inverse_modulo(below, modulus) % modulus), point, points[point]))
    return found


def least(found: Sequence[Candidate]) -> Candidate:
    """Among equal values, one that is attained."""
    return min(found, key=lambda one: (one.value is not None, one.value or 0, not one.attained))


def _lower_end(cell: Cell, slope: Exact, name: str) -> tuple[Algebraic | None, int]:
    """A point, or the end of an interval toward which the function falls."""
    rises = cell.interval.lower_closed or Atom(slope, ">").holds_at({name: cell.sample})
    return (cell.interval.lower, -1) if rises else (cell.interval.upper, 1)
