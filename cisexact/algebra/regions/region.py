"""A region is a set of parameter values. This module finds its faces, and the signs and minima of formulas on it.

A region is a box of ranges, narrowed by polynomial conditions. A formula that an engine derives holds where certain
polynomials, its *edges*, are not 0. The part of the region on which one of them is 0 is a *face*. A face is a region
too, so it has faces of its own, and its equation can often be solved for one parameter.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal, TypeAlias

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, parameters_of
from cisexact.algebra.numbers.factoring import irreducible_factors
from cisexact.algebra.numbers.polynomials import as_formula, rational_polynomial
from cisexact.algebra.numbers.rational_function import as_function, variable
from cisexact.algebra.regions.conditions import Clause, Condition
from cisexact.algebra.regions.intervals import Interval, Intervals, difference
from cisexact.algebra.regions.line import satisfying
from cisexact.algebra.regions.minimum import Candidate, best_found, infimum
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.simplification import simplified
from cisexact.algebra.regions.smtlib import Implication, smtlib, symbols_for
from cisexact.algebra.regions.solver import AlgebraicPoint, Decision, decide_with_z3, is_satisfiable, plainest

Sign: TypeAlias = Literal["<", "<=", "==", ">=", ">"]

_STRONGEST_FIRST: tuple[Sign, ...] = ("<", ">", "<=", ">=")
BY_ROOTS, BY_FACTORS = "isolating the real roots", "the signs of the factors"


@dataclass(frozen=True, slots=True)
class Region:
    """The points within ``ranges`` that meet all ``conditions``. A parameter with no range may be any real number."""

    ranges: Mapping[str, Range]
    conditions: tuple[Condition, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "ranges", MappingProxyType(dict(self.ranges)))

    def __hash__(self) -> int:
        return hash((frozenset(self.ranges.items()), self.conditions))

    def __reduce__(self) -> tuple[type[Region], tuple[dict[str, Range], tuple[Condition, ...]]]:
        return Region, (dict(self.ranges), self.conditions)

    @classmethod
    def at(cls, point: AlgebraicPoint) -> Region:
        """The region whose only point this is."""
        ranges, equations = {}, []
        for name, value in point.items():
            bits = 64
            while sum(root in _around(value, bits) for root in real_roots(rational_polynomial(value.minimal))) > 1:
                bits *= 2
            ranges[name] = _around(value, bits)
            equations.append(Condition(as_formula(value.minimal, name), "=="))
        return cls(ranges, tuple(equations))

    def describe(self) -> tuple[str, ...]:
        """One inequality for each restricted parameter, then the conditions."""
        bounds = (interval.describe(name) for name, interval in self.ranges.items())
        return (*filter(None, bounds), *map(str, self.conditions))

    @property
    def constraints(self) -> tuple[Condition, ...]:
        """The ranges as conditions, and then the other conditions."""
        found = []
        for name, one in self.ranges.items():
            if one.lower is not None:
                found.append(Condition(variable(name) - one.lower, ">=" if one.lower_closed else ">"))
            if one.upper is not None:
                found.append(Condition(variable(name) - one.upper, "<=" if one.upper_closed else "<"))
        return (*found, *self.conditions)

    @property
    def intervals(self) -> Intervals:
        """The region of one parameter, exactly."""
        (allowed,) = self.ranges.values()
        return satisfying([Interval.of(allowed)], ((condition,) for condition in self.conditions))

    def contains(self, point: Mapping[str, fmpq]) -> bool:
        inside = all(point[name] in allowed for name, allowed in self.ranges.items())
        return inside and all(condition.holds_at(point) for condition in self.conditions)

    def where(self, *conditions: Condition) -> Region | None:
        """The part on which the conditions hold too. It is None if a quick test shows that it is empty."""
        found = simplified(self.ranges, (*self.conditions, *conditions))
        return None if found is None else Region(*found)

    def part(self, *conditions: Condition) -> Region | None:
        """As `where`, and None exactly if it is empty."""
        found = self.where(*conditions)
        if found is None or not found.conditions:
            return found
        ranges = found._ranges_for(found.conditions)
        if len(ranges) == 1:
            return found if Region(ranges, found.conditions).intervals else None
        return found if is_satisfiable(ranges, (*found.conditions, *Region(ranges).constraints)) else None

    def point(self) -> AlgebraicPoint | None:
        """One of its points, in simple fractions if possible, or None if it is empty."""
        return self.decide([()]).counterexample

    def implies(self, condition: Condition) -> bool:
        """True only if the condition holds all over the region. It is quick, and goes by the signs of the factors."""
        value = condition.value
        if not isinstance(value, RationalFunction):
            return condition.holds_at({})
        return self.where(condition.opposite) is None and self.where(Condition(divisor_of(value), "==")) is None

    def sign(self, value: Exact) -> Sign | None:
        """The strongest relation to 0 that `implies` proves of the value, such as ">" or "<=", or else None."""
        if not value:
            return "=="
        return next((relation for relation in _STRONGEST_FIRST if self.implies(Condition(value, relation))), None)

    def decide(self, clauses: Iterable[Clause], seconds: float | None = None) -> Decision:
        """Whether every clause holds all over the region, with a counterexample if not.

        Raises `NoAnswerError` if z3, which is asked only about several parameters, gives up or passes ``seconds``.
        """
        clauses = tuple(clauses)
        named = self._ranges_for(one for clause in (self.conditions, *clauses) for one in clause)
        region = Region(dict(self.ranges) | named, self.conditions)
        if not region.ranges:
            return Decision("exact comparison", {} if Implication(self.conditions, clauses).fails_at({}) else None)
        if len(region.ranges) == 1:
            whole = region.intervals
            false = difference(whole, satisfying(whole, clauses))
            return Decision(BY_ROOTS, dict.fromkeys(region.ranges, plainest(false)) if false else None)
        if not (left := tuple(clause for clause in clauses if not any(map(region.implies, clause)))):
            return Decision(BY_FACTORS)
        return decide_with_z3(region.ranges, Implication(region.constraints, left), seconds)

    def minimum(self, value: Exact) -> Candidate:
        """The infimum of a value that is defined all over the region, which is not empty.

        It is exact in one parameter. In several it is the best point found, and `decide` can tell if it is the least.
        """
        if len(self.ranges) == 1:
            return infimum(value, next(iter(self.ranges)), self.intervals)
        return best_found(value, self.ranges, self.contains, self.point)

    def inside(self, edges: Iterable[Exact]) -> Region | None:
        """The part on which no edge is 0, or None if there is none."""
        return self.part(*(Condition(edge, "!=") for edge in edges))

    def faces(self, edges: Iterable[Exact]) -> Iterator[tuple[RationalFunction, Region]]:
        """Each irreducible factor of the edges, with the part on which it is the first factor to be 0.

        The faces are not empty and do not overlap. With `inside` they make up the region, where the edges are defined.
        """
        rest: Region | None = self
        for factor in _factors(edges):
            if rest is None:
                return
            if (face := rest.part(Condition(factor, "=="))) is not None:
                yield factor, face
                rest = rest.where(Condition(factor, "!="))

    def solved(self, zeros: Sequence[Exact] = ()) -> tuple[str, Exact] | None:
        """A parameter and the number or formula that it equals all over the region, if an equation gives one.

        The equations are the region's own, and those that say that each of ``zeros`` is 0.
        """
        for name, allowed in self.ranges.items():
            if allowed.lower is not None and allowed.lower == allowed.upper:
                return name, allowed.lower
        if len(self.ranges) == 1 and len(parts := self.intervals) == 1 and parts[0].is_point:
            fraction = parts[0].sample.rational
            return None if fraction is None else (next(iter(self.ranges)), fraction)
        equations = (*zeros, *(one.value for one in self.conditions if one.relation == "=="))
        linear = [
            (name, value, slope)
            for value in equations
            if isinstance(value, RationalFunction)
            for name in reversed(value.parameters)
            if not isinstance(slope := value.derivative(name), RationalFunction) or name not in slope.parameters
        ]
        for name, value, slope in sorted(linear, key=lambda found: isinstance(found[2], RationalFunction)):
            if self.part(Condition(slope, "==")) is None:
                return name, -value.at({name: ZERO}) / slope
        return None

    def substituted(self, name: str, value: Exact) -> Region | None:
        """The values of the other parameters at which, with ``name`` equal to ``value``, the point is in the region."""
        others = Region({key: allowed for key, allowed in self.ranges.items() if key != name})
        return others.where(*(one.at({name: value}) for one in self.constraints), Condition(divisor_of(value), "!="))

    def _ranges_for(self, conditions: Iterable[Condition]) -> dict[str, Range]:
        """The range of each parameter that the conditions name."""
        return {name: self.ranges.get(name, Range()) for name in parameters_of(one.value for one in conditions)}


@dataclass(frozen=True)
class SignProblem:
    """The question whether each of some implications holds, within ``ranges``.

    The first is about the interior, and ``domain`` and ``clauses`` are its own. The others are about faces and pieces.
    """

    ranges: Mapping[str, Range]
    parts: tuple[Implication, ...]

    @property
    def bounds(self) -> tuple[Condition, ...]:
        """The ranges, as conditions."""
        return Region(self.ranges).constraints

    @property
    def domain(self) -> tuple[Condition, ...]:
        return tuple(one for one in self.parts[0].domain if one not in self.bounds)

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return self.parts[0].clauses

    @property
    def symbols(self) -> dict[str, str]:
        return symbols_for(self.ranges)

    def contains(self, point: Mapping[str, fmpq]) -> bool:
        return any(all(one.holds_at(point) for one in part.domain) for part in self.parts)

    def fails_at(self, point: Mapping[str, fmpq]) -> bool:
        return any(part.fails_at(point) for part in self.parts)

    def smtlib(self, comments: Iterable[str] = ()) -> str:
        return smtlib(self.ranges, self.parts, comments)


def divisor_of(value: Exact) -> Exact:
    """The denominator of a formula, which is 0 at its poles."""
    return as_function(value.names, value.denominator) if isinstance(value, RationalFunction) else ONE


def _around(value: Algebraic, bits: int) -> Range:
    return Range(*value.bounds(bits), lower_closed=True, upper_closed=True)


def _factors(values: Iterable[Exact]) -> list[RationalFunction]:
    """The distinct irreducible factors of the numerators, simplest first."""
    found = dict.fromkeys(
        RationalFunction(value.names, factor, factor**0)
        for value in dict.fromkeys(values)
        if isinstance(value, RationalFunction)
        for factor, _ in irreducible_factors(value.numerator)
    )
    return sorted(found, key=lambda factor: (factor.numerator.total_degree(), len(factor.parameters)))
