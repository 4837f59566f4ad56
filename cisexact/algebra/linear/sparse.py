"""Sparse vectors and matrices of exact values or of Arb's balls, and the product that steps one through the other.

Adding fractions takes a gcd, which is slow. So a matrix of fractions is kept as integers times one ``scale``, and so is
every vector that has passed through it. Where most entries are filled, FLINT makes the product in one call.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz, fmpz_mat

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total

DENSE_ADVANTAGE = 25
"""An entry that Python handles costs about as much as this many, zeros included, in a dense FLINT matrix."""

_MAX_SCALE_BITS = 256  # A longer common denominator mostly cancels, so the entries stay in lowest terms.
_FEWEST_DENSE_ENTRIES = 40


class Scalar(Protocol):
    """An exact value or a ball. Both kinds mix with fractions."""

    def __add__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: Any, /) -> Any: ...
    def __truediv__(self, other: Any, /) -> Any: ...


N = TypeVar("N", bound=Scalar)
Rows: TypeAlias = Mapping[int, Mapping[int, N]]
"""The entries of a matrix, by row and then by column."""


def common_denominator(values: Iterable[fmpq], most_bits: float = float("inf")) -> fmpz | None:
    """The least common denominator, or None as soon as it is longer than ``most_bits``."""
    common = fmpz(1)
    for value in values:
        if common % (denominator := value.q) and (common := common.lcm(denominator)).bit_length() > most_bits:
            return None
    return common


def push(vector: Mapping[int, Any], rows: Rows[N]) -> dict[int, Any]:
    """``vector · rows``, without its zeros. The vector may hold anything that the entries can multiply."""
    result: dict[int, Any] = {}
    for i in vector if len(vector) <= len(rows) else rows:
        if i in rows and i in vector:
            value = vector[i]
            for j, weight in rows[i].items():
                result[j] = result[j] + value * weight if j in result else value * weight
    return _without_zeros(result.items())


class Vector(Generic[N]):
    """``scale`` times the ``entries``, of which none is zero. Products and quotients of two are entry by entry."""

    __slots__ = ("entries", "scale")

    def __init__(self, entries: Mapping[int, N], scale: fmpq = ONE) -> None:
        self.entries, self.scale = entries, scale

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __getitem__(self, index: int) -> N:
        return _scaled(self.entries.get(index, ZERO), self.scale)  # type: ignore[no-any-return]

    def values(self) -> dict[int, N]:
        return {i: _scaled(value, self.scale) for i, value in self.entries.items()}

    def total(self) -> N:
        return _scaled(total(self.entries.values()), self.scale)  # type: ignore[no-any-return]

    def times(self, factor: Exact) -> Vector[N]:
        """The vector times a number that is not zero."""
        return Vector({i: value * factor for i, value in self.entries.items()}, self.scale)

    def without(self, other: Vector[N]) -> Vector[N]:
        """The vector with zeros wherever the other has none."""
        return Vector({i: value for i, value in self.entries.items() if i not in other.entries}, self.scale)

    def __add__(self, other: Vector[N]) -> Vector[N]:
        if not (self and other):
            return self or other
        ratio = self.scale / other.scale
        mine, theirs = ratio.p, ratio.q
        sums = {i: _scaled(value, mine) for i, value in self.entries.items()}
        for i, value in other.entries.items():
            sums[i] = sums[i] + _scaled(value, theirs) if i in sums else _scaled(value, theirs)
        return Vector(_without_zeros(sums.items()), other.scale / theirs)

    def __mul__(self, other: Vector[N]) -> Vector[N]:
        few, many = sorted((self.entries, other.entries), key=len)
        return Vector({i: value * many[i] for i, value in few.items() if i in many}, self.scale * other.scale)

    def __truediv__(self, other: Vector[N]) -> Vector[N]:
        """Zero wherever either is zero."""
        below = other.entries
        return Vector({i: x / below[i] for i, x in self.entries.items() if i in below}, self.scale / other.scale)

    def __matmul__(self, matrix: Matrix[N]) -> Vector[N]:
        (entries,) = matrix.times([self.entries])
        if matrix.scale == 1:
            return Vector(entries, self.scale)
        # A factor that all entries share goes to the scale, where it can cancel.
        shared, scale = _shared_factor(entries.values()), self.scale * matrix.scale
        return Vector({i: x / shared for i, x in entries.items()} if shared > 1 else entries, scale * shared)


class Matrix(Generic[N]):
    """``scale`` times the ``rows``. ``size`` counts their entries."""

    def __init__(self, rows: Rows[N], scale: fmpq = ONE) -> None:
        self.rows, self.scale = rows, scale
        self.size = sum(map(len, rows.values()))

    @classmethod
    def cleared(cls, rows: Rows[Exact]) -> Matrix[Exact]:
        """The matrix of these exact values, with their denominators taken out if that pays."""
        values: Collection[Any] = _distinct(rows).values()
        common = common_denominator(values, _MAX_SCALE_BITS) if _kind(values) is fmpq else None
        if common is None or common == 1:
            return Matrix(rows)
        return Matrix(mapped(rows, lambda value: value * common), fmpq(1, common))

    def values(self) -> Rows[N]:
        scale = self.scale
        return self.rows if scale == 1 else {i: {j: x * scale for j, x in row.items()} for i, row in self.rows.items()}

    def __matmul__(self, other: Matrix[N]) -> Matrix[N]:
        rows = zip(self.rows, other.times(self.rows.values()), strict=True)
        return Matrix({i: row for i, row in rows if row}, self.scale * other.scale)

    def times(self, vectors: Collection[Mapping[int, N]]) -> list[dict[int, N]]:
        """Each of the vectors times the ``rows``."""
        filled = sum(map(len, vectors)) * self.size / (len(self.rows) or 1)
        if filled >= _FEWEST_DENSE_ENTRIES and filled * DENSE_ADVANTAGE >= len(vectors) * self._area:
            kind = _kind([value for vector in vectors for value in vector.values()])
            if kind is not None and kind is self._kind:
                left = [vector.get(i, 0) for vector in vectors for i in self.rows]
                product = (fmpq_mat if kind is fmpq else arb_mat)(len(vectors), len(self.rows), left) * self._dense
                return [_without_zeros(zip(self._columns, row, strict=True)) for row in product.tolist()]
        return [push(vector, self.rows) for vector in vectors]

    @property
    def work(self) -> int:
        """What a product with a full vector costs, in entries that Python handles."""
        return min(self.size, 2 * len(self.rows) + self._area // DENSE_ADVANTAGE)

    @cached_property
    def _columns(self) -> list[int]:
        return sorted(set().union(*self.rows.values()))

    @cached_property
    def _area(self) -> int:
        return len(self.rows) * len(self._columns)

    @cached_property
    def _kind(self) -> type | None:
        return _kind([value for row in self.rows.values() for value in row.values()])

    @cached_property
    def _dense(self) -> Any:
        entries: list[Any] = [row.get(j, 0) for row in self.rows.values() for j in self._columns]
        if self._kind is arb:
            return arb_mat(len(self.rows), len(self._columns), entries)
        matrix = fmpq_mat(len(self.rows), len(self._columns), entries)
        integers: fmpz_mat | None = matrix.numer_denom()[0] if all(x.q == 1 for x in entries if x) else None
        return matrix if integers is None else integers


class Arithmetic(NamedTuple):
    """A kind of number to step in: how it makes a number, a vector and a matrix from exact values or its own numbers.

    Its vectors have the operators of `Vector`, and ``times``, ``without`` and ``total``. Its matrices have ``@``.
    """

    number: Callable[[Exact], Any]
    vector: Callable[[Mapping[int, Exact]], Any]
    matrix: Callable[..., Any]
    """From its rows. The keywords ``height`` and ``width`` give a side that does not run over the states."""


def mapped(rows: Rows[N], function: Callable[[Any], Any]) -> dict[int, dict[int, Any]]:
    """The rows with ``function`` of each entry. A model's equal entries are one object, so few calls are needed."""
    images = {key: function(value) for key, value in _distinct(rows).items()}
    return {i: {j: images[id(value)] for j, value in row.items()} for i, row in rows.items()}


