"""Peeling finds conditions on the parameters, free of the index k, under which a sequence g(k) is never negative.

Suppose that (E - λ_1)...(E - λ_m) annihilates g, where E is the shift, and let a_j = (E - λ_1)...(E - λ_j) g at k = 0.
If every λ_i and every a_j is at least 0, then so is g(k) for all k, by induction from the last factor back. Nothing is
divided by a difference of roots, so points where roots meet need no care. Any order of the roots is sound, and the
ascending order succeeds most often. In that order, the last a_j that is not 0 also gives the sign of g in the end.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise

from flint import fmpq
from flint.utils.flint_exceptions import DomainError

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.rational_function import quotient
from cisexact.algebra.regions.conditions import Clause, Condition, value_at
from cisexact.algebra.regions.region import divisor_of
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent


@dataclass(frozen=True)
class Surd:
    """``rational + scale * sqrt(radicand)``, where the radicand is at least 0."""

    rational: Exact
    scale: Exact = ZERO
    radicand: Exact = ZERO

    def __sub__(self, other: Surd) -> Surd:
        return Surd(self.rational - other.rational, self.scale - other.scale, self.radicand or other.radicand)

    def __mul__(self, other: Surd) -> Surd:
        radicand = self.radicand or other.radicand
        rational = self.rational * other.rational + self.scale * other.scale * radicand
        return Surd(rational, self.rational * other.scale + self.scale * other.rational, radicand)

    def __neg__(self) -> Surd:
        return Surd(ZERO) - self

    @property
    def norm(self) -> Exact:
        """It is 0 wherever the surd is."""
        return self.rational**2 - self.scale**2 * self.radicand if self.scale else self.rational

    def positive(self, *, strictly: bool = False) -> list[Clause]:
        """Clauses that say that it is at least 0, or above 0."""
        if not self.scale:
            return [(Condition(self.rational, ">" if strictly else ">="),)]
        first, second, norm = Condition(self.rational, ">="), Condition(self.scale, ">="), self.norm
        nonzero = (Condition(norm, "!="), Condition(self.rational * self.scale, ">"))
        weakly: list[Clause] = [(first, second), (first, Condition(norm, "<=")), (second, Condition(norm, ">="))]
        return [*weakly, nonzero] if strictly else weakly

    def roughly(self, point: Mapping[str, fmpq]) -> fmpq:
        """Near its value. It only guides choices that are then checked exactly."""
        radicand, unit = abs(value_at(self.radicand, point)), 2**100
        root = fmpq((radicand * unit**2).floor().isqrt(), unit)
        # The scale may have a pole where the radicand is 0.
        return value_at(self.rational, point) + (value_at(self.scale, point) * root if radicand else ZERO)


def real_roots_of(sequence: Recurrent) -> list[Surd] | None:
    """Every root but 0, as often as it repeats, if all are formulas in the parameters and one square root."""
    found: list[Surd] = []
    radicand: Exact = ZERO
    for factor, power in sequence.factors:
        if len(factor) == 2:
            found += [Surd(-factor[0])] * power
            continue
        discriminant = factor[1] ** 2 / 4 - factor[0]
        radicand = radicand or discriminant
        if len(factor) > 3 or (scale := _square_root(discriminant / radicand)) is None:
            return None
        found += [Surd(-factor[1] / 2, scale, radicand), Surd(-factor[1] / 2, -scale, radicand)] * power
    return found


def radicand_of(roots: Sequence[Surd]) -> Exact:
    return next((root.radicand for root in roots if root.scale), ZERO)


def crossings(roots: Sequence[Surd]) -> list[Exact]:
    """Formulas that are 0 wherever a root meets another or 0, or the roots stop being real."""
    return [radicand_of(roots), *((a - b).norm for a, b in combinations(dict.fromkeys([*roots, Surd(ZERO)]), 2))]


def ascending_roots(roots: Sequence[Surd], point: Mapping[str, fmpq]) -> list[Surd]:
    return sorted(roots, key=lambda root: root.roughly(point))


def peeled(terms: Sequence[Exact], roots: Sequence[Surd]) -> tuple[Surd, ...]:
    """a_0, ..., a_(m-1), from the first m terms."""
    return _peeled(tuple(terms[: len(roots)]), tuple(roots))


@lru_cache(maxsize=16)  # Proving, covering and refuting ask for the same values.
def _peeled(terms: tuple[Exact, ...], roots: tuple[Surd, ...]) -> tuple[Surd, ...]:
    found, row = [], [Surd(term) for term in terms]
    for root in roots:
        found.append(row[0])
        row = [later - root * earlier for earlier, later in pairwise(row)]
    return tuple(found)


def never_negative(
    terms: Sequence[Exact], roots: Sequence[Surd], *, strictly: bool, dip: int | None = None
) -> list[Clause]:
    """Where these hold, the sequence with these first terms and roots is at least 0 for ever, or above 0.

    The a_j at the index ``dip``, which is one of `dips`, may be negative, since its neighbours make up for it.
    """
    if not roots:
        return [()] if strictly else []
    values = peeled(terms, roots)
    strict = [*roots[0].positive(strictly=True), *values[0].positive(strictly=True)] if strictly else []
    signs = [clause for j, value in reversed(list(enumerate(values))) if j != dip for clause in value.positive()]
    covered = [] if dip is None else _covered(values, roots, dip)
    return list(dict.fromkeys([*_nonnegative(roots), *strict, *signs, *covered]))


def dips(roots: Sequence[Surd], *, strictly: bool) -> list[int]:
    """The indices at which a root repeats and another follows. A strict sign needs a_0 for itself."""
    return [j for j in range(2 if strictly else 1, len(roots) - 1) if roots[j] == roots[j - 1]]


def _covered(values: Sequence[Surd], roots: Sequence[Surd], dip: int) -> list[Clause]:
    """Along a repeated root, three terms are at least a positive factor times a quadratic in k that keeps its sign."""
    root, run = roots[dip], 1
    while run < dip and roots[dip - run - 1] == root:
        run += 1
    square = values[dip + 1] * Surd(fmpq(1, run * (run + 1)))
    linear = values[dip] * root * Surd(fmpq(1, run)) - square
    room = Surd(fmpq(4)) * values[dip - 1] * root * root * square - linear * linear
    return [*root.positive(strictly=True), *(roots[dip + 1] - root).positive(), *room.positive()]


def negative_in_the_end(terms: Sequence[Exact], roots: Sequence[Surd]) -> Iterator[list[Clause]]:
    """Where all the clauses of one of these lists hold, the sequence is negative for all large k."""
    zero: list[Clause] = []
    for j, value in reversed(list(enumerate(peeled(terms, roots)))):
        largest = [clause for root in roots[:j] for clause in (roots[j] - root).positive()]
        leads = [*roots[j].positive(strictly=True), *largest, *(-value).positive(strictly=True)]
        yield list(dict.fromkeys([*zero, *_nonnegative(roots), *leads]))
        zero += [*value.positive(), *(-value).positive()]


def _nonnegative(roots: Sequence[Surd]) -> list[Clause]:
    """The roots are real, and at least 0."""
    defined = ((Condition(divisor_of(root.scale), "!="),) for root in roots)
    return [(Condition(radicand_of(roots), ">="),), *defined, *(clause for root in roots for clause in root.positive())]


def _square_root(value: Exact) -> Exact | None:
    try:
        if isinstance(value, RationalFunction):
            return quotient(value.names, (value.numerator * value.denominator).sqrt(), value.denominator)
        return ONE * (value.p * value.q).sqrt() / value.q if value > 0 else None
    except DomainError:
        return None
