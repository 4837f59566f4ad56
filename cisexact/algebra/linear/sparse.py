"""Sparse vectors and matrices of exact values or of Arb's balls, and the product that steps one through the other.

Adding fractions takes a gcd, which is slow. So a matrix of fractions acts as integers times one ``scale``, and a vector
that has passed through it is kept that way. Where most entries are filled, FLINT makes the product in one call.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz, fmpz_mat

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total

DENSE_ADVANTAGE = 25
"""An entry that Python handles costs about as much as this many, zeros included, in a dense FLINT matrix."""

_MAX_SCALE_BITS = 256  # A longer common denominator mostly cancels, so the entries stay in lowest terms.
_FEWEST_DENSE_ENTRIES = 40
_PRODUCTS_KEPT = 4
_BITS_BETWEEN_GCDS = 128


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
    for i, value in vector.items():
        if i in rows:
            for j, weight in rows[i].items():
                result[j] = result[j] + value * weight if j in result else value * weight
    return without_zeros(result.items())


class Vector(Generic[N]):
    """``scale`` times the ``entries``, of which none is zero. Products and quotients of two are entry by entry."""

    __slots__ = ("entries", "scale")

    def __init__(self, entries: Mapping[int, N], scale: fmpq = ONE) -> None:
        self.entries, self.scale = entries, scale

    def __bool__(self) -> bool:
        return bool(self.entries)

    def equals(self, other: Vector[N]) -> bool:
        """For exact values."""
        ratio, theirs = self.scale / other.scale, other.entries
        return self.entries.keys() == theirs.keys() and all(x * ratio == theirs[i] for i, x in self.entries.items())

    def __getitem__(self, index: int) -> N:
        return _scaled(self.entries.get(index, ZERO), self.scale)  # type: ignore[no-any-return]

    def values(self) -> dict[int, N]:
        return dict(self.times(self.scale).entries)

    def total(self) -> N:
        return _scaled(total(self.entries.values()), self.scale)  # type: ignore[no-any-return]

    def times(self, factor: Exact) -> Vector[N]:
        """The vector times a number that is not zero."""
        return self if factor == 1 else Vector({i: x * factor for i, x in self.entries.items()}, self.scale)

    def without(self, other: Vector[N]) -> Vector[N]:
        """The vector with zeros wherever the other has none."""
        return Vector({i: value for i, value in self.entries.items() if i not in other.entries}, self.scale)

    def __add__(self, other: Vector[N]) -> Vector[N]:
        if not (self and other):
            return self or other
        mine, theirs, scale = self.entries, other.entries, other.scale
        if self.scale != scale:
            ratio = self.scale / scale
            mine, theirs, scale = self.times(fmpq(ratio.p)).entries, other.times(fmpq(ratio.q)).entries, scale / ratio.q
        sums = dict(mine)
        for i, value in theirs.items():
            sums[i] = sums[i] + value if i in sums else value
        return Vector(without_zeros(sums.items()), scale)

    def __mul__(self, other: Vector[N]) -> Vector[N]:
        few, many = sorted((self.entries, other.entries), key=len)
        return Vector({i: value * many[i] for i, value in few.items() if i in many}, self.scale * other.scale)

    def __truediv__(self, other: Vector[N]) -> Vector[N]:
        """Zero wherever either is zero."""
        below = other.entries
        return Vector({i: x / below[i] for i, x in self.entries.items() if i in below}, self.scale / other.scale)

    def __matmul__(self, matrix: Matrix[N]) -> Vector[N]:
        entries = matrix.scaled_product(self.entries)
        scale = self.scale * matrix.scale
        if scale.q.bit_length() // _BITS_BETWEEN_GCDS == self.scale.q.bit_length() // _BITS_BETWEEN_GCDS:
            return Vector(entries, scale)
        shared = _shared_factor(entries.values())  # It goes to the scale, where it can cancel.
        return Vector({i: x / shared for i, x in entries.items()} if shared > 1 else entries, scale * shared)


class Matrix(Generic[N]):
    """A matrix with these ``rows``. ``size`` counts their entries."""

    _products: Sequence[tuple[Rows[N], Matrix[N]]] = ()

    def __init__(self, rows: Rows[N]) -> None:
        self.rows, self._labels = rows, list(rows)
        self.size = sum(map(len, rows.values()))

    def transposed(self) -> Matrix[N]:
        columns: dict[int, dict[int, N]] = {j: {} for j in self._columns}
        for i, row in self.rows.items():
            for j, value in row.items():
                columns[j][i] = value
        return Matrix(columns)

    @cached_property
    def scale(self) -> fmpq:
        """One over the common denominator of the entries, or 1 if taking it out would not pay."""
        return fmpq(1, self._common or 1)

    def work(self, entries: int) -> int:
        """What a product with a vector of so many entries costs, in entries that Python handles."""
        height = len(self._labels)
        return min(min(entries, height) * self.size // (height or 1), 2 * height + self._area // DENSE_ADVANTAGE)

    def scaled_product(self, vector: Mapping[int, N]) -> dict[int, N]:
        """The vector times the matrix, over the `scale`."""
        if self.size == len(self._columns):  # Nothing is added.
            rows = self._scaled_rows
            return {j: value * weight for i, value in vector.items() if i in rows for j, weight in rows[i].items()}
        if self.size < _FEWEST_DENSE_ENTRIES or not self._is_dense_for([vector], DENSE_ADVANTAGE):
            return push(vector, self._scaled_rows)
        left = self._flint(1, len(self._labels), list(map(vector.get, self._labels, repeat(0))))
        return without_zeros(zip(self._columns, (left * self._scaled_dense).entries(), strict=True))

    def __matmul__(self, other: Matrix[N]) -> Matrix[N]:
        """The right factor remembers its last products, since the moments and the laws share many."""
        for rows, product in other._products:
            if rows == self.rows:
                return product
        product = self._times(other)
        other._products = [(self.rows, product), *other._products[:_PRODUCTS_KEPT]]
        return product

    def _times(self, other: Matrix[N]) -> Matrix[N]:
        # FLINT would put every entry over the common denominator, however long.
        if not (other._is_dense_for(self.rows.values(), 4 * DENSE_ADVANTAGE) and (other._kind is arb or other._common)):
            return Matrix({i: sums for i, row in self.rows.items() if (sums := push(row, other.rows))})
        whole = self.scale != 1 and not isinstance(self, _Product)
        rows: Rows[Any] = self._scaled_rows
        left: Any = (fmpz_mat if whole else other._flint)(len(self._labels), len(other._labels))
        place = {i: k for k, i in enumerate(other._labels)}
        for k, row in enumerate(rows.get(label, {}) for label in self._labels):
            for i in row.keys() & place.keys():
                left[k, place[i]] = row[i].p if whole else row[i]
        product: Matrix[N] = _Product(
            self._labels, other._columns, left * other._scaled_dense, self.scale * other.scale
        )
        return product if 2 * other.size >= other._area else Matrix(product.rows)

    def _is_dense_for(self, vectors: Collection[Mapping[int, N]], advantage: int) -> bool:
        products = sum(map(len, vectors)) * self.size / (len(self._labels) * len(vectors) or 1)
        if not vectors or self.size < _FEWEST_DENSE_ENTRIES or max(products * advantage, 2 * self.size) < self._area:
            return False
        return self._kind is not None and self._kind is _kind(chain.from_iterable(one.values() for one in vectors))

    @cached_property
    def _distinct(self) -> Collection[Any]:
        return _distinct(self.rows).values()

    @cached_property
    def _common(self) -> fmpz | None:
        return common_denominator(self._distinct, _MAX_SCALE_BITS) if self._kind is fmpq else None

    @cached_property
    def _columns(self) -> list[int]:
        return sorted(set().union(*self.rows.values()))

    @cached_property
    def _area(self) -> int:
        return len(self._labels) * len(self._columns)

    @cached_property
    def _kind(self) -> type | None:
        return _kind(self._distinct)

    @cached_property
    def _scaled_rows(self) -> Rows[N]:
        return self.rows if self.scale == 1 else mapped(self.rows, self.scale.__rtruediv__)

    @property
    def _flint(self) -> Any:
        return arb_mat if self._kind is arb else fmpq_mat

    @cached_property
    def _scaled_dense(self) -> Any:
        entries: list[Any] = []
        for row in self.rows.values():
            entries += map(row.get, self._columns, repeat(0))
        dense = self._flint(len(self._labels), len(self._columns), entries)
        return dense if self.scale == 1 else dense.numer_denom()[0]


class _Product(Matrix[N]):
    """``scale`` times a dense product. It stays in FLINT unless its rows are asked for."""

    def __init__(self, labels: list[int], columns: list[int], dense: Any, scale: fmpq) -> None:
        self._labels, self._columns, self.size = labels, columns, len(labels) * len(columns)
        self._scaled_dense, self.scale, self._kind = dense, scale, arb if isinstance(dense, arb_mat) else fmpq

    @cached_property
    def rows(self) -> Rows[N]:  # type: ignore[override]
        dense = self._scaled_dense if self._kind is arb else self._scaled_dense * self.scale
        rows = (without_zeros(zip(self._columns, row, strict=True)) for row in dense.tolist())
        return {i: row for i, row in zip(self._labels, rows, strict=True) if row}


class Arithmetic(NamedTuple):
    """A kind of number to step in: how it makes a number, a vector and a matrix from exact values or its own numbers.

    Its vectors have the operators of `Vector`, and ``times``, ``without`` and ``total``. Its matrices have ``@``.
    """

    number: Callable[[Any], Any]
    vector: Callable[[Mapping[int, Any]], Any]
    matrix: Callable[..., Any]
    """From its rows. The keywords ``height`` and ``width`` give a side that does not run over the states."""


def mapped(rows: Rows[N], function: Callable[[Any], Any]) -> dict[int, dict[int, Any]]:
    """The rows with ``function`` of each entry. A model's equal entries are one object, so few calls are needed."""
    images = {key: function(value) for key, value in _distinct(rows).items()}
    return {i: {j: images[id(value)] for j, value in row.items()} for i, row in rows.items()}


EXACT = Arithmetic(
    lambda value: value, lambda values: Vector(without_zeros(values.items())), lambda rows, **_: Matrix(rows)
)
BALLS = Arithmetic(
    arb,
    lambda values: Vector({i: arb(value) for i, value in values.items() if value}),
    lambda rows, **_: Matrix(mapped(rows, arb)),
)


def _distinct(rows: Rows[N]) -> dict[int, N]:
    values = list(chain.from_iterable([row.values() for row in rows.values()]))
    return dict(zip(map(id, values), values, strict=True))


def _kind(values: Iterable[object]) -> type | None:
    """The type of all the values, if FLINT has matrices of it."""
    kinds = set(map(type, values))
    return kinds.pop() if kinds in ({fmpq}, {arb}) else None


def without_zeros(entries: Iterable[tuple[int, Any]]) -> dict[int, Any]:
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
