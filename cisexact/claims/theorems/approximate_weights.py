"""Corollary 5 bounds the error of ASIS in terms of how far its weights are from the true ones.

ε_w is the largest of E_μ[(ŵ_t - w_t)²] over t ≤ T. It has no closed form in T, but it never falls.
"""

from contextlib import suppress
from itertools import accumulate, pairwise
from typing import cast

from flint import arb

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, to_exact
from cisexact.algebra.regions.branches import Assumptions, assume
from cisexact.algebra.sequences.sequence import INDEX
from cisexact.analysis.moments.weights import weight_errors
from cisexact.claims.claim import Bound, Claim, ClaimedRelation, Finding, Largest, Sufficient
from cisexact.claims.facts import EVERY, FIRST_HORIZONS, Facts, Quantity, Time
from cisexact.claims.guarded import Guarded, unguarded_ball
from cisexact.claims.hypotheses import ALWAYS_COVERED, ASYMPTOTIC, SignHypothesis, changes, in_arrays, visits
from cisexact.claims.theorems import arrays
from cisexact.claims.theorems.corollaries import BOUNDED_WEIGHTS
from cisexact.claims.theorems.quantities import chain_of, largest, rising, transient_states
from cisexact.errors import NoAnswerError
from cisexact.estimators.builtin.approximate import ASIS
from cisexact.estimators.forms import Step


def weight_error_at(facts: Facts, horizon: Time) -> Quantity | Largest:
    """ε_w at a horizon, or at all of them if it is 0."""
    if not isinstance(horizon, int):
        if not facts.per_model(_weights_are_exact):
            raise NoAnswerError("ε_w has no closed form in T")
        return ZERO
    if facts.digits and in_arrays(facts):
        return Guarded(facts.per_model(_in_arrays, facts.last)[horizon][1])
    errors = facts.once(_running_errors) if facts.digits is None else facts.once(_enclosed_errors)
    return errors[min(horizon, len(errors) - 1)]


def _mse(facts: Facts, horizon: Time) -> Quantity:
    if facts.digits and in_arrays(facts):
        return Guarded(facts.per_model(_in_arrays, facts.last)[horizon][0])
    return facts.mse(ASIS, horizon)


def _in_arrays(facts: Facts, last: int) -> list[tuple[arb, arb]]:
    """The MSE and ε_w at each horizon."""
    if not (ALWAYS_COVERED.finding(facts).holds and _has_weights(facts).holds):
        raise NoAnswerError("in arrays ASIS needs coverage, and a stationary ratio at each reward")
    return arrays.steps.approximate_weights(facts.per_model(chain_of), last)


def _running_errors(facts: Facts) -> list[Exact | Largest]:
    """ε_w at each horizon from 0, until every episode has ended."""

    def larger(so_far: Exact | Largest, error: Exact) -> Exact | Largest:
        candidates = [*(so_far.formulas if isinstance(so_far, Largest) else [so_far]), error]
        return largest(filter(None, candidates)) if any(candidates) else ZERO

    found: list[Exact | Largest] = [ZERO]
    for error in weight_errors(facts.model, ASIS, facts.needed[-1]):
        found.append(larger(found[-1], error))
    return found


def _enclosed_errors(facts: Facts) -> list[Guarded]:
    budget.Cost(entries=(last := facts.needed[-1])).check("ε_w", budget.SHORTER_HORIZON)
    guess, varies = ASIS.on(facts.model, last).marginal_weight, _weights_vary(facts)
    assert guess is not None

    def error(step: Step) -> Quantity:
        weight = None if step.action is None else guess(step.t if varies else 1, step.state, step.action)
        return ZERO if weight is None else (to_exact(weight) - step.marginal_ratio) ** 2

    view = facts.at(range(1, last + 1))
    sums = [arb(0), *(unguarded_ball(view.expected_sum(error, ONE, horizon)) for horizon in view.horizons)]
    return list(map(Guarded, accumulate((after - before for before, after in pairwise(sums)), arb.max, initial=arb(0))))


def _weights_vary(facts: Facts) -> bool:
    return changes(facts) or (facts.model.has_table("weights") and facts.model.definition.varies("weights"))


def _weights_are_exact(facts: Facts) -> bool:
    """ŵ d_t^μ - d_t^π obeys a recurrence whose order is twice the number of states, so that many zeros prove it 0."""
    if _weights_vary(facts) or not ALWAYS_COVERED.finding(facts).holds:
        return False
    return not any(any(weight_errors(facts.model, ASIS, steps)) for steps in (2, 2 * len(facts.model.states)))


def _by_early_errors(facts: Facts) -> Sufficient:
    """ε_w is at least its value at an early horizon. That often suffices without Var SIS, which is not negative."""
    view = facts.at([FIRST_HORIZONS])
    mse = facts.mse(ASIS, EVERY)
    floor = 2 * INDEX**2 * cast(Quantity, weight_error_at(view, view.last))  # No parameter is free here.
    yield view.last, ClaimedRelation(mse, "<=", floor)
    with suppress(NoAnswerError):
        yield view.last, ClaimedRelation(mse, "<=", 2 * facts.variance("SIS", EVERY) + floor)


def _bound(facts: Facts, horizon: Time) -> Quantity | Largest:
    variance = facts.variance("SIS", horizon)  # Its cost is predicted, so it comes first and a refusal is quick.
    return rising(lambda error: 2 * variance + 2 * horizon**2 * error, weight_error_at(facts, horizon))


def _has_weights(facts: Facts) -> Finding:
    if in_arrays(facts):
        chain = facts.per_model(chain_of)
        earning = chain.earning(0) & (chain.depths(0) < (chain.size if facts.onward else facts.last))
        for state in (state for state in facts.per_model(transient_states) if earning[state]):
            return Finding(False, f"{chain.model.place(state)} earns a reward, and has no stationary ratio")
        return Finding(True, "the stationary ratio")
    try:
        ASIS.on(facts.model, None if facts.onward and not changes(facts) else facts.last)
    except NoAnswerError as error:
        # A weight is missing only where there is a reward, so the values at which one vanishes must be judged apart.
        choices = (choice for visit in facts.once(visits, True) for choice in visit.choices)
        rewards = dict.fromkeys(one.reward for choice in choices for one in choice.outcomes)
        assume(Assumptions(tuple(reward for reward in rewards if isinstance(reward, RationalFunction))))
        return Finding(False, str(error))
    return Finding(True, "from the [weights] table" if facts.model.has_table("weights") else "the stationary ratio")


COROLLARY_5 = Claim(
    "corollary-5",
    "MSE ASIS = O(T² (1 + ε_w)), checked as MSE ASIS <= 2 Var SIS + 2 T² ε_w",
    Bound(
        _mse,
        "<=",
        _bound,
        lambda facts: {"epsilon_w": weight_error_at(facts, facts.last)},
    ).argued(_by_early_errors),
    (*ASYMPTOTIC, BOUNDED_WEIGHTS, SignHypothesis("weights", "ASIS has weights", _has_weights)),
)
