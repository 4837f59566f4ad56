"""This module gives explicit bounds on the size of a sequence of numbers, which hold for every n ≥ 0.

docs/methods/expansions.md proves each of them.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from math import factorial, lcm
from operator import add, mul

from flint import arb, arb_poly, fmpq

from cisexact import budget
from cisexact.algebra.numbers.polynomials import Irreducible, rational_polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.algebra.sequences.dominance import branches, term_radius
from cisexact.algebra.sequences.parts import MAIN, Parts, Symbol, symbols_of
from cisexact.algebra.sequences.recurrences.modes import as_ball, ball_at
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.remainder import EnclosedCoefficient, Tail
from cisexact.algebra.sequences.signs import WEIGHT_BITS, Decay, term_sizes, threshold
from cisexact.errors import NoAnswerError

BITS = WEIGHT_BITS
_LEAST_RADIUS = fmpq(1, 2**24)  # It stands in for 0, where a sequence has only exceptional terms.


@dataclass(frozen=True)
class Majorant:
    """|u(n)| ≤ ``sizes(n) · radius^n``. The radius is exact and positive, and no size is negative."""

    sizes: arb_poly
    radius: arb

    def __add__(self, other: Majorant) -> Majorant:
        with working_precision(BITS):
            return Majorant(self.sizes + other.sizes, self.radius.max(other.radius).upper())

    def __mul__(self, other: Majorant) -> Majorant:
        with working_precision(BITS):
            return Majorant(self.sizes * other.sizes, (self.radius * other.radius).upper())

    def scaled(self, scale: fmpq) -> Majorant:
        with working_precision(BITS):
            return Majorant(self.sizes * arb(abs(scale)), self.radius)

    def on_class(self, step: int, offset: int) -> Majorant:
        """From a bound in k to a bound in n = step · k + offset, which is at least k."""
        with working_precision(BITS):
            radius = self.radius.root(step).upper()
            return Majorant(self.sizes * radius**-offset, radius)

    def coefficient(self, rate: fmpq) -> arb:
        """C with |u(n)| ≤ C · rate^n, for a rate above the radius."""
        with working_precision(2 * BITS):
            speed = (rate / self.radius).log()
            return sum((Decay(size, j, speed).bound_from(0) for j, size in enumerate(self.sizes.coeffs())), arb(0))

    def tail(self) -> Tail:
        rate = _rate_above(self.radius, fmpq(1, 8))
        return Tail(_rounded_up(self.coefficient(rate)), rate)


def majorant(parts: Parts) -> Majorant:
    terms = (reduce(mul, map(_symbol_majorant, (value, *symbols_of(key)))) for key, value in parts.items())
    return summed(terms)


def summed(majorants: Iterable[Majorant]) -> Majorant:
    with working_precision(BITS):
        return reduce(add, majorants, Majorant(arb_poly([]), arb(_LEAST_RADIUS)))


def reciprocal_majorant(sequence: Recurrent) -> Majorant:
    """Of 1/u(n) wherever u(n) is not 0, for a sequence that is never negative and needs no split by residue."""
    branch, *others = branches({MAIN: sequence})
    if others:
        raise NoAnswerError("no one root is proved to lead the probability of a state")
    first = max(sequence.valid_from, threshold(branch, fmpq(1, 2)))
    budget.at_most(
        first, budget.COMPARED_TERMS, "steps", "the expansion of a chain that mixes so slowly", "give a horizon"
    )
    with working_precision(BITS):
        rate, size = arb(1), arb(0)
        if branch.dominant is not None:
            rate, size = branch.dominant.ball(BITS).real.lower(), 2 / branch.leading_ball(BITS)
        for n in range(first):
            if not (value := ball_at(sequence, n, 64)).rel_accuracy_bits() > 8:
                value = as_ball(sequence.at(n))
            size = size if value.is_zero() else size.max(rate**n / value)
        return Majorant(arb_poly([size.abs_upper()]), (1 / rate).upper())


def unit_order(factor: Irreducible) -> int:
    """The order of the factor's roots if they are roots of unity, and otherwise 0."""
    whole = rational_polynomial(factor)
    return int(whole.numer().is_cyclotomic()) if whole.denom() == 1 else 0


