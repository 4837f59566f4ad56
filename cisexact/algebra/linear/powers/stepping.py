"""One matrix-vector product a step, on FLINT integers of any size or on integer polynomials."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from operator import mul

from flint import fmpz_mat, fmpz_mpoly, fmpz_poly

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral, Vector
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
        system, zero = self.system, self.system.scaling.constant(0)
        strides, rest = divmod(n, self.stride) if self.stride > 1 else (0, n)
        forward = _after(self._orbit(system.dense(system.start), forward=True), rest // 2)
        backward = _after(self._orbit(system.dense(system.output), forward=False), rest - rest // 2)
        if strides:
            power = self._matrix if system.factors is None else dense_matrix(system.rows)
            power **= self.stride
            forward = _strided(power.transpose(), forward, strides // 2)
            backward = _strided(power, backward, strides - strides // 2)
        packed = _packed_dot(forward, backward) if system.scaling.names else None
        return system.scaling.value(sum(map(mul, forward, backward), zero) if packed is None else packed, n)

    def terms(self, n: int) -> list[Exact]:
        return self.system.scaling.values(track(self.numerators(n + 1), "Steps", n + 1))

    def numerators(self, count: int) -> Iterator[Integral]:
        system, zero = self.system, self.system.scaling.constant(0)
        for vector in islice(self._orbit(system.dense(system.start), forward=True), count):
            yield sum([value * vector[j] for j, value in system.output], zero)

    @cached_property
    def _matrix(self) -> fmpz_mat:
        return dense_matrix(self.system.short_rows)

    def _orbit(self, vector: list[Integral], *, forward: bool) -> Iterator[list[Integral]]:
        """The vector times M, M², ...: on the left of them if it goes ``forward``, and else on the right."""
        yield vector
        system, zero = self.system, self.system.scaling.constant(0)
        rows, matrix = system.short_rows, None
        if not system.scaling.names and system.size**2 < DENSE_ADVANTAGE * system.entries:
            matrix = self._matrix.transpose() if forward else self._matrix
        elif forward:
            rows = _transposed(rows)
        while True:
            if system.factors and forward:
                vector = list(map(mul, vector, system.factors))
            vector = multiply(rows, vector, zero) if matrix is None else (matrix * _column(vector)).entries()
            if system.factors and not forward:
                vector = list(map(mul, vector, system.factors))
            yield vector


def multiply(rows: list[Vector], vector: list[Integral], zero: Integral) -> list[Integral]:
    products = []
    for row in rows:
        entry = zero
        for j, value in row:
            if vector[j]:
                entry = value * vector[j] if entry is zero else entry + value * vector[j]
        products.append(entry)
    return products


def dense_matrix(rows: list[Vector]) -> fmpz_mat:
    matrix = fmpz_mat(len(rows), len(rows))
    for i, row in enumerate(rows):
        for j, value in row:
            matrix[i, j] = value
    return matrix


def _after(orbit: Iterator[list[Integral]], steps: int) -> list[Integral]:
    for _ in track(range(steps), "Steps", steps):
        next(orbit)
    return next(orbit)


def _strided(power: fmpz_mat, vector: list[Integral], strides: int) -> list[Integral]:
    column = _column(vector)
    for _ in track(range(strides), "Steps", strides):
        column = power * column
    return list(column.entries())


def _column(vector: list[Integral]) -> fmpz_mat:
    return fmpz_mat(len(vector), 1, vector)


def _transposed(rows: list[Vector]) -> list[Vector]:
    columns: list[Vector] = [[] for _ in rows]
    for i, row in enumerate(rows):
        for j, value in row:
            columns[j].append((i, value))
    return columns


def _packed_dot(first: list[fmpz_mpoly], second: list[fmpz_mpoly]) -> fmpz_mpoly | None:
    """Σ first[i] · second[i] by Kronecker's substitution into one variable, or None if they are too sparse for it."""
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a and b]
    degrees = [[int(i + j) for i, j in zip(a.degrees(), b.degrees(), strict=True)] for a, b in pairs]
    sides = [max(column) + 1 for column in zip(*degrees, strict=True)]
    if sum(len(a) * len(b) for a, b in pairs) <= _PRODUCTS_FOR_EACH_SLOT * prod(sides):
        return None
    ring = first[0].context()
    line = ring.get(("x", 1), "lex")
    images = [line.gen(0) ** prod(sides[k + 1 :]) for k in range(len(sides))]

    def packed(polynomial: fmpz_mpoly) -> fmpz_poly:
        slots, image = fmpz_poly(), polynomial.compose(*images, ctx=line)
        for (power,), coefficient in zip(image.monoms(), image.coeffs(), strict=True):
            slots[int(power)] = coefficient
        return slots

    slots = sum((packed(a) * packed(b) for a, b in pairs), fmpz_poly()).coeffs()
    return ring.from_dict({powers: x for powers, x in zip(product(*map(range, sides)), slots, strict=False) if x})
