"""This module finds the order of growth of a sequence with parameters, at one sample point and all over its cell.

A variance is never negative. So by Pringsheim's theorem the largest pole of its transform N(x)/χ(x) is positive, and no
other pole of that size has a higher multiplicity. Only real roots are needed: the largest of χ that N does not cancel.

The answer holds all over the cell once the plane is cut by the discriminant of each factor of χ, and by the resultant
of each factor whose root is examined with each polynomial that is read at that root.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from flint import fmpq_mpoly

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible
from cisexact.algebra.plane import points
from cisexact.algebra.plane.cylinders import Plane, SamplePoint
from cisexact.algebra.plane.points import Coordinate
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ONE, ROOT_ZERO, Recurrent

_LOW_DEGREE = 6


class Pole(NamedTuple):
    """The real root of ``factor`` that has ``rank`` others above it. ``side`` is the sign of the root less 1.

    It ``is_alone`` if it is proved that no other pole has its size. It may be cancelled where one of ``unless`` is 0.
    """

    factor: Coefficients
    rank: int
    multiplicity: int
    side: int
    is_alone: bool = True
    unless: tuple[Exact, ...] = ()


class Transform:
    """The transform of a sequence that is never negative.

    If ``rivals`` are given, no pole may be larger than their largest real root, and only that root may be as large.
    If it ``leaves_out`` the long polynomials on which a pole may be cancelled, they are exceptions and not cuts.
    """

    def __init__(self, plane: Plane, sequence: Recurrent, rivals: Collection[Irreducible], leaves_out: bool) -> None:
        self._leaves_out, self._exceptions = leaves_out, dict[Irreducible, tuple[Exact, ...]]()
        self._plane, self._index = plane, len(plane.names)
        powers = dict.fromkeys((ROOT_ONE, *rivals), 0) | dict(sequence.factors)
        self._powers = {factor: powers[factor] for factor in sorted(powers, key=len) if factor != ROOT_ZERO}
        self._rivals = set(rivals)
        self._factors = {factor: self._cleared(factor) for factor in self._powers}
        self._numerator = self._cleared(sequence.numerator)
        self._asked: set[tuple[Coefficients, str]] = set()

    def pole(self, sample: SamplePoint) -> Pole:
        """The largest pole, which is the root 0 if the sequence ends at 0. No coefficient may have a pole here."""
        is_top = bool(self._rivals)
        for root, owners, rank in self._descending(sample):
            place = _Place(self, sample, root, owners[0])
            orders = {factor: place.order(one, factor in owners) for factor, one in self._factors.items()}
            most = sum(self._powers[factor] * order for factor, order in orders.items())
            cancelled, unless = self._cancelled(place, most)
            if (multiplicity := most - cancelled) > 0:
                self.ask(sample, place.factor, self._plane.ring.gen(self._index))  # The root stays positive.
                side, alone = place.sign(self._factors[ROOT_ONE]), is_top or self._is_alone(place)
                return Pole(owners[0], rank, multiplicity, side, alone, unless)
            is_top = is_top and self._rivals.isdisjoint(owners)
        if sample.dimension:  # No root may become positive.
            self._plane.cut(*(one.subs({self._index: 0}) for one in self._factors.values()))
        return Pole(ROOT_ZERO, 0, 1, -1)

    def ask(self, sample: SamplePoint, factor: Irreducible, polynomial: fmpq_mpoly) -> None:
        """Cut the plane so that the polynomial keeps its sign along each root of the factor."""
        if sample.dimension and (key := (factor, str(polynomial))) not in self._asked:
            self._plane.cut(*self._resultants(factor, polynomial))
            self._asked.add(key)

    def _resultants(self, factor: Irreducible, polynomial: fmpq_mpoly) -> Iterator[fmpq_mpoly]:
        own = self._factors[factor]
        for part, _ in [] if polynomial.is_constant() else polynomial.factor()[1]:
            (*ours, a), (*theirs, b) = own.degrees(), part.degrees()
            degree = int(max(x * b + y * a for x, y in zip(ours, theirs, strict=True)))
            budget.at_most(degree, budget.PHASE_DEGREE[self._index], "roots", "a polynomial for a boundary")
            yield own.resultant(part, self._index) if b else part

    def _cancelled(self, place: "_Place", most: int) -> tuple[int, tuple[Exact, ...]]:
        """The multiplicity of the root in the numerator, up to ``most``, and the exceptions that were left uncut."""
        numerator, sample = self._numerator, place.sample
        if not (self._leaves_out and most and sample.dimension and points.sign(numerator, (*sample.point, place.root))):
            return place.order(numerator, False, most), ()
        if place.factor not in self._exceptions:
            parts = [part for one in self._resultants(place.factor, numerator) for part, _ in one.factor()[1]]
            high = [one for one in parts if one.total_degree() > _LOW_DEGREE and self._plane.adds_curve(one)]
            self._plane.cut(*(one for one in parts if one not in high))
            self._exceptions[place.factor] = tuple(dict.fromkeys(map(self._plane.formula, high)))
        return 0, self._exceptions[place.factor]

    def _descending(self, sample: SamplePoint) -> Iterator[tuple[Coordinate, list[Irreducible], int]]:
        """Each positive root, with the factors that have it, and its rank in the first of those."""
        point, zero = sample.point, Coordinate.of(0)
        for factor, polynomial in self._factors.items():
            if len(factor) > 2:
                self.ask(sample, factor, polynomial.derivative(self._index))
        ascending = points.ascending(point)
        found: dict[Irreducible, list[Coordinate]] = {}
        ranks = dict.fromkeys(self._factors, 0)
        while True:
            best = zero
            for factor, polynomial in self._factors.items():
                if factor not in found and not points.has_none_from(polynomial, point, best):
                    found[factor] = points.roots(polynomial, point)
                best = max([best, *found.get(factor, [])[-1:]], key=ascending)
            if best is zero:
                return
            owners = [f for f in self._factors if found.get(f) and not points.compared(found[f][-1], best, point)]
            yield found[owners[0]][-1], owners, ranks[owners[0]]
            for factor in owners:
                found[factor].pop()
                ranks[factor] += 1

    def _is_alone(self, place: "_Place") -> bool:
        """Where all the roots are rational in the parameters, only the negative of the pole has its size."""
        factors = [factor for factor, power in self._powers.items() if power]
        mirrored = (self._cleared((-factor[0], ONE)) for factor in factors)
        return all(len(factor) == 2 for factor in factors) and all(map(place.sign, mirrored))

    def _cleared(self, coefficients: Iterable[Exact]) -> fmpq_mpoly:
        ring = self._plane.ring
        fractions = [self._plane.fraction(value) for value in (*coefficients, ZERO)]
        common = reduce(lambda a, b: a * b / a.gcd(b), (below for _, below in fractions))
        terms = (above * (common / below) * ring.gen(self._index) ** k for k, (above, below) in enumerate(fractions))
        return sum(terms, ring.constant(0))


class _Place(NamedTuple):
    """A root of one factor, over a sample."""

    transform: Transform
    sample: SamplePoint
    root: Coordinate
    factor: Irreducible

    def sign(self, polynomial: fmpq_mpoly) -> int:
        self.transform.ask(self.sample, self.factor, polynomial)
        return points.sign(polynomial, (*self.sample.point, self.root))

    def order(self, polynomial: fmpq_mpoly, vanishes: bool, most: int | None = None) -> int:
        """The multiplicity of the root in a polynomial that may be known to vanish there, up to ``most``."""
        order = 0
        if vanishes:
            self.transform.ask(self.sample, self.factor, polynomial)
        while order != most and ((vanishes and not order) or not self.sign(polynomial)):
            polynomial, order = polynomial.derivative(len(self.sample.point)), order + 1
        return order
