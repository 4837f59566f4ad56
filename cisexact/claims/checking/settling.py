"""This module reaches verdicts on infinitely many cases: every horizon, every value of the parameters, or both.

A statement or a bound goes to the same code that `prove` uses. A claim about growth has no sides to compare, and goes
to `cisexact.claims.checking.cells`.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from cisexact import budget
from cisexact.algebra.regions.intervals import difference
from cisexact.claims.checking.cells import applies_on, by_cells, facts_at, valid_values
from cisexact.claims.claim import Bound, Claim, Finding, Hypothesis, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.horizons import Horizons, Onward
from cisexact.claims.hypotheses import changes
from cisexact.claims.judgment import Judgment, Over, Tested, judge
from cisexact.claims.outcome import Outcome, Sides
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT, decide
from cisexact.claims.proofs.translation import TESTED_HORIZONS
from cisexact.claims.theorems.corollaries import BOUNDED_WEIGHTS, GrowthBound
from cisexact.deadline import with_timeout
from cisexact.errors import InputError, LimitError, NoAnswerError, TimeLimitError
from cisexact.model.model import Model

_HOLDS = {"proved": True, "disproved": False, "undecided": None}
_TRUTHS = ("BooleanTrue", "BooleanFalse")  # SymPy's, which equal no number. They are named to spare the import.


def settle(claim: Claim, facts: Facts, *, named: bool) -> Judgment:
    """The verdict at the facts' horizons, which may be all from some first one, and for any free parameters."""
    facts = facts.single if claim.one_episode else facts
    if not isinstance(claim.conclusion, Bound | Stated | GrowthBound):
        claim = replace(claim, conclusion=partial(_checked, claim))
    if facts.any_model.free_parameters:
        if isinstance(claim.conclusion, Bound) and claim.conclusion.last_only and not facts.onward:
            facts = facts.at([facts.last])
        return _over_parameters(claim, facts, named)
    if facts.onward:
        claim = replace(claim, conclusion=partial(_onward, claim))
    return judge(claim, facts, named=named)


def _checked(claim: Claim, facts: Facts) -> Outcome:
    """A user's conclusion. A word or a number in place of its truth would pass as true."""
    found: object = claim.conclusion(facts)
    if isinstance(found, Outcome) and (found.holds in (None, 0, 1) or type(found.holds).__name__ in _TRUTHS):
        return replace(found, holds=None if found.holds is None else bool(found.holds))
    given = f"an Outcome of {found.holds!r:.60}" if isinstance(found, Outcome) else f"{found!r:.60}"
    raise InputError(f"the conclusion of {claim.id} returned {given}; expected an Outcome of True, False or None")


def _onward(claim: Claim, facts: Facts) -> Outcome:
    """The conclusion alone, for every horizon. The first horizons are compared as well, so that they can be shown."""
    shown = claim.conclusion(facts)
    if not isinstance(claim.conclusion, Bound | Stated):
        if shown.holds and not shown.all_horizons:
            return replace(shown, holds=None, reason="its conclusion covers only finitely many horizons")
        return shown
    try:
        proof = decide(facts.model, replace(claim, hypotheses=()), facts.asked, facts.episodes)
    except LimitError as error:
        reason = f"it is true for T = {facts.horizons[0]}..{facts.last}, but for larger T: {error}"
        return shown if shown.holds is False else replace(shown, holds=None, reason=reason)
    if shown.holds is False:
        return replace(shown, holds_from=proof.holds_from)
    found = _outcome(proof, facts)
    if found.holds is False and not found.sides and claim.may_lapse(facts.model):
        return replace(shown, holds=None, reason="it fails in the end, too late to test the hypotheses there")
    return replace(found, sides=(*shown.sides, *found.sides), constants={**shown.constants, **found.constants})


def _outcome(proof: Proof, facts: Facts) -> Outcome:
    holds = _HOLDS[proof.verdict]
    forever = bool(holds and facts.onward)
    constants = {"T0": facts.horizons[0] - 1} if forever and facts.horizons[0] > 1 else {}
    unshown = (Sides(proof.horizon, None, "", None, False),) if proof.horizon else ()
    sides = proof.sides or unshown if holds is False else ()
    return Outcome(holds, sides, forever, constants, proof.notes, proof.reason, proof.holds_from)


