"""A claim at one model with no free parameter, and finitely many horizons."""

from collections.abc import Sequence
from dataclasses import replace

from cisexact.claims.claim import Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.judgment import judge
from cisexact.claims.proofs.proof import Proof
from cisexact.errors import LimitError

BY_COMPARISON = "exact comparison"


def prove_at_model(start: Proof, claim: Claim, horizons: Sequence[int]) -> Proof:
    """``start`` is the undecided proof that says what was asked."""
    facts = Facts(start.model, horizons, episodes=start.episodes)
    judgment = judge(claim, facts, named=True)
    if judgment.limit and judgment.verdict == "undecided":
        raise LimitError(judgment.reason)
    if witness := judgment.witness:
        return replace(start, verdict="disproved", method=BY_COMPARISON, sides=(witness,))
    if judgment.verdict != "holds":
        return replace(start, reason=judgment.reason, nowhere=judgment.verdict == "not-applicable")
    conclusion, sides = claim.conclusion, judgment.outcome.sides
    if isinstance(conclusion, Stated):
        sides = tuple(one for horizon in horizons for one in conclusion.at(facts, horizon))
    return replace(start, verdict="proved", method=BY_COMPARISON, sides=sides)
