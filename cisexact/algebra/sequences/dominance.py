"""A sequence is split into residue classes, on each of which it is 0 or one positive root outgrows all the others.

Balls only suggest a period. The terms along it are then found exactly, so a wrong suggestion costs only time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import lcm, prod
from typing import NamedTuple, TypeVar

from flint import acb, arb

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, bit_size
from cisexact.algebra.numbers.polynomials import Irreducible
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import complex_roots, precisions
from cisexact.algebra.sequences.parts import (
    Parts,
    SymbolProduct,
    along,
    multiplied_out,
    product_from,
    sources_of,
    symbol_parts,
    symbols_of,
    with_remainders_as,
)
from cisexact.algebra.sequences.recurrences.modes import root_radius, shares
from cisexact.algebra.sequences.recurrences.recurrent import UNITY, Recurrent
from cisexact.algebra.sequences.remainder import EnclosedCoefficient, Source, Tail
from cisexact.caching import cached_property
from cisexact.errors import LimitError, NoAnswerError
from cisexact.progress import track

_BITS = 64
_TIE_BITS = 1024
"""Moduli that agree to this many bits, and to four times the size of their polynomials' numbers, count as tied."""
_CONSTANT_BITS = (8, 64, 200)
"""The precisions at which a leading coefficient that is only enclosed is tested against 0."""

Value = TypeVar("Value")


class Root(NamedTuple):
    """A root of a factor, by its place in `complex_roots`."""

    factor: Irreducible
    place: int

    def ball(self, bits: int) -> acb:
        return complex_roots(self.factor, bits)[self.place]


@dataclass(frozen=True)
class Subsequence:
    """``parts`` is k ↦ u(step · k + offset). It is 0 in the end if ``dominant`` is None.

    Otherwise ``dominant`` is positive, and above the modulus of every other root, those of products and tails included.
    """

    step: int
    offset: int
    parts: Parts
    dominant: Root | None

    @cached_property
    def rate(self) -> Algebraic:
        """The growth for each unit of n, not of k."""
        return Algebraic.of(0) if self.dominant is None else Algebraic(*self.dominant).root(self.step)

    @cached_property
    def degree(self) -> int:
        """The highest power of k beside the dominant root, or -1 if it has no term."""
        return max(self._multiplicities.values(), default=0) - 1

    @property
    def leaders(self) -> Parts:
        """The parts that share the leading term. Any beside the main one have enclosed constants."""
        return {key: self.parts[key] for key, power in self._multiplicities.items() if power > max(self.degree, 0)}

    def leading_ball(self, bits: int) -> arb:
        """The coefficient of k^degree · dominant^k."""
        found = arb(0)
        with working_precision(bits + 64):
            for key, value in self.leaders.items():
                (share,) = (one for one in shares(value, max(bits, _BITS)) if one[:2] == self.dominant)
                found += share.weights[-1].real * constants_ball(key, bits)
        return found

    @property
    def sign(self) -> int:
        return 0 if self.dominant is None else 1 if self.leading_ball(self.sign_bits) > 0 else -1

    @cached_property
    def sign_bits(self) -> int:
        """A precision at which the leading coefficient is clear of 0."""
        for bits in _CONSTANT_BITS:
            if (ball := self.leading_ball(bits)).rel_accuracy_bits() > 4:
                return bits
        if not ball.contains(0):
            return bits
        raise NoAnswerError(f"the leading coefficient has no closed form, and its enclosure {ball.str(3)} holds 0")

    @cached_property
    def _multiplicities(self) -> dict[SymbolProduct, int]:
        if self.dominant is None:
            return {}
        return {key: value.powers.get(self.dominant.factor, 0) for key, value in self.parts.items() if is_explicit(key)}


def branches(parts: Parts, *, at_least_one: bool = False) -> list[Subsequence]:
    """Each n belongs to exactly one. With ``at_least_one``, terms that tend to 0 are not told apart."""
    period = checked_period(lcm(*(source.period for source in sources_of(parts))))
    try:
        classes = (along(on_residue_class(parts, residue), period, residue) for residue in range(period))
        return [branch for residue, one in enumerate(classes) for branch in _split(one, period, residue, at_least_one)]
    except LimitError as error:
        raise NoAnswerError(f"the squared mean may cancel the leading terms, and to multiply it out {error}") from None


def on_residue_class(parts: Parts, residue: int) -> Parts:
    """The sequence on one class of its remainders' period, with enclosed constants and a tail in place of each."""
    return with_remainders_as(parts, partial(_settled, residue))


def is_explicit(key: SymbolProduct) -> bool:
    """Whether the product is a constant, so that the roots of its coefficient are those of the term."""
    return all(isinstance(symbol, EnclosedCoefficient) for symbol, _ in key)


def constants_ball(key: SymbolProduct, bits: int) -> arb:
    """The product of the enclosed constants in it, at the working precision."""
    return prod(
        (symbol.ball(bits) for symbol in symbols_of(key) if isinstance(symbol, EnclosedCoefficient)), start=arb(1)
    )


