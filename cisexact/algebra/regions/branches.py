"""This module records what a computation assumed when it branched on formulas in the parameters.

Inside `recording`, a user's ``==``, ``!=``, truth test or division treats a formula as non-zero and notes that it did.
A `Position` on the line of one parameter also answers ``<``, ``min``, ``max`` and ``abs``, by the sign that the
formula has there. The result of the computation is then right wherever all that was noted still holds.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from itertools import combinations, count
from numbers import Rational
from typing import cast

from flint import fmpq, fmpq_poly, fmpz, fmpz_mpoly

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import RationalFunction, parameters_of, to_exact, total
from cisexact.algebra.numbers.factoring import factor
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.numbers.watching import WATCHER, compared_fields
from cisexact.algebra.regions.conditions import univariate
from cisexact.algebra.regions.intervals import simplest_between
from cisexact.algebra.regions.ranges import Range
from cisexact.errors import NoAnswerError

DISTINCT = "distinct values of the statistic stay distinct"
HASHED = "a formula that the estimator uses as a key equals no other key"

_RUNS = count(1)


@dataclass(frozen=True)
class Assumptions:
    """A result holds where every polynomial of ``nonzero`` is not zero, and each sentence of ``unlisted`` is true.

    The sentences stand for exceptions that cannot be listed, so nothing is proved while there is one.
    """

    nonzero: tuple[RationalFunction, ...] = ()
    unlisted: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.nonzero or self.unlisted)

    def __or__(self, other: Assumptions) -> Assumptions:
        return Assumptions(
            tuple(dict.fromkeys(self.nonzero + other.nonzero)), tuple(dict.fromkeys(self.unlisted + other.unlisted))
        )

    def describe(self) -> tuple[str, ...]:
        """As conditions, such as ``("2*p - 1 != 0",)``."""
        return *(f"{polynomial} != 0" for polynomial in self.nonzero), *self.unlisted


@dataclass
class Position:
    """Where signs are taken: exactly at ``point`` or else just above it, on the line of the parameter ``name``.

    With no name yet, the first formula that is ordered picks the parameter, and the position is the start of its range.
    """

    ranges: Mapping[str, Range]
    name: str | None = None
    point: Algebraic | None = None
    exactly: bool = False

    def choose(self, name: str) -> None:
        lower = self.ranges[name].lower
        self.name, self.point = name, None if lower is None else Algebraic.of(lower)

    def sign(self, formula: RationalFunction) -> int:
        """The sign of a formula in the parameter alone."""
        below = self._polynomial_sign(formula.denominator)
        if not below:
            raise ZeroDivisionError(f"{formula} has a pole at {self.name} = {self.point}")
        return self._polynomial_sign(formula.numerator) * below

    def _polynomial_sign(self, polynomial: fmpz_mpoly) -> int:
        coefficients = _coefficients(polynomial)
        roots = _roots(coefficients)
        if self.exactly and self.point in roots:
            return 0
        following = next((root for root in roots if self.point is None or root > self.point), None)
        return 1 if fmpq_poly(list(coefficients))(simplest_between(self.point, following)) > 0 else -1


@dataclass(eq=False)
class BranchRecord:
    """The questions that were asked of formulas in one run. `recording` makes one."""

    position: Position | None = None
    outer: BranchRecord | None = None
    signs: dict[RationalFunction, int] = field(default_factory=dict)
    tested: dict[RationalFunction, None] = field(default_factory=dict)
    unlisted: dict[str, None] = field(default_factory=dict)
    run: int = field(default_factory=_RUNS.__next__)

    @property
    def assumptions(self) -> Assumptions:
        """All that was assumed, other than signs."""
        factors = (
            RationalFunction(formula.names, polynomial, polynomial.context().constant(1))
            for formula in self.tested
            for polynomial, power in factor(formula)[1]
            if power > 0 and not polynomial.is_constant()
        )
        return Assumptions(tuple(dict.fromkeys(factors)), tuple(self.unlisted))

    def is_zero(self, formula: RationalFunction) -> bool:
        at = self.position
        if at and at.exactly and at.name is not None and at.point is not None and vanishes(formula, at.name, at.point):
            return True
        for branches in self._chain():
            branches.tested[formula] = None
        return False

    def sign(self, formula: RationalFunction) -> int:
        if formula not in self.signs:
            position, names = self.position, formula.parameters
            if position and position.name is None and len(names) == 1 and names[0] in position.ranges:
                position.choose(names[0])
            if not position or names != (position.name,):
                raise NoAnswerError(_no_order(formula, position))
            sign = position.sign(formula)
            for branches in self._chain():
                branches.signs[formula] = sign
        return self.signs[formula]

    def hashed(self, formula: RationalFunction) -> None:
        self.note(HASHED)  # The constants that share the container are out of sight.

    def note(self, sentence: str) -> None:
        for branches in self._chain():
            branches.unlisted[sentence] = None

    def _chain(self) -> Iterator[BranchRecord]:
        yield self
        if self.outer is not None:
            yield from self.outer._chain()


def active() -> BranchRecord | None:
    """The innermost record that is being kept."""
    watcher = WATCHER.get()
    return watcher if isinstance(watcher, BranchRecord) else None


@contextmanager
def recording(position: Position | None = None) -> Iterator[BranchRecord]:
    """Keep a record of the branches that are taken inside. An enclosing record gets them too, and lends its position.

    With a ``position`` the record stands alone. Whatever runs a user's function must be made inside, not taken from a
    cache; or the cache keeps the assumptions, and hands them to `assume` at each use.
    """
    outer = None if position else active()
    branches = BranchRecord(outer.position, outer, run=outer.run) if outer else BranchRecord(position)
    token = WATCHER.set(branches)
    try:
        yield branches
    finally:
        WATCHER.reset(token)


def assume(assumptions: Assumptions) -> None:
    """Add to the active record, if there is one."""
    if branches := active():
        for polynomial in assumptions.nonzero:
            if branches.is_zero(polynomial):
                branches.note(f"{polynomial} != 0")
        for sentence in assumptions.unlisted:
            branches.note(sentence)


def assume_distinct(keys: Iterable[Hashable]) -> None:
    """Record that these keys, which differ as formulas, were kept apart. They are all the keys of one container."""
    if (branches := active()) is None:
        return
    groups: dict[Hashable, list[list[fmpq | RationalFunction]]] = {}
    symbolic = opaque = False
    for key in dict.fromkeys(keys):
        numbers: list[fmpq | RationalFunction] = []
        groups.setdefault(_shape(key, numbers), []).append(numbers)
        listed = any(isinstance(number, RationalFunction) for number in numbers)
        symbolic, opaque = symbolic or listed, opaque or _hides_formula(key)
    if opaque or (symbolic and sum(len(group) * (len(group) - 1) // 2 for group in groups.values()) > budget.KEY_PAIRS):
        branches.note(DISTINCT)
    elif symbolic:
        for first, second in (pair for group in groups.values() for pair in combinations(group, 2)):
            gaps = [a - b for a, b in zip(first, second, strict=True) if a != b]
            formulas = [gap for gap in gaps if isinstance(gap, RationalFunction)]
            if formulas and len(formulas) == len(gaps):
                apart = _some_nonzero(formulas)
                if isinstance(apart, RationalFunction) and branches.is_zero(apart):
                    branches.note(DISTINCT)


def zeros_and_poles(formula: RationalFunction) -> tuple[Algebraic, ...]:
    """Where a formula in one parameter can change its sign."""
    return _roots(_coefficients(formula.numerator)) + _roots(_coefficients(formula.denominator))


def minimal_polynomial(name: str, point: Algebraic) -> RationalFunction:
    """The simplest polynomial in the parameter that is zero at the point."""
    x = variable(name)
    integers = fmpq_poly(list(cast(tuple[fmpq, ...], point.minimal))).numer().coeffs()
    polynomial = x.numerator.context().from_dict({(k,): number for k, number in enumerate(integers)})
    return RationalFunction(x.names, polynomial, x.denominator)


def vanishes(formula: RationalFunction, name: str, point: Algebraic) -> bool:
    """Whether the formula is zero where the parameter is at this point, whatever the others are."""
    names = tuple(sorted({*formula.names, name}))
    return not formula.over(names)[0].gcd(minimal_polynomial(name, point).over(names)[0]).is_constant()


def _parts(key: object) -> tuple[object, ...] | None:
    """What a key is compared by, part for part."""
    if isinstance(key, tuple):
        return key
    compared = compared_fields(key)
    return None if compared is None else tuple(getattr(key, part.name) for part in compared)


def _shape(key: object, numbers: list[fmpq | RationalFunction]) -> Hashable:
    """The key without its numbers, which are added to ``numbers``."""
    if isinstance(key, RationalFunction | Rational | fmpq | fmpz):
        numbers.append(to_exact(key))
        return Rational
    parts = _parts(key)
    return key if parts is None else tuple(_shape(part, numbers) for part in parts)


def _hides_formula(key: object, *, hidden: bool = False) -> bool:
    """Whether a formula stands where `_shape` does not look: in a set, or in an object of the user's."""
    if isinstance(key, RationalFunction):
        return hidden
    if (parts := _parts(key)) is not None:
        return any(_hides_formula(part, hidden=hidden) for part in parts)
    if isinstance(key, str | Rational | fmpq | fmpz | None):
        return False
    slots = (getattr(key, name, None) for name in getattr(key, "__slots__", ()))
    inner = key if isinstance(key, frozenset | list) else (*getattr(key, "__dict__", {}).values(), *slots)
    return any(_hides_formula(part, hidden=True) for part in inner if not isinstance(part, type))


