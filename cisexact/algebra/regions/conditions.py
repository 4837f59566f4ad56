"""A condition states the sign of a formula in the parameters, as ``1 - p - q > 0`` does."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz_mpoly

from cisexact.algebra.numbers.rational_function import Exact, RationalFunction, polynomial_text

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
    "!=": operator.ne,
}
SIGNS = {relation: frozenset(s for s in (-1, 0, 1) if holds(s, 0)) for relation, holds in COMPARISONS.items()}
"""The signs that stand in each relation to 0."""

_MIRRORED = str.maketrans("<>", "><")


class Condition(NamedTuple):
    """``value`` is defined, and ``value relation 0``, where the relation is one of `COMPARISONS`."""

    value: Exact
    relation: str

    @classmethod
    def having(cls, value: Exact, signs: frozenset[int]) -> Condition:
        """The condition that the value has one of these signs, of which there are one or two."""
        return cls(value, next(relation for relation, allowed in SIGNS.items() if allowed == signs))

    @property
    def signs(self) -> frozenset[int]:
        return SIGNS[self.relation]

    @property
    def opposite(self) -> Condition:
        """It holds where the value is defined and this condition fails."""
        return Condition.having(self.value, frozenset({-1, 0, 1}) - self.signs)

    def holds_at(self, point: Mapping[str, fmpq]) -> bool:
        try:
            return bool(COMPARISONS[self.relation](value_at(self.value, point), 0))
        except ZeroDivisionError:
            return False

    def at(self, values: Mapping[str, Exact]) -> Condition:
        """With numbers or formulas in place of some parameters. At a pole the result is false."""
        try:
            return Condition(self.value.at(values), self.relation) if isinstance(self.value, RationalFunction) else self
        except ZeroDivisionError:
            return Condition(fmpq(0), "!=")

    def __str__(self) -> str:
        """With each term on the side where it is positive, such as ``p + q < 1``."""
        value, relation = self.value, self.relation.replace("==", "=")
        if not isinstance(value, RationalFunction) or not value.denominator.is_one():
            return f"{value} {relation} 0"
        left = value.numerator.context().from_dict({powers: c for powers, c in value.numerator.terms() if c > 0})
        right = left - value.numerator
        if left.is_constant():
            left, right, relation = right, left, relation.translate(_MIRRORED)
        return f"{polynomial_text(left, value.names)} {relation} {polynomial_text(right, value.names)}"


Clause: TypeAlias = tuple[Condition, ...]
"""It holds where any of its conditions does."""


def value_at(value: Exact, point: Mapping[str, fmpq]) -> fmpq:
    """As `RationalFunction.at` with every parameter given, and far quicker."""
    if not isinstance(value, RationalFunction):
        return value
    return _evaluated(value.numerator, value.names, point) / _evaluated(value.denominator, value.names, point)


def _evaluated(polynomial: fmpz_mpoly, names: tuple[str, ...], point: Mapping[str, fmpq]) -> fmpq:
    if len(names) == 1:  # Horner's rule is far quicker at a high degree.
        return univariate(polynomial)(point.get(names[0], fmpq(0)))
    ring = fmpq_mpoly_ctx.get(polynomial.context().names(), "lex")
    return fmpq_mpoly(polynomial, ring)(*(point.get(name, fmpq(0)) for name in names))


def univariate(polynomial: fmpz_mpoly) -> fmpq_poly:
    """A polynomial in which at most one variable occurs."""
    powers = {sum(exponents): number for exponents, number in polynomial.terms()}
    return fmpq_poly([powers.get(k, 0) for k in range(max(powers, default=0) + 1)])