def _over_parameters(claim: Claim, facts: Facts, named: bool) -> Judgment:
    over, limit = Over(facts.model.free_parameters, facts.asked), False
    seconds = DEFAULT_TIMEOUT if named else 3 * budget.ATTEMPT  # The cost of a proof cannot be predicted.
    try:
        if isinstance(claim.conclusion, Bound | Stated):
            over, outcome = _by_proof(claim, facts, over, seconds)
        else:
            over, outcome = by_cells(claim, facts, over)
    except TimeLimitError:
        outcome = Outcome(None, reason=f"there was no answer within {seconds:g} s. The prove command can go on longer")
    except (LimitError, NoAnswerError) as error:
        outcome, limit = Outcome(None, reason=str(error)), isinstance(error, LimitError)
    if over.applies == ():
        over = replace(over, region=(), proved=None, refuted=None)
        outcome, tested = Outcome(None, reason="its hypotheses hold nowhere"), _at_one_model(claim, facts)
    else:
        known = True if over.applies or outcome.holds is not None else None
        tested = tuple(Tested.of(one, Finding(known), _tested_to(one, facts)) for one in claim.hypotheses)
    return Judgment(claim.id, claim.statement, tested, outcome, named, claim.known_false, limit, facts.episodes, over)


def _tested_to(hypothesis: Hypothesis, facts: Facts) -> int | None:
    """For all horizons, a hypothesis that can lapse narrows the parameters only as it does at the first few."""
    if facts.onward and hypothesis.per_horizon:
        return facts.horizons[:TESTED_HORIZONS][-1]
    return facts.last if facts.onward and changes(facts) else None


def _by_proof(claim: Claim, facts: Facts, over: Over, seconds: float) -> tuple[Over, Outcome]:
    """Whether w_t is bounded may be no matter of signs that a proof can assume. Then cells say where it is."""
    narrowed = None
    if BOUNDED_WEIGHTS in claim.hypotheses and BOUNDED_WEIGHTS.finding(facts).holds is None:
        if not (narrowed := applies_on(claim, facts)):
            return replace(over, applies=()), Outcome(None)
        claim = replace(claim, hypotheses=tuple(one for one in claim.hypotheses if one != BOUNDED_WEIGHTS))
    proof = with_timeout(seconds, partial(_proof, claim, facts.model, facts.asked, facts.episodes, seconds))
    if narrowed:
        if proof.proved_region is None or difference(narrowed, proof.proved_region):
            return replace(over, applies=narrowed), Outcome(None, reason=proof.reason or "it is not proved throughout")
        found = _outcome(replace(proof, verdict="proved", reason=None), facts)
        return replace(over, applies=narrowed, region=narrowed, proved=narrowed, refuted=()), found
    sets = () if proof.nowhere else proof.applies, proof.region, proof.proved_region, proof.refuted_region
    return Over(over.names, over.horizons, proof.valid_where, *sets, proof.point), _outcome(proof, facts)


def _proof(claim: Claim, model: Model, horizons: Horizons, episodes: int, seconds: float) -> Proof:
    """As at one model, a claim applies where its hypotheses hold at every horizon. It may be violated elsewhere too."""
    ask = partial(decide, model, horizons=horizons, episodes=episodes, seconds=seconds)
    if not any(one.per_horizon for one in claim.hypotheses):
        return ask(claim)
    if (by_horizon := ask(claim)).verdict == "disproved" or by_horizon.nowhere or isinstance(horizons, Onward):
        return by_horizon
    return ask(replace(claim, hypotheses=tuple(replace(one, per_horizon=False) for one in claim.hypotheses)))


def _at_one_model(claim: Claim, facts: Facts) -> tuple[Tested, ...]:
    """Where a claim applies nowhere, its hypotheses are shown at one value, so that the reader sees one fail."""
    with suppress(NoAnswerError, LimitError, InputError):
        point = valid_values(facts)[0].sample
        there = judge(replace(claim, conclusion=lambda _: Outcome(None)), facts_at(facts, point))
        place = f"at {facts.model.free_parameters[0]} = {point}"
        return tuple(one._replace(detail=", ".join(filter(None, (place, one.detail)))) for one in there.hypotheses)
    return tuple(Tested(one.id, one.statement, None, "") for one in claim.hypotheses)
