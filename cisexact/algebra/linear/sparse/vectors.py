"""A sparse vector holds only its non-zero entries, which are exact values or Arb's balls.

One that has passed through a matrix of fractions is kept as integers times one ``scale``, so that a step needs one gcd.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Generic

from flint import fmpq, fmpz

from cisexact.algebra.linear.sparse.matrices import (
    MAX_SCALE_BITS,
    Matrix,
    N,
    flint_kind,
    push,
    without_zeros,
)
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size, common_denominator, total
from cisexact.caching import cached_property

_BITS_BETWEEN_GCDS = 128
_FEW_ENTRIES, _SHORT_BITS = 8, 32


class Vector(Generic[N]):
    """``scale`` times the ``entries``, of which none is zero. Products and quotients of two are entry by entry.

    One that is ``whole`` is made from FLINT's integers, which are twice as quick. Its ``entries`` are still fractions.
    """

    def __init__(self, entries: Mapping[int, Any], scale: fmpq = ONE, whole: bool = False) -> None:
        self._stored, self.scale, self._whole = entries, scale, whole

    @cached_property
    def entries(self) -> Mapping[int, N]:
        return {i: x * ONE for i, x in self._stored.items()} if self._whole else self._stored

    def __bool__(self) -> bool:
        return bool(self._stored)

    def bits(self) -> int:
        """About how many bits the exact entries take."""
        values = self._stored.values()
        return sum(map(fmpz.bit_length, values)) + len(values) if self._whole else sum(map(bit_size, values))

    def equals(self, other: Vector[N]) -> bool:
        """For exact values."""
        ratio, (mine, theirs, _) = self.scale / other.scale, self._beside(other)
        return mine.keys() == theirs.keys() and all(x * ratio == theirs[i] for i, x in mine.items())

    def __getitem__(self, index: int) -> N:
        return self._scaled(self._stored.get(index, ZERO))

    def values(self) -> dict[int, N]:
        return dict(_multiplied(self.entries, self.scale))

    def total(self) -> N:
        return self._scaled(self._sum())

    def lumped(self) -> Vector[N]:
        """The `total` as a vector of one entry. Such vectors are added without reducing each to lowest terms."""
        return Vector(without_zeros([(0, self._sum())]), self.scale, self._whole)

    def times(self, factor: Exact) -> Vector[N]:
        """The vector times a number that is not zero."""
        if self._whole and isinstance(factor, fmpq):
            return Vector(self._stored, self.scale * factor, whole=True)
        return self if factor == 1 else Vector(_multiplied(self.entries, factor), self.scale)

    def without(self, other: Vector[N]) -> Vector[N]:
        """The vector with zeros wherever the other has none."""
        if not other:
            return self
        return Vector({i: x for i, x in self._stored.items() if i not in other._stored}, self.scale, self._whole)

    def __add__(self, other: Vector[N]) -> Vector[N]:
        if not (self and other):
            return self or other
        (mine, theirs, whole), scale = self._beside(other), other.scale
        if self.scale != scale:
            ratio = self.scale / scale
            above, below = (ratio.p, ratio.q) if whole else (fmpq(ratio.p), fmpq(ratio.q))
            mine, theirs, scale = _multiplied(mine, above), _multiplied(theirs, below), scale / below
        sums = dict(mine)
        for i, value in theirs.items():
            sums[i] = sums[i] + value if i in sums else value
        return Vector(without_zeros(sums.items()), scale, whole)

    def __mul__(self, other: Vector[N]) -> Vector[N]:
        few, many = sorted((self._stored, other._stored), key=len)
        products = {i: value * many[i] for i, value in few.items() if i in many}
        return Vector(products, self.scale * other.scale, self._whole and other._whole)

    def __truediv__(self, other: Vector[N]) -> Vector[N]:
        """Zero wherever either is zero."""
        if self._whole and other._whole:
            return _Quotient(self, other)
        above, below = self.entries, other.entries
        return Vector({i: x / below[i] for i, x in above.items() if i in below}, self.scale / other.scale)

    def __matmul__(self, matrix: Matrix[N]) -> Vector[N]:
        if matrix.size <= _FEW_ENTRIES and not self._whole and all(map(_is_short, self._stored.values())):
            return Vector(push(self._stored, matrix.rows), self.scale)  # Clearing would cost more than these gcds.
        vector = self._cleared() if matrix.is_whole else self
        whole, scale = vector._whole and matrix.is_whole, vector.scale * matrix.scale
        entries = matrix.whole_product(vector._stored) if whole else matrix.scaled_product(vector._stored)
        bits = scale.q.bit_length()
        interval = max(_BITS_BETWEEN_GCDS, 1 << bits.bit_length() >> 4)  # Where little cancels, try ever more seldom.
        if bits // interval == self.scale.q.bit_length() // interval:
            return Vector(entries, scale, whole)
        shared = _shared_factor(entries.values())  # It goes to the scale, where it can cancel.
        return Vector({i: x / shared for i, x in entries.items()} if shared > 1 else entries, scale * shared, whole)

    def _sum(self) -> Any:
        return (sum if self._whole else total)(self._stored.values())

    def _scaled(self, value: Any) -> N:
        scaled: N = value * self.scale if self._whole or self.scale != 1 else value
        return scaled

    def _beside(self, other: Vector[N]) -> tuple[Mapping[int, Any], Mapping[int, Any], bool]:
        """The entries of both in one type, and whether that is FLINT's integers."""
        if self._whole and other._whole:
            return self._stored, other._stored, True
        return self.entries, other.entries, False

    def _cleared(self) -> Vector[N]:
        """The same vector as a whole one, if its entries are fractions with a short common denominator."""
        values = self._stored.values()
        if self._whole or flint_kind(values) is not fmpq or not (common := common_denominator(values, MAX_SCALE_BITS)):
            return self
        return Vector({i: (x * common).p for i, x in self._stored.items()}, self.scale / common, whole=True)


