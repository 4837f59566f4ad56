"""A batch takes many sparse vectors through the same matrices, and each vector joins it at its own step."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from flint import fmpq, fmpz, fmpz_poly

from cisexact.algebra.linear.sparse import Rows, push
from cisexact.algebra.numbers.exact import Exact, as_number, common_denominator, numerators_over, total

Entries: TypeAlias = Mapping[int, Exact]

_MAX_DENOMINATOR_BITS = 256


def dot(vector: Entries, other: Entries) -> Exact:
    return total(value * other[node] for node, value in vector.items() if node in other)


class ExactBatch:
    """Each vector by itself, in any exact values."""

    PRODUCTS_AT_ONCE = 1
    """How many products of an entry and a weight take the time of one in Python."""

    def __init__(self) -> None:
        self._vectors: list[Entries] = []

    def add(self, vector: Entries) -> None:
        self._vectors.append(vector)

    def advance(self, matrix: Rows[Exact]) -> None:
        self._vectors = [push(vector, matrix) for vector in self._vectors]

    def read(self, weights: Entries) -> list[Exact]:
        return [dot(weights, vector) for vector in self._vectors]


class IntegerBatch:
    """For each node, one FLINT array of the numerators of all the vectors. No step takes a gcd."""

    PRODUCTS_AT_ONCE = 17

    def __init__(self) -> None:
        self._columns: dict[int, fmpz_poly] = {}
        self._denominators: list[fmpz] = []

    def add(self, vector: Entries) -> None:
        scale = _denominator(vector.values())
        for node, value in _cleared(vector, scale).items():
            self._columns.setdefault(node, fmpz_poly())[len(self._denominators)] = value
        self._denominators.append(scale)

    def advance(self, matrix: Rows[Exact]) -> None:
        scale = _denominator(value for row in matrix.values() for value in row.values())
        self._columns = push(self._columns, {node: _cleared(row, scale) for node, row in matrix.items()})
        self._denominators = [denominator * scale for denominator in self._denominators]

    def read(self, weights: Entries) -> list[Exact]:
        scale = _denominator(weights.values())
        rows = {node: {0: weight} for node, weight in _cleared(weights, scale).items()}
        sums = push(self._columns, rows).get(0, fmpz_poly())
        return [fmpq(sums[i], denominator * scale) for i, denominator in enumerate(self._denominators)]


def batch_for(matrices: Sequence[Rows[Exact]], *, symbolic: bool) -> ExactBatch | IntegerBatch:
    """Cleared denominators never cancel, so they pay only where those of the matrices are small."""
    entries = ((value for row in matrix.values() for value in row.values()) for matrix in matrices)
    if symbolic or any(_denominator(values).bit_length() > _MAX_DENOMINATOR_BITS for values in entries):
        return ExactBatch()
    return IntegerBatch()


def _denominator(values: Iterable[Exact]) -> fmpz:
    return common_denominator(map(as_number, values))


def _cleared(vector: Entries, scale: fmpz) -> dict[int, fmpz]:
    return dict(numerators_over(vector.items(), scale))
