"""Verdicts that cover infinitely many cases: every horizon, every value of the parameters, or both.

A statement or a bound goes to the same code that `prove` uses. A claim about growth has no sides to compare, so the
range of its parameter is cut into cells on which the verdict cannot change, and one point of each is judged.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.regions.intervals import Interval, Intervals, union
from cisexact.algebra.regions.line import cells, sign_at
from cisexact.claims.claim import Bound, Claim, Hypothesis, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Horizons, Onward
from cisexact.claims.hypotheses import STATIONARY, SignHypothesis, changes
from cisexact.claims.judgment import Judgment, Over, Tested, judge
from cisexact.claims.outcome import Outcome, Sides
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT, decide
from cisexact.claims.registry import resolve_claim
from cisexact.claims.theorems.corollaries import GrowthBound
from cisexact.deadline import within
from cisexact.errors import InputError, LimitError, NoAnswerError, TimeLimitError
from cisexact.model.model import Model
from cisexact.progress import track

SEARCH_SECONDS = 10.0
"""How long the search for one claim's proof or counterexample may go on."""
PARAMETER_SECONDS = 30.0
"""A solver has no predictable cost, so one of the twelve is given up after this long. A named claim gets `prove`'s."""

_HOLDS = {"proved": True, "disproved": False, "undecided": None}
_USE_SET = "it is judged only at given values of the parameters. Give them with --set"


def settle(claim: Claim, facts: Facts, *, named: bool) -> Judgment:
    """The verdict at the facts' horizons, which may be all from some first one, and for any free parameters."""
    facts = facts.single if claim.one_episode else facts
    if facts.any_model.free_parameters:
        return _over_parameters(claim, facts, named)
    if facts.onward:
        claim = replace(claim, conclusion=lambda view, whole=claim: _onward(whole, view))
    return judge(claim, facts, named=named)


def _horizons(facts: Facts) -> Horizons:
    return Onward(facts.onward) if facts.onward else facts.horizons


def _onward(claim: Claim, facts: Facts) -> Outcome:
    """The conclusion alone, for every horizon. The first horizons are compared as well, so that they can be shown."""
    shown = claim.conclusion(facts)
    if not isinstance(claim.conclusion, Bound | Stated):
        if shown.holds and not shown.all_horizons:
            return replace(shown, holds=None, reason="its conclusion covers only finitely many horizons")
        return shown
    try:
        proof = decide(facts.model, replace(claim, hypotheses=()), _horizons(facts), facts.episodes, SEARCH_SECONDS)
    except LimitError as error:
        reason = f"it is true for T = {facts.horizons[0]}..{facts.last}, but for larger T: {error}"
        return shown if shown.holds is False else replace(shown, holds=None, reason=reason)
    if shown.holds is False:
        return replace(shown, holds_from=proof.holds_from)
    found = _outcome(proof, facts)
    if found.holds is False and not found.sides and not _hold_for_good(claim, facts):
        return replace(shown, holds=None, reason="it fails in the end, too late to test the hypotheses there")
    return replace(found, sides=(*shown.sides, *found.sides), constants={**shown.constants, **found.constants})


def _hold_for_good(claim: Claim, facts: Facts) -> bool:
    """Whether the tests of the hypotheses covered every step."""
    return all(isinstance(one, SignHypothesis) and not changes(facts) for one in claim.hypotheses)


def _outcome(proof: Proof, facts: Facts) -> Outcome:
    holds = _HOLDS[proof.verdict]
    forever = bool(holds and facts.onward)
    constants = {"T0": facts.horizons[0] - 1} if forever and facts.horizons[0] > 1 else {}
    unshown = (Sides(proof.horizon, None, "", None, False),) if proof.horizon else ()
    sides = proof.sides or unshown if holds is False else ()
    return Outcome(holds, sides, forever, constants, proof.notes, proof.reason, proof.holds_from)


def _over_parameters(claim: Claim, facts: Facts, named: bool) -> Judgment:
    over, limit = Over(facts.model.free_parameters, facts.horizons), False
    seconds = DEFAULT_TIMEOUT if named else PARAMETER_SECONDS
    try:
        if isinstance(claim.conclusion, Bound | Stated):
            work = partial(_proof, claim, facts.model, _horizons(facts), facts.episodes)
            proof = within(seconds, work)
            sets = (proof.region, proof.proved_region, proof.refuted_region)
            applies = () if proof.nowhere else proof.applies
            over = Over(over.names, over.horizons, proof.valid_where, applies, *sets, proof.point)
            outcome = _outcome(proof, facts)
        else:
            over, outcome = _by_cells(claim, facts, over)
    except TimeLimitError:
        outcome = Outcome(None, reason=f"there was no answer within {seconds:g} s. The prove command can go on longer")
    except (LimitError, NoAnswerError) as error:
        outcome, limit = Outcome(None, reason=str(error)), isinstance(error, LimitError)
    if over.applies == ():
        over = replace(over, region=(), proved=None, refuted=None)
        outcome, tested = Outcome(None, reason="its hypotheses hold nowhere"), _at_one_model(claim, facts)
    else:
        known = True if over.applies or outcome.holds is not None else None
        tested = tuple(Tested(one.id, one.statement, known, "") for one in claim.hypotheses)
    return Judgment(claim.id, claim.statement, tested, outcome, named, claim.known_false, limit, facts.episodes, over)


