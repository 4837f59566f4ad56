"""This module quickly simplifies conditions on the signs of formulas, given a range for each parameter.

Each condition is factored, factors that keep one sign on the box are dropped, and a condition that is linear in one
parameter tightens that parameter's range. The set of points never changes. Often this alone shows that it is empty.
"""

from collections.abc import Iterable, Iterator, Mapping

from flint import fmpq

from cisexact.algebra.numbers.factoring import factor
from cisexact.algebra.numbers.rational_function import Exact, RationalFunction, quotient
from cisexact.algebra.regions.boxes import proved_sign
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.ranges import Range


def simplified(
    ranges: Mapping[str, Range], conditions: Iterable[Condition]
) -> tuple[dict[str, Range], tuple[Condition, ...]] | None:
    """The same set of points, described more simply, or None if it is shown to be empty.

    A parameter with no range may be any real number. The conditions that are left are on polynomials.
    """
    box, pending = dict(ranges), [part for condition in conditions for part in _oriented(condition)]
    while True:
        before, kept = dict(box), []
        if any(interval.is_empty for interval in box.values()):
            return None
        for condition in dict.fromkeys(pending):
            for part in _split(condition, before):
                if isinstance(part.value, fmpq):
                    if not part.holds_at({}):
                        return None
                elif not _fold(part.value, part.relation, box):
                    kept.append(part)
        if box == before and set(kept) == set(pending):
            break
        pending = kept
    merged = _merged(kept)
    return None if merged is None else (box, merged)


def _oriented(condition: Condition) -> Iterator[Condition]:
    """The same condition in terms of >, >= and != alone."""
    value, relation = condition.value, condition.relation
    if relation in (">", ">=", "!=", "=="):
        yield Condition(value, ">=" if relation == "==" else relation)
    if relation in ("<", "<=", "=="):
        yield Condition(-value, ">" if relation == "<" else ">=")


def _merged(conditions: Iterable[Condition]) -> tuple[Condition, ...] | None:
    """One condition for each polynomial, whose negative counts as the same polynomial."""
    allowed: dict[Exact, frozenset[int]] = {}
    for condition in conditions:
        value, signs = condition.value, condition.signs
        if -value in allowed:
            value, signs = -value, frozenset(-sign for sign in signs)
        allowed[value] = allowed.get(value, signs) & signs
    if not all(allowed.values()):
        return None
    found = (Condition.having(value, signs) for value, signs in allowed.items())
    return tuple(one if "<" not in one.relation else next(_oriented(one)) for one in found)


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


def _fold(value: RationalFunction, relation: str, box: dict[str, Range]) -> bool:
    """Tighten a range by a condition that is linear in one parameter. Returns whether the ranges now imply it."""
    if len(value.parameters) != 1 or value.numerator.total_degree() != 1:
        return False
    (name,) = value.parameters
    interval, slope = box.get(name, Range()), value.numerator.leading_coefficient()
    root = fmpq(-value.numerator[(0,) * len(value.names)], slope)
    if relation != "!=":
        rising = slope > 0
    elif root in (interval.lower, interval.upper):
        rising = root == interval.lower
    else:
        return root not in interval
    closed = relation == ">="
    box[name] = interval & (Range(root, None, closed, False) if rising else Range(None, root, False, closed))
    return True
