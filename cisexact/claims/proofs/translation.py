"""A claim on a model with free parameters, as conditions on the signs of formulas."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cisexact.algebra.numbers.exact import RationalFunction
from cisexact.algebra.regions.conditions import Clause, Condition
from cisexact.claims.claim import Bound, Claim, Hypothesis
from cisexact.claims.facts import Facts
from cisexact.errors import DivisionError, NoAnswerError

Assumed = tuple[Condition, ...]
"""All of them hold."""


class Translation(NamedTuple):
    """Where ``assumed`` holds, the claim says at each horizon T that ``given[T]`` implies each of ``claimed[T]``.

    A horizon at which the hypotheses hold nowhere is left out. ``failed`` then says which one does not.
    """

    assumed: Assumed
    given: Mapping[int, Assumed]
    claimed: Mapping[int, tuple[Clause, ...]]
    failed: str | None = None

    def clauses(self, horizons: Iterable[int] | None = None) -> tuple[Clause, ...]:
        """What must hold wherever ``assumed`` does."""
        found = (
            (*(one.opposite for one in self.given[horizon]), *clause)
            for horizon in (self.claimed if horizons is None else horizons)
            for clause in self.claimed[horizon]
        )
        return tuple(dict.fromkeys(found))


class HypothesisFailsError(Exception):
    """A hypothesis fails for all values of the parameters."""


def translate(claim: Claim, facts: Facts, on_a_face: bool = False) -> Translation:
    """A divisor that is 0 for all values of the parameters is an error. On a face it makes the statement false."""
    last_only = isinstance(claim.conclusion, Bound) and claim.conclusion.last_only
    try:
        assumed = assumed_by([one for one in claim.hypotheses if not one.per_horizon], facts)
    except HypothesisFailsError as error:
        return Translation((), {}, {}, str(error))
    given, claimed, failed = {}, {}, None
    for horizon in facts.horizons[-1:] if last_only else facts.horizons:
        try:
            given[horizon] = assumed_by([one for one in claim.hypotheses if one.per_horizon], facts.at([horizon]))
            clauses = claim.clauses(facts, horizon)
        except HypothesisFailsError as error:
            failed = str(error)
            continue
        except DivisionError:
            if not on_a_face:
                raise
            clauses = [()]
        claimed[horizon] = tuple(tuple(Condition(x.left - x.right, x.relation) for x in one) for one in clauses)
    return Translation(assumed, given, claimed, failed)


def assumed_by(hypotheses: Iterable[Hypothesis], facts: Facts) -> Assumed:
    """Conditions that hold exactly where the hypotheses do."""
    found: dict[Condition, None] = {}
    for hypothesis in hypotheses:
        if hypothesis.nonnegative is not None:
            values = dict.fromkeys(hypothesis.nonnegative(facts))
            if not all(isinstance(value, RationalFunction) or value >= 0 for value in values):
                raise HypothesisFailsError(f"the hypothesis {hypothesis.id} fails")
            found |= {Condition(value, ">="): None for value in values if isinstance(value, RationalFunction)}
            continue
        try:
            finding = hypothesis.finding(facts)
        except TypeError:  # It compared formulas.
            raise NoAnswerError(f"the hypothesis {hypothesis.id} needs values for the parameters") from None
        if finding.holds is None:
            raise NoAnswerError(f"the hypothesis {hypothesis.id} is not shown to hold: {finding.detail}")
        if not finding.holds:
            raise HypothesisFailsError(f"the hypothesis {hypothesis.id} fails: {finding.detail}".removesuffix(": "))
    return tuple(found)
