"""The sign of a numeric sequence: for ever from a proved horizon, and at single horizons."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from flint import acb, acb_poly, arb, fmpq

from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import complex_roots, precisions, value_at_root
from cisexact.algebra.sequences.closed_form import ClosedForm, Mode
from cisexact.algebra.sequences.expansion import Expansion
from cisexact.algebra.sequences.old_dominance import Branch, Root, branches, by_residue, radius
from cisexact.algebra.sequences.spread import Spread
from cisexact.errors import NoAnswerError

_WEIGHT_BITS = 64
_SIGN_BITS = (64, 256)
"""The precisions that are tried before exact arithmetic."""


@dataclass(frozen=True)
class SignPattern:
    """The sign is ``signs[T % period]`` for every T ≥ ``start``. An earlier start may also be true."""

    period: int
    signs: tuple[int, ...]
    start: int


def sign_pattern(left: ClosedForm | Spread, right: ClosedForm | Spread | None = None) -> SignPattern:
    """Of ``left - right``, with the smallest period. Raises `NoAnswerError` if no term is proved to lead."""
    difference = Expansion.of(left, right)
    found = branches(difference)
    settled = [_settled(branch) for branch in found]
    signs = by_residue(found, [sign for sign, _ in settled])
    return SignPattern(len(signs), signs, max(difference.main.valid_from, *(start for _, start in settled)))


def evaluate(sequence: ClosedForm | Spread, n: int, bits: int = 64) -> arb:
    """A ball around the n-th term. Each root's share is good to about ``bits`` bits; their sum may cancel."""
    return _evaluator(_Operands(sequence, None)).ball(n, bits)


def sign_at(left: ClosedForm | Spread, right: ClosedForm | Spread | None, n: int) -> int:
    """The sign of ``left(n) - right(n)``, for n from the ``valid_from`` of both."""
    evaluator = _evaluator(_Operands(left, right))
    for bits in _SIGN_BITS:
        if not (value := evaluator.ball(n, bits)).contains(0) or value.is_zero():
            return sign_of(value)
    return sign_of(evaluator.terms.at(n))


def sign_of(value: arb | fmpq) -> int:
    return int(value > 0) - int(value < 0)


class _Decay(NamedTuple):
    """``size · k^power · exp(-speed · k)``, which tends to 0."""

    size: arb
    power: int
    speed: arb

    def bound_from(self, k: int) -> arb:
        """Its largest value from k on. It rises until power/speed and falls after."""
        peak = (self.power / self.speed).max(arb(k)) if self.power > 0 else arb(k)
        return self.size * peak**self.power * (-self.speed * peak).exp()


def _settled(branch: Branch) -> tuple[int, int]:
    """The sign on a branch, and a horizon from which the leading term outweighs all that oppose it."""
    if (top := branch.dominant) is None:
        return 0, 0
    leading = _weights(top, _WEIGHT_BITS)[-1].real
    sign = sign_of(leading)
    attempts = ((bits, _opposing(branch.terms, top, sign, bits)) for bits in precisions(128))
    bits, decays = next(pair for pair in attempts if pair[1] is not None)
    with working_precision(bits):
        first = first_passing(lambda k: bool(sum(decay.bound_from(k) for decay in decays or ()) < abs(leading)))
    return sign, branch.step * (first - 1) + branch.offset + 1


def _opposing(terms: Expansion, top: Root, sign: int, bits: int) -> list[_Decay] | None:
    """Bounds on the other terms over k^d β^k, or None if this precision does not show how fast they decay."""
    degree, decays = len(top.mode.coefficients) - 1, []
    with working_precision(bits):
        rate = top.ball(bits).real
        for root in (Root(mode, place) for mode in terms.main.modes for place in range(mode.degree)):
            ball = root.ball(bits)
            speed = arb(0) if root == top else (rate / abs(ball)).log()
            if root != top and not _clearly_positive(speed):
                return None
            for j, weight in enumerate(_weights(root, _WEIGHT_BITS)):
                helps = ball.imag.is_zero() and ball.real > 0 and sign * weight.real > 0
                decays += [] if helps else [_Decay(abs(weight), j - degree, speed)]
        envelopes = {mode: (radius([mode], bits), _sizes(mode)) for mode in terms.multiplied_modes()}
        for times, left, right in terms.products:
            (first, first_sizes), (second, second_sizes) = envelopes[left], envelopes[right]
            if not _clearly_positive(speed := (rate / (first * second)).log()):
                return None
            if left != right or times * sign < 0:  # A square of the leading sign only helps.
                pairs = product(enumerate(first_sizes), enumerate(second_sizes))
                decays += [_Decay(abs(times) * a * b, i + j - degree, speed) for (i, a), (j, b) in pairs]
    return decays


def _clearly_positive(value: arb) -> bool:
    return bool(value > 0 and value.rel_accuracy_bits() > 32)


def _weights(root: Root, bits: int) -> list[acb]:
    return [value_at_root(part, root.mode.factor, root.place, bits) for part in root.mode.coefficients]


def _sizes(mode: Mode) -> list[arb]:
    """For each power of k, the sum over the roots of the moduli of its weights."""
    rows = [_weights(Root(mode, place), _WEIGHT_BITS) for place in range(mode.degree)]
    return [sum(map(abs, column)) for column in zip(*rows, strict=True)]


def first_passing(holds: Callable[[int], bool]) -> int:
    """A k ≥ 1 that passes the test; the least, if all later ones pass too."""
    low, high = 0, 1
    while not holds(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


@dataclass(frozen=True, eq=False)
class _Operands:
    """A cache key that goes by identity, since hashing a closed form costs more than evaluating it."""

    left: ClosedForm | Spread
    right: ClosedForm | Spread | None

    def __hash__(self) -> int:
        return hash((id(self.left), id(self.right)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Operands) and self.left is other.left and self.right is other.right


class _Evaluator:
    """Keeps each root and its weights, as balls, from one horizon to the next."""

    def __init__(self, terms: Expansion) -> None:
        self.terms = terms
        multiplied = terms.multiplied_modes()
        self._modes = [*multiplied, *terms.main.modes]
        self._first_main = len(multiplied)
        self._products = [(times, multiplied.index(a), multiplied.index(b)) for times, a, b in terms.products]
        self._shares: dict[int, list[list[tuple[acb, acb_poly]]]] = {}

    def ball(self, n: int, bits: int) -> arb:
        if n < self.terms.main.valid_from:
            raise NoAnswerError(f"the closed form holds only from horizon {self.terms.main.valid_from}, not at {n}")
        bits += 32 * (n.bit_length() // 16 + 1)  # A complex power loses up to 1.5 bits for each squaring.
        with working_precision(bits):
            if bits not in self._shares:
                self._shares[bits] = [_shares(mode, bits) for mode in self._modes]
            point = acb(n)
            values = [sum((weight(point) * root**point).real for root, weight in mode) for mode in self._shares[bits]]
            main = sum(values[self._first_main :], arb(0))
            return main + sum(times * values[a] * values[b] for times, a, b in self._products)


def _shares(mode: Mode, bits: int) -> list[tuple[acb, acb_poly]]:
    """Each root with its polynomial in n. A root above the real axis also stands for its conjugate."""
    return [
        (root, acb_poly(_weights(Root(mode, place), bits)) * (2 if root.imag > 0 else 1))
        for place, root in enumerate(complex_roots(mode.factor, bits))
        if not root.imag < 0
    ]


@lru_cache(maxsize=32)
def _evaluator(operands: _Operands) -> _Evaluator:
    return _Evaluator(Expansion.of(operands.left, operands.right))
