"""The upper bounds that can be evaluated at each horizon."""

from typing import Any

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ONE, Exact
from cisexact.claims.claim import Bound, Claim
from cisexact.claims.facts import EVERY, Facts, When
from cisexact.claims.hypotheses import BOUNDED_REWARDS, COVERAGE, NONNEGATIVE_REWARDS
from cisexact.claims.theorems.quantities import (
    discounted_sums,
    excess_weights,
    largest_ratio,
    largest_squared_ratio,
    rising,
    squared_rewards,
)

_UNIT_REWARDS = (COVERAGE, NONNEGATIVE_REWARDS, BOUNDED_REWARDS)


def _theorem_4(facts: Facts, horizon: When) -> Any:
    time = facts.time(horizon) if horizon is EVERY else horizon
    return rising(
        lambda squared: time**2 * squared**time - facts.value(horizon) ** 2, facts.once(largest_squared_ratio)
    )


def _m(facts: Facts) -> dict[str, Any]:
    squared = facts.once(largest_squared_ratio)
    return {"M": Algebraic.of(squared).root(2).text() if squared else squared, "M_squared": squared}


def _pdis(facts: Facts, horizon: int) -> Any:
    def bound(ratio: Exact) -> Exact:
        sums = facts.once(discounted_sums, (squared_rewards,), 2, ratio**2)
        return horizon * sums[horizon] - facts.value(horizon) ** 2

    return rising(bound, facts.once(largest_ratio))


def _theorem_6(facts: Facts, horizon: int) -> Exact:
    return horizon * facts.once(discounted_sums, (excess_weights, ONE), 1)[horizon]


def _theorem_6_repaired(facts: Facts, horizon: int) -> Exact:
    return horizon * facts.once(discounted_sums, (excess_weights, fmpq(1, 2)), 2)[horizon]


THEOREM_4_UPPER = Claim(
    "theorem-4-upper",
    "Var IS <= T² M^(2T) - v², where M² = max_s Σ_a π²/μ",
    Bound(
        lambda facts, horizon: facts.variance("IS", horizon),
        "<=",
        _theorem_4,
        _m,
        sequences=lambda f: (f.variance("IS", EVERY), _theorem_4(f, EVERY)),
    ),
    (COVERAGE, BOUNDED_REWARDS),
)
PDIS_UPPER = Claim(
    "pdis-upper",
    "Var PDIS <= T Σ U^(2t) γ^(2t-2) E_μ[r_t²] - v², where U = max π/μ",
    Bound(lambda facts, horizon: facts.variance("PDIS", horizon), "<=", _pdis, lambda f: {"U": f.once(largest_ratio)}),
    (COVERAGE,),
)
THEOREM_6 = Claim(
    "theorem-6",
    "Var SIS <= T Σ γ^(t-1) (E_μ[w_t²] - 1)",
    Bound(lambda facts, horizon: facts.variance("SIS", horizon), "<=", _theorem_6),
    _UNIT_REWARDS,
    known_false=True,
)
THEOREM_6_REPAIRED = Claim(
    "theorem-6-repaired",
    "Var SIS <= T Σ γ^(2t-2) (E_μ[w_t²] - 1/2)",
    Bound(lambda facts, horizon: facts.variance("SIS", horizon), "<=", _theorem_6_repaired),
    _UNIT_REWARDS,
)