def _proof(claim: Claim, model: Model, horizons: Horizons, episodes: int) -> Proof:
    """As at one model, a claim applies where its hypotheses hold at every horizon. It may be violated elsewhere too."""
    ask = partial(decide, model, horizons=horizons, episodes=episodes, seconds=SEARCH_SECONDS)
    if not any(one.per_horizon for one in claim.hypotheses):
        return ask(claim)
    if (by_horizon := ask(claim)).verdict == "disproved" or by_horizon.nowhere or isinstance(horizons, Onward):
        return by_horizon
    return ask(replace(claim, hypotheses=tuple(replace(one, per_horizon=False) for one in claim.hypotheses)))


def _valid(facts: Facts) -> Intervals:
    """The values of the one parameter at which there is a model."""
    if len(facts.model.free_parameters) > 1:
        raise NoAnswerError(f"with more than one free parameter {_USE_SET}")
    proof = decide(facts.model, resolve_claim("0 == 0"), (facts.last if changes(facts) else 1,))
    if proof.verdict != "proved" or proof.applies is None:
        raise NoAnswerError(proof.reason or _USE_SET)
    return proof.applies


def _at(facts: Facts, point: Algebraic) -> Facts:
    if point.rational is None:
        raise NoAnswerError(
            f"the verdict may change at {facts.model.free_parameters[0]} = {point}, which is irrational"
        )
    return Facts(facts.model.at({facts.model.free_parameters[0]: str(point.rational)}), _horizons(facts))


def _at_one_model(claim: Claim, facts: Facts) -> tuple[Tested, ...]:
    """Where a claim applies nowhere, its hypotheses are shown at one value, so that the reader sees one fail."""
    with suppress(NoAnswerError, LimitError, InputError):
        point = _valid(facts)[0].sample
        there = judge(replace(claim, conclusion=lambda _: Outcome(None)), _at(facts, point))
        place = f"at {facts.model.free_parameters[0]} = {point}"
        return tuple(one._replace(detail=", ".join(filter(None, (place, one.detail)))) for one in there.hypotheses)
    return tuple(Tested(one.id, one.statement, None, "") for one in claim.hypotheses)


class _Verdict(NamedTuple):
    """On one cell. ``outcome`` is None where the claim does not apply, or its conclusion is not judged by cells."""

    cell: Interval
    applies: bool
    outcome: Outcome | None


def _by_cells(claim: Claim, facts: Facts, over: Over) -> tuple[Over, Outcome]:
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


def _verdicts(claim: Claim, facts: Facts) -> Iterator[_Verdict]:
    valid, numbers = _valid(facts), _numbers(facts)
    hypotheses = {one: list(one.critical(facts)) for one in claim.hypotheses if isinstance(one, SignHypothesis)}
    growth = claim.conclusion if isinstance(claim.conclusion, GrowthBound) else None
    critical = growth.critical(facts, claim.hypotheses) if growth else []
    line = cells(valid, [*numbers, *critical, *(value for values in hypotheses.values() for value in values)])
    for cell in track(line, "Judging each range of the parameter", len(line)):
        point = cell.sample
        # At an irrational point, whatever is not critical there is as it is in a cell next to it.
        beside = (one for one in line if point.rational is None and not one.is_point and point in one[:2])
        there = _at(facts, point if _vanishes(numbers, point) else next(beside, cell).sample)

        def holds(hypothesis: SignHypothesis, point: Algebraic = point, there: Facts = there) -> bool | None:
            if point.rational is not None or not _vanishes(hypotheses[hypothesis], point):
                return hypothesis.finding(there).holds
            return hypothesis.at_root(facts, point) if hypothesis.at_root else None

        applies = _all_hold({one: holds(one) for one in hypotheses}, cell)
        if growth and applies and point.rational is None and _vanishes(critical, point):
            yield _Verdict(cell, True, Outcome(None, reason=f"the growth is not known at the irrational value {point}"))
        else:
            yield _Verdict(cell, applies, growth(there) if growth and applies else None)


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
