"""This module estimates how long the integers or polynomials of a computation are after n steps.

These are predictions, in floats. They choose a kernel or refuse, and never enter a result.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, lgamma, log2, prod

from flint import fmpz

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral, Scaling
from cisexact.algebra.linear.powers.recurrence import GeneratingFunction, graeffe

_HUGE = 1e30  # past every limit, and far from overflow


@dataclass(frozen=True)
class Extent:
    """The bits of a polynomial's coefficients, and the ranges that its exponents lie in.

    The ranges are those of each parameter, and lastly of the total degree. An integer has none.
    """

    bits: float
    spans: tuple[float, ...] = ()

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(self.bits + other.bits, tuple(a + b for a, b in zip(self.spans, other.spans, strict=True)))

    def __mul__(self, factor: float) -> "Extent":
        return Extent(self.bits * factor, tuple(span * factor for span in self.spans))

    @property
    def monomials(self) -> float:
        """The lesser of the counts in a box and in its slab between two total degrees."""
        if not self.spans:
            return 1
        *spans, slab = self.spans
        box = min(prod(span + 1 for span in spans), _HUGE)
        return min(box, box / (max(spans) + 1) * (slab + 1) if box < _HUGE else box)


@dataclass(frozen=True)
class Sizes:
    """The numerator of term n has about the extent ``first + n · step``, and likewise the denominator."""

    first: Extent
    step: Extent
    scaling: Scaling
    step_monomials: int  # how many different monomials a step can multiply by; 0 if not known
    first_monomials: int

    def bits(self, n: float) -> float:
        """In one coefficient of the numerator."""
        return self.first.bits + self.step.bits * n

    def monomials(self, n: float) -> float:
        count = (self.first + self.step * n).monomials
        if self.step_monomials:
            count = min(count, self.first_monomials * _multisets(self.step_monomials, n))
        return count

    def size(self, n: float) -> float:
        """Bits in the whole numerator."""
        return self.monomials(n) * self.bits(n)

    def result_size(self, n: float) -> float:
        below = _extent([self.scaling.divisor], self.scaling) + _extent([self.scaling.base], self.scaling) * n
        return self.size(n) + below.monomials * below.bits


def system_growth(system: ClearedSystem) -> Sizes:
    scaling = system.scaling
    start, output = ([value for _, value in vector] for vector in (system.start, system.output))
    first = _extent(start, scaling) + _extent(output, scaling)
    if not scaling.names:
        factors, sample = system.factors or [1] * system.size, range(0, system.size, system.size // 16 + 1)
        rates = [_log2(factors[i] * sum([abs(x) for _, x in system.short_rows[i]])) for i in sample]
        # One heavy row, such as that of a running total, says little about the rate.
        heavy = system.longest - 2 - log2(system.size + 1)
        return Sizes(first, Extent(max([*rates, heavy, 0])), scaling, 1, 1)
    entries = [value for row in system.rows for _, value in row]
    rate = max([_log2(sum(_norm(value) for _, value in row)) for row in system.rows], default=0)
    step = Extent(rate, _extent(entries, scaling).spans)
    return Sizes(first, step, scaling, len(_exponents(entries)), len(_exponents(start)) * len(_exponents(output)))


def recurrence_growth(recurrence: GeneratingFunction, n: int) -> Sizes:
    """Reads the largest root from the coefficients, after squaring the roots as often as is cheap.

    Roots of unity stay cheap for ever, so a polynomial or periodic sequence gets a rate of next to nothing.
    """
    scaling, below, squarings = recurrence.scaling, recurrence.below, 0
    while squarings < n.bit_length() and _is_short(below, scaling):
        below, squarings = graeffe(below), squarings + 1
    rate = max([_log2(_norm(value)) / i for i, value in enumerate(below) if i], default=0) * 2.0**-squarings
    slopes = [
        [power / i for power in powers]
        for i, value in enumerate(recurrence.below)
        if i
        for powers in _exponents([value])
    ]
    repeated = Extent(min(len(below), 8) * n.bit_length(), _spans([], scaling))  # from roots that are repeated
    return Sizes(_extent(recurrence.above, scaling) + repeated, Extent(rate, _spans(slopes, scaling)), scaling, 0, 0)


def _is_short(polynomial: Sequence[Integral], scaling: Scaling) -> bool:
    monomials = sum(map(len, polynomial)) if scaling.names else len(polynomial)
    return monomials * max(_log2(_norm(value)) for value in polynomial) < 2e4 + 2 * len(polynomial) ** 2


def _extent(values: Sequence[Integral], scaling: Scaling) -> Extent:
    return Extent(_log2(sum(map(_norm, values))), _spans(_exponents(values), scaling))


def _spans(exponents: Iterable[Sequence[float]], scaling: Scaling) -> tuple[float, ...]:
    if not scaling.names:
        return ()
    points = [(*powers, sum(powers)) for powers in exponents] or [(0,) * (len(scaling.names) + 1)]
    return tuple(max(powers) - min(powers) for powers in zip(*points, strict=True))


def _exponents(values: Iterable[Integral]) -> set[tuple[int, ...]]:
    return {tuple(map(int, powers)) for value in values if not isinstance(value, fmpz) for powers in value.monoms()}


def _norm(value: Integral) -> fmpz:
    return abs(value) if isinstance(value, fmpz) else sum(map(abs, value.coeffs()), fmpz(0))


def _log2(value: int | fmpz) -> float:
    return log2(max(int(value), 1))


def _multisets(kinds: int, size: float) -> float:
    if size > 1e9:
        return 1 if kinds == 1 else _HUGE
    return exp(min(lgamma(size + kinds) - lgamma(size + 1) - lgamma(kinds), 69))
