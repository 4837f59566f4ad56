"""A sequence whose largest roots are formulas in one parameter, and whose other roots may be complex.

Partial fractions split it as g = A + B, where A has the large roots. Peeling shows that A(k) >= A(0) ρ^k, for a rate ρ
between the two groups. A power of x, reduced modulo B's annihilator, shows that B(k)/ρ^k never passes its first few
values, and these are compared with A(0). No root of B is computed for the proof: every step is the sign of a formula.
Balls around the roots at a few points only suggest the split, the rate and the power.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq, fmpq_poly

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, Exact, total
from cisexact.algebra.numbers.polynomials import Irreducible, polynomial, unknown_power
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.algebra.regions.conditions import Condition, value_at
from cisexact.algebra.regions.intervals import Interval, simplest_between
from cisexact.algebra.regions.line import sign_at, surely_holds
from cisexact.algebra.regions.region import divisor_of
from cisexact.algebra.sequences.recurrent import Recurrent
from cisexact.claims.proofs.argument import Rest
from cisexact.claims.proofs.peeling import Surd, never_negative
from cisexact.progress import track

MAX_LAG = 400
_SAMPLES = 8

Points = Sequence[Mapping[str, fmpq]]


@dataclass(frozen=True)
class Split:
    """``large + small`` is the sequence. ``roots`` are the rate and then those of ``large``."""

    large: Recurrent
    small: Recurrent
    roots: tuple[Exact, ...]
    lag: int

    def proves(self, name: str, box: Interval, start: int, *, strictly: bool) -> Rest | None:
        """Why the sequence is at least 0 on the box from the term ``start`` on, or None if this does not show it."""
        for point in samples(name, box):  # Most attempts fail, and numbers show that cheaply.
            try:
                if not all(one.holds_at({}) for one in self._at(point)._conditions(start, strictly)):
                    return None
            except ZeroDivisionError:
                return None
        # With the denominators of the partial fractions cleared, the terms need no long gcds.
        scale: Exact = ONE
        for value in self.small.numerator:
            scale = scale * divisor_of(value * scale)
        scale = scale * (sign_at(scale, box.sample) or 0)
        cleared = Split(self.large.scaled(scale), self.small.scaled(scale), self.roots, self.lag)
        if not surely_holds(box, [Condition(scale, ">")]):
            return None
        if not surely_holds(box, track(cleared._conditions(start, strictly), "Bounding the small roots")):
            return None
        return Rest(self.small.annihilator, tuple(self.small.terms(start + self.small.order)[start:]), self.lag)

    def _at(self, point: Mapping[str, fmpq]) -> "Split":
        large, small = (_at(part, point) for part in (self.large, self.small))
        return Split(large, small, tuple(value_at(root, point) for root in self.roots), self.lag)

    def _conditions(self, start: int, strictly: bool) -> Iterator[Condition]:
        rate, large = self.roots[0], self.large.terms(start + len(self.roots))[start:]
        yield Condition(rate, ">")
        yield from (one for (one,) in never_negative(large, [*map(Surd, self.roots)], strictly=strictly))
        bound = large[0]
        for term in self.small.terms(start + self.lag)[start:]:
            yield from (Condition(bound + sign * term, ">" if strictly else ">=") for sign in (1, -1))
            bound = bound * rate
        yield Condition(_contraction(self.small.annihilator, rate, self.lag), ">=")


class Splitter:
    """Finds a split of one sequence for each box, and keeps the partial fractions, which boxes share."""

    def __init__(self, sequence: Recurrent, name: str) -> None:
        self._sequence, self._name = sequence, name
        self._parts: dict[frozenset[Irreducible], tuple[Recurrent, Recurrent]] = {}

    @cached_property
    def linear(self) -> dict[Irreducible, Exact]:
        return {factor: -factor[0] for factor, _ in self._sequence.factors if len(factor) == 2}

    def split(self, box: Interval) -> Split | None:
        """None unless one linear factor has the largest root, by a margin, at every point that is looked at."""
        points = samples(self._name, box)
        if not points or not self.linear:
            return None
        middle = points[len(points) // 2]
        top = max(self.linear.values(), key=lambda root: value_at(root, middle))
        if not all(value_at(top, point) > 0 for point in points):
            return None
        ratios = {f: max(_radius(f, x) / value_at(top, x) for x in points) for f, _ in self._sequence.factors}
        real = [f for f, root in self.linear.items() if all(value_at(root, point) >= 0 for point in points)]
        ratio = max((ratios[factor] for factor in ratios if factor not in real), default=fmpq(1))
        if ratio >= 1:
            return None
        large = frozenset(factor for factor in real if ratios[factor] > ratio)
        rate = top * simplest_between(Algebraic.of((3 + ratio) / 4), Algebraic.of((7 + ratio) / 8))
        if large not in self._parts:
            part = self._sequence.part(large)
            self._parts[large] = part, self._sequence - part
        first, second = self._parts[large]
        roots = sorted((-f[0] for f, power in first.factors for _ in range(power)), key=lambda x: value_at(x, middle))
        lag = _lag(second.annihilator, rate, points)
        return None if lag is None else Split(first, second, (rate, *roots), lag)


def samples(name: str, box: Interval) -> Points:
    """Fractions spread over a bounded box, two of them close to its ends. There are none for a point."""
    if box.lower is None or box.upper is None or box.is_point:
        return []
    low, high = box.lower.bounds()[1], box.upper.bounds()[0]
    shares = (fmpq(1, 1024), *(fmpq(k, _SAMPLES) for k in range(1, _SAMPLES)), fmpq(1023, 1024))
    return [{name: low + (high - low) * share} for share in shares] if low < high else []


def _contraction(annihilator: Sequence[Exact], rate: Exact, lag: int) -> Exact:
    """Where it is at least 0, Σ |c_j| ρ^j <= ρ^lag, by the Cauchy-Schwarz inequality."""
    remainder = unknown_power(lag, polynomial(annihilator, numeric=all(isinstance(x, fmpq) for x in annihilator)))
    squares = total((c * rate**j) ** 2 for j, c in enumerate(remainder.coeffs()))
    return rate ** (2 * lag) - (len(annihilator) - 1) * squares


def _lag(annihilator: Sequence[Exact], rate: Exact, points: Points) -> int | None:
    """The first power that contracts at each of the points, and a little more for the points between them."""
    lag = len(annihilator)
    for point in points:
        numbers = [value_at(value, point) for value in annihilator]
        while _contraction(numbers, value_at(rate, point), lag) < 0:
            if (lag := lag + 1 + lag // 6) > MAX_LAG:
                return None
    return lag + 2 + lag // 6


def _radius(factor: Irreducible, point: Mapping[str, fmpq]) -> fmpq:
    """About the largest modulus of a root."""
    if len(factor) == 2:
        return abs(value_at(factor[0], point))
    with working_precision(64):
        roots = fmpq_poly([value_at(value, point) for value in factor]).numer().complex_roots()
        return max(ends(abs(root))[1] for root, _ in roots)


def _at(sequence: Recurrent, point: Mapping[str, fmpq]) -> Recurrent:
    """The sequence at a point. Its factors may no longer be irreducible, which its terms do not need."""
    powers: dict[Irreducible, int] = {}
    for factor, power in sequence.powers.items():
        there = Irreducible(value_at(value, point) for value in factor)
        powers[there] = powers.get(there, 0) + power
    return Recurrent(tuple(value_at(value, point) for value in sequence.numerator), powers)
