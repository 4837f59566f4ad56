"""A guard wraps a ball (an interval around a number) or a sequence, and allows arithmetic on it and nothing else.

A bound is a function of exact numbers. It can also be run on enclosures, or on whole sequences in T, as long as it
does not branch on them: overlapping balls answer False to every comparison, and the sequence T is not equal to 3.
`Guarded` turns each such question into `NoAnswerError`, so the caller falls back to exact numbers or is undecided.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from flint import arb, fmpq

from cisexact.algebra.numbers.exact import RationalFunction, to_exact
from cisexact.algebra.regions.branches import Assumptions, assume
from cisexact.algebra.sequences.sequence import INDEX, Sequence
from cisexact.errors import NoAnswerError


class Guarded:
    """Wraps ``value``. Operands are exact values, or guarded ones."""

    __slots__ = ("value",)

    def __init__(self, value: arb | Sequence) -> None:
        self.value = value

    def __add__(self, other: object) -> Guarded:
        return _apply(operator.add, self, other)

    def __sub__(self, other: object) -> Guarded:
        return _apply(operator.sub, self, other)

    def __rsub__(self, other: object) -> Guarded:
        return _apply(operator.sub, other, self)

    def __mul__(self, other: object) -> Guarded:
        return self**2 if other is self else _apply(operator.mul, self, other)

    def __truediv__(self, other: object) -> Guarded:
        return _apply(_quotient, self, other)

    def __rtruediv__(self, other: object) -> Guarded:
        return _apply(_quotient, other, self)

    def __pow__(self, other: object) -> Guarded:
        return _apply(_power, self, other)

    def __rpow__(self, other: object) -> Guarded:
        return _apply(_power, other, self)

    def __neg__(self) -> Guarded:
        return Guarded(-self.value)

    def _branch(self, *_: object) -> NoReturn:
        kind = "T" if isinstance(self.value, Sequence) else "an enclosure"
        raise NoAnswerError(f"the bound does more than arithmetic with a value that depends on {kind}")

    __radd__, __rmul__ = __add__, __mul__
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _branch
    __bool__ = __hash__ = __index__ = __float__ = __abs__ = __format__ = __str__ = _branch


def unguarded(value: object) -> Any:
    """The ball or the sequence inside, or else the exact value. A float is a TypeError."""
    return value.value if isinstance(value, Guarded) else to_exact(value)


def unguarded_ball(value: object) -> arb:
    """A guarded ball or an exact number, as a ball."""
    return arb(unguarded(value))


def _apply(operation: Callable[[Any, Any], Any], left: object, right: object) -> Guarded:
    return Guarded(operation(unguarded(left), unguarded(right)))


def _quotient(above: Any, below: Any) -> Any:
    if isinstance(below, arb) and below.contains(0):
        raise NoAnswerError("the enclosure of a divisor holds 0")
    if not isinstance(below, arb):
        _judge_zeros_apart(below.at(1) if isinstance(below, Sequence) else below)
    return above / below


def _judge_zeros_apart(value: object) -> None:
    """A sequence cancels a divisor silently. So it goes on the record of what must not be 0."""
    if isinstance(value, RationalFunction):
        assume(Assumptions((value,)))


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Sequence):
        if exponent is not INDEX:  # It may be negative.
            _judge_zeros_apart(base)
        return base**exponent
    if not isinstance(exponent, fmpq) or exponent.q != 1:
        raise NoAnswerError("an exponent is not known to be a whole number")
    whole = int(exponent.p)
    if whole < 0:
        return _quotient(fmpq(1), _power(base, -exponent))
    if isinstance(base, arb) and base.contains(0) and whole:  # Arb's own power of such a ball is not finite.
        return arb(0, (base.abs_upper() ** whole).upper())
    return base**whole