def term_radius(key: SymbolProduct, coefficient: Recurrent, bits: int) -> arb:
    """A bound on the rate at which one term grows."""
    with working_precision(bits):
        found = arb(1)
        for symbol in (coefficient, *symbols_of(key)):
            if isinstance(symbol, Recurrent):
                found *= root_radius([factor for factor, _ in symbol.factors], bits)
            elif isinstance(symbol, Tail):
                found *= symbol.rate
        return found


def by_residue(found: Sequence[Subsequence], values: Sequence[Value]) -> tuple[Value, ...]:
    """One value for each branch, laid out over their smallest period."""
    period = checked_period(lcm(*(branch.step for branch in found)))
    places = {n: i for i, branch in enumerate(found) for n in range(branch.offset, period, branch.step)}
    return shortest_period([values[places[n]] for n in range(period)])


def shortest_period(cycle: Sequence[Value]) -> tuple[Value, ...]:
    items = tuple(cycle)
    return next(items[:p] for p in range(1, len(items) + 1) if len(items) % p == 0 and items[p:] == items[:-p])


def _settled(residue: int, symbol: Source) -> Parts:
    constants = (EnclosedCoefficient(symbol, residue % symbol.period, power) for power in range(symbol.degree + 1))
    polynomial = {product_from([one]): Recurrent.geometric(ONE, degree=one.power) for one in constants}
    return {**polynomial, **symbol_parts(symbol.tail)}


def _split(parts: Parts, step: int, offset: int, at_least_one: bool) -> Iterator[Subsequence]:
    while True:
        explicit = [value for key, value in parts.items() if is_explicit(key)] + [UNITY] * at_least_one
        factors = list(dict.fromkeys(factor for value in explicit for factor, _ in value.factors))
        if (rival := _rival(parts, factors)) is None:
            break
        if any(isinstance(symbol, Tail) for symbol, _ in rival):
            raise NoAnswerError("the leading terms cancel, and what is left has no closed form and is only bounded")
        parts = multiplied_out(parts, rival)
    outcome = _dominant_or_period(factors) if factors else None
    if not isinstance(outcome, int):
        yield Subsequence(step, offset, parts, outcome)
        return
    longer = checked_period(step * outcome)
    for residue in track(range(outcome), "Residue classes", outcome):
        yield from _split(along(parts, outcome, residue), longer, offset + step * residue, at_least_one)


def _rival(parts: Parts, factors: Sequence[Irreducible]) -> SymbolProduct | None:
    """The fastest product that is not proved to grow more slowly than the largest root of the factors."""
    hidden = {key: value for key, value in parts.items() if not is_explicit(key) and value.factors}
    for bits in (_BITS, _TIE_BITS):
        with working_precision(bits):
            top = root_radius(factors, bits) if hidden else arb(0)
            sizes = {key: term_radius(key, value, bits).upper() for key, value in hidden.items()}
        if not (rivals := [key for key, size in sizes.items() if not size < top]):
            return None
        if exact := [key for key in rivals if not any(isinstance(symbol, Tail) for symbol, _ in key)]:
            return max(exact, key=sizes.__getitem__)
    return rivals[0]


def _dominant_or_period(factors: Sequence[Irreducible]) -> Root | int:
    contenders = [Root(factor, place) for factor in factors for place in range(len(factor) - 1)]
    most = max(_TIE_BITS, 4 * max(bit_size(value) for factor in factors for value in factor))
    for bits in precisions(_BITS):
        with working_precision(bits):
            balls = [root.ball(bits) for root in contenders]
            floor = max(abs(ball).lower() for ball in balls)
            kept = [(root, ball) for root, ball in zip(contenders, balls, strict=True) if not abs(ball) < floor]
            contenders, orders = [root for root, _ in kept], [_order(ball) for _, ball in kept]
        if orders == [1]:
            return contenders[0]
        if bits == _BITS:  # A near tie should not be taken for a period so soon.
            continue
        if (period := lcm(*filter(None, orders))) > 1:
            return period
        if not any(orders) or bits >= most:
            break
    if all(orders):
        raise NoAnswerError(f"the two largest roots of the recurrence agree to about {bits:,} bits")
    raise NoAnswerError(
        "the largest roots of the recurrence include complex ones whose angle is no fraction of a turn with a "
        f"denominator up to {budget.PERIOD:,}, so no single term is proved to dominate"
    )


def _order(root: acb) -> int | None:
    """The least power that seems to be positive. It is 1 or 2 only for a root that is proved real."""
    if root.imag.is_zero():
        return 1 if root.real > 0 else 2
    turn = root.arg() / (2 * arb.pi())
    order = next((q for q in range(1, budget.PERIOD + 1) if (turn * q).contains_integer()), 0)
    return order if order > 2 else None


def checked_period(period: int) -> int:
    if period > budget.PERIOD:
        raise NoAnswerError(f"the leading terms may have period {period:,}, and the limit is {budget.PERIOD:,}")
    return period
