"""This module proves the sign of a sequence whose largest root is irrational in the parameter.

That is so on most models with three or more states.

Let φ be the irreducible factor with that root, and ν a formula close to the root. Dividing x^N (x - ν) by the
annihilator leaves a small remainder, so g(k + N + 1) is ν g(k + N) but for a little of the terms N steps back. If g has
grown by at least a factor μ at each of those steps, it therefore does so again. Where φ repeats, that shows the growth
of φ(E)^j g for the largest j, and then for each smaller one. Every step is the sign of a formula.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from flint import fmpq

from cisexact.algebra.numbers.exact import ZERO, Exact, total
from cisexact.algebra.numbers.polynomials import Coefficients, is_numeric, polynomial, power_sums, unknown_power
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.conditions import Condition, value_at
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.regions.line import surely_holds
from cisexact.algebra.regions.solver import nearest_fraction
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, expanded
from cisexact.claims.proofs.argument import Lead, Peeling
from cisexact.claims.proofs.positivity.sampling import (
    approximate_radius,
    holds_at_samples,
    least_lag,
    samples,
    sequence_at,
)
from cisexact.progress import track

_PEELED_ABOVE = fmpq(1, 2)  # A rational root this near the largest is peeled, since the two may meet.


@dataclass(frozen=True)
class Growing:
    """``sequence`` has the roots of ``core``, those of ``factor`` ``repeats - 1`` more times, and ``peeled``."""

    sequence: Recurrent
    peeled: tuple[Exact, ...]
    factor: Coefficients
    repeats: int
    core: Coefficients
    rate: Exact
    lag: int

    def proves(self, name: str, box: Interval, start: int, claim: Peeling, *, strictly: bool) -> Peeling | None:
        """Why the sequence is at least 0 on the box from the term ``start`` on, or None if this does not show it."""
        if not holds_at_samples(name, box, lambda point: self.at(point).conditions(start, strictly)):
            return None
        if not surely_holds(box, track(self.conditions(start, strictly), "Bounding the growth")):
            return None
        *_, before, last = power_sums(self.factor, self.lag + 2)
        lead = Lead(self.factor, self.repeats, self.core, self.rate, last / before, self.lag)
        return claim._replace(roots=self.peeled, interval=box, lead=lead)

    def at(self, point: Mapping[str, fmpq]) -> "Growing":
        peeled, factor, core = (tuple(value_at(x, point) for x in row) for row in (self.peeled, self.factor, self.core))
        rate = value_at(self.rate, point)
        return Growing(sequence_at(self.sequence, point), peeled, factor, self.repeats, core, rate, self.lag)

    def conditions(self, start: int, strictly: bool) -> Iterator[Condition]:
        yield from self.first_terms(start, ">" if strictly else ">=")
        yield from self.induction(self.lag)

    def first_terms(self, start: int, relation: str) -> Iterator[Condition]:
        degree = len(self.factor) - 1
        row = self.sequence.terms(start + len(self.peeled) + degree * (self.repeats - 1) + self.lag + 1)[start:]
        for root in self.peeled:
            yield from (Condition(root, relation), Condition(row[0], relation))
            row = [later - root * earlier for earlier, later in pairwise(row)]
        for level in range(self.repeats):
            if level:
                row = [
                    total(c * x for c, x in zip(self.factor, row[k:], strict=False)) for k in range(len(row) - degree)
                ]
            yield Condition(row[0], relation)
            yield from (
                Condition(later - self.rate * earlier, ">=") for earlier, later in pairwise(row[: self.lag + 1])
            )

    def suffices(self, lag: int) -> bool:
        """With numbers, whether the induction works at this lag."""
        return all(one.holds_at({}) for one in self.induction(lag))

    def induction(self, lag: int) -> Iterator[Condition]:
        """ν is a ratio of power sums of the factor's roots, and everything is multiplied by its denominator."""
        *_, before, last = power_sums(self.factor, lag + 2)
        margin = last - self.rate * before
        yield from (Condition(self.rate, ">"), Condition(before, ">"), Condition(margin, ">="))
        for modulus in dict.fromkeys([self.core, *([self.factor] if self.repeats > 1 else [])]):
            numeric = is_numeric([*modulus, before, last])
            divisor = polynomial(modulus, numeric=numeric)
            rest = unknown_power(lag, divisor) * polynomial((-last, before), numeric=numeric) % divisor
            squares = total((value * self.rate**j) ** 2 for j, value in enumerate(rest.coeffs()))
            yield Condition((margin * self.rate**lag) ** 2 - (len(modulus) - 1) * squares, ">=")
        if self.repeats > 1:
            numeric = is_numeric([*self.factor, before, last])
            whole = polynomial([ZERO] * lag + [-last, before], numeric=numeric)
            quotient, _ = divmod(whole, polynomial(self.factor, numeric=numeric))
            sums = accumulate(reversed(quotient.coeffs()), lambda high, low: high * self.rate + low)
            yield from (Condition(value, ">=") for value in sums)


def growing(sequence: Recurrent, name: str, box: Interval) -> Growing | None:
    """None unless one factor has the largest root that is not peeled, by a margin, at every point that is looked at."""
    points, powers = samples(name, box), dict(sequence.powers)
    if not points or not (curved := [factor for factor in powers if len(factor) > 2]):
        return None
    middle = points[len(points) // 2]
    factor = max(curved, key=lambda one: approximate_radius(one, middle))
    tops = [approximate_radius(factor, point) for point in points]
    peeled: list[Exact] = []
    for other in [one for one in powers if len(one) == 2]:
        ratios = [-value_at(other[0], point) / top for point, top in zip(points, tops, strict=True) if top]
        if ratios and min(ratios) >= 0 and max(ratios) > _PEELED_ABOVE:
            peeled += [-other[0]] * powers.pop(other)
    repeats, powers[factor] = powers[factor], 1
    seconds = [max(approximate_radius(one, point, skip=one == factor) for one in powers) for point in points]
    rate = _line_through(name, points, [(second + 2 * top) / 3 for second, top in zip(seconds, tops, strict=True)])
    if not all(low < value_at(rate, x) < high for low, x, high in zip(seconds, points, tops, strict=True)):
        return None
    ordered = tuple(sorted(peeled, key=lambda root: value_at(root, middle)))
    found = Growing(sequence, ordered, tuple(factor), repeats, expanded(powers), rate, 0)
    there = [found.at(point) for point in points]
    lag = least_lag(len(found.core), [one.suffices for one in there])
    return None if lag is None else replace(found, lag=lag)


def _line_through(name: str, points: Sequence[Mapping[str, fmpq]], heights: Sequence[fmpq]) -> Exact:
    """A line with short coefficients that is close to the heights at the second point and the last but one."""
    (x0, y0), (x1, y1) = ((points[i][name], heights[i]) for i in (1, -2))
    slope = nearest_fraction((y1 - y0) / (x1 - x0), 32)
    return slope * variable(name) + nearest_fraction((y0 + y1 - slope * (x0 + x1)) / 2, 256)
