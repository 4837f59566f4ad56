"""This kernel takes one matrix-vector product a step, on FLINT integers of any size or on integer polynomials."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from operator import mul

from flint import fmpz, fmpz_mat, fmpz_mpoly

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral, SparseEntries
from cisexact.algebra.linear.sparse import DENSE_ADVANTAGE
from cisexact.algebra.numbers.exact import Exact
from cisexact.caching import cached_property
from cisexact.progress import track

_PRODUCTS_FOR_EACH_SLOT = 200  # With more products of monomials than this for each in a box, packing is quicker.


@dataclass(frozen=True)
class Stepping:
    """With a ``stride``, for a system of integers, `term` takes so many steps at once by a dense power of M."""

    system: ClearedSystem
    stride: int = 1

    def term(self, n: int) -> Exact:
        """Meets in the middle: ``(start · M^(n/2)) · (M^(n/2) · output)`` keeps the numbers half as long."""
        system, scaling = self.system, self.system.scaling
        forward = self._after(system.dense(system.start), n // 2, forward=True)
        backward = self._after(system.dense(system.output), n - n // 2, forward=False)
        if scaling.names:
            return scaling.value(_polynomial_dot(forward, backward, scaling.base ** (n - n // 2)), n)
        return scaling.value(sum(map(mul, forward, backward), scaling.constant(0)), n)

    def terms(self, n: int) -> list[Exact]:
        return self.system.scaling.values(track(self.numerators(n + 1), "Steps", n + 1))

    def numerators(self, count: int) -> Iterator[Integral]:
        system, zero = self.system, self.system.scaling.constant(0)
        vector, advance = system.dense(system.start), self.advance(forward=True)
        for step in range(count):
            vector = advance(vector, [0] if step else [])
            yield sum([value * vector[j] for j, value in system.output], zero)

    def _after(self, vector: list[Integral], steps: int, *, forward: bool) -> list[Integral]:
        strides, rest = divmod(steps, self.stride) if self.stride > 1 else (0, steps)
        if strides:
            power = self._power.transpose() if forward else self._power
            vector = _densely([power], vector, track(range(strides), "Steps"))
        return self.advance(forward=forward)(vector, track(range(rest), "Steps"))

    def advance(self, *, forward: bool) -> Callable[[list[Integral], Iterable[int]], list[Integral]]:
        """Multiplies a vector by M for each of some steps: on its right if it goes ``forward``, else on its left."""
        system = self.system
        diagonal = [[[entry] for entry in enumerate(system.factors)]] if system.factors else []
        if not system.scaling.names and system.size**2 < DENSE_ADVANTAGE * system.entries:
            matrices = [self._matrix.transpose() if forward else self._matrix, *map(dense_matrix, diagonal)]
            return partial(_densely, matrices[::-1] if forward else matrices)
        factors = [*diagonal, system.short_rows] if forward else [system.short_rows, *diagonal]
        return partial(_sparsely, factors, system.scaling.constant(0), forward=forward)

    @cached_property
    def _matrix(self) -> fmpz_mat:
        return dense_matrix(self.system.short_rows)

    @cached_property
    def _power(self) -> fmpz_mat:
        return dense_matrix(self.system.rows) ** self.stride


def multiply(rows: list[SparseEntries], vector: list[Integral], zero: Integral) -> list[Integral]:
    products = []
    for row in rows:
        entry = zero
        for j, value in row:
            if vector[j]:
                entry = value * vector[j] if entry is zero else entry + value * vector[j]
        products.append(entry)
    return products


def dense_matrix(rows: list[SparseEntries]) -> fmpz_mat:
    matrix = fmpz_mat(len(rows), len(rows))
    for i, row in enumerate(rows):
        for j, value in row:
            matrix[i, j] = value
    return matrix


def _densely(matrices: list[fmpz_mat], vector: list[fmpz], steps: Iterable[int]) -> list[fmpz]:
    column = fmpz_mat(len(vector), 1, vector)
    for _ in steps:
        for matrix in matrices:
            column = matrix * column
    return column.entries()


def _sparsely(
    matrices: list[list[SparseEntries]], zero: Integral, vector: list[Integral], steps: Iterable[int], *, forward: bool
) -> list[Integral]:
    for _ in steps:
        for rows in matrices:
            vector = _pushed(vector, rows, zero) if forward else multiply(rows, vector, zero)
    return vector


def _pushed(vector: list[Integral], rows: list[SparseEntries], zero: Integral) -> list[Integral]:
    """``vector · rows``. It skips the rows of the nodes that hold no weight."""
    products = [zero] * len(rows)
    for weight, row in zip(vector, rows, strict=True):
        for j, value in row if weight else ():
            products[j] = value * weight if products[j] is zero else products[j] + value * weight
    return products


def _polynomial_dot(forward: list[fmpz_mpoly], backward: list[fmpz_mpoly], power: fmpz_mpoly) -> fmpz_mpoly:
    """Σ forward[i] · backward[i], where ``power`` of the common denominator went into ``backward``.

    Nodes that never meet that denominator hold much of it as a factor, which is multiplied in only once.
    """
    groups: dict[str, tuple[fmpz_mpoly, list[tuple[fmpz_mpoly, fmpz_mpoly]]]] = {}
    for a, b in zip(forward, backward, strict=True):
        if a and b:
            factor = b.gcd(power)
            factor, rest = (factor, rest) if 2 * len(rest := b / factor) < len(b) else (power**0, b)
            groups.setdefault(str(factor), (factor, []))[1].append((a, rest))
    return sum((factor * _sum_of_products(pairs) for factor, pairs in groups.values()), 0 * power)


def _sum_of_products(pairs: list[tuple[fmpz_mpoly, fmpz_mpoly]]) -> fmpz_mpoly:
    """Dense polynomials go into one variable by Kronecker's substitution, where FLINT has a quicker product."""
    degrees = [[int(i + j) for i, j in zip(a.degrees(), b.degrees(), strict=True)] for a, b in pairs]
    sides = [max(column) + 1 for column in zip(*degrees, strict=True)]
    ring = pairs[0][0].context()
    if sum(len(a) * len(b) for a, b in pairs) <= _PRODUCTS_FOR_EACH_SLOT * prod(sides):
        return sum((a * b for a, b in pairs), ring.constant(0))
    line = ring.get(("x", 1), "lex")
    images = [line.gen(0) ** prod(sides[k + 1 :]) for k in range(len(sides))]
    packed = sum((a.compose(*images, ctx=line) * b.compose(*images, ctx=line) for a, b in pairs), line.constant(0))
    slots = list(product(*map(range, sides)))
    return ring.from_dict({slots[slot]: x for (slot,), x in zip(packed.monoms(), packed.coeffs(), strict=True)})
