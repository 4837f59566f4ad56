"""This module cuts a region of one or two parameters into cells, by Collins's cylindrical decomposition.

The first parameter is cut wherever a curve turns, ends or meets another. Over each piece the curves are graphs that
never cross, so they cut the second parameter in the same way all along it. The cells that result are connected, and
each polynomial has one sign and one order of vanishing on each. So one sample point speaks for a cell.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import TypeVar

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact, RationalFunction, common_denominator, numerators_over, sign_of
from cisexact.algebra.numbers.rational_function import as_function, polynomial_ring
from cisexact.algebra.plane import points
from cisexact.algebra.plane.points import Coordinate, Point
from cisexact.algebra.regions.boxes import proved_sign
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.regions.line import cells
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.region import Region
from cisexact.progress import track

Label = TypeVar("Label")


@dataclass(eq=False)
class SamplePoint:
    """A point that stands for its cell, which lies over ``interval`` of the first parameter."""

    point: Point
    interval: Interval
    dimension: int
    signs: dict[str, int] = field(default_factory=dict)
    """Those found so far, by the text of the irreducible polynomial."""


class Plane:
    """A region and the irreducible polynomials that cut it so far.

    Its ``ring`` has a variable for each parameter in order, and a last one for the caller's own use.
    """

    def __init__(self, region: Region) -> None:
        self.region, self.names = region, tuple(sorted(region.ranges))
        self.ring = fmpq_mpoly_ctx.get(("x", len(self.names) + 1), "lex")
        self.cuts: dict[RationalFunction, fmpq_mpoly] = {}
        self._seen: set[str] = set()
        self._kept: set[RationalFunction] = set()
        self._factored: dict[RationalFunction, tuple[int, list[tuple[str, fmpq_mpoly, int]]]] = {}
        self._projected: set[tuple[RationalFunction, ...]] = set()
        self._stacks: dict[tuple[Interval, int], list[SamplePoint]] = {}
        for condition in region.constraints:
            self.cut(*self.fraction(condition.value), always=True)

    def fraction(self, value: Exact) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """The numerator and the denominator in `ring`."""
        if not isinstance(value, RationalFunction):
            return self.ring.constant(value), self.ring.constant(1)
        above, below = (self.ring.from_dict({(*k, 0): c for k, c in part.terms()}) for part in value.over(self.names))
        return above, below

    def formula(self, polynomial: fmpq_mpoly) -> Exact:
        """A multiple of a polynomial in the parameters, with whole coefficients of which the first is positive."""
        monic = polynomial / polynomial.leading_coefficient()
        scale, ring = common_denominator(monic.coeffs()), polynomial_ring(len(self.names))
        whole = ring.from_dict({powers[:-1]: c for powers, c in numerators_over(monic.terms(), scale)})
        return as_function(self.names, whole)

    def cut(self, *polynomials: fmpq_mpoly, always: bool = False) -> None:
        """From now on, each of these polynomials in the parameters keeps one sign on each cell."""
        for polynomial in polynomials:
            if polynomial.is_constant() or (text := str(polynomial)) in self._seen:
                continue
            self._seen.add(text)
            for part, _ in polynomial.factor()[1]:
                factor = self.formula(part)
                assert isinstance(factor, RationalFunction)
                if factor in self.cuts:
                    continue
                if always or not self._is_clear(factor):
                    self.cuts[factor] = self.fraction(factor)[0]
                elif len(factor.parameters) == 2:  # It may still vanish at points of the sides.
                    self.cut(*(part.subs({index: end}) for index, end in self._closed_ends()))

    def sign(self, value: Exact, sample: SamplePoint) -> int | None:
        """The sign at the sample, or None at a pole."""
        if not isinstance(value, RationalFunction):
            return sign_of(value)
        if value not in self._factored:
            (a, above), (b, below) = (part.factor() for part in self.fraction(value))
            powers = [*above, *((part, -power) for part, power in below)]
            self._factored[value] = 1 if a * b > 0 else -1, [(str(part), part, power) for part, power in powers]
        found, factors = self._factored[value]
        for text, part, power in factors:
            if text not in sample.signs:
                sample.signs[text] = points.sign(part, sample.point)
            if power < 0 and not sample.signs[text]:
                return None
            found *= sample.signs[text] ** abs(int(power))
        return found

    def adds_curve(self, irreducible: fmpq_mpoly) -> bool:
        """Whether to `cut` by it would bring in a new polynomial in both parameters."""
        factor = self.formula(irreducible)
        assert isinstance(factor, RationalFunction)
        return len(factor.parameters) == 2 and factor not in self.cuts and not self._is_clear(factor)

    def keep_sign(self, value: Exact) -> None:
        """`cut` for a formula."""
        if isinstance(value, RationalFunction) and value not in self._kept:
            self._kept.add(value)
            self.cut(*self.fraction(value))

    def labelled(self, label: Callable[[SamplePoint], Label]) -> dict[SamplePoint, Label]:
        """Each cell with its label. ``label`` calls `cut` with all that its answer rests on, until nothing is new."""
        known: dict[SamplePoint, Label] = {}
        while True:
            samples, count = self._samples(), len(self.cuts)
            for dimension in range(len(self.names), -1, -1):  # Points are the dearest, and never ask for more cuts.
                pending = [one for one in samples if one.dimension == dimension and one not in known]
                known |= {one: label(one) for one in track(pending, "Settling the cells")}
                if len(self.cuts) > count:
                    break
            else:
                return {one: known[one] for one in samples}

    def _is_clear(self, factor: RationalFunction) -> bool:
        """True only if it has no zero inside the box. In one parameter the ends are cells of their own anyway."""
        inside = [Range(one.lower, one.upper) for one in map(self.region.ranges.__getitem__, self.names)]
        if any(one.is_empty for one in inside):
            return False
        return (found := proved_sign(factor.numerator, inside)) is not None and found.strict

    def _closed_ends(self) -> Iterator[tuple[int, fmpq]]:
        for index, one in enumerate(map(self.region.ranges.__getitem__, self.names)):
            ends = ((one.lower, one.lower_closed), (one.upper, one.upper_closed))
            yield from ((index, end) for end, closed in ends if closed and end is not None)

    def _samples(self) -> list[SamplePoint]:
        curves = [factor for factor in self.cuts if set(self.names[1:]) & set(factor.parameters)]
        self._project(curves)
        lines = [factor for factor in self.cuts if factor.parameters == self.names[:1]]
        found = []
        for interval in track(cells([Interval.of(self.region.ranges[self.names[0]])], lines), "Cutting the region"):
            if (key := (interval, len(curves))) not in self._stacks:
                stack = self._stack(interval, curves)
                self._stacks[key] = [one for one in stack if self._is_inside(one)]
            found += self._stacks[key]
        return found

    def _project(self, curves: list[RationalFunction]) -> None:
        groups: list[tuple[RationalFunction, ...]] = [*((one,) for one in curves), *combinations(curves, 2)]
        for curve in curves:  # First, so that a refusal is quick.
            a, b, _ = self.cuts[curve].degrees()
            budget.at_most(
                int(2 * a * b), budget.BOUNDARY_DEGREE, "roots", "a polynomial for the points where a boundary turns"
            )
        for group in track([one for one in groups if one not in self._projected], "Projecting the boundaries"):
            first, second = self.cuts[group[0]], self.cuts[group[-1]]
            second = second if len(group) == 2 else first.derivative(1)
            # With the derivative, this is the leading coefficient times the discriminant.
            self.cut(first.resultant(second, 1) if second.degrees()[1] else second)
            self._projected.add(group)

    def _stack(self, interval: Interval, curves: list[RationalFunction]) -> Iterator[SamplePoint]:
        base, width = (Coordinate.of(interval.sample),), int(not interval.is_point)
        if len(self.names) == 1:
            yield SamplePoint(base, interval, width)
            return
        allowed = self.region.ranges[self.names[1]]
        low, high = (None if end is None else Coordinate.of(end) for end in (allowed.lower, allowed.upper))
        crossings = [(root, curve) for curve in curves for root in points.roots(self.cuts[curve], base)]
        crossings = [
            (root, curve)
            for root, curve in crossings
            if (not low or points.compared(low, root, base) <= 0)
            and (not high or points.compared(root, high, base) <= 0)
        ]
        sections: list[SamplePoint] = []
        rising = points.ascending(base)
        for root, curve in sorted(crossings, key=lambda pair: rising(pair[0])):
            if not sections or points.compared(sections[-1].point[1], root, base):
                sections.append(SamplePoint((*base, root), interval, width))
            elif root.degree < sections[-1].point[1].degree or root.rational is not None:
                sections[-1].point = (*base, root)
            sections[-1].signs[str(self.cuts[curve])] = 0
        yield from sections
        heights: Iterable[Coordinate | None] = [None] * (not low) + [s.point[1] for s in sections] + [None] * (not high)
        yield from (SamplePoint((*base, points.between(*pair)), interval, width + 1) for pair in pairwise(heights))

    def _is_inside(self, sample: SamplePoint) -> bool:
        return all(self.sign(one.value, sample) in one.signs for one in self.region.constraints)
