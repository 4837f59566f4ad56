"""An exact value that is slow to compute, and that no verdict needs, is computed only when someone reads it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from flint import fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import bit_size
from cisexact.algebra.regions.intervals import simplest_between
from cisexact.errors import LimitError, NoAnswerError

Value = TypeVar("Value")


@dataclass(frozen=True, repr=False)
class DeferredFraction(Enclosure):
    """An enclosure of a fraction. ``find(None)`` computes the fraction, and ``find(digits)`` a closer enclosure."""

    find: Callable[[int | None], object] = field(compare=False)

    def may_be_short(self, bits: int) -> bool:
        """False only if the fraction is proved to take more than so many bits."""
        with suppress(LimitError, NoAnswerError):
            if isinstance(closer := self.find(bits // 3), Enclosure) and 0 not in closer:
                if abs(closer.lower.exponent) > bits:
                    return False
                low, high = (end.significand * fmpq(10) ** end.exponent for end in (closer.lower, closer.upper))
                inside = [simplest_between(Algebraic.of(low), Algebraic.of(high))] if low < high else []
                return min(map(bit_size, (low, high, *inside))) <= bits
        return True


def deferred(value: Value, find: Callable[[int | None], object]) -> Value | DeferredFraction:
    """The value, which if it is an enclosure can later be made exact by ``find``."""
    return DeferredFraction(value.lower, value.upper, find) if isinstance(value, Enclosure) else value


def resolved(value: Value) -> Value | fmpq | Enclosure:
    """The exact value in place of a deferred one. It stays an enclosure if the work would pass a limit.

    It also does if a user's function no longer gives the value that was judged, as one made in a loop may not.
    """
    if not isinstance(value, DeferredFraction):
        return value
    with suppress(LimitError):
        if isinstance(found := value.find(None), fmpq) and found in value:
            return found
    return Enclosure(value.lower, value.upper)
