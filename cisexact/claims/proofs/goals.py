"""A comparison of sequences with parameters, reduced to goals: sequences that must never be negative.

A negative root, or a root of unity, makes the sign depend on the residue of T. Each residue is then a goal of its own,
whose roots are powers of the original ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import gcd, lcm

from flint import fmpq

from cisexact.algebra.numbers.exact import ONE, Exact
from cisexact.algebra.numbers.polynomials import Irreducible, is_numeric, polynomial, unknown_power
from cisexact.algebra.regions.conditions import Clause, Condition, value_at
from cisexact.algebra.regions.intervals import Interval, Intervals, difference, union
from cisexact.algebra.regions.line import cells, satisfying
from cisexact.algebra.regions.region import Region
from cisexact.algebra.regions.solver import Point
from cisexact.algebra.sequences.recurrent import Recurrent
from cisexact.claims.proofs.argument import Peeling
from cisexact.claims.proofs.peeling import (
    Surd,
    ascending,
    crossings,
    negative_in_the_end,
    never_negative,
    radicand_of,
    real_roots_of,
)
from cisexact.claims.proofs.small_roots import Split, Splitter, samples
from cisexact.errors import NoAnswerError

MAX_PERIOD = 12
SOLVER_SECONDS = 5.0

_EXACT_ENDS = 32  # From later starts the formulas are long, so a cell is proved whole or not at all.
_HALVINGS = 4


@dataclass
class Goal:
    """``sequence(k)``, which is ``sign * f(period * k + offset)``, is at least 0, or above 0 if ``strict``."""

    relation: int
    case: int
    sign: int
    strict: bool
    period: int
    offset: int
    sequence: Recurrent
    _splitter: Splitter | None = None
    _splits: dict[Interval, list[tuple[Interval, Split]]] = field(default_factory=dict)

    @cached_property
    def roots(self) -> list[Surd] | None:
        return real_roots_of(self.sequence)

    def on_a_line(self, name: str, within: Intervals, horizon: int) -> Iterator[Peeling]:
        """Arguments that it holds from this horizon on, for as much of the intervals as they are found."""
        start, left = self._index(horizon), within
        for cell in self._cells(within):
            if not (part := _common(left, _closed(cell))):
                continue
            point = {name: cell.sample.bounds()[0]}
            if self.roots is not None and value_at(radicand_of(self.roots), point) >= 0:
                found = self._peeled(part, ascending(self.roots, point), start, samples(name, cell))
            else:
                found = list(self._bounded(name, _common(left, cell), cell, start))
            yield from found
            left = difference(left, (one.interval for one in found if one.interval))

    def failing(self, name: str, within: Intervals, horizon: int) -> Intervals:
        """Where it is shown to fail at every large horizon of its residue."""
        found: list[Interval] = []
        for cell in self._cells(within) if self.roots else ():
            roots = ascending(self.roots or (), {name: cell.sample.bounds()[0]})
            for clauses in negative_in_the_end(self._terms(self._index(horizon)), roots):
                found += satisfying([cell], clauses)
        return union(found)

    def in_space(self, region: Region, horizon: int, splits: int = _HALVINGS) -> list[Peeling] | Point:
        """Arguments that it holds from this horizon on all over the region, or a point at which none was found."""
        if self.roots is None:
            raise NoAnswerError("with several free parameters, its roots must be real, with one square root among them")
        start, point = self._index(horizon), region.point() or {}
        roots = ascending(self.roots, _near(point))
        clauses = never_negative(self._terms(start), roots, strictly=self.strict)
        if (failure := region.decide(clauses, SOLVER_SECONDS).counterexample) is None:
            return [self._argument(start, roots)._replace(conditions=region.describe())]
        gaps = ((high - low).rational for low, high in combinations(roots, 2) if not (high - low).scale)
        gap = next((gap for gap in gaps if value_at(gap, _near(failure)) < 0), None)
        if gap is None or not splits:
            return failure
        found: list[Peeling] = []  # Two roots are in the other order there.
        for half in filter(None, (region.part(Condition(gap, relation)) for relation in (">=", "<"))):
            if isinstance(more := self.in_space(half, horizon, splits - 1), dict):
                return more
            found += more
        return found

    def _index(self, horizon: int) -> int:
        return max(0, -((self.offset - horizon) // self.period))

    def _terms(self, start: int) -> list[Exact]:
        return self.sequence.terms(start + self.sequence.order)[start:]

    def _cells(self, within: Intervals) -> list[Interval]:
        """On each, the real roots keep their order. The open ones come first."""
        roots = self.roots or [Surd(-factor[0]) for factor, _ in self.sequence.factors if len(factor) == 2]
        return sorted(cells(within, crossings(roots)), key=lambda cell: cell.is_point)

    def _argument(self, start: int, roots: Sequence[Surd]) -> Peeling:
        first = self.period * start + self.offset
        found = Peeling(self.relation, self.sign, first, self.period, tuple(x.rational for x in roots), case=self.case)
        radicand = radicand_of(roots)
        return found._replace(surds=tuple(x.scale for x in roots), radicand=radicand) if radicand else found

    def _peeled(
        self, within: Intervals, roots: list[Surd], start: int, points: Sequence[Mapping[str, fmpq]]
    ) -> list[Peeling]:
        clauses = never_negative(self._terms(start), roots, strictly=self.strict)
        if start > _EXACT_ENDS and not all(_hold(clauses, point) for point in points):
            return []
        return [self._argument(start, roots)._replace(interval=part) for part in satisfying(within, clauses)]

    def _bounded(self, name: str, within: Intervals, cell: Interval, start: int) -> Iterator[Peeling]:
        if cell not in self._splits:
            self._splits[cell] = list(self._boxes(name, cell, _HALVINGS))
        for box, split in self._splits[cell]:
            for part in _common(within, box):
                if not part.is_point and (rest := split.proves(name, part, start, strictly=self.strict)):
                    yield self._argument(start, [*map(Surd, split.roots)])._replace(interval=part, rest=rest)

    def _boxes(self, name: str, box: Interval, halvings: int) -> Iterator[tuple[Interval, Split]]:
        self._splitter = self._splitter or Splitter(self.sequence, name)
        if split := self._splitter.split(box):
            yield box, split
        elif halvings and samples(name, box):
            middle = box.sample
            for half in (box._replace(upper=middle, upper_closed=True), box._replace(lower=middle, lower_closed=False)):
                yield from self._boxes(name, half, halvings - 1)


def goals(sequence: Recurrent, relation: str, region: Region, index: int, case: int) -> list[Goal]:
    """``sequence(T) relation 0`` holds for every T exactly if all of these do. The relation is an inequality."""
    sign, period = -1 if "<" in relation else 1, _period(sequence, region)
    signed = sequence.scaled(ONE * sign)
    parts = [signed] if period == 1 else [signed.along(period, offset) for offset in range(period)]
    return [Goal(index, case, sign, "=" not in relation, period, offset, part) for offset, part in enumerate(parts)]


def _period(sequence: Recurrent, region: Region) -> int:
    """A step in T that removes the roots of unity, and makes the real roots that are formulas non-negative."""
    period = lcm(*(_turns(factor) for factor, _ in sequence.factors))
    if period > MAX_PERIOD:
        return 1
    clauses: list[Clause] = []
    for factor, _ in (sequence.along(period, 0) if period > 1 else sequence).factors:
        if len(factor) == 2:
            clauses.append((Condition(factor[0], "<="),))
        elif len(factor) == 3:
            is_complex = Condition(factor[1] ** 2 - 4 * factor[0], "<")
            clauses += [(Condition(factor[1], "<="), is_complex), (Condition(factor[0], ">="),)]
    with suppress(NoAnswerError):
        if region.decide(clauses, SOLVER_SECONDS).counterexample is None:
            return period
    return 2 * period


def _turns(factor: Irreducible) -> int:
    """The least power that makes all the roots equal, or else the one that merges those that differ by a turn."""
    modulus = polynomial(factor, numeric=is_numeric(factor))
    equal = (k for k in range(len(factor) - 1, MAX_PERIOD + 1) if unknown_power(k, modulus).degree() < 1)
    return next(equal, gcd(*(k for k, value in enumerate(factor) if value)))


def _hold(clauses: Sequence[Clause], point: Mapping[str, fmpq]) -> bool:
    return all(any(one.holds_at(point) for one in clause) for clause in clauses)


def _near(point: Point) -> dict[str, fmpq]:
    return {name: value.bounds()[0] for name, value in point.items()}


def _closed(cell: Interval) -> Interval:
    return cell._replace(lower_closed=cell.lower is not None, upper_closed=cell.upper is not None)


def _common(parts: Intervals, cell: Interval) -> Intervals:
    return difference(parts, difference(parts, [cell]))
