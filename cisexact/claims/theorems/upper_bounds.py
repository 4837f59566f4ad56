"""These claims bound the variances of IS, PDIS and SIS from above. Each is written once, for one horizon and all."""

from dataclasses import dataclass
from functools import partial

from flint import fmpq

from cisexact import budget
from cisexact.algebra.linear.solving import solve
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.algebra.sequences.sequence import INDEX
from cisexact.claims.claim import Bound, Claim, ClaimedRelation, Largest, Sufficient
from cisexact.claims.facts import EVERY, Facts, Quantity, Time, step_sum
from cisexact.claims.guarded import unguarded_ball
from cisexact.claims.hypotheses import BOUNDED_REWARDS, COVERAGE, NONNEGATIVE_REWARDS, changes
from cisexact.claims.theorems.quantities import (
    largest_ratio,
    largest_squared_ratio,
    numeric_value,
    rising,
    transient_states,
    variance_of,
)
from cisexact.estimators.forms import Step
from cisexact.model.chains.marginals import state_kernel

_UNIT_REWARDS = (COVERAGE, NONNEGATIVE_REWARDS, BOUNDED_REWARDS)


def _theorem_4(facts: Facts, horizon: Time) -> Quantity | Largest:
    def bound(squared: Exact) -> Quantity:
        return horizon**2 * facts.lifted(squared) ** horizon - facts.value(horizon) ** 2

    return rising(bound, facts.once(largest_squared_ratio))


def _m(facts: Facts) -> dict[str, object]:
    squared = numeric_value(facts.once(largest_squared_ratio))
    return {"M": Algebraic.of(squared).root(2).text() if squared else squared, "M_squared": squared}


def _squared_reward(step: Step) -> Quantity:
    return step.reward**2


def _pdis(facts: Facts, horizon: Time) -> Quantity | Largest:
    def bound(ratio: Exact) -> Quantity:
        sums = facts.expected_sum(_squared_reward, (ratio * facts.discount) ** 2, horizon)
        return horizon * ratio**2 * sums - facts.value(horizon) ** 2

    return rising(bound, facts.once(largest_ratio))


@dataclass(frozen=True)
class WeightBound:
    """scale · T Σ γ^(power (t-1)) (E_μ[w_t²] - base), where power is 1 or 2. A terminal state counts too."""

    power: int
    base: fmpq
    scale: fmpq = ONE

    def __call__(self, facts: Facts, horizon: Time) -> Quantity:
        return self.scale * horizon * facts.expected_sum(self._excess, facts.discount**self.power, horizon)

    @property
    def on_sis(self) -> Bound:
        return Bound(variance_of("SIS"), "<=", self).argued(self._without_transients)

    def _excess(self, step: Step) -> Quantity:
        return step.marginal_ratio**2 - self.base

    def _without_transients(self, facts: Facts) -> Sufficient:
        """The weights of transient states may grow without bound, so they are taken out of both sides.

        Split SIS into A, earned in recurrent states, and B. Then Var SIS ≤ (1 + ε) Var A + (1 + 1/ε) E[B²], and E[B²]
        is at most `_transient_factor` times Q, the transient states' share of the sum. The bound holds T times Q, so
        from T = N on, N/2 of those pay for B. docs/methods/claims.md has the details.
        """
        if changes(facts) or not (transient := facts.per_model(transient_states)):
            return
        names, factor = {facts.model.states[state] for state in transient}, facts.discount**self.power

        def weight(passing: bool, step: Step) -> Quantity:
            return step.marginal_ratio if (step.state in names) == passing else ZERO

        def passing_share(step: Step) -> Quantity:
            return weight(True, step) ** 2

        recurrent_weight = partial(weight, False)
        recurrent = facts.variance(step_sum(lambda step: recurrent_weight(step) * step.reward, facts.discount), EVERY)
        rest = facts.expected_sum(lambda step: recurrent_weight(step) ** 2 - self.base, factor, EVERY)
        cost = _transient_factor(facts, transient) / self.scale
        start = max(8, int((4 * cost).ceil()))
        while start <= budget.LISTED_HORIZONS:
            half = fmpq(start, 2)
            with working_precision(64):
                share, _ = ends(unguarded_ball(facts.at([start]).enclosed().expected_sum(passing_share, factor, start)))
            # The weaker T/2 has no negative term, which a huge share would make slow to outweigh.
            for unspent in (INDEX - half, INDEX / 2):
                bound = self.scale * (INDEX * rest + unspent * share)
                yield start, ClaimedRelation(half / (half - cost) * recurrent, "<=", bound)
            start *= 2


def _transient_factor(facts: Facts, transient: list[int]) -> fmpq:
    """4 n R², where n is the longest expected stay among the transient states, and R their largest |r|."""
    table = facts.model.table(1)
    kernel = state_kernel(table, "behavior")
    matrix = [[int(i == j) - kernel[i].get(j, ZERO) for j in transient] for i in transient]
    stay = max(solve(matrix, [ONE] * len(transient)))
    choices = (choice for state in transient for choice in table[state] if choice.behavior)
    return numeric_value(4 * stay * max(one.reward**2 for choice in choices for one in choice.outcomes))


THEOREM_4_UPPER = Claim(
    "theorem-4-upper",
    "Var IS <= T² M^(2T) - v², where M² = max_s Σ_a π²/μ",
    Bound(variance_of("IS"), "<=", _theorem_4, _m),
    (COVERAGE, BOUNDED_REWARDS),
)
PDIS_UPPER = Claim(
    "pdis-upper",
    "Var PDIS <= T Σ U^(2t) γ^(2t-2) E_μ[r_t²] - v², where U = max π/μ",
    Bound(variance_of("PDIS"), "<=", _pdis, lambda facts: {"U": facts.once(largest_ratio)}),
    (COVERAGE,),
)
THEOREM_6 = Claim(
    "theorem-6",
    "Var SIS <= T Σ γ^(t-1) (E_μ[w_t²] - 1)",
    WeightBound(1, ONE).on_sis,
    _UNIT_REWARDS,
    known_false=True,
)
THEOREM_6_REPAIRED = Claim(
    "theorem-6-repaired",
    "Var SIS <= T Σ γ^(2t-2) (E_μ[w_t²] - 1/2)",
    WeightBound(2, fmpq(1, 2)).on_sis,
    _UNIT_REWARDS,
)