EXACT = Arithmetic(
    lambda value: value, lambda values: Vector(_without_zeros(values.items())), lambda rows, **_: Matrix.cleared(rows)
)
BALLS = Arithmetic(
    arb,
    lambda values: Vector({i: arb(value) for i, value in values.items() if value}),
    lambda rows, **_: Matrix(mapped(rows, arb)),
)


def _distinct(rows: Rows[N]) -> dict[int, N]:
    return {id(value): value for row in rows.values() for value in row.values()}


def _kind(values: Iterable[object]) -> type | None:
    """The type of all the values, if FLINT has matrices of it."""
    kinds = set(map(type, values))
    return kinds.pop() if kinds in ({fmpq}, {arb}) else None


def _without_zeros(entries: Iterable[tuple[int, Any]]) -> dict[int, Any]:
    # A ball that only holds 0 is not zero, and it stays.
    return {i: value for i, value in entries if (not value.is_zero() if type(value) is arb else value)}


def _scaled(value: Any, scale: fmpq | fmpz) -> Any:
    return value if scale == 1 else value * scale


def _shared_factor(values: Iterable[object]) -> fmpz:
    shared = fmpz(0)
    for value in values:
        if not isinstance(value, fmpq) or (shared := shared.gcd(value.p)) == 1:
            return fmpz(1)
    return shared or fmpz(1)
