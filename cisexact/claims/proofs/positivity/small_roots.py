"""This module proves a sequence's sign when its largest roots are formulas in one parameter and others may be complex.

Partial fractions split it as g = A + B, where A has the large roots. Peeling shows that A(k) >= A(0) ρ^k, for a rate ρ
between the two groups. A power of x, reduced modulo B's annihilator, shows that B(k)/ρ^k never passes its first few
values, and these are compared with A(0). No root of B is computed for the proof: every step is the sign of a formula.
Balls around the roots at a few points only suggest the split, the rate and the power.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, Exact, total
from cisexact.algebra.numbers.polynomials import Irreducible, polynomial, unknown_power
from cisexact.algebra.regions.conditions import Condition, value_at
from cisexact.algebra.regions.intervals import Interval, simplest_between
from cisexact.algebra.regions.line import sign_at, surely_holds
from cisexact.algebra.regions.region import divisor_of
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.caching import cached_property
from cisexact.claims.proofs.argument import Peeling, Rest
from cisexact.claims.proofs.positivity.peeling import Surd, never_negative
from cisexact.claims.proofs.positivity.sampling import (
    approximate_radius,
    holds_at_samples,
    least_lag,
    samples,
    sequence_at,
)
from cisexact.progress import track


@dataclass(frozen=True)
class Split:
    """``large + small`` is the sequence. ``roots`` are the rate and then those of ``large``."""

    large: Recurrent
    small: Recurrent
    roots: tuple[Exact, ...]
    lag: int

    def proves(self, name: str, box: Interval, start: int, claim: Peeling, *, strictly: bool) -> Peeling | None:
        """Why the sequence is at least 0 on the box from the term ``start`` on, or None if this does not show it."""
        if not holds_at_samples(name, box, lambda point: self._at(point)._conditions(start, strictly)):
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
        rest = Rest(self.small.annihilator, tuple(self.small.terms(start + self.small.order)[start:]), self.lag)
        return claim._replace(roots=self.roots, interval=box, rest=rest)

    def _at(self, point: Mapping[str, fmpq]) -> "Split":
        large, small = (sequence_at(part, point) for part in (self.large, self.small))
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
        ratios = {
            f: max(approximate_radius(f, x) / value_at(top, x) for x in points) for f, _ in self._sequence.factors
        }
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
        lag = least_lag(second.order + 1, [partial(_contracts, second.annihilator, rate, x) for x in points])
        return None if lag is None else Split(first, second, (rate, *roots), lag)


def _contraction(annihilator: Sequence[Exact], rate: Exact, lag: int) -> Exact:
    """Where it is at least 0, Σ |c_j| ρ^j <= ρ^lag, by the Cauchy-Schwarz inequality."""
    remainder = unknown_power(lag, polynomial(annihilator, numeric=all(isinstance(x, fmpq) for x in annihilator)))
    squares = total((c * rate**j) ** 2 for j, c in enumerate(remainder.coeffs()))
    return rate ** (2 * lag) - (len(annihilator) - 1) * squares


def _contracts(annihilator: Sequence[Exact], rate: Exact, point: Mapping[str, fmpq], lag: int) -> bool:
    return Condition(
        _contraction([value_at(x, point) for x in annihilator], value_at(rate, point), lag), ">="
    ).holds_at({})
