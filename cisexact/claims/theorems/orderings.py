"""Theorems 1 and 2 give conditions on covariances under which conditioning lowers the variance."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.printing.formatting import shorten
from cisexact.claims.claim import Bound, Claim, Finding, Hypothesis
from cisexact.claims.facts import Facts, Quantity, Time
from cisexact.claims.hypotheses import ALWAYS_COVERED, ALWAYS_NONNEGATIVE, COVERAGE, behavior_choices, in_arrays, visits
from cisexact.claims.theorems import arrays
from cisexact.claims.theorems.quantities import chain_of
from cisexact.engines.linear.terms import term_moments
from cisexact.errors import NoAnswerError
from cisexact.estimators.builtin.classical import PDIS, SIS
from cisexact.model.chains.reachability import Visit
from cisexact.progress import track


class Covariance(NamedTuple):
    """Cov(ρ_{1:k}, r_t ρ_{1:k}) when ``start`` is the first step."""

    start: Visit
    t: int
    k: int
    value: Exact


def weight_covariances(facts: Facts) -> Iterator[Covariance]:
    """The covariances of Theorem 1's hypothesis, or enough of them to decide their signs. They need coverage.

    Each is E[ρ_{1:k}² r_t] - E_π[r_t]. A further ratio has mean square at least 1, so if no reward is negative, the
    covariance does not fall as k grows, and k = t is enough.
    """
    _require(ALWAYS_COVERED, facts)
    every, varies, last = facts.once(visits, True), facts.model.dynamics_depend_on_step, facts.last
    by_step: dict[int, list[Visit]] = {}
    for visit in every:
        by_step.setdefault(visit.t, []).append(visit)
    rewards = [one.reward for visit in every for choice in visit.choices for one in choice.outcomes]
    signed = any(isinstance(reward, RationalFunction) or reward < 0 for reward in rewards)
    ends = sorted(by_step) if varies else [last]
    budget.Cost(operations=len(rewards) * last * (last if signed else 1)).check("the test", budget.SHORTER_HORIZON)

    def step(t: int) -> list[Visit]:
        return by_step.get(t if varies else 1, [])

    # In a model that does not depend on the step, only the distances from the start to t and on to k matter.
    for end in track(ends, "Testing covariances", len(ends)):
        after: dict[int, Exact] = {}
        for t in range(end, 0, -1) if signed else [end]:
            squared, mean = _back(step(t), 2, after, ONE, rewarded=True), _back(step(t), 1, {}, ONE, rewarded=True)
            for first in range(t, 0, -1):
                for visit in step(first):
                    yield Covariance(visit, t - first + 1, end - first + 1, squared[visit.state] - mean[visit.state])
                squared, mean = _back(step(first - 1), 2, squared, ZERO), _back(step(first - 1), 1, mean, ZERO)
            after = _back(step(t), 2, after, ONE)


def _require(coverage: Hypothesis, facts: Facts) -> None:
    if not coverage.finding(facts).holds:
        raise NoAnswerError("it needs coverage")


def _back(
    step: list[Visit], power: int, later: Mapping[int, Exact], ended: Exact, *, rewarded: bool = False
) -> dict[int, Exact]:
    """E_μ[ρ^power · later(s')] from each state, times r if ``rewarded``. ``ended`` stands in for a missing value."""
    return {
        visit.state: total(
            choice.behavior
            * (choice.target / choice.behavior) ** power
            * total(o.probability * later.get(o.next, ended) * (o.reward if rewarded else ONE) for o in choice.outcomes)
            for choice in visit.choices
        )
        for visit in step
    }


def _weights_and_rewards_covary(facts: Facts) -> Finding:
    if in_arrays(facts):
        _require(ALWAYS_COVERED, facts)
        return arrays.steps.weights_covary(facts.per_model(chain_of), facts.last)
    for start, t, k, value in weight_covariances(facts):
        if value < 0:
            where = facts.model.definition.layout.place(start.state)
            where += f" at step {start.t}" if facts.model.dynamics_depend_on_step else ""
            return Finding(False, f"from {where}, at t = {t} and k = {k}, the covariance is {shorten(value)}")
    return Finding(True)


def term_covariances(facts: Facts) -> Iterator[tuple[int, int, Exact, Exact]]:
    """t, k, Cov(ρ_{1:t} r_t, ρ_{1:k} r_k) and Cov(w_t r_t, w_k r_k)."""
    known = facts.per_model(_longest_matrices)
    if not known or len(known[0]) < facts.last:
        undiscounted = facts.model if facts.model.discount == 1 else facts.model.replace(discount=1)
        known[:] = [term_moments(undiscounted, estimator, facts.last).covariance for estimator in (PDIS, SIS)]
    first, second = known
    for t, k in combinations_with_replacement(range(facts.last), 2):
        yield t + 1, k + 1, first[t][k], second[t][k]


def _longest_matrices(_: Facts) -> list[Sequence[Sequence[Exact]]]:
    """A place for the two covariance matrices of the longest horizon so far, whose corners serve the shorter ones."""
    return []


def _terms_covary_more(facts: Facts) -> Finding:
    if in_arrays(facts):
        _require(COVERAGE, facts)
        return arrays.steps.terms_covary(facts.per_model(chain_of), facts.last)
    for t, k, per_decision, stationary in term_covariances(facts):
        if per_decision < stationary:
            return Finding(False, f"at t = {t} and k = {k}, {shorten(per_decision)} < {shorten(stationary)}")
    return Finding(True)


def _no_worse(better: str, worse: str) -> Bound:
    return Bound(partial(_variance, better), "<=", partial(_variance, worse))


def _variance(estimator: str, facts: Facts, horizon: Time) -> Quantity:
    """Enclosures cannot show a tie. So where IS, PDIS and SIS are one estimator, both sides get the same ball."""
    if facts.digits and (horizon == 1 or facts.once(_on_policy)):
        return facts.once(Facts.variance, "PDIS", horizon)
    return facts.variance(estimator, horizon)


def _on_policy(facts: Facts) -> bool:
    return all(choice.target == choice.behavior for row in facts.once(behavior_choices) for choice in row)


THEOREM_1 = Claim(
    "theorem-1",
    "Var PDIS <= Var IS",
    _no_worse("PDIS", "IS"),
    (
        ALWAYS_COVERED,
        ALWAYS_NONNEGATIVE,
        Hypothesis(
            "weight-covariances",
            "from every reachable state, Cov(ρ_{1:k}, r_t ρ_{1:k}) >= 0 for 1 <= t <= k <= T",
            _weights_and_rewards_covary,
            lambda facts: (one.value for one in weight_covariances(facts)),
            per_horizon=True,
        ),
    ),
)
THEOREM_2 = Claim(
    "theorem-2",
    "Var SIS <= Var PDIS",
    _no_worse("SIS", "PDIS"),
    (
        COVERAGE,
        Hypothesis(
            "term-covariances",
            "Cov(ρ_{1:t} r_t, ρ_{1:k} r_k) >= Cov(w_t r_t, w_k r_k) for 1 <= t <= k <= T",
            _terms_covary_more,
            lambda facts: (first - second for *_, first, second in term_covariances(facts)),
            per_horizon=True,
        ),
    ),
)
