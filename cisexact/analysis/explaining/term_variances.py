"""A variance is per-step variances plus cross-step covariances. This module says what each part does to a ranking."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, NamedTuple, TypeAlias

from cisexact import budget
from cisexact.algebra.numbers.exact import Exact, RationalFunction, bit_size, total
from cisexact.engines.linear.terms import TermMoments

Relation: TypeAlias = Literal["<", "<=", "==", ">=", ">"]
SignOf: TypeAlias = Callable[[RationalFunction], Relation | None]
"""How a formula compares with 0 wherever the model is valid."""


MIRRORED: dict[Relation | None, Relation | None] = {"<": ">", "<=": ">=", "==": "==", ">=": "<=", ">": "<", None: None}
_AT_MOST = ("<", "<=", "==")


@dataclass(frozen=True)
class VarianceSplit:
    """``variance = per_step + cross_step``: the diagonal of ``covariance``, and all its other entries."""

    estimator: str
    means: tuple[Exact, ...]
    covariance: tuple[tuple[Exact, ...], ...]
    per_step: Exact
    cross_step: Exact
    variance: Exact

    FIELDS = ("variance", "per_step", "cross_step", "means", "covariance")

    @classmethod
    def of(cls, estimator: str, terms: TermMoments) -> "VarianceSplit":
        per_step = total(row[t] for t, row in enumerate(terms.covariance))
        # The covariances of one term with those before it mostly share a denominator.
        cross_step = 2 * total(total(row[:t]) for t, row in enumerate(terms.covariance))
        return cls(estimator, *terms, per_step, cross_step, per_step + cross_step)

    @property
    def variances(self) -> tuple[Exact, ...]:
        return tuple(row[t] for t, row in enumerate(self.covariance))

    def to_dict(self) -> dict[str, Any]:
        lower = [[str(value) for value in row[: t + 1]] for t, row in enumerate(self.covariance)]
        return {
            **{field: str(getattr(self, field)) for field in self.FIELDS[:3]},
            "means": [str(mean) for mean in self.means],
            "covariance": [row + [later[t] for later in lower[t + 1 :]] for t, row in enumerate(lower)],
        }


class PairRanking(NamedTuple):
    """How ``first`` compares with ``second``, which has no less per-step variance wherever that is proved.

    Each relation holds on the whole valid region, and None means that none was proved. ``each_term`` is true if no
    term of ``first`` has more variance than that of ``second``. ``reversed`` is true if the per-step variances and
    the variances are in strictly opposite orders. ``entries`` are then the steps (t, k), t < k, at which ``first`` has
    the larger covariance; among numbers, the largest difference comes first.
    """

    first: str
    second: str
    per_step: Relation | None
    cross_step: Relation | None
    variance: Relation | None
    each_term: bool | None
    reversed: bool | None
    entries: tuple[tuple[int, int], ...]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"entries": [list(entry) for entry in self.entries]}


def rank_pair(first: VarianceSplit, second: VarianceSplit, sign: SignOf) -> PairRanking:
    per_step = relation(first.per_step, second.per_step, sign)
    if per_step in (">", ">="):
        first, second, per_step = second, first, MIRRORED[per_step]
    cross_step = relation(first.cross_step, second.cross_step, sign)
    variance = relation(first.variance, second.variance, sign)
    terms = {relation(a, b, sign) for a, b in zip(first.variances, second.variances, strict=True)}
    each_term = True if terms <= set(_AT_MOST) else False if ">" in terms else None
    reverses: bool | None = None
    if (per_step, variance) == ("<", ">"):
        reverses = True
    elif "==" in (per_step, cross_step, variance) or (per_step and {variance, cross_step} & set(_AT_MOST)):
        reverses = False
    entries = _larger_entries(first, second, sign) if reverses else ()
    return PairRanking(first.estimator, second.estimator, per_step, cross_step, variance, each_term, reverses, entries)


def relation(left: Exact, right: Exact, sign: SignOf) -> Relation | None:
    """The strongest relation that is proved to hold all over the region."""
    if isinstance(gap := left - right, RationalFunction):
        return None if bit_size(gap) > budget.SIGN_BITS else sign(gap)
    return "==" if not gap else ">" if gap > 0 else "<"


def _larger_entries(first: VarianceSplit, second: VarianceSplit, sign: SignOf) -> tuple[tuple[int, int], ...]:
    gaps = {
        (t + 1, k + 1): first.covariance[t][k] - second.covariance[t][k]
        for t, k in combinations(range(len(first.means)), 2)
        if relation(first.covariance[t][k], second.covariance[t][k], sign) == ">"
    }
    if any(isinstance(gap, RationalFunction) for gap in gaps.values()):
        return tuple(gaps)
    return tuple(sorted(gaps, key=gaps.__getitem__, reverse=True))
