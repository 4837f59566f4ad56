"""A linear system is cleared of its denominators, so that kernels meet only integers or integer polynomials."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from operator import itemgetter
from typing import Any, TypeAlias

from flint import fmpq, fmpq_poly, fmpz

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import Exact, RationalFunction, common_denominator, parameters_of
from cisexact.algebra.numbers.rational_function import polynomial_ring, quotient
from cisexact.caching import cached_property

# An fmpz, or an fmpz_mpoly if `Scaling` has names. A type checker cannot narrow a union by that test.
Integral: TypeAlias = Any
SparseEntries: TypeAlias = list[tuple[int, Integral]]

# Every entry is multiplied by the common denominator, whose length can double with each parameter.
_MAX_DENOMINATOR_MONOMIALS = 100
WORD_BITS = 62  # FLINT multiplies fastest by integers of at most this length.
_NODE, _VALUE = itemgetter(0), itemgetter(1)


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

    start: SparseEntries
    short_rows: list[SparseEntries]
    output: SparseEntries
    scaling: Scaling
    factors: list[Integral] | None = None

    @cached_property
    def rows(self) -> list[SparseEntries]:
        if self.factors is None:
            return self.short_rows
        return [[(j, x * factor) for j, x in row] for row, factor in zip(self.short_rows, self.factors, strict=True)]

    @property
    def size(self) -> int:
        return len(self.short_rows)

    @cached_property
    def entries(self) -> int:
        return sum(map(len, self.short_rows))

    @cached_property
    def longest(self) -> int:
        """The bits of the longest entry of M, or one more, for a system without parameters."""
        if self.factors is None:
            return max(map(fmpz.bit_length, map(_VALUE, chain.from_iterable(self.rows))), default=0)
        rows = zip(self.short_rows, self.factors, strict=True)
        return int(max([factor.bit_length() + max([x.bit_length() for _, x in row]) for row, factor in rows if row]))

    def dense(self, vector: SparseEntries) -> list[Integral]:
        values = [self.scaling.constant(0)] * self.size
        for i, value in vector:
            values[i] = values[i] + value
        return values


def parameters(system: LinearSystem) -> tuple[str, ...]:
    return parameters_of(map(_VALUE, chain(system.start, system.output, *system.rows)))


def check_cost(cost: budget.Cost, names: tuple[str, ...]) -> None:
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
    # A long denominator mostly shows early.
    few = names or len(system.rows) < 16 or over_one_denominator(system.rows[:3], names, WORD_BITS)
    if few and (rows := over_one_denominator(system.rows, names, longest if names else WORD_BITS)):
        return ClearedSystem(first, rows[0], last, Scaling(names, divisor, rows[1]))
    if names:
        return None
    each = [fmpq_poly([*map(_VALUE, row)]) for row in system.rows]  # FLINT keeps these over one denominator.
    base = common_denominator((fmpq(1, row.denom()) for row in each), budget.MEMORY // sum(map(len, system.rows)))
    if base is None:
        return None
    short = [
        list(zip(map(_NODE, row), one.numer().coeffs(), strict=False))
        for row, one in zip(system.rows, each, strict=True)
    ]
    return ClearedSystem(first, short, last, Scaling(names, divisor, base), [base // row.denom() for row in each])


def over_one_denominator(
    vectors: Sequence[Sequence[tuple[int, Any]]], names: tuple[str, ...], longest: float = inf
) -> tuple[list[SparseEntries], Integral] | None:
    """The numerators and their common denominator, or None if that passes ``longest`` bits or, with names, terms."""
    common: Integral
    if not names:
        values = {id(value): value for vector in vectors for _, value in vector}  # Equal ones are mostly one object.
        if (common := common_denominator(values.values(), longest)) is None:
            return None
        numerators = {key: (value * common).p for key, value in values.items()}
        return [[(j, numerators[id(value)]) for j, value in vector] for vector in vectors], common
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
