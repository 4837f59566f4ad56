"""This module finds the signs that a sequence of numbers keeps for ever, and proves from which term they hold.

On each residue class one term k^d β^k leads. Every other term that could oppose it is bounded by a function that falls
from some point on, and the threshold is where the sum of those bounds is below the leading coefficient.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from flint import acb, arb, arb_poly, fmpq

from cisexact.algebra.numbers.exact import ONE, sign_of
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import precisions
from cisexact.algebra.sequences.dominance import (
    Root,
    Subsequence,
    branches,
    by_residue,
    constants_ball,
    is_explicit,
    term_radius,
)
from cisexact.algebra.sequences.parts import Parts, SymbolProduct, symbols_of
from cisexact.algebra.sequences.recurrences.modes import shares
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.remainder import Tail

WEIGHT_BITS = 96


@dataclass(frozen=True)
class SignPattern:
    """The sign is ``signs[n % period]`` for every n ≥ ``start``. An earlier start may also be true."""

    period: int
    signs: tuple[int, ...]
    start: int


class Decay(NamedTuple):
    """``size · k^power · exp(-speed · k)``, which tends to 0."""

    size: arb
    power: int
    speed: arb

    @property
    def is_clear(self) -> bool:
        """Whether the balls show how fast it tends to 0."""
        return self.power < 0 if self.speed.is_zero() else bool(self.speed > 0) and self.speed.rel_accuracy_bits() > 32

    def bound_from(self, k: int) -> arb:
        """Its largest value from k on. It rises until power/speed and falls after."""
        peak = (self.power / self.speed).max(arb(k)) if self.power > 0 else arb(k)
        return self.size * peak**self.power * (-self.speed * peak).exp()


def sign_pattern(parts: Parts) -> SignPattern:
    """With the smallest period. Raises `NoAnswerError` if no term is proved to lead."""
    found = branches(parts)
    signs = by_residue(found, [branch.sign for branch in found])
    starts = (branch.step * (threshold(branch) - 1) + branch.offset + 1 for branch in found)
    return SignPattern(len(signs), signs, max(exceptional_terms(parts), *starts))


def exceptional_terms(parts: Parts) -> int:
    """How many first terms do not follow the closed form."""
    symbols = (symbol for key, value in parts.items() for symbol in (value, *symbols_of(key)))
    return max((symbol.valid_from for symbol in symbols if isinstance(symbol, Recurrent)), default=0)


def first_passing(holds: Callable[[int], bool]) -> int:
    """A k ≥ 1 that passes the test; the least, if all later ones pass too."""
    low, high = 0, 1
    while not holds(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def term_sizes(key: SymbolProduct, coefficient: Recurrent, bits: int) -> list[arb]:
    """s with |term| ≤ Σ s[j] · n^j · `term_radius`^n past the exceptions. ``bits`` is for enclosed constants."""
    found = arb_poly([constants_ball(key, bits).abs_upper()])
    for symbol in (coefficient, *symbols_of(key)):
        if isinstance(symbol, Recurrent):
            columns = zip_longest(*(one.weights for one in shares(symbol, WEIGHT_BITS)), fillvalue=acb(0))
            found *= arb_poly([sum((weight.abs_upper() for weight in column), arb(0)) for column in columns])
        elif isinstance(symbol, Tail):
            found *= arb(symbol.coefficient)
    return found.coeffs()


def threshold(branch: Subsequence, share: fmpq = ONE) -> int:
    """A k from which the terms that oppose the leading one add up to less than this share of it."""
    if branch.dominant is None:
        return 0
    leading = branch.leading_ball(branch.sign_bits)
    for bits in precisions(WEIGHT_BITS):
        with working_precision(bits):
            decays = list(_opposing(branch, branch.dominant, sign_of(leading), bits))
        if all(one.is_clear for one in decays):
            break
    with working_precision(bits):
        return first_passing(lambda k: bool(sum(one.bound_from(k) for one in decays) < share * abs(leading)))


def _opposing(branch: Subsequence, top: Root, sign: int, bits: int) -> Iterator[Decay]:
    """Bounds on the other terms over k^d β^k."""
    rate, weights = top.ball(bits).real, dict[tuple[Root, int], acb]()
    for key, value in branch.parts.items():
        if is_explicit(key):
            scale = constants_ball(key, branch.sign_bits)
            for share in shares(value, WEIGHT_BITS):
                for j, weight in enumerate(share.weights):
                    place = Root(share.factor, share.place), j
                    weights[place] = weights.get(place, acb(0)) + weight * scale
        elif value.factors and not _is_square_of_sign(key, value, sign):
            speed = (rate / term_radius(key, value, bits)).log()
            for j, size in enumerate(term_sizes(key, value, branch.sign_bits)):
                yield Decay(size, j - branch.degree, speed)
    for (root, j), weight in weights.items():
        ball = root.ball(bits)
        helps = ball.imag.is_zero() and ball.real > 0 and sign * weight.real > 0
        if not helps and (root, j) != (top, branch.degree):
            yield Decay(weight.abs_upper(), j - branch.degree, arb(0) if root == top else (rate / abs(ball)).log())


def _is_square_of_sign(key: SymbolProduct, coefficient: Recurrent, sign: int) -> bool:
    scale = coefficient.constant
    return isinstance(scale, fmpq) and sign_of(scale) == sign and all(power % 2 == 0 for _, power in key)
