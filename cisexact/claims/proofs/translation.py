"""A claim on a model with free parameters, as a question about signs."""

from collections.abc import Iterator, Sequence
from functools import partial

from cisexact.algebra.expressions.evaluation import DivisorRecorder
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.regions.conditions import Region
from cisexact.algebra.regions.sign_problem import Atom, SignProblem
from cisexact.claims.claim import Bound, Claim, Hypothesis, Stated
from cisexact.claims.facts import Facts
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model


class NothingToJudgeError(NoAnswerError):
    """No values of the parameters give a valid model on which the hypotheses hold."""


class _Cases(Facts):
    """Takes each candidate for U or M in turn. A bound that rises with it holds exactly if it does for one of them."""

    case = 0
    cases = 1

    def choose_largest(self, name: str, formulas: Sequence[Exact]) -> Exact:
        if name not in ("U", "M"):
            return super().choose_largest(name, formulas)
        self.cases = len(formulas)
        return formulas[self.case]


def translate(model: Model, claim: Claim, horizons: Sequence[int]) -> tuple[SignProblem, Region]:
    """The problem, and the region in which the model's formulas hold. The hypotheses narrow the problem further."""
    facts = _Cases(model, horizons)
    assumed = [atom for hypothesis in claim.hypotheses for atom in _assumptions(hypothesis, facts)]
    clauses = _clauses(claim, facts)
    if facts.conditions:
        raise NoAnswerError(f"the formulas hold only where {' and '.join(facts.conditions)}")
    # Hypotheses such as coverage are the same everywhere only while the target's probabilities stay positive.
    region = model.region(facts.last, strict_target=facts.needs_positive_target or bool(claim.hypotheses))
    declared = {one.name: one.range for one in model.parameters if one.value is None}
    domain = dict.fromkeys([*(Atom(one.value, one.relation) for one in region.conditions), *assumed])
    return SignProblem(declared | dict(region.ranges), tuple(domain), tuple(dict.fromkeys(clauses))), region


def _assumptions(hypothesis: Hypothesis, facts: Facts) -> list[Atom]:
    if hypothesis.nonnegative is not None:
        values = dict.fromkeys(hypothesis.nonnegative(facts))
        if all(isinstance(value, RationalFunction) or value >= 0 for value in values):
            return [Atom(value, ">=") for value in values if isinstance(value, RationalFunction)]
        raise NothingToJudgeError(f"the hypothesis {hypothesis.id} fails for all values of the parameters")
    try:
        found = hypothesis.finding(facts)
    except TypeError:  # It compared formulas.
        raise NoAnswerError(f"the hypothesis {hypothesis.id} needs values for the parameters") from None
    if not found.holds:
        error = NoAnswerError if found.holds is None else NothingToJudgeError
        raise error(f"the hypothesis {hypothesis.id} is not shown to hold: {found.detail}")
    return []


def _clauses(claim: Claim, facts: _Cases) -> list[tuple[Atom, ...]]:
    conclusion = claim.conclusion
    if isinstance(conclusion, Stated):
        return [(atom,) for horizon in facts.horizons for atom in _stated(conclusion, facts, horizon)]
    assert isinstance(conclusion, Bound)
    horizons = facts.horizons[-1:] if conclusion.last_only else facts.horizons
    columns = [[conclusion.at(facts, horizon) for horizon in horizons]]
    for case in range(1, facts.cases):
        other = _Cases(facts.model, facts.horizons)
        other.case = case
        columns.append([conclusion.at(other, horizon) for horizon in horizons])
    return [tuple(Atom(left - right, conclusion.relation) for left, right in row) for row in zip(*columns, strict=True)]


def _stated(conclusion: Stated, facts: Facts, horizon: int) -> Iterator[Atom]:
    """A statement is not true where it divides by zero, even if the divisor then cancels."""
    divisors: list[Exact] = []
    sides = facts.sides(conclusion.statement, horizon, partial(DivisorRecorder, divisors))
    yield from (Atom(value, "!=") for value in divisors if isinstance(value, RationalFunction))
    for relation, (left, right) in zip(conclusion.statement.relations, sides, strict=True):
        yield Atom(left - right, relation.relation)
