"""Sequences f(0), f(1), ... that obey a linear recurrence with constant coefficients."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any, NamedTuple

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.algebra.numbers.polynomials import Coefficients, polynomial


class Recurrent(NamedTuple):
    """``Σ annihilator[i] f(n + i) = 0`` for every n ≥ 0. The annihilator is monic; ``first`` are the terms it needs."""

    annihilator: Coefficients
    first: tuple[Exact, ...]

    @classmethod
    def fitted(cls, values: Sequence[Exact]) -> "Recurrent":
        """The shortest that starts so. It is the whole sequence if that has order at most ``len(values) / 2``."""
        annihilator = shortest_annihilator(values, ONE)
        return cls(annihilator, tuple(values[: len(annihilator) - 1]))

    @property
    def order(self) -> int:
        return len(self.first)

    def terms(self, count: int) -> list[Exact]:
        values = list(self.first)
        for n in range(count - self.order):
            values.append(-_applied(self.annihilator[:-1], values, n))
        return values[:count]


def shortest_annihilator(values: Sequence[Any], one: Any) -> tuple[Any, ...]:
    """Berlekamp and Massey's algorithm in the field of ``one``. FLINT's serves neither fractions nor parameters."""
    zero = one - one
    current, previous, previous_error, gap = [one], [one], one, 1
    for n in range(len(values)):
        if error := sum((weight * values[n - i] for i, weight in enumerate(current)), zero):
            updated, scale = current + [zero] * (gap + len(previous) - len(current)), error / previous_error
            for i, weight in enumerate(previous, gap):
                updated[i] = updated[i] - scale * weight
            if len(updated) > len(current):
                previous, previous_error, gap = current, error, 0
            current = updated
        gap += 1
    return tuple(reversed(current))


def product_of(factors: Sequence[Recurrent]) -> Recurrent:
    """The termwise product, whose order is at most the product of the orders."""
    if len(factors) == 1:
        return factors[0]
    count = 2 * prod(factor.order for factor in factors)
    columns = [factor.terms(count) for factor in factors]
    return Recurrent.fitted([prod((column[n] for column in columns), start=ONE) for n in range(count)])


def common_annihilator(sequences: Iterable[Recurrent]) -> Coefficients:
    """The shortest recurrence that they all obey."""
    common: Coefficients = (ONE,)
    for sequence in sequences:
        values = sequence.terms(2 * sequence.order + len(common))
        left = [_applied(common, values, n) for n in range(2 * sequence.order)]
        common = multiplied([common, shortest_annihilator(left, ONE)])
    return common


def multiplied(factors: Iterable[Coefficients]) -> Coefficients:
    result = polynomial((ONE,), numeric=False)
    for factor in factors:
        result = result * polynomial(factor, numeric=False)
    return tuple(result.coeffs())


def _applied(weights: Coefficients, values: Sequence[Exact], n: int) -> Exact:
    return total(weight * values[n + i] for i, weight in enumerate(weights) if weight != ZERO)
