"""This module computes with vectors and sparse matrices of floats that carry proven error bounds.

Each has one shared exponent, so that its numbers pass 10^308 and stay certified. A zero that is known to be one stays
exactly zero, and every other entry has a size of at least 2⁻⁴⁸⁰ beside the largest. So no product of two sizes
underflows, and what an underflow takes from a middle is far below the bound on its error.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from math import frexp

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.linear.sparse import EXACT, Arithmetic, Rows
from cisexact.algebra.numbers.array_types import Floats, Mask
from cisexact.caching import cached_property

UNIT_ROUNDOFF = 2.0**-53
_LEAST_SIZE = 2.0**-480


@dataclass(frozen=True, eq=False)
class ScaledBalls:
    """``balls · 2^exponent``. An entry is exactly zero if and only if its radius is. Make one with `of`."""

    balls: BallArray
    exponent: int

    @classmethod
    def of(cls, balls: BallArray, support: Mask, exponent: int = 0) -> ScaledBalls:
        """The balls on ``support`` and zeros elsewhere, scaled so that the largest is near 1."""
        whole = np.count_nonzero(support) == len(support)
        balls = balls if whole else balls.where(support, 0)
        shift = frexp((abs(balls.middle) + balls.radius).max(initial=0))[1]
        balls = _shifted(balls, -shift)
        return cls(balls if whole else balls.where(support, 0), exponent + shift)

    @cached_property
    def support(self) -> Mask:
        return self.balls.radius != 0  # type: ignore[no-any-return]

    def __bool__(self) -> bool:
        return bool(np.count_nonzero(self.balls.radius))

    def total(self) -> arb:
        if not self:
            return arb(0)
        middle, radius = self.balls.middle, self.balls.radius
        relative = len(middle) * UNIT_ROUNDOFF
        error = float((radius.sum() + relative * abs(middle).sum()) * second_order(relative))
        if not np.isfinite(error):
            return arb("nan")
        return arb(float(middle.sum()), error) * arb(2) ** self.exponent

    def times(self, factor: fmpq) -> ScaledBalls:
        if factor == 1:
            return self
        middle, exponent = scaled_floats([factor])
        return ScaledBalls.of(self.balls * _ball(middle), self.support & bool(factor), self.exponent + exponent)

    def without(self, other: ScaledBalls) -> ScaledBalls:
        return ScaledBalls.of(self.balls, self.support & ~other.support, self.exponent) if other else self

    def __add__(self, other: ScaledBalls) -> ScaledBalls:
        if not (self and other):
            return self or other
        exponent = max(self.exponent, other.exponent)
        mine, theirs = _shifted(self.balls, self.exponent - exponent), _shifted(other.balls, other.exponent - exponent)
        return ScaledBalls.of(mine + theirs, self.support | other.support, exponent)

    def __mul__(self, other: ScaledBalls) -> ScaledBalls:
        if not (self and other):
            return other if self else self
        return ScaledBalls.of(self.balls * other.balls, self.support & other.support, self.exponent + other.exponent)

    def __truediv__(self, other: ScaledBalls) -> ScaledBalls:
        """Zero wherever either is zero."""
        both = self.support & other.support
        return ScaledBalls.of(self.balls / other.balls.where(both, 1), both, self.exponent - other.exponent)

    def __matmul__(self, matrix: BallMatrix) -> ScaledBalls:
        """A sum of n products errs by at most n roundoffs of the sum of their sizes, in any order."""
        error = matrix.error + matrix.terms * UNIT_ROUNDOFF
        middle, radius = self.balls.middle, self.balls.radius
        radius = matrix.size @ (radius + error * abs(middle)) * second_order(error)
        return ScaledBalls.of(BallArray(matrix.middle @ middle, radius), radius != 0, self.exponent + matrix.exponent)


@dataclass(frozen=True, eq=False)
class BallMatrix:
    """Each true entry is within ``error · size`` of ``middle``, times ``2^exponent``, where ``size`` ≥ |``middle``|.

    Both are SciPy arrays of the transposed matrix, with which a vector's product is quickest.
    """

    middle: csr_array
    size: csr_array
    error: float
    exponent: int

    @classmethod
    def of(
        cls,
        values: Floats,
        places: tuple[NDArray[np.integer], NDArray[np.integer]],
        shape: tuple[int, int],
        error: float,
        exponent: int = 0,
    ) -> BallMatrix:
        """The matrix with these values, none of them truly zero, at the places (rows, columns).

        ``error`` is relative. Where values share a place, it must cover the rounding of their sum too.
        """
        middle = csr_array((values, places[::-1]), shape=shape[::-1])
        size = middle if (values > 0).all() else csr_array((abs(values), places[::-1]), shape=shape[::-1])
        return cls._normalized(middle, size, error, exponent)

    @cached_property
    def terms(self) -> int:
        """The most entries in a column."""
        return int(np.diff(self.size.indptr).max(initial=0))

    def transposed(self) -> BallMatrix:
        middle = self.middle.T.tocsr()
        return BallMatrix(
            middle, middle if self.size is self.middle else self.size.T.tocsr(), self.error, self.exponent
        )

    def __matmul__(self, other: BallMatrix) -> BallMatrix:
        terms = min(int(np.bincount(self.size.indices, minlength=1).max()), other.terms)
        error = self.error + other.error + terms * UNIT_ROUNDOFF
        size = other.size @ self.size
        plain = self.size is self.middle and other.size is other.middle
        middle = size if plain else other.middle @ self.middle
        return self._normalized(middle, size, error * second_order(error), self.exponent + other.exponent)

    @classmethod
    def _normalized(cls, middle: csr_array, size: csr_array, error: float, exponent: int) -> BallMatrix:
        """It takes over the arrays."""
        shift = frexp(size.data.max(initial=0))[1]
        for array in (middle,) if size is middle else (middle, size):
            array.data = np.ldexp(array.data, -shift)
        if size.data.min(initial=1) < _LEAST_SIZE:
            size = size.copy()
            size.data = np.maximum(size.data, _LEAST_SIZE)
        return cls(middle, size, error, exponent + shift)


def second_order(error: float) -> float:
    """The factor by which a bound of first order, made of relative errors that add up to so much, becomes a true one.

    It covers their products, and the few roundings of the bound itself. The sum must be from one roundoff to 1%.
    """
    return 1 + 8 * error


def scaled_floats(values: Collection[fmpq]) -> tuple[Floats, int]:
    """The nearest floats to the values over a power of two that brings the largest near 1, and that exponent."""
    pairs = [(int(value.p), int(value.q)) for value in values]
    exponent = max([p.bit_length() - q.bit_length() for p, q in pairs if p], default=0)
    up, down = max(-exponent, 0), max(exponent, 0)
    return np.array([(p << up) / (q << down) for p, q in pairs], dtype=float), exponent


@lru_cache(4)
def float_arithmetic(states: int) -> Arithmetic:
    """Float balls over so many states. Coefficients stay exact until they enter a matrix, so each is rounded once."""
    return Arithmetic(EXACT.number, partial(_vector, states), partial(_matrix, states))


def _vector(count: int, values: Mapping[int, fmpq]) -> ScaledBalls:
    middle, support = np.zeros(count), np.zeros(count, dtype=bool)
    middle[list(values)], exponent = scaled_floats(values.values())
    support[list(values)] = [bool(value) for value in values.values()]
    return ScaledBalls.of(_ball(middle), support, exponent)


def _matrix(count: int, rows: Rows[fmpq], height: int | None = None, width: int | None = None) -> BallMatrix:
    shape = count if height is None else height, count if width is None else width
    values, exponent = scaled_floats([value for row in rows.values() for value in row.values()])
    places = _indices(i for i, row in rows.items() for _ in row), _indices(j for row in rows.values() for j in row)
    return BallMatrix.of(values, places, shape, UNIT_ROUNDOFF, exponent)


def _indices(indices: Iterable[int]) -> NDArray[np.int64]:
    return np.fromiter(indices, dtype=np.int64)


def _ball(middle: Floats) -> BallArray:
    """Around a correctly rounded float."""
    return BallArray(middle, UNIT_ROUNDOFF * abs(middle))


def _shifted(balls: BallArray, shift: int) -> BallArray:
    """Exact, unless an entry underflows."""
    shift = max(shift, -4000)
    return BallArray(np.ldexp(balls.middle, shift), np.ldexp(balls.radius, shift) + _LEAST_SIZE)
