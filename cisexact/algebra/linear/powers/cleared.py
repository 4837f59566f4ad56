"""A linear system with its denominators taken out, so that kernels meet only integers or integer polynomials."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

from flint import fmpq, fmpz

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.sparse import common_denominator
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.numbers.rational_function import polynomial_ring, quotient

Integral: TypeAlias = Any  # fmpz, or fmpz_mpoly if there are parameters
Vector: TypeAlias = list[tuple[int, Integral]]

# Every entry is multiplied by the common denominator, whose length can double with each parameter.
_MAX_DENOMINATOR_MONOMIALS = 100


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
    """The numerators ``start · M^n · output``, and how to turn them into terms."""

    start: Vector
    rows: list[Vector]
    output: Vector
    scaling: Scaling

    @property
    def entries(self) -> int:
        return sum(map(len, self.rows))

    def columns(self) -> list[Vector]:
        columns: list[Vector] = [[] for _ in self.rows]
        for i, row in enumerate(self.rows):
            for j, value in row:
                columns[j].append((i, value))
        return columns

    def dense(self, vector: Vector) -> list[Integral]:
        values = [self.scaling.constant(0)] * len(self.rows)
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
    start, rows, output = (_clear(part, names) for part in ((system.start,), system.rows, (system.output,)))
    if start is None or rows is None or output is None:
        return None
    return ClearedSystem(start[0][0], rows[0], output[0][0], Scaling(names, start[1] * output[1], rows[1]))


def _clear(
    vectors: tuple[tuple[tuple[int, Any], ...], ...], names: tuple[str, ...]
) -> tuple[list[Vector], Integral] | None:
    if not names:
        values = [value for vector in vectors for _, value in vector]
        if (common := common_denominator(values, budget.MEMORY // max(1, len(values)))) is None:
            return None
        return [[(j, (value * common).p) for j, value in vector] for vector in vectors], common
    fractions = [list(_fractions(vector, names)) for vector in vectors]
    common = _constant(names, 1)
    for _, _, below in chain.from_iterable(fractions):
        common = common * (below / common.gcd(below))
        if len(common) > max(_MAX_DENOMINATOR_MONOMIALS, len(below)):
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
