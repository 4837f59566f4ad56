"""This module decides a claim at every horizon from some first one, on a model with no free parameter.

The difference of the two sides is a sequence in T. Its leading term fixes its sign from some threshold on, and the
earlier horizons are compared. Where there is no such sequence, small horizons are searched for a counterexample.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from cisexact import budget
from cisexact.algebra.regions.conditions import SIGNS
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.claims.claim import Bound, Claim
from cisexact.claims.facts import EVERY, Facts
from cisexact.claims.horizons import Onward
from cisexact.claims.outcome import ClaimedRelation
from cisexact.claims.proofs.argument import Dominance
from cisexact.claims.proofs.onward import judge_onward
from cisexact.claims.proofs.points import method_of, prove_at_model
from cisexact.claims.proofs.proof import Proof
from cisexact.errors import LimitError, NoAnswerError
from cisexact.progress import track

FIRST_HORIZONS = 40
"""With no route to every horizon, a counterexample is sought among so many."""

_GLANCE = 3
_STEPS_IN_FORMULAS = 80


class DisproofSearch(NamedTuple):
    """``found`` is a disproof, if there is one. No horizon up to ``last`` gave one before it."""

    found: Proof | None
    last: int


def searched(attempt: Callable[[tuple[int, ...]], Proof], horizons: range) -> DisproofSearch:
    """One horizon at a time, since the cost may double with each, until one fails or a few seconds of work are done.

    The work is predicted or, in formulas, counted in steps on each stratum. The clock is only a last resort.
    """
    deadline, last, seconds, steps = monotonic() + budget.ATTEMPT, horizons.start - 1, 0.0, 0
    for horizon in track(horizons, "Looking for a counterexample", len(horizons)):
        costs = [budget.Cost()]
        try:
            with budget.allowing(budget.PATIENCE), budget.forewarning(costs.append):
                found = attempt((horizon,))
        except (LimitError, NoAnswerError):
            break
        if found.verdict == "disproved":
            return DisproofSearch(found, last)
        if found.verdict == "undecided" and not found.nowhere:
            break
        last, seconds = horizon, seconds + max(cost.seconds for cost in costs)
        steps += horizon * (1 + len(found.faces)) if found.model.free_parameters else 0
        if seconds > budget.PATIENCE or steps > _STEPS_IN_FORMULAS or monotonic() > deadline:
            break
    return DisproofSearch(None, last)


def first_horizons(start: Proof, first: int, count: int = FIRST_HORIZONS) -> range:
    return range(first, min(first + count, (start.model.last_step or first + count) + 1))


def unsettled(start: Proof, first: int, search: DisproofSearch, why: object) -> Proof:
    if search.last < first:
        return replace(start, reason=str(why))
    return replace(start, reason=f"it is true for T = {first}..{search.last}, but for larger T: {why}")


def prove_for_all_horizons(start: Proof, claim: Claim, horizons: Onward) -> Proof:
    """``start`` is the undecided proof that says what was asked."""
    first, facts = horizons.first, Facts(start.model, horizons, episodes=start.episodes)

    def search(count: int) -> DisproofSearch:
        return searched(lambda few: prove_at_model(start, claim, few), first_horizons(start, first, count))

    if (stopped := _unmet(start, claim, facts, per_horizon=False)) and stopped.nowhere:
        return stopped
    early = search(_GLANCE).found
    if stopped := stopped or _unmet(start, claim, facts, per_horizon=True):
        return early or search(FIRST_HORIZONS).found or stopped
    if claim.may_lapse(start.model):
        start = replace(start, notes=(tested_up_to(facts.last),))
    # With a counterexample in hand, only the horizon from which it holds is left to find.
    patience = budget.PATIENCE if early else budget.SECONDS
    try:
        with budget.allowing(patience):
            found = _by_sequences(start, claim, facts)
    except (NoAnswerError, LimitError) as error:
        with suppress(NoAnswerError, LimitError), budget.allowing(patience):
            if bounded := _by_a_stronger_bound(start, claim, facts):
                return bounded
        if early:
            return early
        late = search(FIRST_HORIZONS)
        return late.found or unsettled(start, first, late, error)
    if early and found.verdict != "disproved":
        return early
    return found


def tested_up_to(horizon: int) -> str:
    return f"The hypotheses that depend on the horizon were tested up to T = {horizon}."


def _unmet(start: Proof, claim: Claim, facts: Facts, *, per_horizon: bool) -> Proof | None:
    for hypothesis in (one for one in claim.hypotheses if one.per_horizon == per_horizon):
        holds, detail = hypothesis.finding(facts.single if claim.one_episode else facts)
        if holds is False or (holds is None and not per_horizon):
            reason = f"{hypothesis.id} {'is undecided' if holds is None else 'fails'}: {detail}".removesuffix(": ")
            return replace(start, reason=reason, nowhere=holds is False)
    return None


class _Signed(NamedTuple):
    """A sequence, and the signs that are claimed for it."""

    sequence: Sequence
    signs: frozenset[int]

    @classmethod
    def of(cls, comparison: ClaimedRelation) -> "_Signed":
        return cls(Sequence.of(comparison.left) - comparison.right, SIGNS[comparison.relation])

    @property
    def lasts(self) -> bool:
        """Whether it holds in the end. Raises `NoAnswerError` if no term is proved to lead."""
        return self.signs.issuperset(self.sequence.sign().signs)

    def exceptions(self, first: int) -> list[int]:
        """Every horizon from ``first`` on at which it fails, given that it `lasts`."""
        early = range(first, self.sequence.sign().start)
        if len(early) > self.sequence.most_compared:
            raise NoAnswerError(f"it is proved from T = {early.stop:,} on, and the horizons before are too many")
        return [n for n in track(early, "Comparing horizons", len(early)) if self.sequence.sign_at(n) not in self.signs]

    def argument(self, relation: int) -> Dominance:
        pattern = self.sequence.sign()
        return Dominance(relation, max(pattern.start, 1), pattern.period, not self.sequence.is_exact)


def _by_sequences(start: Proof, claim: Claim, facts: Facts) -> Proof:
    first = facts.horizons[0]
    clauses = claim.clauses(facts, EVERY)
    claimed = [_Signed.of(comparison) for (comparison,) in clauses]
    failures, doubts = [], []
    for one in claimed:
        try:
            failures.append(one.sequence.first_outside(one.signs, first))
        except NoAnswerError as error:
            doubts.append((one, error))
    if failing := [horizon for horizon in failures if horizon is not None]:
        return replace(_confirmed(start, claim, min(failing)), holds_from=_holds_from(claimed, first))
    for one, _ in doubts:
        if not one.lasts and not claim.may_lapse(start.model):
            pattern = one.sequence.sign()
            note = f"The leading term makes it fail by T = {pattern.start + pattern.period:,}, too late to compute."
            return replace(start, verdict="disproved", method="the dominant root", notes=(note,))
    if doubts:
        raise doubts[0][1]
    divisors = sum(comparison.relation == "!=" for (comparison,) in clauses)
    argument = tuple(one.argument(index) for index, one in enumerate(claimed[divisors:]))
    return _proved(start, argument, first)


def _proved(start: Proof, argument: tuple[Dominance, ...], first: int) -> Proof:
    threshold = max(first, *(one.threshold for one in argument))
    method = "expansions with a bounded remainder" if any(one.expansion for one in argument) else "the closed forms"
    earlier = ", and the earlier horizons were compared" if threshold > first else ""
    note = f"The leading term fixes every sign from T = {threshold} on{earlier}."
    found = replace(start, verdict="proved", method=method, notes=(*start.notes, note), argument=argument)
    return replace(found, compared=threshold - 1, holds_from=first)


def _by_a_stronger_bound(start: Proof, claim: Claim, facts: Facts) -> Proof | None:
    """Some named bounds have no exact sequence, and offer comparisons that imply them."""
    if not isinstance(claim.conclusion, Bound):
        return None
    judgment = judge_onward(claim, facts)
    found = replace(start, method="bounds on both sides", holds_from=judgment.holds_from)
    if witness := judgment.witness:
        return replace(found, verdict="disproved", method=method_of([witness]), sides=(witness,))
    if judgment.verdict != "holds":
        return None
    return replace(found, verdict="proved", notes=(*start.notes, *judgment.outcome.notes), holds_from=facts.onward)


def _confirmed(start: Proof, claim: Claim, horizon: int) -> Proof:
    """The sequence fails at this horizon, and the engines compute both sides there if that is not too costly."""
    try:
        with budget.allowing(budget.SECONDS / 5):
            found = prove_at_model(start, claim, [horizon])
    except LimitError:
        if claim.may_lapse(start.model):
            raise
        note = "Both sides are too long to compute exactly there, so certified enclosures decide the sign."
        return replace(start, verdict="disproved", method="enclosures", fails_at=horizon, notes=(note,))
    if found.verdict != "disproved":
        raise NoAnswerError(
            f"the conclusion fails at T = {horizon}, where {found.reason or 'numbers do not confirm it'}"
        )
    return found


def _holds_from(claimed: Iterable[_Signed], first: int) -> int | None:
    with suppress(NoAnswerError, LimitError):
        if all(one.lasts for one in claimed):
            return 1 + max(horizon for one in claimed for horizon in one.exceptions(first))
    return None
