"""The range of one parameter is split into the pieces on which a computation takes the same branches.

The range is swept upwards. A run just above a point holds until the next zero or pole of any formula that it asked
about; that point gets a run of its own, and the sweep goes on above it. Every end is an exact algebraic number.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.regions.branches import (
    Assumptions,
    BranchRecord,
    Position,
    active,
    assume,
    minimal_polynomial,
    recording,
    vanishes,
    zeros_and_poles,
)
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.regions.ranges import Range
from cisexact.errors import InputError
from cisexact.progress import track

Value = TypeVar("Value")


class NoValueError(Exception):
    """A computation was asked about a point at which there is nothing to compute. The point is left out."""


@dataclass(frozen=True)
class Piece(Generic[Value]):
    """``value`` is the result where the parameter ``name`` lies in ``interval`` and the ``assumptions`` hold.

    If nothing had to be split, the one piece has no name and its interval is the whole line. At a rational point the
    value is free of the parameter; at an irrational one it is a formula, to be read at that point.
    """

    name: str | None
    interval: Interval
    value: Value
    assumptions: Assumptions

    @property
    def point(self) -> Algebraic | None:
        """The only point of the piece, if it has just one."""
        return self.interval.lower if self.interval.lower == self.interval.upper else None


def split(compute: Callable[[Mapping[str, fmpq]], Value], ranges: Mapping[str, Range]) -> tuple[Piece[Value], ...]:
    """Run ``compute`` until the range of the parameter that it branches on is covered. The pieces come in order.

    ``compute(values)`` must start afresh each time, and substitute ``values``, which is empty except at a rational
    point. Inside another `split` it is run once, since the outer one does the splitting.
    """
    outer = active()
    if not ranges or (outer and outer.position):
        return (Piece(None, Interval(None, None), compute({}), Assumptions()),)
    position = Position(ranges)
    with recording(position) as branches:
        value = compute({})
    if position.name is None:
        single = (formula for formula in branches.assumptions.nonzero if len(formula.parameters) == 1)
        if names := [formula.parameters[0] for formula in single if _vanishes_in(formula, ranges)]:
            position.choose(min(names))
    if position.name is None:
        pieces = [Piece(None, Interval(None, None), value, _remaining(branches, ranges, None))]
    else:
        sweep = _Sweep(compute, ranges, position.name)
        pieces = list(track(sweep.pieces(value, branches), f"Splitting the range of {position.name}", None))
        pieces = [replace(piece, assumptions=piece.assumptions | sweep.undefined) for piece in pieces]
    for piece in pieces:
        assume(piece.assumptions)
    return tuple(pieces)


def coalesced(pieces: Sequence[Piece[Value]], numbers: Callable[[Value], Sequence[Exact]]) -> tuple[Piece[Value], ...]:
    """The pieces, with neighbours made one where the ``numbers`` of one are right on the other too."""
    found: list[Piece[Value]] = []
    for piece in pieces:
        found.append(piece)
        while len(found) > 1 and (both := _join(found[-2], found[-1], numbers)):
            found[-2:] = [both]
    return tuple(found)


class _Sweep(Generic[Value]):
    def __init__(self, compute: Callable[[Mapping[str, fmpq]], Value], ranges: Mapping[str, Range], name: str) -> None:
        self._compute, self._ranges, self._name = compute, ranges, name
        self.undefined = Assumptions()
        """Stays clear of the points at which the computation divides by zero."""

    def pieces(self, value: Value, branches: BranchRecord) -> Iterator[Piece[Value]]:
        """``value`` and ``branches`` are those of the run at the start of the range."""
        name, allowed = self._name, self._ranges[self._name]
        lower, end = (None if x is None else Algebraic.of(x) for x in (allowed.lower, allowed.upper))
        cuts = self._cuts(branches)
        closed = allowed.lower_closed
        if closed and lower is not None and (lower in cuts or lower == end):
            yield from self._at(lower)
            if lower == end:
                return
            closed = False
        for _ in range(budget.CUTS):
            cut = min((x for x in cuts if (lower is None or x > lower) and x in allowed), default=None)
            interval = (
                Interval(lower, end, closed, allowed.upper_closed) if cut is None else Interval(lower, cut, closed)
            )
            yield Piece(name, interval, value, _remaining(branches, self._ranges, name))
            if cut is None:
                return
            yield from self._at(cut)
            if cut == end:
                return
            lower, closed, position = cut, False, Position(self._ranges, name, cut)
            if any(position.sign(formula) != sign for formula, sign in branches.signs.items()):
                with recording(position) as branches:
                    value = self._compute({})
                cuts = self._cuts(branches)
        reason = f"the range of {name} falls into more than {budget.CUTS:,} pieces"
        raise budget.refusal(reason, "narrow it", budget.SHORTER_HORIZON)

    def _cuts(self, branches: BranchRecord) -> set[Algebraic]:
        asked = (*branches.signs, *branches.assumptions.nonzero)
        return {x for formula in asked if formula.parameters == (self._name,) for x in zeros_and_poles(formula)}

    def _at(self, point: Algebraic) -> Iterator[Piece[Value]]:
        name = self._name
        try:
            with recording(Position(self._ranges, name, point, exactly=True)) as branches:
                value = self._compute({} if point.rational is None else {name: point.rational})
        except NoValueError:
            return
        except InputError as error:
            if not isinstance(error.__cause__, ZeroDivisionError):
                raise
            self.undefined |= Assumptions((minimal_polynomial(name, point),))
            return
        yield Piece(name, Interval(point, point, True, True), value, _remaining(branches, self._ranges, name))


def _remaining(branches: BranchRecord, ranges: Mapping[str, Range], name: str | None) -> Assumptions:
    """The assumptions that neither the pieces nor the ranges settle."""
    assumed = branches.assumptions
    kept = (formula for formula in assumed.nonzero if formula.parameters != (name,) and _vanishes_in(formula, ranges))
    return Assumptions(tuple(kept), assumed.unlisted)


def _vanishes_in(polynomial: RationalFunction, ranges: Mapping[str, Range]) -> bool:
    """False only if it is known not to."""
    name, *others = polynomial.parameters
    return bool(others) or (name in ranges and any(root in ranges[name] for root in zeros_and_poles(polynomial)))


def _join(left: Piece[Value], right: Piece[Value], numbers: Callable[[Value], Sequence[Exact]]) -> Piece[Value] | None:
    a, b = left.interval, right.interval
    if a.upper != b.lower or not (a.upper_closed or b.lower_closed) or left.assumptions != right.assumptions:
        return None
    kept, other = (right, left) if left.point is not None else (left, right)
    first, second = numbers(kept.value), numbers(other.value)
    if len(first) != len(second) or not all(_agree(x, y, other) for x, y in zip(first, second, strict=True)):
        return None
    return replace(kept, interval=Interval(a.lower, b.upper, a.lower_closed, b.upper_closed))


def _agree(formula: Exact, value: Exact, piece: Piece[Value]) -> bool:
    """Whether ``formula`` equals ``value`` on the piece."""
    gap = formula - value
    if not isinstance(gap, RationalFunction) or piece.point is None or piece.name is None:
        return not gap
    return vanishes(gap, piece.name, piece.point)
