"""A linear system with its denominators taken out, so that kernels meet only integers or integer polynomials."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from operator import mul
from typing import Any, TypeAlias

from flint import fmpq, fmpz

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.sparse import common_denominator
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.numbers.rational_function import polynomial_ring, quotient
from cisexact.caching import cached_property

Integral: TypeAlias = Any  # fmpz, or fmpz_mpoly if there are parameters
Vector: TypeAlias = list[tuple[int, Integral]]

# Every entry is multiplied by the common denominator, whose length can double with each parameter.
_MAX_DENOMINATOR_MONOMIALS = 100
WORD_BITS = 62
"""FLINT multiplies fastest by integers of at most this length."""


@dataclass(frozen=True)
class Scaling:
    """Term n of the sequence is an integral numerator over ``divisor · base^n``."""

    names: tuple[str, ...]
    divisor: Integral
    base: Integral

    def constant(self, value: int) -> Integral:
        return _constant(self.names, value)

    def quotient(self, numerator: Integral, denominator: Integral) -> Exact:
        return quotient(self.names, numerator, denominator) if self.names else fmpq(numerator, denominator)

    def value(self, numerator: Integral, n: int) -> Exact:
        return self.quotient(numerator, self.divisor * (self.base if self.base == 1 else self.base**n))

    def values(self, numerators: Iterable[Integral]) -> list[Exact]:
        values, denominator = [], self.divisor
        for numerator in numerators:
            values.append(self.quotient(numerator, denominator))
            denominator = denominator * self.base
        return values


@dataclass(frozen=True)
class ClearedSystem:
    """The numerators ``start · M^n · output``, and how to turn them into terms.

    Row i of M is ``factors[i]`` times ``short_rows[i]``. A long common denominator seldom is that of one row.
    """

    start: Vector
    short_rows: list[Vector]
    output: Vector
    scaling: Scaling
    factors: list[Integral] | None = None

    @cached_property
    def rows(self) -> list[Vector]:
        if self.factors is None:
            return self.short_rows
        return [[(j, x * factor) for j, x in row] for row, factor in zip(self.short_rows, self.factors, strict=True)]

    @cached_property
    def row_norms(self) -> list[int]:
        """The sum of the absolute values in each row, for a system without parameters."""
        sums = [sum([abs(value) for _, value in row]) for row in self.short_rows]
        return list(map(int, sums if self.factors is None else map(mul, sums, self.factors)))

    @property
    def size(self) -> int:
        return len(self.short_rows)

    @cached_property
    def entries(self) -> int:
        return sum(map(len, self.short_rows))

    def dense(self, vector: Vector) -> list[Integral]:
        values = [self.scaling.constant(0)] * self.size
        for i, value in vector:
            values[i] = values[i] + value
        return values


def parameters(system: LinearSystem) -> tuple[str, ...]:
    vectors = chain((system.start, system.output), system.rows)
    symbolic = [value for vector in vectors for _, value in vector if isinstance(value, RationalFunction)]
    return tuple(sorted({name for value in symbolic for name in value.parameters}))


def check(cost: budget.Cost, names: tuple[str, ...]) -> None:
    """Refuse an exact result, in these parameters, whose cost passes a limit."""
    cost.check("the exact result", budget.SHORTER_HORIZON, budget.set_values(names))


def clear(system: LinearSystem) -> ClearedSystem | None:
    """The same sequence over one denominator, or None if that denominator is too long to multiply every entry by."""
    names = parameters(system)
    longest = _MAX_DENOMINATOR_MONOMIALS if names else inf
    start, output = (over_one_denominator([vector], names, longest) for vector in (system.start, system.output))
    if start is None or output is None:
        return None
    first, last, divisor = start[0][0], output[0][0], start[1] * output[1]
    if rows := over_one_denominator(system.rows, names, longest if names else WORD_BITS):
        return ClearedSystem(first, rows[0], last, Scaling(names, divisor, rows[1]))
    if names:
        return None
    each = [one for row in system.rows if (one := over_one_denominator([row], names))]
    base = common_denominator((fmpq(1, common) for _, common in each), budget.MEMORY // sum(map(len, system.rows)))
    if base is None:
        return None
    factors = [base // common for _, common in each]
    return ClearedSystem(first, [row for (row,), _ in each], last, Scaling(names, divisor, base), factors)


def over_one_denominator(
    vectors: Sequence[Sequence[tuple[int, Any]]], names: tuple[str, ...], longest: float = inf
) -> tuple[list[Vector], Integral] | None:
    """The numerators and their common denominator, or None if that passes ``longest`` bits or, with names, terms."""
    common: Integral
    if not names:
        if (common := common_denominator((value for vector in vectors for _, value in vector), longest)) is None:
            return None
        return [[(j, (value * common).p) for j, value in vector] for vector in vectors], common
    fractions = [list(_fractions(vector, names)) for vector in vectors]
    common = _constant(names, 1)
    for _, _, below in chain.from_iterable(fractions):
        common = common * (below / common.gcd(below))
        if len(common) > max(longest, len(below)):
            return None
    return [[(j, above * (common / below)) for j, above, below in vector] for vector in fractions], common


def _fractions(vector: Iterable[tuple[int, Exact]], names: tuple[str, ...]) -> Iterator[tuple[int, Integral, Integral]]:
    for j, value in vector:
        if isinstance(value, RationalFunction):
            yield j, *value.over(names)
        else:
            yield j, _constant(names, value.p), _constant(names, value.q)


def _constant(names: tuple[str, ...], value: int | fmpz) -> Integral:
    return polynomial_ring(len(names)).constant(value) if names else fmpz(value)
