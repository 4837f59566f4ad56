"""Where a formula is valid: sign conditions on parameters, reduced to a few that people can read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal

from flint import fmpq, fmpz_mpoly

from cisexact.algebra.numbers.factoring import factor
from cisexact.algebra.numbers.rational_function import Exact, RationalFunction, polynomial_text, quotient
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.sign_problem import COMPARISONS
from cisexact.algebra.regions.signs import proved_sign

_MIRRORED = {">": "<", ">=": "<=", "!=": "!="}


@dataclass(frozen=True, slots=True)
class Condition:
    """``value`` is defined, and ``value > 0``, ``value >= 0`` or ``value != 0``."""

    value: Exact
    relation: Literal[">", ">=", "!="]

    def __str__(self) -> str:
        """With each term on the side where it is positive, such as ``p + q < 1``."""
        value = self.value
        if not isinstance(value, RationalFunction) or not value.denominator.is_one():
            return f"{value} {self.relation} 0"
        left = value.numerator.context().from_dict({powers: c for powers, c in value.numerator.terms() if c > 0})
        right, relation = left - value.numerator, str(self.relation)
        if left.is_constant():
            left, right, relation = right, left, _MIRRORED[relation]
        return f"{polynomial_text(left, value.names)} {relation} {polynomial_text(right, value.names)}"


@dataclass(frozen=True, slots=True)
class Region:
    """The points within ``ranges`` that meet all ``conditions``."""

    ranges: Mapping[str, Range]
    conditions: tuple[Condition, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "ranges", MappingProxyType(dict(self.ranges)))

    def __hash__(self) -> int:
        return hash((frozenset(self.ranges.items()), self.conditions))

    def __reduce__(self) -> tuple[Any, ...]:
        return Region, (dict(self.ranges), self.conditions)

    def describe(self) -> tuple[str, ...]:
        """One inequality for each restricted parameter, then the conditions."""
        bounds = (interval.describe(name) for name, interval in self.ranges.items())
        return (*filter(None, bounds), *map(str, self.conditions))


def simplify_conditions(conditions: Iterable[Condition], ranges: Mapping[str, Range]) -> Region | None:
    """The same set of points, described more simply. None means that it is provably empty.

    A region that is returned may still be empty. A parameter with no range may be any real number.
    """
    box, pending = dict(ranges), list(conditions)
    while True:
        before, kept = dict(box), []
        if any(interval.is_empty for interval in box.values()):
            return None
        for condition in dict.fromkeys(pending):
            for part in _split(condition, before):
                if isinstance(part.value, fmpq):
                    if not COMPARISONS[part.relation](part.value, 0):
                        return None
                elif not _fold(part, box):
                    kept.append(part)
        if box == before and set(kept) == set(pending):
            break
        pending = kept
    strict = {condition.value for condition in kept if condition.relation == ">"}
    if any(condition.relation != "!=" and -condition.value in strict for condition in kept):
        return None
    return Region(box, tuple(condition for condition in dict.fromkeys(kept) if not _implied(condition, strict)))


def _implied(condition: Condition, positive: set[Exact]) -> bool:
    return condition.relation != ">" and (condition.value in positive or -condition.value in positive)


def _split(condition: Condition, ranges: Mapping[str, Range]) -> list[Condition]:
    """Conditions on polynomials that are together equivalent to ``condition`` within the ranges."""
    value, relation = condition.value, condition.relation
    if not isinstance(value, RationalFunction):
        return [condition]
    box = [ranges.get(name, Range()) for name in value.names]
    content, factors = factor(value)
    one = value.numerator.context().constant(1)
    parts, direction = [], 1 if content > 0 else -1
    unknown, nonnegative = one, one  # The factors of unknown sign, and those that matter only where they vanish.
    for polynomial, power in factors:
        sign = proved_sign(polynomial, box)
        if sign is not None and power % 2:
            direction *= sign.direction
        if sign is not None and sign.strict:
            continue
        changes_sign = sign is None and power % 2 == 1
        if changes_sign:
            unknown *= polynomial
        if relation == ">=" and power > 0:
            if not changes_sign:
                nonnegative *= polynomial * sign.direction if sign is not None else polynomial**2
        elif not (changes_sign and relation == ">"):
            parts.append(Condition(quotient(value.names, polynomial, one), "!="))
    if relation != "!=" and not (unknown.is_one() and direction > 0):
        parts.append(Condition(quotient(value.names, direction * unknown * nonnegative, one), relation))
    return parts


def _fold(condition: Condition, box: dict[str, Range]) -> bool:
    """Tighten a range by a condition that is linear in one parameter. Returns whether the ranges now imply it."""
    value = condition.value
    if len(value.parameters) != 1 or value.numerator.total_degree() != 1:
        return False
    (name,) = value.parameters
    interval, slope = box.get(name, Range()), value.numerator.leading_coefficient()
    root = fmpq(-_constant_term(value.numerator), slope)
    if condition.relation != "!=":
        rising = slope > 0
    elif root in (interval.lower, interval.upper):
        rising = root == interval.lower
    else:
        return root not in interval
    closed = condition.relation == ">="
    box[name] = interval & (Range(root, None, closed, False) if rising else Range(None, root, False, closed))
    return True


def _constant_term(polynomial: fmpz_mpoly) -> Any:
    return polynomial[(0,) * polynomial.context().nvars()]
