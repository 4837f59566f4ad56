"""Vectors and sparse matrices over one common denominator, so that products need no gcd.

With free parameters nothing is cleared: the numerators are the exact values themselves, over 1.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from operator import mul
from typing import Any, NamedTuple

from flint import fmpz

from cisexact.algebra.numbers.exact import Exact, to_exact

_ZERO, _ONE = fmpz(0), fmpz(1)


class ScaledVector(NamedTuple):
    numerators: Sequence[Any]
    denominator: fmpz

    @classmethod
    def of(cls, values: Sequence[Any], *, symbolic: bool) -> ScaledVector:
        if symbolic:
            return cls(values, _ONE)
        denominator = reduce(fmpz.lcm, {value.q for value in values}, _ONE)
        return cls([value.p * (denominator // value.q) for value in values], denominator)

    def at(self, index: int) -> Exact:
        return to_exact(self.numerators[index]) / to_exact(self.denominator)

    def squared(self) -> ScaledVector:
        """Entry by entry."""
        return ScaledVector(list(map(mul, self.numerators, self.numerators)), self.denominator**2)

    def dot(self, other: ScaledVector) -> Unreduced:
        return Unreduced(sum(map(mul, self.numerators, other.numerators), _ZERO), self.denominator * other.denominator)

    def equals(self, other: ScaledVector) -> bool:
        pairs = zip(self.numerators, other.numerators, strict=True)
        return all(a * other.denominator == b * self.denominator for a, b in pairs)


class ScaledMatrix:
    """Each row maps columns to exact entries."""

    def __init__(self, rows: Iterable[Mapping[int, Exact]], *, symbolic: bool) -> None:
        kept = [[(column, value) for column, value in row.items() if value] for row in rows]
        self._columns = [column for row in kept for column, _ in row]
        self._entries = ScaledVector.of([value for row in kept for _, value in row], symbolic=symbolic)
        self._rows = [slice(*ends) for ends in pairwise(accumulate(map(len, kept), initial=0))]

    def __len__(self) -> int:
        """The number of entries that are not zero."""
        return len(self._columns)

    def __matmul__(self, vector: ScaledVector) -> ScaledVector:
        products = list(map(mul, self._entries.numerators, map(vector.numerators.__getitem__, self._columns)))
        sums = [sum(products[row], _ZERO) for row in self._rows]
        return ScaledVector(sums, self._entries.denominator * vector.denominator)


class Unreduced:
    """A fraction whose sums share the factors of their denominators, and are put in lowest terms only at the end."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: Any, denominator: fmpz) -> None:
        self.numerator, self.denominator = numerator, denominator

    def __add__(self, other: Unreduced) -> Unreduced:
        common = self.denominator.gcd(other.denominator)
        mine, theirs = self.denominator // common, other.denominator // common
        return Unreduced(self.numerator * theirs + other.numerator * mine, self.denominator * theirs)

    def reduced(self) -> Exact:
        return to_exact(self.numerator) / to_exact(self.denominator)
