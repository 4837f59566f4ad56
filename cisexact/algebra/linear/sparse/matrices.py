"""This module stores and multiplies sparse matrices of exact values or of Arb's balls.

Adding fractions takes a gcd, which is slow. So a matrix of fractions acts as integers times one ``scale``. Where most
entries are filled, FLINT makes a product in one call.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import compress, repeat, zip_longest
from operator import add, mul
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz, fmpz_mat

from cisexact.algebra.numbers.exact import common_denominator
from cisexact.caching import cached_property

DENSE_ADVANTAGE = 25
"""An entry that Python handles costs about as much as this many, zeros included, in a dense FLINT matrix."""

MAX_SCALE_BITS = 256  # A longer common denominator mostly cancels, so the entries stay in lowest terms.
_FEWEST_DENSE_ENTRIES = 40
_PRODUCTS_KEPT = 4
_WHOLE_ZERO = fmpz(0)


class Scalar(Protocol):
    """An exact value or a ball. Both kinds mix with fractions."""

    def __add__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: Any, /) -> Any: ...
    def __truediv__(self, other: Any, /) -> Any: ...


N = TypeVar("N", bound=Scalar)
Key = TypeVar("Key")
Image = TypeVar("Image")
Rows: TypeAlias = Mapping[int, Mapping[int, N]]
"""The entries of a matrix, by row and then by column."""


def push(vector: Mapping[int, Any], rows: Rows[N]) -> dict[int, Any]:
    """``vector · rows``, without its zeros. The vector may hold anything that the entries can multiply."""
    result: dict[int, Any] = {}
    for i, value in vector.items():
        if i in rows:
            for j, weight in rows[i].items():
                result[j] = result[j] + value * weight if j in result else value * weight
    return without_zeros(result.items())


class Matrix(Generic[N]):
    """A matrix with these ``rows``. ``size`` counts their entries."""

    _products: Sequence[tuple[Rows[N], Matrix[N]]] = ()
    _images: Sequence[tuple[Mapping[int, fmpz], dict[int, fmpz]]] = ()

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

    @cached_property
    def is_whole(self) -> bool:
        """Whether the entries over the `scale` are integers."""
        return self._common is not None

    def work(self, entries: int) -> int:
        """What a product with a vector of so many entries costs, in entries that Python handles."""
        height = len(self._labels)
        return min(min(entries, height) * self.size // (height or 1), 2 * height + self._area // DENSE_ADVANTAGE)

    def scaled_product(self, vector: Mapping[int, Any]) -> dict[int, Any]:
        """The vector times the matrix, over the `scale`."""
        if (
            self._is_dense_for(len(vector), DENSE_ADVANTAGE)
            and self._kind
            and self._kind is flint_kind(vector.values())
        ):
            return self._densely(vector, self._flint)
        return self._pushed(vector, self._scaled_rows)

    def whole_product(self, vector: Mapping[int, fmpz]) -> dict[int, fmpz]:
        """The same where both are whole. The last two are remembered, since several moments may be one law."""
        for known, product in self._images:
            if known is vector or known == vector:
                return product
        if 2 * len(vector) > len(self._labels) and len(self._columns) < self.size <= 4 * len(self._columns):
            product = self._by_columns(vector)
        elif self._is_dense_for(len(vector), DENSE_ADVANTAGE):
            product = self._densely(vector, fmpz_mat)
        else:
            product = self._pushed(vector, self._whole_rows)
        self._images = (vector, product), *self._images[:1]
        return product

    def __matmul__(self, other: Matrix[N]) -> Matrix[N]:
        """The right factor remembers its last products, since the moments and the laws share many."""
        for rows, product in other._products:
            if rows == self.rows:
                return product
        product = self._times(other)
        other._products = [(self.rows, product), *other._products[:_PRODUCTS_KEPT]]
        return product

    def _densely(self, vector: Mapping[int, Any], flint: Any) -> dict[int, Any]:
        left = flint(1, len(self._labels), list(map(vector.get, self._labels, repeat(0))))
        return self._labelled((left * self._scaled_dense).entries())

    def _labelled(self, values: list[N]) -> dict[int, N]:
        pairs = zip(self._columns, values, strict=True)
        return without_zeros(pairs) if self._kind is arb else dict(compress(pairs, values))

    def _pushed(self, vector: Mapping[int, Any], rows: Rows[Any]) -> dict[int, Any]:
        if self.size > len(self._columns):
            return push(vector, rows)
        return {j: value * weight for i, value in vector.items() if i in rows for j, weight in rows[i].items()}

    def _by_columns(self, vector: Mapping[int, fmpz]) -> dict[int, fmpz]:
        """The product with a whole vector that is mostly filled. No loop over the entries is Python's own."""
        sums: list[fmpz] = []
        for labels, weights in self._layers:
            products = list(map(mul, map(vector.get, labels, repeat(_WHOLE_ZERO)), weights))
            sums[: len(products)] = map(add, sums, products) if sums else products
        return dict(compress(zip(self._longest_first, sums, strict=True), sums))

    @cached_property
    def _longest_first(self) -> dict[int, Mapping[int, fmpz]]:
        """The columns of a whole matrix."""
        return dict(sorted(Matrix(self._whole_rows).transposed().rows.items(), key=lambda column: -len(column[1])))

    @cached_property
    def _layers(self) -> list[tuple[list[int], list[fmpz]]]:
        """The rows and values of each column's first entry, then of its second, and so on."""
        layers = zip_longest(*(column.items() for column in self._longest_first.values()))
        return [([one[0] for one in layer if one], [one[1] for one in layer if one]) for layer in layers]

    def _times(self, other: Matrix[N]) -> Matrix[N]:
        dense = other._is_dense_for(self.size / (len(self._labels) or 1), 4 * DENSE_ADVANTAGE)
        # FLINT would put every entry over the common denominator, however long.
        if not (dense and self._kind is other._kind and (other._kind is arb or other.is_whole)):
            if other.size >= _FEWEST_DENSE_ENTRIES and self.is_whole and other.is_whole:
                return self._times_in_integers(other)
            return Matrix({i: sums for i, row in self.rows.items() if (sums := push(row, other.rows))})
        whole = self.is_whole
        rows: Rows[Any] = self._whole_rows if whole else self._scaled_rows
        left: Any = (fmpz_mat if whole else other._flint)(len(self._labels), len(other._labels))
        place = {i: k for k, i in enumerate(other._labels)}
        for k, row in enumerate(rows.get(label, {}) for label in self._labels):
            for i in row.keys() & place.keys():
                left[k, place[i]] = row[i]
        product: Matrix[N] = _Product(
            self._labels, other._columns, left * other._scaled_dense, self.scale * other.scale
        )
        return product if 2 * other.size >= other._area else Matrix(product.rows)

    def _times_in_integers(self, other: Matrix[N]) -> Matrix[N]:
        """Python's own integers are the quickest for short entries. Each value then becomes one fraction."""
        left, right, fraction = self._numerators, other._numerators, cache((self.scale * other.scale).__mul__)
        rows, theirs = dict[int, dict[int, Any]](), other.rows
        for i, row in self.rows.items():
            sums: dict[int, int] = {}
            for k, weight in row.items():
                factor = left[id(weight)]
                for j, value in theirs[k].items() if k in theirs else ():
                    sums[j] = sums.get(j, 0) + factor * right[id(value)]
            if found := {j: fraction(x) for j, x in sums.items() if x}:
                rows[i] = found
        return Matrix(rows)

    def _is_dense_for(self, entries: float, advantage: int) -> bool:
        """Whether FLINT's dense product pays for a vector with so many entries."""
        if self.size < _FEWEST_DENSE_ENTRIES or self.size == len(self._columns):
            return False
        return max(entries * self.size / len(self._labels) * advantage, 2 * self.size) >= self._area

    @cached_property
    def _distinct(self) -> Collection[Any]:
        return _distinct(self.rows).values()

    @cached_property
    def _common(self) -> fmpz | None:
        return common_denominator(self._distinct, MAX_SCALE_BITS) if self._kind is fmpq else None

    @cached_property
    def _columns(self) -> list[int]:
        return sorted(set().union(*self.rows.values()))

    @cached_property
    def _area(self) -> int:
        return len(self._labels) * len(self._columns)

    @cached_property
    def _kind(self) -> type | None:
        return flint_kind(self._distinct)

    @cached_property
    def _scaled_rows(self) -> Rows[N]:
        return self.rows if self.scale == 1 else mapped(self.rows, lambda value: value / self.scale)

    @cached_property
    def _whole_rows(self) -> Rows[fmpz]:
        common = 1 / self.scale
        return mapped(self.rows, lambda value: (value * common).p)

    @cached_property
    def _numerators(self) -> dict[int, int]:
        """The integer that each entry of a whole matrix is over the `scale`, by the entry's identity."""
        common = 1 / self.scale
        return {id(value): int((value * common).p) for value in self._distinct}

    @property
    def _flint(self) -> Any:
        return arb_mat if self._kind is arb else fmpq_mat

    @cached_property
    def _scaled_dense(self) -> Any:
        shape, entries = (len(self._labels), len(self._columns)), list[Any]()
        if 2 * self.size < self._area:
            dense, place = self._flint(*shape), {j: k for k, j in enumerate(self._columns)}
            for i, row in enumerate(self.rows.values()):
                for j, value in row.items():
                    dense[i, place[j]] = value
        else:
            for row in self.rows.values():
                entries += map(row.get, self._columns, repeat(0))
            dense = self._flint(*shape, entries)
        return dense.numer_denom()[0] if self.is_whole else dense


