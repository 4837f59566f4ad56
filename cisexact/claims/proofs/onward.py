"""This module judges a bound at every horizon, where its sides are not sequences that can be compared as they stand.

Such a bound offers sufficient conditions, which are comparisons of sequences. The sign of one of them settles all
long horizons, and the bound itself is compared at the horizons before.
"""

from dataclasses import replace

from cisexact import budget
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.claims.claim import Bound, Claim
from cisexact.claims.facts import Facts
from cisexact.claims.judgment import Judgment, judge
from cisexact.claims.outcome import ClaimedRelation, Outcome
from cisexact.claims.statement import RELATIONS
from cisexact.errors import NoAnswerError


def judge_onward(claim: Claim, facts: Facts) -> Judgment:
    """The verdict by sufficient conditions, for every horizon from ``facts.onward`` on. It is undecided without any."""
    return judge(replace(claim, conclusion=lambda view: _outcome(claim, view)), facts, named=True)


def _outcome(claim: Claim, facts: Facts) -> Outcome:
    bound, first = claim.conclusion, facts.onward or 1
    if not isinstance(bound, Bound) or facts.model.free_parameters or (settled := _settled(bound, facts)) is None:
        raise NoAnswerError("no argument covers the long horizons")
    if settled - first > budget.LISTED_HORIZONS:
        raise NoAnswerError(f"it holds from T = {settled:,} on, and the horizons before that are too many to compare")
    view = facts.at(range(first, max(settled, first + 1)))
    view.patience = budget.PATIENCE / 20  # These horizons are not shown, so enclosures serve as well.
    early = replace(bound, last_only=False)(view)
    held = {one.horizon for one in early.sides if one.holds}
    failing = [horizon for horizon in view.horizons if horizon not in held]
    note = f"Horizons up to {view.last} were compared, and bounds on both sides settle every T >= {settled}."
    shown = (witness,) if (witness := early.exact_when_read().witness) else ()
    holds_from = failing[-1] + 1 if failing else None
    return replace(early, sides=shown, all_horizons=not failing, notes=(note,), holds_from=holds_from)


def _settled(bound: Bound, facts: Facts) -> int | None:
    """The least horizon that was found from which some sufficient condition stays true."""
    best = None
    for start, comparison in bound.sufficient(facts):
        if best is not None and best <= 2 * start:
            break
        if (threshold := _threshold(comparison)) is not None:
            best = min(max(start, threshold), best or max(start, threshold))
    return best


def _threshold(comparison: ClaimedRelation) -> int | None:
    try:
        pattern = Sequence.of(comparison.left - comparison.right).sign()
    except NoAnswerError:
        return None
    return pattern.start if all(RELATIONS[comparison.relation](sign, 0) for sign in pattern.signs) else None
