"""This module decides a claim at finitely many horizons, on one model with no free parameter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.claims.claim import Bound, Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.judgment import judge
from cisexact.claims.outcome import Sides
from cisexact.claims.proofs.proof import Proof

BY_COMPARISON = "exact comparison"


def prove_at_model(start: Proof, claim: Claim, horizons: Sequence[int], *, by_horizon: bool = False) -> Proof:
    """``start`` is the undecided proof that says what was asked.

    With ``by_horizon``, the horizons at which a hypothesis has lapsed are left out, as they are over parameters.
    """
    facts = Facts(start.model, horizons, episodes=start.episodes)
    judgment = judge(claim, facts, named=True)
    if judgment.limit and judgment.verdict == "undecided":
        raise budget.refusal(str(judgment.reason))
    if witness := judgment.witness:
        return replace(start, verdict="disproved", method=method_of([witness]), sides=(witness,))
    if by_horizon and not (isinstance(claim.conclusion, Bound) and claim.conclusion.last_only):
        lapsed = min((one.up_to or 0 for one in judgment.hypotheses if one.holds is False), default=0)
        if earlier := [horizon for horizon in horizons if horizon <= lapsed]:
            return prove_at_model(start, claim, earlier)
    if judgment.verdict != "holds":
        return replace(start, reason=judgment.reason, nowhere=judgment.verdict == "not-applicable")
    conclusion, sides = claim.conclusion, judgment.outcome.sides
    if isinstance(conclusion, Stated) and method_of(sides) == BY_COMPARISON:
        sides = tuple(one for horizon in horizons for one in conclusion.at(facts, horizon))
    return replace(start, verdict="proved", method=method_of(sides), sides=sides)


def method_of(sides: Iterable[Sides]) -> str:
    """Where exact values are too large, the judge compares enclosures."""
    enclosed = any(isinstance(side, Enclosure) for one in sides for side in (one.left, one.right))
    return "certified enclosures" if enclosed else BY_COMPARISON