def _some_nonzero(formulas: list[RationalFunction]) -> fmpq | RationalFunction:
    """A formula that vanishes exactly where all of these do."""
    names = parameters_of(formulas)
    if len(names) > 1 and len(formulas) > 1:
        return total(formula * formula for formula in formulas)
    common = reduce(fmpz_mpoly.gcd, (formula.over(names)[0] for formula in formulas))
    return fmpq(1) if common.is_constant() else RationalFunction(names, common, common.context().constant(1))


def _coefficients(polynomial: fmpz_mpoly) -> tuple[fmpz, ...]:
    return tuple(univariate(polynomial).numer().coeffs())


@lru_cache(4096)
def _roots(coefficients: tuple[fmpz, ...]) -> tuple[Algebraic, ...]:
    return tuple(real_roots(fmpq_poly(list(coefficients)))) if len(coefficients) > 1 else ()


def _no_order(formula: RationalFunction, position: Position | None) -> str:
    question = f"the estimator needs the sign of {formula!s:.80}, for a comparison, min, max or abs"
    if position is None:
        return f"{question}. Give {' and '.join(formula.parameters)} a value"
    names = sorted({*formula.parameters, *filter(None, [position.name])})
    return (
        f"{question}, and only one parameter can be split into pieces. Give all but one of {', '.join(names)} a value"
    )
