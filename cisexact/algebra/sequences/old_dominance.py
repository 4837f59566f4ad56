"""Split a sequence into residue classes, on each of which it is 0 or one positive root outgrows all the others.

Balls only suggest a period. The terms along it are then found exactly, so a wrong suggestion costs only time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import lcm
from typing import NamedTuple, TypeVar

from flint import acb, arb

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import bit_size
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import complex_roots, precisions
from cisexact.algebra.sequences.closed_form import Mode
from cisexact.algebra.sequences.expansion import Expansion, Product
from cisexact.errors import LimitError, NoAnswerError
from cisexact.progress import track

MAX_PERIOD = 2520
_BITS = 128
_TIE_BITS = 1024
"""Moduli that agree to this many bits, and to four times the size of their polynomials' numbers, count as tied."""

Value = TypeVar("Value")


class Root(NamedTuple):
    """A root of a mode's factor, by its place in `complex_roots`."""

    mode: Mode
    place: int

    def ball(self, bits: int) -> acb:
        return complex_roots(self.mode.factor, bits)[self.place]

    def real(self) -> Algebraic:
        return Algebraic(self.mode.factor, self.place)


@dataclass(frozen=True)
class Branch:
    """``terms`` is k ↦ u(step · k + offset). It is 0 if ``dominant`` is None.

    Otherwise ``dominant`` is positive, and above the modulus of every other root, those of the products included.
    """

    step: int
    offset: int
    terms: Expansion
    dominant: Root | None


def branches(sequence: Expansion) -> list[Branch]:
    """Each n belongs to exactly one."""
    try:
        return list(_split(sequence, 1, 0))
    except LimitError as error:
        if type(error) is not LimitError:  # The user's timeout is not a property of the sequence.
            raise
        raise NoAnswerError(f"the squared mean may cancel the leading terms, and to multiply it out {error}") from None


def by_residue(found: Sequence[Branch], values: Sequence[Value]) -> tuple[Value, ...]:
    """One value for each branch, laid out over their smallest period."""
    period = _checked(lcm(*(branch.step for branch in found)))
    places = {n: i for i, branch in enumerate(found) for n in range(branch.offset, period, branch.step)}
    return shortest_period([values[places[n]] for n in range(period)])


def shortest_period(cycle: Sequence[Value]) -> tuple[Value, ...]:
    items = tuple(cycle)
    return next(items[:p] for p in range(1, len(items) + 1) if len(items) % p == 0 and items[p:] == items[:-p])


def radius(modes: Sequence[Mode], bits: int) -> arb:
    """The largest modulus of a root."""
    return reduce(arb.max, (abs(root) for mode in modes for root in complex_roots(mode.factor, bits)), arb(0))


def _split(terms: Expansion, step: int, offset: int) -> Iterator[Branch]:
    while (product := _rival(terms)) is not None:
        terms = terms.multiplied_out(product)
    outcome = _dominant_or_period(terms.main.modes) if terms.main.modes else None
    if not isinstance(outcome, int):
        yield Branch(step, offset, terms, outcome)
        return
    longer = _checked(step * outcome)
    for residue in track(range(outcome), "Residue classes", outcome):
        yield from _split(terms.along(outcome, residue), longer, offset + step * residue)


def _rival(terms: Expansion) -> Product | None:
    """The fastest product that is not proved to grow more slowly than ``main``."""
    if not terms.products:
        return None
    with working_precision(_BITS):
        top, radii = radius(terms.main.modes, _BITS), {m: radius([m], _BITS) for m in terms.multiplied_modes()}
        sizes = [((radii[product.left] * radii[product.right]).upper(), product) for product in terms.products]
        size, product = max(sizes, key=lambda pair: pair[0])
        return None if size < top else product


def _dominant_or_period(modes: Sequence[Mode]) -> Root | int:
    contenders = [Root(mode, place) for mode in modes for place in range(mode.degree)]
    most = max(_TIE_BITS, 4 * max(bit_size(value) for mode in modes for value in mode.factor))
    for bits in precisions(_BITS):
        with working_precision(bits):
            balls = [root.ball(bits) for root in contenders]
            floor = max(abs(ball).lower() for ball in balls)
            kept = [(root, ball) for root, ball in zip(contenders, balls, strict=True) if not abs(ball) < floor]
            contenders, orders = [root for root, _ in kept], [_order(ball) for _, ball in kept]
        if orders == [1]:
            return contenders[0]
        if (period := lcm(*filter(None, orders))) > 1:
            return period
        if not any(orders) or bits >= most:
            break
    if all(orders):
        raise NoAnswerError(f"the two largest roots of the recurrence agree to about {bits:,} bits")
    raise NoAnswerError(
        "the largest roots of the recurrence include complex ones whose angle is no fraction of a turn with a "
        f"denominator up to {MAX_PERIOD:,}, so no single term is proved to dominate"
    )


def _order(root: acb) -> int | None:
    """The least power that seems to be positive. It is 1 or 2 only for a root that is proved real."""
    if root.imag.is_zero():
        return 1 if root.real > 0 else 2
    turn = root.arg() / (2 * arb.pi())
    order = next((q for q in range(1, MAX_PERIOD + 1) if (turn * q).contains_integer()), 0)
    return order if order > 2 else None


def _checked(period: int) -> int:
    if period > MAX_PERIOD:
        raise NoAnswerError(f"the leading terms may have period {period:,}, and the limit is {MAX_PERIOD:,}")
    return period
