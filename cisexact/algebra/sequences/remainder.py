"""A remainder is the part of a sequence that has no closed form, but settles geometrically on each residue class."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Protocol

from flint import arb, arb_mat, fmpq, fmpq_mat

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.precision import working_precision


class Source(Hashable, Protocol):
    """The terms of a remainder R. Equal sources have equal terms, so that they cancel in a difference.

    On each residue class modulo ``period`` there is a polynomial c of at most this ``degree`` with
    |R(n) - c(n)| ≤ ``tail`` at n, for every n ≥ 0. The degree is -1 if c is 0.
    """

    @property
    def period(self) -> int: ...
    @property
    def degree(self) -> int: ...
    @property
    def tail(self) -> Tail: ...
    @property
    def reach(self) -> int:
        """The last n for which `ball` is within the budget."""

    def at(self, n: int) -> Exact: ...
    def ball(self, n: int, bits: int) -> arb: ...


@dataclass(frozen=True)
class Tail:
    """Stands for a sequence whose size is at most ``coefficient · rate^n``. The rate is positive."""

    coefficient: fmpq
    rate: fmpq
    owner: Hashable = field(default_factory=object, repr=False)
    """Two sequences with one bound are not the same sequence, and must not cancel."""

    def along(self, step: int, offset: int) -> Tail:
        return Tail(self.coefficient * self.rate**offset, self.rate**step, self.owner)

    def ball(self, n: int) -> arb:
        """A ball about 0 that holds the n-th term, at the working precision."""
        return arb(0, (arb(self.coefficient) * arb(self.rate) ** n).abs_upper())

    def steps_to(self, bits: int) -> int:
        """About where the bound falls below 2^-bits."""
        with working_precision(64):
            steps = (arb(self.coefficient + 1).log() + bits * arb(2).log()) / -arb(self.rate - 1).log1p()
            return int(steps.abs_upper().ceil().abs_upper().unique_fmpz() or 0)


@dataclass(frozen=True)
class EnclosedCoefficient:
    """The coefficient of n^power in the polynomial that a remainder approaches on one residue class."""

    source: Source
    residue: int
    power: int

    def ball(self, bits: int) -> arb:
        """With an error of about 2^-bits, if the budget reaches that far, and otherwise as narrow as it allows."""
        source, count = self.source, self.source.degree + 1
        last = source.tail.steps_to(bits)
        bits += 2 * source.degree * (last + count * source.period).bit_length()  # Interpolation loses these.
        first = max(min(source.tail.steps_to(bits), source.reach - (count + 1) * source.period), 0)
        if (1 - source.tail.rate) * source.reach < 1:  # The longest walk would not gain even two bits.
            first = 0
        first += (self.residue - first) % source.period
        points = [first + k * source.period for k in range(count)]
        with working_precision(bits + 64):
            values = arb_mat([[source.ball(n, bits) + source.tail.ball(n)] for n in points])
            inverse = fmpq_mat([[n**j for j in range(count)] for n in points]).inv()
            return (arb_mat(inverse) * values)[self.power, 0]
