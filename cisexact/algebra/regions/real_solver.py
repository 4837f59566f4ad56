"""Decide a `SignProblem` in several parameters: by the signs of factors, then on small fractions, then with z3."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import count, islice, product
from math import gcd
from typing import Any, NamedTuple

from flint import fmpq

from cisexact.algebra.numbers.exact import bit_size, to_exact
from cisexact.algebra.numbers.rational_function import quotient
from cisexact.algebra.regions.conditions import Condition, simplify_conditions
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.sign_problem import Atom, SignProblem
from cisexact.errors import NoAnswerError

_GRID_POINTS = 3_000
_GRID_BITS = 3 * 10**7  # The points tried, times the size of the problem.


class Decision(NamedTuple):
    """``counterexample`` is None if the clauses hold everywhere."""

    method: str
    counterexample: dict[str, fmpq] | None = None


def decide(problem: SignProblem) -> Decision:
    """Raises `NoAnswerError` if z3 gives up, or finds only irrational counterexamples."""
    known = [_condition(atom) for atom in problem.domain if atom.relation != "=="]
    clauses = tuple(one for one in problem.clauses if not any(_is_proved(atom, known, problem.ranges) for atom in one))
    if not clauses:
        return Decision("the signs of the factors")
    rest = SignProblem(problem.ranges, problem.domain, clauses)
    size = 1 + sum(bit_size(atom.value) for one in (rest.domain, *clauses) for atom in one)
    for point in islice(small_points(problem.ranges), min(_GRID_POINTS, 20 + _GRID_BITS // size)):
        if rest.fails_at(point):
            return Decision("trying small fractions", point)
    return Decision("z3's real arithmetic", _solve(rest))


def small_points(ranges: Mapping[str, Range]) -> Iterator[dict[str, fmpq]]:
    """Points of the box, simplest first, without end unless the box is one point."""
    axes: list[list[fmpq]] = [[] for _ in ranges]
    for level in count(1):
        before = [set(axis) for axis in axes]
        for axis, allowed in zip(axes, ranges.values(), strict=True):
            axis += [
                value for value in dict.fromkeys(_fractions(allowed, level)) if value in allowed and value not in axis
            ]
        if level > 2 and all(len(axis) == 1 for axis in axes):
            return
        for values in product(*axes):
            if not all(value in old for value, old in zip(values, before, strict=True)):
                yield dict(zip(ranges, values, strict=True))


def _fractions(allowed: Range, level: int) -> Iterator[fmpq]:
    shares = [fmpq(k, level) for k in range(level + 1) if gcd(k, level) == 1]
    if allowed.lower is not None and allowed.upper is not None:
        return (allowed.lower + (allowed.upper - allowed.lower) * share for share in shares)
    origin = allowed.lower if allowed.lower is not None else allowed.upper or 0
    return (origin + sign * x for share in shares for x in (share, 1 / share if share else share) for sign in (1, -1))


def _condition(atom: Atom) -> Condition:
    value, relation = (-atom.value, atom.relation.replace("<", ">")) if "<" in atom.relation else atom
    return Condition(value, relation)  # type: ignore[arg-type]


def _is_proved(atom: Atom, known: list[Condition], ranges: Mapping[str, Range]) -> bool:
    """Its negation is impossible. A pole would be another way to fail, so those are ruled out too."""
    if isinstance(atom.value, fmpq):
        return atom.holds_at({})
    opposite = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "==": "!="}.get(atom.relation)
    below = quotient(atom.value.names, atom.value.denominator, atom.value.denominator**0)

    def impossible(*atoms: Atom) -> bool:
        return simplify_conditions([*known, *map(_condition, atoms)], ranges) is None

    def never_zero(value: Any) -> bool:
        return impossible(Atom(value, ">=")) or impossible(Atom(value, "<="))

    holds = never_zero(atom.value) if opposite is None else impossible(Atom(atom.value, opposite))
    return holds and never_zero(below)


def _solve(problem: SignProblem) -> dict[str, fmpq] | None:
    import z3

    solver = z3.SolverFor("QF_NRA")
    solver.from_string(problem.smtlib())
    answer = solver.check()
    if answer == z3.unsat:
        return None
    if answer != z3.sat:
        raise NoAnswerError(f"z3 gave up: {solver.reason_unknown()}")
    found = {}
    for name, symbol in problem.symbols.items():
        value = solver.model().eval(z3.Real(symbol), model_completion=True)
        found[name] = fmpq((value.approx(80) if z3.is_algebraic_value(value) else value).as_string())
    for denominator in (*range(1, 101), *(10**k for k in range(3, 80)), None):
        point = {name: _nearest(value, denominator) for name, value in found.items()}
        if problem.fails_at(point):
            return point
    raise NoAnswerError("z3 reports a counterexample at irrational values only, where the engine cannot confirm it")


def _nearest(value: fmpq, denominator: int | None) -> Any:
    return to_exact(Fraction(int(value.p), int(value.q)).limit_denominator(denominator)) if denominator else value
