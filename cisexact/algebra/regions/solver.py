"""This module finds a point at which an implication in several parameters fails, or shows that there is none.

Small fractions are tried first, since they make the plainest counterexamples. Only z3's real arithmetic, which is a
decision procedure, ever says that there is none.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import count, islice, product
from math import gcd, inf
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from flint import arb, fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import bit_size
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.intervals import Interval, Intervals, difference
from cisexact.algebra.regions.line import satisfying
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.smtlib import Implication, smtlib, symbols_for
from cisexact.errors import NoAnswerError

if TYPE_CHECKING:
    import z3

AlgebraicPoint: TypeAlias = dict[str, Algebraic]

BY_SOLVER = "z3's real arithmetic"

_GRID_POINTS = 500
_GRID_BITS = 10**7  # The points tried, times the size of the question.
_LINES = 40
_DENOMINATORS = (*range(1, 101), *(10**k for k in range(3, 80)))


class Decision(NamedTuple):
    """``counterexample`` is None if the implication holds everywhere."""

    method: str
    counterexample: AlgebraicPoint | None = None


def decide_with_z3(ranges: Mapping[str, Range], question: Implication, seconds: float | None = None) -> Decision:
    """The domain of the question includes the ranges. Raises `NoAnswerError` if z3 gives up, or after ``seconds``."""
    size = 1 + sum(bit_size(one.value) for part in (question.domain, *question.clauses) for one in part)
    for point in islice(small_points(ranges), min(_GRID_POINTS, 20 + _GRID_BITS // size)):
        if question.fails_at(point):
            return Decision("trying small fractions", _algebraic(point))
    deadline = None if seconds is None else monotonic() + seconds
    for clause in question.clauses:  # Together they would cut the space into many more cells.
        alone = question._replace(clauses=(clause,))
        if found := _solve(ranges, alone, deadline and deadline - monotonic()):
            return Decision(BY_SOLVER, _in_fractions(ranges, question, found))
    return Decision(BY_SOLVER)


def is_satisfiable(ranges: Mapping[str, Range], conditions: tuple[Condition, ...]) -> bool:
    """Whether some point meets the conditions, which include the ranges."""
    question = Implication(conditions, ((),))
    tried = 0 if any(one.relation == "==" for one in conditions) else _LINES
    return any(map(question.fails_at, islice(small_points(ranges), tried))) or bool(_solve(ranges, question, None))


def plainest(parts: Intervals) -> Algebraic:
    """A point of the intervals: a fraction if they hold one, and inside an interval rather than at a tie."""
    samples = ((part.is_point, part.sample) for part in parts)
    return min(samples, key=lambda pair: (pair[1].degree, pair[0], bit_size(pair[1].minimal[0])))[1]


def nearest_fraction(value: fmpq, denominator: int) -> fmpq:
    found = Fraction(int(value.p), int(value.q)).limit_denominator(denominator)
    return fmpq(found.numerator, found.denominator)


def small_points(ranges: Mapping[str, Range]) -> Iterator[dict[str, fmpq]]:
    """Points of the box, simplest first, without end unless the box is one point."""
    axes: list[dict[fmpq, None]] = [{} for _ in ranges]
    for level in count(1):
        old = [list(axis) for axis in axes]
        for axis, allowed in zip(axes, ranges.values(), strict=True):
            axis |= dict.fromkeys(value for value in _fractions(allowed, level) if value in allowed)
        if level > 2 and all(len(axis) == 1 for axis in axes):
            return
        values = [list(axis) for axis in axes]
        for indices in product(*(range(len(axis)) for axis in values)):
            if level == 1 or any(i >= len(axis) for i, axis in zip(indices, old, strict=True)):
                yield {name: axis[i] for name, axis, i in zip(ranges, values, indices, strict=True)}


def _fractions(allowed: Range, level: int) -> Iterator[fmpq]:
    shares = [fmpq(k, level) for k in range(level + 1) if gcd(k, level) == 1]
    if allowed.lower is not None and allowed.upper is not None:
        return (allowed.lower + (allowed.upper - allowed.lower) * share for share in shares)
    origin = allowed.lower if allowed.lower is not None else allowed.upper or 0
    return (origin + sign * x for share in shares for x in (share, 1 / share if share else share) for sign in (1, -1))


def _algebraic(point: Mapping[str, fmpq]) -> AlgebraicPoint:
    return {name: Algebraic.of(value) for name, value in point.items()}


def _solve(ranges: Mapping[str, Range], question: Implication, seconds: float | None) -> AlgebraicPoint | None:
    import z3

    context = z3.Context()  # The default one is shared by all threads.
    solver = z3.SolverFor("QF_NRA", ctx=context)
    if seconds is not None and seconds < inf:
        solver.set("timeout", max(1, int(1000 * seconds)))
    solver.from_string(smtlib(ranges, [question]))
    answer = solver.check()
    if answer == z3.unsat:
        return None
    if answer != z3.sat:
        raise NoAnswerError(f"z3 gave up: {solver.reason_unknown()}")
    model, symbols = solver.model(), symbols_for(ranges)
    return {name: _number(model.eval(z3.Real(x, context), model_completion=True)) for name, x in symbols.items()}


def _number(value: "z3.ArithRef") -> Algebraic:
    import z3

    if not z3.is_algebraic_value(value):
        return Algebraic.of(fmpq(value.as_string()))

    def ball(bits: int) -> arb:  # z3's approximation is within 10^-bits.
        return arb(fmpq(value.approx(bits).as_string()), fmpq(1, 2**bits))

    return Algebraic.identify([fmpq(number.as_string()) for number in value.poly()], ball)


def _in_fractions(ranges: Mapping[str, Range], question: Implication, found: AlgebraicPoint) -> AlgebraicPoint:
    """A counterexample in simple fractions, near z3's or on a line parallel to an axis. Failing that, z3's own."""
    near = {name: value.bounds(300)[0] for name, value in found.items()}
    for denominator in _DENOMINATORS:
        if question.fails_at(point := {name: nearest_fraction(x, denominator) for name, x in near.items()}):
            return _algebraic(point)
    if all(value.rational is not None for value in found.values()):
        return found
    for name in ranges:
        for others in islice(small_points({key: one for key, one in ranges.items() if key != name}), _LINES):
            domain = satisfying([Interval.of(ranges[name])], ((one.at(others),) for one in question.domain))
            true = satisfying(domain, (tuple(one.at(others) for one in clause) for clause in question.clauses))
            if (false := difference(domain, true)) and (value := plainest(false)).rational is not None:
                return {key: value if key == name else Algebraic.of(others[key]) for key in ranges}
    return found
