"""One matrix-vector product a step, on FLINT integers of any size or on integer polynomials."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import mul

from flint import fmpz_mat

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral, Vector
from cisexact.algebra.linear.sparse import DENSE_ADVANTAGE
from cisexact.algebra.numbers.exact import Exact
from cisexact.progress import track


@dataclass(frozen=True)
class Stepping:
    system: ClearedSystem

    def term(self, n: int) -> Exact:
        """Meets in the middle: ``(start · M^(n/2)) · (M^(n/2) · output)`` keeps the numbers half as long."""
        system = self.system
        forward = self._after(system.columns(), system.start, n // 2)
        backward = self._after(system.rows, system.output, n - n // 2)
        return system.scaling.value(sum(map(mul, forward, backward), system.scaling.constant(0)), n)

    def terms(self, n: int) -> list[Exact]:
        return self.system.scaling.values(track(self.numerators(n + 1), "Steps", n + 1))

    def numerators(self, count: int) -> Iterator[Integral]:
        system, zero = self.system, self.system.scaling.constant(0)
        for vector in islice(self._orbit(system.columns(), system.start), count):
            yield sum([value * vector[j] for j, value in system.output], zero)

    def _after(self, rows: list[Vector], vector: Vector, steps: int) -> list[Integral]:
        orbit = self._orbit(rows, vector)
        for _ in track(range(steps), "Steps", steps):
            next(orbit)
        return next(orbit)

    def _orbit(self, rows: list[Vector], first: Vector) -> Iterator[list[Integral]]:
        size, vector = len(rows), self.system.dense(first)
        yield vector
        if self.system.scaling.names or size * size >= DENSE_ADVANTAGE * self.system.entries:
            zero = self.system.scaling.constant(0)
            while True:
                vector = multiply(rows, vector, zero)
                yield vector
        matrix, column = fmpz_mat([self.system.dense(row) for row in rows]), fmpz_mat(size, 1, vector)
        while True:
            column = matrix * column
            yield column.entries()


def multiply(rows: list[Vector], vector: list[Integral], zero: Integral) -> list[Integral]:
    product = []
    for row in rows:
        entry = zero
        for j, value in row:
            if vector[j]:
                entry = value * vector[j] if entry is zero else entry + value * vector[j]
        product.append(entry)
    return product
