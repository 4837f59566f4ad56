"""Vectors of floats with proven error bounds and a shared exponent, so that they pass 10^308 and stay certified."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from cisexact.algebra.balls.ball_array import BallArray

UNIT_ROUNDOFF = 2.0**-53
_UNDERFLOW = 2.0**-900  # More than can be lost to underflow in any one entry.


class ScaledBalls(NamedTuple):
    """``balls · 2^exponent``."""

    balls: BallArray
    exponent: int = 0

    def normalized(self) -> ScaledBalls:
        """With its largest entry near 1."""
        shift = int(np.frexp((abs(self.balls.middle) + self.balls.radius).max())[1])
        return ScaledBalls(_shifted(self.balls, -shift), self.exponent + shift)

    def times(self, other: ScaledBalls) -> ScaledBalls:
        return ScaledBalls(self.balls * other.balls, self.exponent + other.exponent).normalized()

    def masked(self, mask: Any) -> ScaledBalls:
        """Exactly 0 outside the mask."""
        return ScaledBalls(self.balls.where(mask, 0), self.exponent).normalized()

    def total(self) -> arb:
        middle, radius = self.balls.middle, self.balls.radius
        slack = 2 * (len(middle) + 2) * UNIT_ROUNDOFF
        error = float((radius.sum() + slack * abs(middle).sum()) * (1 + slack))
        return arb(float(middle.sum()), error) * arb(2) ** self.exponent


class BallMatrix(NamedTuple):
    """Each true entry is within ``error · size`` of ``middle``, where ``size`` ≥ |``middle``|. Both are SciPy
    arrays."""

    middle: Any
    size: Any
    error: float

    def apply(self, vector: ScaledBalls) -> ScaledBalls:
        """A sum of n products errs by at most n roundoffs of the sum of their sizes, in any order."""
        error = 1.01 * (self.error + (int(np.diff(self.size.indptr).max()) + 2) * UNIT_ROUNDOFF)
        middle, radius = vector.balls.middle, vector.balls.radius
        spread = self.size @ (radius + error * abs(middle)) * (1 + 4 * error) + _UNDERFLOW
        return ScaledBalls(BallArray(self.middle @ middle, spread), vector.exponent)


def added(vectors: Sequence[ScaledBalls]) -> ScaledBalls:
    exponent = max(vector.exponent for vector in vectors)
    first, *others = (_shifted(vector.balls, vector.exponent - exponent) for vector in vectors)
    return ScaledBalls(sum(others, first), exponent)


def _shifted(balls: BallArray, shift: int) -> BallArray:
    """Exact, unless an entry underflows."""
    shift, empty = max(shift, -4000), (balls.middle == 0) & (balls.radius == 0)
    return BallArray(np.ldexp(balls.middle, shift), np.ldexp(balls.radius, shift) + np.where(empty, 0, _UNDERFLOW))