def periodic_part(sequence: Recurrent) -> tuple[Recurrent, int]:
    """The terms whose roots are roots of unity, and a period on whose classes they are a polynomial."""
    orders = {factor: order for factor, _ in sequence.factors if (order := unit_order(factor))}
    return sequence.part(orders), lcm(*orders.values())


def convolution_tail(pairs: Iterable[tuple[Majorant, Recurrent]]) -> tuple[Tail, int, int]:
    """How R(n) = Σ φ(t) h(n - 1 - t), summed over t < n and over the pairs, settles: its tail, period and degree.

    Each pair is a majorant of φ, and h. With P the periodic part of h, R(n) approaches Σ φ(t) P(n - 1 - t) over all t.
    """
    split = []
    for force, response in pairs:
        periodic, period = periodic_part(response)
        split.append((force, periodic, period, majorant({MAIN: response - periodic} if response != periodic else {})))
    largest = summed(bound for force, _, _, fading in split for bound in (force, fading)).radius
    slower, rate = _rate_above(largest, fmpq(1, 16)), _rate_above(largest, fmpq(1, 8))
    coefficient = arb(0)
    with working_precision(BITS):
        for force, periodic, _, fading in split:
            so_far = fading.coefficient(rate) / (rate - slower)
            sizes = enumerate(term_sizes(MAIN, periodic, BITS))
            to_come = sum((size * factorial(j) / (1 - slower) ** (j + 1) for j, size in sizes), arb(0))
            coefficient += force.coefficient(slower) * (so_far + to_come)
    degree = max((power for _, periodic, _, _ in split for _, power in periodic.factors), default=0) - 1
    return Tail(_rounded_up(coefficient), rate), lcm(*(period for _, _, period, _ in split)), degree


def _symbol_majorant(symbol: Symbol) -> Majorant:
    with working_precision(BITS):
        if isinstance(symbol, Recurrent):
            radius = term_radius(MAIN, symbol, BITS).max(arb(_LEAST_RADIUS)).upper()
            early = (abs(as_ball(value)) / radius**n for n, value in enumerate(symbol.terms(symbol.valid_from)))
            return Majorant(arb_poly(term_sizes(MAIN, symbol, BITS)) + reduce(arb.max, early, arb(0)), radius)
        if isinstance(symbol, EnclosedCoefficient):
            return Majorant(arb_poly([symbol.ball(8).abs_upper()]), arb(1))
        if isinstance(symbol, Tail):
            return Majorant(arb_poly([arb(symbol.coefficient)]), arb(symbol.rate).upper())
        constants = (EnclosedCoefficient(symbol, r, j) for r in range(symbol.period) for j in range(symbol.degree + 1))
        powers = (_symbol_majorant(one) * Majorant(arb_poly([0] * one.power + [1]), arb(1)) for one in constants)
        return summed([_symbol_majorant(symbol.tail), *powers])


def _rate_above(radius: arb, share: fmpq) -> fmpq:
    """A short decimal that lies about this share of the way from the radius to 1."""
    if (gap := 1 - ends(radius)[1]) <= 0:
        raise NoAnswerError("what has no closed form is not proved to be geometrically small")
    unit = fmpq(1, 100)
    while unit > gap / 20:
        unit /= 10
    return ((1 - gap + share * gap) / unit).ceil() * unit


def _rounded_up(ball: arb) -> fmpq:
    """To three digits."""
    value, unit = ends(ball)[1], fmpq(1)
    if value:
        unit = fmpq(10) ** (int(value.p.bit_length() - value.q.bit_length()) * 30103 // 100000 - 2)
    return (value / unit).ceil() * unit
