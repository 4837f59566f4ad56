"""`Sequence` is the one type for a function of the horizon. It has arithmetic, terms, a limit, an order and a sign."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from math import prod
from typing import TypeAlias

from flint import arb, fmpq

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, as_number, sign_of, to_exact, total
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.regions.region import Region
from cisexact.algebra.sequences.expansions import Expansion, expansions
from cisexact.algebra.sequences.limits import numeric_limit, parametric_limit
from cisexact.algebra.sequences.orders import Order, orders
from cisexact.algebra.sequences.parts import (
    MAIN,
    Parts,
    Symbol,
    along,
    collected,
    sources_of,
    symbol_parts,
    symbols_of,
    times,
)
from cisexact.algebra.sequences.recurrences.convergence import Tendency
from cisexact.algebra.sequences.recurrences.modes import ball_at
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, UNITY, Recurrent, product_of
from cisexact.algebra.sequences.recurrences.systems import recurrent_of
from cisexact.algebra.sequences.remainder import EnclosedCoefficient, Source, Tail
from cisexact.algebra.sequences.signs import SignPattern, exceptional_terms, sign_pattern
from cisexact.caching import cached_property
from cisexact.errors import NoAnswerError
from cisexact.progress import track

Operand: TypeAlias = "Sequence | Recurrent | Exact | int"

_SEARCHED = 1_000
_SIGN_BITS = (64, 256)


@dataclass(frozen=True)
class Sequence:
    """A sequence u(0), u(1), ... of numbers or formulas: a closed form, and perhaps a bounded remainder.

    Sequences mix with exact values under ``+``, ``-``, ``*`` and whole powers. A divisor must be geometric, and an
    exponent must be linear in n. Whatever is not proved raises `NoAnswerError` with the reason.

    >>> margin = 2**INDEX - INDEX**3
    >>> margin.at(9), margin.first_outside({1}, 2), margin.first_outside({1}, 10), str(margin.limit())
    (-217, 2, None, 'oo')
    """

    parts: Parts

    @classmethod
    def of(cls, value: Operand) -> Sequence:
        if isinstance(value, Sequence):
            return value
        main = value if isinstance(value, Recurrent) else UNITY.scaled(to_exact(value))
        return cls({MAIN: main} if main else {})

    @classmethod
    def of_system(cls, system: LinearSystem) -> Sequence:
        return cls.of(recurrent_of(system))

    @classmethod
    def of_remainder(cls, source: Source) -> Sequence:
        return cls(symbol_parts(source))

    @classmethod
    def geometric(cls, scale: Exact | int, base: Exact | int = ONE, degree: int = 0) -> Sequence:
        """scale · n^degree · base^n."""
        return cls.of(Recurrent.geometric(to_exact(scale), to_exact(base), degree))

    @property
    def is_exact(self) -> bool:
        """Whether it has a closed form, with no remainder."""
        return not sources_of(self.parts)

    @cached_property
    def is_numeric(self) -> bool:
        symbols = (symbol for key, value in self.parts.items() for symbol in (value, *symbols_of(key)))
        return all(symbol.is_numeric for symbol in symbols if isinstance(symbol, Recurrent))

    @property
    def is_zero(self) -> bool:
        """True is a proof. Products that are not multiplied out may hide a zero, which `recurrent` would find."""
        return not self.parts

    @property
    def valid_from(self) -> int:
        """From this n on there are no exceptions to the closed form."""
        return exceptional_terms(self.parts)

    @property
    def most_compared(self) -> int:
        """How many terms may be looked at one by one."""
        return min([budget.COMPARED_TERMS, *(source.reach for source in sources_of(self.parts))])

    def recurrent(self) -> Recurrent:
        """The same sequence with every product multiplied out, which gives its shortest recurrence."""
        return self._multiplied_out

    def at(self, n: int) -> Exact:
        """The exact term, for any n ≥ 0."""
        return total(
            prod((_known(symbol).at(n) ** power for symbol, power in key), start=value.at(n))
            for key, value in self.parts.items()
        )

    def terms(self, count: int) -> list[Exact]:
        """The exact terms for n below ``count``."""
        sums: list[Exact] = [ZERO] * count
        for key, value in self.parts.items():
            columns = [
                one.terms(count) if isinstance(one, Recurrent) else [one.at(n) for n in range(count)]
                for one in map(_known, (value, *symbols_of(key)))
            ]
            sums = [before + prod(row, start=ONE) for before, *row in zip(sums, *columns, strict=True)]
        return sums

    def ball(self, n: int, bits: int = 64) -> arb:
        """A ball around the term. Each part of it is good to about ``bits`` bits; their sum may cancel."""
        found = arb(0)
        with working_precision(bits + 32):
            for key, value in self._numbers.items():
                symbols = map(_known, (value, *symbols_of(key)))
                found += prod(_ball(symbol, n, bits) for symbol in symbols)
        return found

    def sign_at(self, n: int) -> int:
        for bits in _SIGN_BITS:
            if not (value := self.ball(n, bits)).contains(0) or value.is_zero():
                return sign_of(value)
        return sign_of(as_number(self.at(n)))

    def sign(self) -> SignPattern:
        """The signs in the end, and an n from which they are proved."""
        return self._pattern

    def first_outside(self, signs: Container[int], first: int = 1) -> int | None:
        """The least n ≥ ``first`` whose sign is not one of ``signs``. None is a proof that there is no such n."""
        try:
            pattern = self.sign()
        except NoAnswerError:
            if (found := self._search(signs, range(first, first + min(_SEARCHED, self.most_compared)))) is None:
                raise
            return found
        settled, last = max(pattern.start, first), first + self.most_compared
        if (found := self._search(signs, range(first, min(settled, last)))) is not None:
            return found
        if settled > last:
            raise NoAnswerError(f"the signs are proved from {settled:,} on, and were compared only up to {last - 1:,}")
        later = range(settled, settled + pattern.period)
        return next((n for n in later if pattern.signs[n % pattern.period] not in signs), None)

    def order(self) -> tuple[Order, ...]:
        """Θ of the size on each residue class, with the smallest period."""
        return orders(self._numbers)

    def limit(self, region: Region | None = None) -> Tendency:
        """The limit, finite or not. With parameters it comes with the conditions under which it holds in a region."""
        if self.is_numeric:
            return numeric_limit(self.parts)
        assert region is not None, "a limit with parameters needs their region"
        return parametric_limit(self._closed, region)

    def expansions(self) -> tuple[Expansion, ...]:
        """On each residue class: the terms that do not fade, an enclosed constant, and a bound on the rest."""
        return expansions(self._numbers)

    def along(self, step: int, offset: int) -> Sequence:
        """k ↦ u(step · k + offset)."""
        return Sequence(along(self._closed, step, offset))

    def __hash__(self) -> int:
        return hash(frozenset(self.parts.items()))

    def __add__(self, other: Operand) -> Sequence:
        return Sequence(collected([*self.parts.items(), *Sequence.of(other).parts.items()]))

    def __mul__(self, other: Operand) -> Sequence:
        return Sequence(times(self.parts, Sequence.of(other).parts))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Sequence:
        return self * -1

    def __sub__(self, other: Operand) -> Sequence:
        return self + -Sequence.of(other)

    def __rsub__(self, other: Exact | int) -> Sequence:  # type: ignore[misc]  # A formula declines a sequence.
        return -self + other

    def __truediv__(self, other: Operand) -> Sequence:
        return self * Sequence.of(other)._reciprocal()

    def __rtruediv__(self, other: Operand) -> Sequence:
        return self._reciprocal() * other

    def __pow__(self, exponent: object) -> Sequence:
        whole = int(exponent.p) if isinstance(exponent, fmpq) and exponent.q == 1 else exponent
        if not isinstance(whole, int) or abs(whole) > budget.SEQUENCE_POWER:
            raise NoAnswerError(
                f"a quantity that depends on T can be raised only to whole powers up to {budget.SEQUENCE_POWER}"
            )
        return prod([self if whole >= 0 else self._reciprocal()] * abs(whole), start=Sequence.of(1))

    def __rpow__(self, base: Exact | int) -> Sequence:
        """base^(an + b)."""
        offset, slope = self.at(0), self.at(1) - self.at(0)
        a, b = (
            int(v.p) if isinstance(v, fmpq) and v.q == 1 and abs(v) <= budget.SEQUENCE_POWER else None
            for v in (slope, offset)
        )
        if a is None or b is None or self != INDEX * a + b or (not base and min(a, b) < 0):
            raise NoAnswerError("an exponent that depends on T must be a·T + b, with small whole a and b")
        return Sequence.geometric(to_exact(base) ** b, to_exact(base) ** a)

    def _reciprocal(self) -> Sequence:
        main = self.parts.get(MAIN, NOTHING)
        if len(self.parts) != 1 or main.order != 1 or main.valid_from:
            raise NoAnswerError("a divisor must be a constant or a power such as 2^T. Multiply both sides by any other")
        return Sequence.geometric(1 / main.numerator[0], -1 / main.annihilator[0])

    def _search(self, signs: Container[int], span: range) -> int | None:
        return next((n for n in track(span, "Comparing horizons") if self.sign_at(n) not in signs), None)

    @cached_property
    def _pattern(self) -> SignPattern:
        return sign_pattern(self._numbers)

    @cached_property
    def _multiplied_out(self) -> Recurrent:
        terms = (
            [one for one in symbols_of(key) if isinstance(one, Recurrent)] + [v] for key, v in self._closed.items()
        )
        return sum(map(product_of, terms), NOTHING)

    @property
    def _numbers(self) -> Parts:
        if not self.is_numeric:
            raise NoAnswerError("the sequence has free parameters; its size and sign are decided only for numbers")
        return self.parts

    @property
    def _closed(self) -> Parts:
        if not self.is_exact:
            raise NoAnswerError("it has no closed form, only an expansion with a bounded remainder")
        return self.parts


INDEX = Sequence.geometric(ONE, degree=1)
"""The sequence n itself."""


def _known(symbol: Symbol) -> Recurrent | Source:
    assert not isinstance(symbol, EnclosedCoefficient | Tail), "these stand in only while a sign or a limit is sought"
    return symbol


def _ball(symbol: Recurrent | Source, n: int, bits: int) -> arb:
    if isinstance(symbol, Recurrent):
        return ball_at(symbol, n, bits)
    if n <= symbol.reach:
        return symbol.ball(n, bits)
    constants = (EnclosedCoefficient(symbol, n % symbol.period, power) for power in range(symbol.degree + 1))
    return sum((one.ball(bits) * n**one.power for one in constants), symbol.tail.ball(n))