class _Quotient(Vector[N]):
    """One whole vector over another. The gcds wait until the entries are read, since a product may cancel them."""

    def __init__(self, above: Vector[N], below: Vector[N]) -> None:
        self._above, self._below, self._whole, self.scale = above, below, False, above.scale / below.scale

    @cached_property
    def _stored(self) -> Mapping[int, Any]:  # type: ignore[override]
        below = self._below._stored
        return {i: fmpq(x, below[i]) for i, x in self._above._stored.items() if i in below}

    def __bool__(self) -> bool:
        return not self._above._stored.keys().isdisjoint(self._below._stored)

    def __mul__(self, other: Vector[N]) -> Vector[N]:
        mine, below = other._stored, self._below._stored
        if not other._whole:
            if flint_kind(mine.values()) is not fmpq:
                return Vector.__mul__(self, other)
            numerators = Vector[N]({i: x.p for i, x in mine.items()}, other.scale, whole=True)
            denominators = Vector[N]({i: x.q for i, x in mine.items()}, whole=True)
            return _Quotient(self._above * numerators, self._below * denominators)
        if mine and mine.keys() == below.keys() >= self._above._stored.keys():
            multiple = fmpq(mine[first := next(iter(mine))], below[first])
            if mine is below or all(x * multiple.q == below[i] * multiple.p for i, x in mine.items()):
                return self._above.times(multiple * other.scale / self._below.scale)
        return _Quotient(self._above * other, self._below)

    __rmul__ = __mul__


def _is_short(value: object) -> bool:
    return isinstance(value, fmpq) and value.height_bits() <= _SHORT_BITS


def _multiplied(entries: Mapping[int, Any], factor: Exact | fmpz) -> Mapping[int, Any]:
    return entries if factor == 1 else {i: x * factor for i, x in entries.items()}


def _shared_factor(values: Iterable[object]) -> fmpz:
    shared = fmpz(0)
    for value in values:
        if not isinstance(value, fmpq | fmpz) or (shared := shared.gcd(value.numerator)) == 1:
            return fmpz(1)
    return shared or fmpz(1)
