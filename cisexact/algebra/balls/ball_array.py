"""A ball array holds floats with proven error bounds: each true value is within ``radius`` of ``middle``.

One operation in binary64 errs by at most 2⁻⁵³ of its result, or by 2⁻¹⁰⁷⁴ if it underflows. The radius is itself
rounded a few times, which `_SLACK` more than covers. Overflow gives inf or nan, and then no comparison is certain.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cisexact.algebra.numbers.array_types import Floats, Mask
from cisexact.algebra.numbers.exact import to_exact, to_fraction

_EPSILON = 2.0**-52
_SLACK = 1 + 2.0**-48
_TINY = 2.0**-500  # Far above the subnormal numbers, which are slow.


class BallArray:
    """Balls, one for each entry of the arrays ``middle`` and ``radius``. They mix with exact numbers."""

    __slots__ = ("middle", "radius")
    __array_ufunc__ = None

    def __init__(self, middle: Floats, radius: Floats) -> None:
        self.middle, self.radius = middle, radius

    @classmethod
    def of(cls, values: Iterable[object]) -> BallArray:
        return _rounded(np.array([_float(value) for value in values]), 0.0)

    def __getitem__(self, index: Mask | NDArray[np.integer] | list[int] | slice) -> BallArray:
        return BallArray(self.middle[index], self.radius[index])

    def where(self, mask: Mask, otherwise: int) -> BallArray:
        return BallArray(np.where(mask, self.middle, otherwise), np.where(mask, self.radius, 0.0))

    def maximum(self, other: BallArray) -> BallArray:
        return BallArray(np.maximum(self.middle, other.middle), np.maximum(self.radius, other.radius))

    def is_positive(self) -> Mask:
        """True only where that is certain."""
        return self.middle > self.radius

    def __add__(self, other: object) -> BallArray:
        other = _ball(other)
        return _rounded(self.middle + other.middle, self.radius + other.radius)

    def __mul__(self, other: object) -> BallArray:
        other = _ball(other)
        radius = abs(self.middle) * other.radius + (abs(other.middle) + other.radius) * self.radius
        return _rounded(self.middle * other.middle, radius)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> BallArray:
        return BallArray(-self.middle, self.radius)

    def __sub__(self, other: object) -> BallArray:
        return self + -_ball(other)

    def __rsub__(self, other: object) -> BallArray:
        return -self + _ball(other)

    def __rtruediv__(self, other: object) -> BallArray:
        size = abs(self.middle)
        clear = size > 2 * self.radius
        return _rounded(1 / self.middle, np.where(clear, 2 * self.radius / size / size, np.inf)) * _ball(other)

    def __truediv__(self, other: object) -> BallArray:
        return self * _ball(other).__rtruediv__(1)

    def __pow__(self, exponent: int) -> BallArray:
        if not isinstance(exponent, int) or exponent < 0:
            return NotImplemented
        if exponent < 2:
            return self if exponent else self * 0 + 1
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half


def _rounded(middle: Floats, radius: Floats | float) -> BallArray:
    return BallArray(middle, (radius + abs(middle) * _EPSILON) * _SLACK + _TINY)


def _ball(value: object) -> BallArray:
    return value if isinstance(value, BallArray) else _rounded(np.array(_float(value)), 0.0)


def _float(value: object) -> float:
    """Correctly rounded."""
    fraction = to_fraction(to_exact(value))
    return float(fraction) if abs(fraction) < 2**1000 else np.nan
