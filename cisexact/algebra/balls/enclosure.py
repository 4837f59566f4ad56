"""An enclosure holds a real number between certified decimal bounds, whose exponents may be of any size."""

from __future__ import annotations

from dataclasses import dataclass
from functools import total_ordering
from math import inf

from flint import arb, ctx, fmpq, fmpz

from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import ZERO, Exact, as_number, to_exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.errors import NoAnswerError

DIGITS = 15
GUARD_DIGITS = 2
"""Bounds keep this many more digits than are asked for, so that rounding them outward costs none of those."""


@total_ordering
@dataclass(frozen=True)
class DecimalBound:
    """``significand · 10^exponent``, with 1 ≤ |significand| < 10 unless both are 0. The power is never expanded."""

    significand: fmpq
    exponent: int

    @classmethod
    def of(cls, value: fmpq, exponent: int = 0) -> DecimalBound:
        """``value · 10^exponent``."""
        if not value:
            return cls(ZERO, 0)
        shift = int(value.p.bit_length() - value.q.bit_length()) * 301_029_995_664 // 10**12 - 1  # log10(2); too low
        value /= fmpq(10) ** shift
        while abs(value) < 1:
            value, shift = value * 10, shift - 1
        while abs(value) >= 10:
            value, shift = value / 10, shift + 1
        return cls(value, exponent + shift)

    def rounded(self, digits: int, *, up: bool) -> DecimalBound:
        scaled = self.significand * fmpz(10) ** (digits - 1)
        return DecimalBound.of(fmpq(scaled.ceil() if up else scaled.floor()), self.exponent - digits + 1)

    def ball(self) -> arb:
        return arb(self.significand) * arb(10) ** fmpz(self.exponent)

    def __lt__(self, other: DecimalBound) -> bool:
        if self.significand * other.significand <= 0 or self.exponent == other.exponent:
            return bool(self.significand < other.significand)
        return (self.exponent < other.exponent) == bool(self.significand > 0)

    def __repr__(self) -> str:
        """Users see this for ``Enclosure.lower`` and ``upper``, so it does not follow the name of the class."""
        return f"Bound(significand={self.significand!r}, exponent={self.exponent})"

    def __str__(self) -> str:
        """Every digit of a bound that has been `rounded`."""
        digits = int(self.significand.q.bit_length()) + 1  # A denominator 2^a 5^b needs max(a, b) places.
        if -4 <= self.exponent <= DIGITS:
            return decimal_text(self.significand * fmpq(10) ** self.exponent, digits + DIGITS + 1)
        return f"{decimal_text(self.significand, digits)}e{'-' if self.exponent < 0 else '+'}{abs(self.exponent):02d}"


@dataclass(frozen=True, repr=False)
class Enclosure:
    """A closed interval that is proved to hold a number. ``a < b`` means that all of ``a`` is below all of ``b``.

    Attributes
    ----------
    lower, upper : DecimalBound
        Decimals that were rounded outward. ``str`` gives every digit, and the exponent may pass the range of a float.

    Examples
    --------
    >>> import cisexact as cx
    >>> from fractions import Fraction
    >>> variance = cx.variance("counterexample-a", "PDIS", arithmetic="interval")
    >>> Fraction(153, 625) in variance, variance.digits >= 15
    (True, True)
    """

    lower: DecimalBound
    upper: DecimalBound

    @classmethod
    def from_ball(cls, ball: arb, digits: int = DIGITS) -> Enclosure:
        """The ball, rounded outward. That keeps ``digits`` digits, if the ball has a few more."""
        if not ball.is_finite():
            raise NoAnswerError("the interval has no finite bounds")
        middle, radius, exponent = ball.mid_rad_10exp(digits + GUARD_DIGITS + 5)
        lower, upper = (DecimalBound.of(fmpq(end), int(exponent)) for end in (middle - radius, middle + radius))
        return cls._outward(lower, upper, digits)

    @classmethod
    def exact(cls, value: Exact | int, digits: int = DIGITS) -> Enclosure:
        """An enclosure of a fraction, with at least ``digits`` digits. A short decimal gives a single point."""
        point = DecimalBound.of(as_number(to_exact(value)))
        return cls._outward(point, point, digits)

    @classmethod
    def _outward(cls, lower: DecimalBound, upper: DecimalBound, digits: int) -> Enclosure:
        return cls(lower.rounded(digits + GUARD_DIGITS, up=False), upper.rounded(digits + GUARD_DIGITS, up=True))

    @property
    def is_point(self) -> bool:
        return self.lower == self.upper

    @property
    def digits(self) -> int | float:
        """The largest d with ``upper - lower ≤ 10^-d |x|`` for every x inside; at least 0, and ``inf`` for a point."""
        if self.is_point:
            return inf
        gap = self.upper.exponent - self.lower.exponent
        if self.lower.significand * self.upper.significand <= 0 or abs(gap) > 1:
            return 0
        low, high = self.lower.significand, self.upper.significand * fmpq(10) ** gap
        return max(DecimalBound.of(min(abs(low), abs(high)) / (high - low)).exponent, 0)

    def ball(self) -> arb:
        """A ball that holds the whole interval, and is hardly wider at any working precision."""
        bits = max(int(end.significand.q.bit_length()) + end.exponent.bit_length() for end in (self.lower, self.upper))
        with working_precision(max(ctx.prec, 4 * bits + 128)):
            return self.lower.ball().union(self.upper.ball())

    def nonnegative(self) -> Enclosure:
        """The part from 0 up, for a number that is known not to be negative."""
        return Enclosure(max(self.lower, DecimalBound.of(ZERO)), self.upper)

    def __contains__(self, value: object) -> bool:
        """For an integer, a fraction or another enclosure. A float is a TypeError."""
        if isinstance(value, Enclosure):
            return self.lower <= value.lower and value.upper <= self.upper
        return self.lower <= DecimalBound.of(as_number(to_exact(value))) <= self.upper

    def __lt__(self, other: Enclosure) -> bool:
        return self.upper < other.lower

    def to_dict(self) -> dict[str, str]:
        """Its JSON fields, ``lower`` and ``upper``."""
        return {"lower": str(self.lower), "upper": str(self.upper)}

    def __repr__(self) -> str:
        return f"enclosure [{self.lower}, {self.upper}]"
