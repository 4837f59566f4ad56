"""This module judges a claim on a model with one free parameter, one cell of the parameter's range at a time.

The range of the parameter is cut wherever the verdict could change, and one point of each cell is judged with numbers.
docs/methods/claims.md lists the cuts.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.regions.intervals import Interval, Intervals, union
from cisexact.algebra.regions.line import cells, sign_at
from cisexact.claims.claim import Claim, Hypothesis
from cisexact.claims.facts import Facts
from cisexact.claims.hypotheses import STATIONARY, SignHypothesis, changes
from cisexact.claims.judgment import Over
from cisexact.claims.outcome import Outcome
from cisexact.claims.proofs.prove import decide
from cisexact.claims.registry import resolve_claim
from cisexact.claims.theorems.corollaries import GrowthBound
from cisexact.errors import NoAnswerError
from cisexact.progress import track

_USE_SET = "it is judged only at given values of the parameters. Give them with --set"


def valid_values(facts: Facts) -> Intervals:
    """The values of the one parameter at which there is a model."""
    if len(facts.model.free_parameters) > 1:
        raise NoAnswerError(f"with more than one free parameter {_USE_SET}")
    proof = decide(facts.model, resolve_claim("0 == 0"), (facts.last if changes(facts) else 1,))
    if proof.verdict != "proved" or proof.applies is None:
        raise NoAnswerError(proof.reason or _USE_SET)
    return proof.applies


def facts_at(facts: Facts, point: Algebraic) -> Facts:
    """The facts at one value of the one parameter."""
    if point.rational is None:
        raise NoAnswerError(
            f"the verdict may change at {facts.model.free_parameters[0]} = {point}, which is irrational"
        )
    return Facts(facts.model.at({facts.model.free_parameters[0]: str(point.rational)}), facts.asked)


class _Verdict(NamedTuple):
    """On one cell. ``outcome`` is None where the claim does not apply, or its conclusion is not judged by cells."""

    cell: Interval
    applies: bool
    outcome: Outcome | None


def by_cells(claim: Claim, facts: Facts, over: Over) -> tuple[Over, Outcome]:
    """Where a claim applies and, if it bounds a growth, where its conclusion holds."""
    if changes(facts):
        if STATIONARY not in claim.hypotheses:
            raise NoAnswerError(_USE_SET)
        return replace(over, applies=()), Outcome(None)
    verdicts = list(_verdicts(claim, facts))
    applies = union(one.cell for one in verdicts if one.applies)
    if not all(isinstance(one, SignHypothesis) for one in claim.hypotheses):  # Then only a part was tested.
        return replace(over, applies=None if applies else ()), Outcome(None, reason=_USE_SET)
    if not isinstance(claim.conclusion, GrowthBound):
        return replace(over, applies=applies), Outcome(None, reason=_USE_SET)
    judged = [(one.cell, one.outcome) for one in verdicts if one.outcome]
    proved, refuted = (union(cell for cell, outcome in judged if outcome.holds is truth) for truth in (True, False))
    open_reason = next((outcome.reason or _USE_SET for _, outcome in judged if outcome.holds is None), None)
    over = replace(over, applies=applies, region=None if open_reason else proved, proved=proved, refuted=refuted)
    for cell, outcome in judged:
        if outcome.holds is False:
            return replace(over, point={over.names[0]: cell.sample}), Outcome(False, outcome.sides)
    return over, Outcome(None, reason=open_reason) if open_reason else Outcome(True, all_horizons=True)


def applies_on(claim: Claim, facts: Facts) -> Intervals:
    """Where the model is valid and the hypotheses hold, each of which is a `SignHypothesis`."""
    if not all(isinstance(one, SignHypothesis) for one in claim.hypotheses):
        raise NoAnswerError(_USE_SET)
    return union(one.cell for one in _verdicts(claim, facts) if one.applies)


def _verdicts(claim: Claim, facts: Facts) -> Iterator[_Verdict]:
    valid, numbers = valid_values(facts), _numbers(facts)
    hypotheses = {one: list(one.critical(facts)) for one in claim.hypotheses if isinstance(one, SignHypothesis)}
    growth = claim.conclusion if isinstance(claim.conclusion, GrowthBound) else None
    critical = growth.critical(facts, claim.hypotheses) if growth else []
    line = cells(valid, [*numbers, *critical, *(value for values in hypotheses.values() for value in values)])
    for cell in track(line, "Judging each range of the parameter", len(line)):
        point = cell.sample
        # At an irrational point, whatever is not critical there is as it is in a cell next to it.
        beside = [one for one in line if point.rational is None and not one.is_point and point in one[:2]]
        near = [facts_at(facts, one.sample) for one in (beside if beside and not _vanishes(numbers, point) else [cell])]
        found: dict[Hypothesis, bool | None] = {}
        for hypothesis, values in hypotheses.items():
            answers = [hypothesis.finding(there).holds for there in near]
            if beside and _vanishes(values, point):
                answers = [hypothesis.at_root(facts, point, answers) if hypothesis.at_root else None]
            found[hypothesis] = answers[0]
        applies = _all_hold(found, cell)
        if growth and applies and beside and _vanishes(critical, point):
            yield _Verdict(cell, True, Outcome(None, reason=f"the growth is not known at the irrational value {point}"))
        elif growth and applies:
            # The hypotheses may fail on one side of an irrational point, and the growth there says nothing of it.
            like = max(near, key=lambda there: all(one.finding(there).holds for one in hypotheses))
            yield _Verdict(cell, True, growth(like))
        else:
            yield _Verdict(cell, applies, None)


def _all_hold(found: dict[Hypothesis, bool | None], cell: Interval) -> bool:
    if False not in found.values():
        for hypothesis in (one for one, holds in found.items() if holds is None):
            raise NoAnswerError(f"{hypothesis.id} is undecided on {cell}")
    return all(found.values())


def _numbers(facts: Facts) -> list[Exact]:
    """The model's own formulas. Where none of them vanishes, what can happen under each policy stays the same."""
    choices = [choice for row in facts.model.table(1) for choice in row]
    policies = (chance for choice in choices for chance in (choice.target, choice.behavior))
    outcomes = (part for choice in choices for one in choice.outcomes for part in (one.probability, one.reward))
    every = [facts.discount, 1 - facts.discount, *(mass for _, mass in facts.model.start), *policies, *outcomes]
    return [value for value in dict.fromkeys(every) if isinstance(value, RationalFunction)]


def _vanishes(values: list[Exact], point: Algebraic) -> bool:
    return any(isinstance(value, RationalFunction) and not sign_at(value, point) for value in values)
