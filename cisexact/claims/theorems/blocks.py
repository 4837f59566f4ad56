"""This module finds where the spectral radius of a non-negative matrix of formulas can pass 1, or that of another.

A matrix N ≥ 0 has spectral radius below 1 exactly when every leading principal minor of I - N is positive. The radius
of an irreducible block is a simple root of its characteristic polynomial, and so moves continuously with the parameter.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from math import prod
from typing import TypeAlias

from flint import fmpq

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem, components
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.line import sign_at

DiagonalBlock: TypeAlias = list[list[Exact]]

_HALVINGS = 40
_ROOT = "an eigenvalue"  # No parameter can have this name.


def blocks(rows: Mapping[int, Mapping[int, Exact]]) -> Iterator[DiagonalBlock]:
    """The irreducible diagonal blocks that are not 0, of the matrix on the states that have a row."""
    listed = (rows.get(state, {}).items() for state in range(max(rows, default=-1) + 1))
    system = LinearSystem((), tuple(tuple(pair for pair in row if pair[0] in rows) for row in listed), ())
    for states in components(system):
        if states[0] in rows and (len(states) > 1 or states[0] in rows[states[0]]):
            budget.at_most(len(states), budget.BLOCK_STATES, "states in one class", "a matrix of formulas", "use --set")
            yield [[rows[i].get(j, ZERO) for j in states] for i in states]


def pivots(block: DiagonalBlock, scale: Exact, diagonal: Exact = ONE) -> Iterator[Exact]:
    """The ratios of successive leading principal minors of diagonal · I - scale · block, up to the first that is 0."""
    rows = [[diagonal * (i == j) - scale * entry for j, entry in enumerate(row)] for i, row in enumerate(block)]
    while rows:
        (pivot, *first), *others = rows
        yield pivot
        if not pivot:
            return
        rows = [
            [entry - lead / pivot * above for entry, above in zip(row, first, strict=True)] for lead, *row in others
        ]


def are_apart(first: DiagonalBlock, second: DiagonalBlock, point: Algebraic) -> bool:
    """Whether two radii of at most 1 are shown to differ at a value of the parameter, by a fraction between them."""
    low, high = ZERO, fmpq(2)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = {all(sign_at(pivot, point) == 1 for pivot in pivots(block, ONE, middle)) for block in (first, second)}
        if len(below) == 2:
            return True
        low, high = (low, middle) if True in below else (middle, high)
    return False


def meetings(matrices: Iterable[DiagonalBlock], name: str) -> Iterator[Exact]:
    """Polynomials in the parameter, one of which vanishes wherever two different eigenvalues of the matrices meet."""
    names, root = tuple(sorted((name, _ROOT))), variable(_ROOT)
    factors = []
    for block in matrices:
        characteristic = prod(pivots(block, ONE, root), start=ONE)
        assert isinstance(characteristic, RationalFunction)
        parts = (part for part, _ in characteristic.over(names)[0].factor()[1])
        factors += [part for part in parts if part.degrees()[names.index(_ROOT)] and part not in factors]
    place = names.index(_ROOT)
    pairs = [*combinations(factors, 2), *((part, part.derivative(place)) for part in factors)]
    for first, second in pairs:
        if not (resultant := first.resultant(second, place)).is_constant():
            yield RationalFunction(names, resultant, resultant.context().constant(1))