class _Product(Matrix[N]):
    """``scale`` times a dense product. It stays in FLINT unless its rows are asked for."""

    def __init__(self, labels: list[int], columns: list[int], dense: Any, scale: fmpq) -> None:
        self._labels, self._columns, self.size = labels, columns, len(labels) * len(columns)
        self._scaled_dense, self.scale, self._kind = dense, scale, arb if isinstance(dense, arb_mat) else fmpq
        self.is_whole = isinstance(dense, fmpz_mat)

    @cached_property
    def rows(self) -> Rows[N]:  # type: ignore[override]
        dense = self._scaled_dense if self._kind is arb else self._scaled_dense * self.scale
        rows = map(self._labelled, dense.tolist())
        return {i: row for i, row in zip(self._labels, rows, strict=True) if row}


def mapped(rows: Rows[N], function: Callable[[Any], Image]) -> dict[int, dict[int, Image]]:
    """The rows with ``function`` of each entry. A model's equal entries are one object, so few calls are needed."""
    images = {key: function(value) for key, value in _distinct(rows).items()}
    return {i: {j: images[id(value)] for j, value in row.items()} for i, row in rows.items()}


def _distinct(rows: Rows[N]) -> dict[int, N]:
    return {id(value): value for row in rows.values() for value in row.values()}


def flint_kind(values: Iterable[object]) -> type | None:
    """The type of all the values, if FLINT has matrices of it."""
    kinds = set(map(type, values))
    return kinds.pop() if kinds in ({fmpq}, {arb}) else None


def without_zeros(entries: Iterable[tuple[Key, Image]]) -> dict[Key, Image]:
    # A ball that only holds 0 is not zero, and it stays.
    return {i: value for i, value in entries if (not value.is_zero() if isinstance(value, arb) else value)}
