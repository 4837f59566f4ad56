"""This module reduces a comparison of sequences with parameters to goals: sequences that must never be negative.

A negative root, or a root of unity, makes the sign depend on the residue of T. Each residue is then a goal of its own,
whose roots are powers of the original ones.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, takewhile
from math import gcd, lcm

from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, Exact
from cisexact.algebra.numbers.polynomials import Irreducible, is_numeric, polynomial, unknown_power
from cisexact.algebra.regions.conditions import Clause, Condition, value_at
from cisexact.algebra.regions.intervals import Interval, Intervals, difference, union
from cisexact.algebra.regions.line import cells, satisfying, surely_holds
from cisexact.algebra.regions.region import Region
from cisexact.algebra.regions.solver import AlgebraicPoint
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.caching import cached_property
from cisexact.claims.proofs.argument import Peeling
from cisexact.claims.proofs.positivity.leading_root import Growing, growing
from cisexact.claims.proofs.positivity.peeling import (
    Surd,
    ascending_roots,
    crossings,
    dips,
    negative_in_the_end,
    never_negative,
    peeled,
    radicand_of,
    real_roots_of,
)
from cisexact.claims.proofs.positivity.sampling import samples
from cisexact.claims.proofs.positivity.small_roots import Split, Splitter
from cisexact.errors import NoAnswerError

_EXACT_ENDS = 17  # From later starts the formulas are long, so a cell is proved whole or not at all.
_LATE = 8  # Before this start, a failure more likely means that the start is too early.
_HALVINGS = 4


@dataclass
class SignGoal:
    """``sequence(k)``, which is ``sign * f(period * k + offset)``, is at least 0, or above 0 if ``strict``."""

    relation: int
    case: int
    sign: int
    strict: bool
    period: int
    offset: int
    sequence: Recurrent
    has_time: Callable[[], bool]
    _windows: dict[int, list[Exact]] = field(default_factory=dict)
    _splitter: Splitter | None = None
    _boxes: dict[Interval, list[tuple[Interval, Split | Growing]]] = field(default_factory=dict)

    @cached_property
    def roots(self) -> list[Surd] | None:
        return real_roots_of(self.sequence)

    def on_a_line(self, name: str, within: Intervals, horizon: int) -> Iterator[Peeling]:
        """Arguments that it holds from this horizon on, for as much of the intervals as they are found."""
        start, left = self._index(horizon), within
        for cell in self._cells(within):
            if not (self.has_time() and _common(left, _closed(cell))):
                continue
            point = {name: cell.sample.bounds()[0]}
            if self.roots is not None and value_at(radicand_of(self.roots), point) >= 0:
                roots = ascending_roots(self.roots, point)
                if self.strict and cell.is_point:  # A strict sign needs the first root to be positive.
                    roots.sort(key=lambda root: not satisfying([cell], root.positive(strictly=True)))
                found = self._peeled(name, left, cell, roots, start)
            else:
                found = list(self._bounded(name, _common(left, cell), cell, start))
            yield from found
            left = difference(left, (one.interval for one in found if one.interval))

    def failing(self, name: str, within: Intervals, horizon: int) -> Intervals:
        """Where it is shown to fail at every large horizon of its residue."""
        found: list[Interval] = []
        for cell in takewhile(lambda _: self.has_time(), self._cells(within) if self.roots else ()):
            roots = ascending_roots(self.roots or (), {name: cell.sample.bounds()[0]})
            for clauses in negative_in_the_end(self._terms(self._index(horizon)), roots):
                found += satisfying([cell], clauses)
        return union(found)

    def in_space(self, region: Region, horizon: int, splits: int = _HALVINGS) -> list[Peeling] | AlgebraicPoint:
        """Arguments that it holds from this horizon on all over the region, or a point at which none was found."""
        if self.roots is None:
            raise NoAnswerError("with several free parameters, its roots must be real, with one square root among them")
        start, point = self._index(horizon), region.point() or {}
        roots = ascending_roots(self.roots, _near(point))
        clauses = never_negative(self._terms(start), roots, strictly=self.strict)
        if (failure := region.decide(clauses, budget.ATTEMPT).counterexample) is None:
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
        if start not in self._windows:
            self._windows[start] = self.sequence.terms(start + self.sequence.order)[start:]
        return self._windows[start]

    def _cells(self, within: Intervals) -> list[Interval]:
        """On each, the real roots keep their order. The open ones come first."""
        roots = self.roots or [Surd(-factor[0]) for factor, _ in self.sequence.factors if len(factor) == 2]
        return sorted(cells(within, crossings(roots)), key=lambda cell: cell.is_point)

    def _argument(self, start: int, roots: Sequence[Surd]) -> Peeling:
        first = self.period * start + self.offset
        found = Peeling(self.relation, self.sign, first, self.period, tuple(x.rational for x in roots), case=self.case)
        radicand = radicand_of(roots)
        return found._replace(surds=tuple(x.scale for x in roots), radicand=radicand) if radicand else found

    def _peeled(self, name: str, within: Intervals, cell: Interval, roots: list[Surd], start: int) -> list[Peeling]:
        """The order of the roots on this cell is tried on the others too, if it seems to serve them all."""
        clauses = never_negative(self._terms(start), roots, strictly=self.strict)

        def seems_true(parts: Intervals) -> bool:
            points = (point for part in parts for point in samples(name, part))
            return all(any(one.holds_at(point) for one in clause) for point in points for clause in clauses)

        if not seems_true(within):
            within = _common(within, _closed(cell))
        if start > _EXACT_ENDS:
            whole = (part for part in within if seems_true((part,)) and _surely(part, clauses))
            return [self._argument(start, roots)._replace(interval=part) for part in whole]
        found = [self._argument(start, roots)._replace(interval=part) for part in satisfying(within, clauses)]
        for dip in dips(roots, strictly=self.strict):
            left = difference(within, (one.interval for one in found if one.interval))
            if self.has_time() and satisfying(left, (-peeled(self._terms(start), roots)[dip]).positive(strictly=True)):
                parts = satisfying(left, never_negative(self._terms(start), roots, strictly=self.strict, dip=dip))
                found += [self._argument(start, roots)._replace(interval=part, dip=dip) for part in parts]
        return found

    def _bounded(self, name: str, within: Intervals, cell: Interval, start: int) -> Iterator[Peeling]:
        if cell not in self._boxes:
            self._boxes[cell] = list(self._halved(name, cell, _HALVINGS))
        for box, method in self._boxes[cell]:
            for part in (one for one in _common(within, box) if not one.is_point):
                yield from self._attempts(name, method, part, start)

    def _attempts(self, name: str, method: Split | Growing, box: Interval, start: int) -> Iterator[Peeling]:
        """One end of a box is often why it fails, so it is halved for as long as one half succeeds."""
        boxes = [box]
        for depth in range(_HALVINGS + 1):
            failed = []
            for one in boxes if self.has_time() else ():
                if found := method.proves(name, one, start, self._argument(start, ()), strictly=self.strict):
                    yield found
                else:
                    failed.append(one)
            if len(failed) != 1 or (not depth and not _LATE <= start <= _EXACT_ENDS):
                return
            boxes = _halves(name, failed[0])

    def _halved(self, name: str, box: Interval, halvings: int) -> Iterator[tuple[Interval, Split | Growing]]:
        """Parts of the box on each of which one root seems to lead."""
        self._splitter = self._splitter or Splitter(self.sequence, name)
        if method := self._splitter.split(box) or growing(self.sequence, name, box):
            yield box, method
        elif halvings and self.has_time():
            for half in _halves(name, box):
                yield from self._halved(name, half, halvings - 1)


def goals(
    sequence: Recurrent, relation: str, region: Region, index: int, case: int, has_time: Callable[[], bool]
) -> list[SignGoal]:
    """``sequence(T) relation 0`` holds for every T exactly if all of these do. The relation is an inequality."""
    sign, period = -1 if "<" in relation else 1, _period(sequence, region)
    signed = sequence.scaled(ONE * sign)
    parts = [signed] if period == 1 else [signed.along(period, offset) for offset in range(period)]
    strict = "=" not in relation
    return [SignGoal(index, case, sign, strict, period, offset, part, has_time) for offset, part in enumerate(parts)]


def _period(sequence: Recurrent, region: Region) -> int:
    """A step in T that removes the roots of unity, and makes the real roots that are formulas non-negative."""
    period = lcm(*(_turns(factor) for factor, _ in sequence.factors))
    if period > budget.SYMBOLIC_PERIOD:
        return 1
    clauses: list[Clause] = []
    for factor, _ in (sequence.along(period, 0) if period > 1 else sequence).factors:
        if len(factor) == 2:
            clauses.append((Condition(factor[0], "<="),))
        elif len(factor) == 3:
            is_complex = Condition(factor[1] ** 2 - 4 * factor[0], "<")
            clauses += [(Condition(factor[1], "<="), is_complex), (Condition(factor[0], ">="),)]
    with suppress(NoAnswerError):
        if region.decide(clauses, budget.ATTEMPT).counterexample is None:
            return period
    return 2 * period


def _turns(factor: Irreducible) -> int:
    """The least power that makes all the roots equal, or else the one that merges those that differ by a turn."""
    modulus = polynomial(factor, numeric=is_numeric(factor))
    equal = (k for k in range(len(factor) - 1, budget.SYMBOLIC_PERIOD + 1) if unknown_power(k, modulus).degree() < 1)
    return next(equal, gcd(*(k for k, value in enumerate(factor) if value)))


def _halves(name: str, box: Interval) -> list[Interval]:
    """Cut at a simple fraction near its middle. A point or an unbounded interval has none."""
    if not (points := samples(name, box)):
        return []
    left, right = (Algebraic.of(points[len(points) // 2 + side][name]) for side in (-1, 1))
    middle = Interval(left, right).sample
    return [box._replace(upper=middle, upper_closed=True), box._replace(lower=middle, lower_closed=False)]


def _surely(part: Interval, clauses: Sequence[Clause]) -> bool:
    return all(any(surely_holds(part, [one]) for one in clause) for clause in clauses)


def _near(point: AlgebraicPoint) -> dict[str, fmpq]:
    return {name: value.bounds()[0] for name, value in point.items()}


def _closed(cell: Interval) -> Interval:
    return cell._replace(lower_closed=cell.lower is not None, upper_closed=cell.upper is not None)


def _common(parts: Intervals, cell: Interval) -> Intervals:
    return difference(parts, difference(parts, [cell]))
