"""Many sparse vectors that pass through the same matrices, each joining at its own step."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from flint import fmpq, fmpz, fmpz_poly

from cisexact.algebra.linear.sparse import common_denominator, push
from cisexact.algebra.numbers.exact import Exact, total

Vector: TypeAlias = Mapping[int, Exact]
Matrix: TypeAlias = Mapping[int, Vector]
"""What each node adds to each node."""

_MAX_DENOMINATOR_BITS = 256


def dot(vector: Vector, other: Vector) -> Exact:
    return total(value * other[node] for node, value in vector.items() if node in other)


class ExactBatch:
    """Each vector by itself, in any exact values."""

    OPERATIONS = 20_000_000
    """How many products of an entry and a weight are within reach."""

    def __init__(self) -> None:
        self._vectors: list[Vector] = []

    def add(self, vector: Vector) -> None:
        self._vectors.append(vector)

    def advance(self, matrix: Matrix) -> None:
        self._vectors = [push(vector, matrix) for vector in self._vectors]

    def read(self, weights: Vector) -> list[Exact]:
        return [dot(weights, vector) for vector in self._vectors]


class IntegerBatch:
    """For each node, one FLINT array of the numerators of all the vectors. No step takes a gcd."""

    OPERATIONS = 500_000_000

    def __init__(self) -> None:
        self._columns: dict[int, fmpz_poly] = {}
        self._denominators: list[fmpz] = []

    def add(self, vector: Vector) -> None:
        scale = _denominator(vector.values())
        for node, value in _cleared(vector, scale).items():
            self._columns.setdefault(node, fmpz_poly())[len(self._denominators)] = value
        self._denominators.append(scale)

    def advance(self, matrix: Matrix) -> None:
        scale = _denominator(value for row in matrix.values() for value in row.values())
        self._columns = push(self._columns, {node: _cleared(row, scale) for node, row in matrix.items()})
        self._denominators = [denominator * scale for denominator in self._denominators]

    def read(self, weights: Vector) -> list[Exact]:
        scale = _denominator(weights.values())
        rows = {node: {0: weight} for node, weight in _cleared(weights, scale).items()}
        sums = push(self._columns, rows).get(0, fmpz_poly())
        return [fmpq(sums[i], denominator * scale) for i, denominator in enumerate(self._denominators)]


def batch_for(matrices: Sequence[Matrix], *, symbolic: bool) -> ExactBatch | IntegerBatch:
    """Cleared denominators never cancel, so they pay only where those of the matrices are small."""
    entries = ((value for row in matrix.values() for value in row.values()) for matrix in matrices)
    if symbolic or any(_denominator(values).bit_length() > _MAX_DENOMINATOR_BITS for values in entries):
        return ExactBatch()
    return IntegerBatch()


def _denominator(values: Iterable[Any]) -> fmpz:
    return common_denominator(values) or fmpz(1)


def _cleared(vector: Mapping[int, Any], scale: fmpz) -> dict[int, fmpz]:
    return {node: value.p * (scale // value.q) for node, value in vector.items()}
