"""This module solves square systems of linear equations exactly."""

from collections.abc import Sequence

from flint import fmpq_mat, fmpz_mpoly

from cisexact import budget
from cisexact.algebra.linear.powers.cleared import over_one_denominator
from cisexact.algebra.numbers.exact import Exact, RationalFunction, as_number
from cisexact.algebra.numbers.rational_function import polynomial_ring, quotient
from cisexact.errors import InputError, NoAnswerError
from cisexact.progress import track

_TERM_PRODUCTS_AT_ONCE = 7  # FLINT multiplies so many pairs of terms in the time of one operation in Python.
_SINGULAR = "the linear system is singular, so it has no single solution"
_REMEDIES = "give the parameters values with --set", budget.SMALLER_MODEL


def solve(matrix: Sequence[Sequence[Exact]], right_side: Sequence[Exact]) -> list[Exact]:
    """The x with ``matrix · x = right_side``. With parameters, it holds wherever the determinant is not zero."""
    size = len(right_side)
    if len(matrix) != size or any(len(row) != size for row in matrix):
        raise InputError(f"the right side has {size} entries, so the matrix must have {size} rows of {size}")
    check_system_size(size)
    rows = [[*row, value] for row, value in zip(matrix, right_side, strict=True)]
    names = {name for row in rows for value in row if isinstance(value, RationalFunction) for name in value.names}
    if names:
        return _solve_with_parameters(rows, tuple(sorted(names)))
    left = fmpq_mat(size, size, [as_number(value) for row in matrix for value in row])
    try:
        return list(left.solve(fmpq_mat(size, 1, list(map(as_number, right_side)))).entries())
    except ZeroDivisionError:
        raise NoAnswerError(_SINGULAR) from None


def check_system_size(unknowns: int) -> None:
    """Refuse a system that is too large, before its matrix is built."""
    budget.Cost(entries=2 * unknowns**2).check(f"a linear system of {unknowns:,} unknowns", budget.SMALLER_MODEL)


def _solve_with_parameters(system: list[list[Exact]], names: tuple[str, ...]) -> list[Exact]:
    """Bareiss's elimination: every division is exact, so no gcd is taken until the end."""
    size = len(system)
    budget.Cost(operations=30 * size**3).check(f"a linear system of {size:,} unknowns with parameters", *_REMEDIES)
    rows = [_cleared(row, names) for row in system]
    times = _Multiplier()
    determinant = polynomial_ring(len(names)).constant(1)
    for k in track(range(size), "Solving a linear system", size):
        if not (candidates := [(len(rows[i][k]), i) for i in range(k, size) if rows[i][k]]):
            raise NoAnswerError(_SINGULAR)
        _, shortest = min(candidates)
        rows[k], rows[shortest] = rows[shortest], rows[k]
        pivot = rows[k]
        for row in rows[k + 1 :]:
            for j in range(k + 1, size + 1):
                if row[j] or (row[k] and pivot[j]):
                    row[j] = (times(row[j], pivot[k]) - times(row[k], pivot[j])) / determinant
        determinant = pivot[k]
    scaled: dict[int, fmpz_mpoly] = {}  # determinant · x is a polynomial, by Cramer's rule
    for k in reversed(range(size)):
        rest = times(rows[k][size], determinant)
        for j, known in scaled.items():
            rest -= times(rows[k][j], known)
        scaled[k] = rest / rows[k][k]
    return [quotient(names, scaled[k], determinant) for k in range(size)]


def _cleared(row: Sequence[Exact], names: tuple[str, ...]) -> list[fmpz_mpoly]:
    """The row times the least common multiple of its denominators."""
    cleared = over_one_denominator([list(enumerate(row))], names)
    assert cleared is not None, "no limit was given"
    return [value for _, value in cleared[0][0]]


class _Multiplier:
    """Multiplies polynomials, until the work passes its limit."""

    def __init__(self) -> None:
        self._spent = 0

    def __call__(self, first: fmpz_mpoly, second: fmpz_mpoly) -> fmpz_mpoly:
        self._spent += len(first) * len(second)
        if self._spent > _TERM_PRODUCTS_AT_ONCE * budget.OPERATIONS:
            cost = budget.Cost(operations=self._spent / _TERM_PRODUCTS_AT_ONCE)
            cost.check("the linear system with parameters", *_REMEDIES)
        return first * second
