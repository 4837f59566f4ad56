"""Corollaries 2 to 5. The first three are compared with the exact growth of the variance."""

from functools import partial
from math import lcm
from typing import Any

from flint import arb, fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import ZERO, Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.printing.formatting import shorten
from cisexact.analysis.horizon.marginal_growth import occupancy
from cisexact.analysis.horizon.orders import VANISHED, orders
from cisexact.analysis.moments.weights import weight_errors
from cisexact.claims.claim import Bound, Claim, Finding, Hypothesis, Outcome, Sides
from cisexact.claims.facts import Facts
from cisexact.claims.hypotheses import ASYMPTOTIC
from cisexact.claims.theorems.ergodic import ERGODIC, constants, read_k
from cisexact.claims.theorems.lower_bounds import exponents, refutation, true_exponent
from cisexact.claims.theorems.quantities import growth_of, largest, largest_ratio, rising
from cisexact.claims.theorems.sequences import reward_form
from cisexact.errors import NoAnswerError
from cisexact.estimators.approximate import ASIS
from cisexact.model.chains.long_run import long_run_law, recurrent_classes
from cisexact.model.chains.reachability import reachable_states


def corollary_2(K: object = None, strength: int = 1) -> Claim:
    """``strength`` multiplies the claimed exponent, to show that the claim can be refuted."""
    own_k = read_k(K)
    return Claim(
        "corollary-2",
        "Var PDIS = Ω(e^(εT))",
        partial(_grows_exponentially, own_k, strength),
        (
            *ASYMPTOTIC,
            ERGODIC,
            Hypothesis("mild-discount", "γ >= e^(-κ/2)", partial(_discount_is_mild, own_k)),
            Hypothesis(
                "lasting-rewards",
                "E_π r_t = Ω(exp(-t (κ/2 + log γ - ε/2))) for some ε > 0",
                partial(_rewards_last, own_k),
            ),
        ),
    )


def corollary_3(degree: int = 2) -> Claim:
    decay = Hypothesis("decaying-weights", "Uγ <= 1, or Uγ limsup (E_π r_T)^(1/T) < 1", _weights_decay)
    conclusion = partial(_grows_at_most, "PDIS", degree)
    return Claim("corollary-3", f"Var PDIS = O(T^{degree})", conclusion, (*ASYMPTOTIC, decay))


def corollary_4(degree: int = 2) -> Claim:
    conclusion = partial(_grows_at_most, "SIS", degree)
    return Claim("corollary-4", f"Var SIS = O(T^{degree})", conclusion, (*ASYMPTOTIC, BOUNDED_WEIGHTS))


def _discount_is_mild(own_k: fmpq | None, facts: Facts) -> Finding:
    known, discount = facts.once(constants, own_k), facts.model.discount
    with working_precision(known.bits):
        least = (-known.kappa / 2).exp()
        return Finding(
            bool(discount) and _sign(known.kappa / 2 + arb(discount).log()),
            f"γ = {shorten(discount)} and e^(-κ/2) is {Enclosure.from_ball(least)}",
        )


def _supremum(facts: Facts, own_k: fmpq | None) -> arb | None:
    """Of the ε that the hypothesis allows: κ + 2 log(γβ), where β is the rate of E_π r_t along its slowest residue."""
    known = facts.once(constants, own_k)
    rate = min(orders(facts.once(reward_form, 1))).rate * facts.model.discount
    with working_precision(known.bits):
        return known.kappa + 2 * rate.ball(known.bits).log() if rate > 0 else None


def _rewards_last(own_k: fmpq | None, facts: Facts) -> Finding:
    if (supremum := facts.once(_supremum, own_k)) is None:
        return Finding(False, "γ^t E_π r_t is 0 for infinitely many t")
    return Finding(_sign(supremum), f"ε can be at most {Enclosure.from_ball(supremum)}")


def _grows_exponentially(own_k: fmpq | None, strength: int, facts: Facts) -> Outcome:
    known, supremum = facts.once(constants, own_k), facts.once(_supremum, own_k)
    growth = facts.once(growth_of, "PDIS")
    with working_precision(known.bits):
        claimed, true = None if supremum is None else supremum * strength, true_exponent(facts, "PDIS")
        numbers = known.enclosures() | exponents(claimed, true)
        if claimed is None or true is None:
            return Outcome(None, constants=numbers, reason=growth.reason or "there are no exponents to compare")
        numbers["epsilon"] = numbers["claimed_exponent"]
        holds = False if refutation(claimed, true) else True if true > claimed else None
    sides = Sides(None, numbers["true_exponent"], ">=", numbers["epsilon"], holds, text="the exponents")
    return Outcome(
        holds, (sides,), True, numbers, reason="the exponents are too close to part" if holds is None else None
    )


def _weights_decay(facts: Facts) -> Finding:
    product = facts.once(largest_ratio) * facts.model.discount
    if product <= 1:
        return Finding(True, f"Uγ = {shorten(product)}")
    rate = max(orders(facts.once(reward_form, 1))).rate
    return Finding(rate * product < 1, f"Uγ = {shorten(product)}, and the limsup is {rate.decimal(6)}")


def _grows_at_most(estimator: str, degree: int, facts: Facts) -> Outcome:
    growth = facts.once(growth_of, estimator)
    holds = growth.is_at_most(degree)
    numbers = {"U": facts.once(largest_ratio)} if estimator == "PDIS" else {}
    sides = Sides(None, growth.describe(), "<=", f"O(T**{degree})", holds, text="the growth")
    return Outcome(holds, (sides,), True, numbers, reason=growth.reason if holds is None else None)


def _weights_are_bounded(facts: Facts) -> Finding:
    model = facts.model
    if model.dynamics_depend_on_step:
        return Finding(False, "the model depends on the step")
    recurrent = {state for states in recurrent_classes(model, "behavior") for state in states}
    if not (transient := sorted(reachable_states(model, "behavior", None) - recurrent)):
        target, behavior = (long_run_law(model, policy) for policy in ("target", "behavior"))
        ratios = (
            target.get(state, ZERO) * choice.target / (behavior[state] * choice.behavior)
            for state in recurrent
            for choice in model.table(1)[state]
            if choice.behavior
        )
        return Finding(True, f"as published: every reachable state is recurrent, and U_s = {shorten(max(ratios))}")
    for state in transient:
        above, below = (orders(occupancy(model, policy, state)) for policy in ("target", "behavior"))
        for residue in range(lcm(len(above), len(below))):
            first, second = above[residue % len(above)], below[residue % len(below)]
            if second != VANISHED and first > second:
                rates = f"{first.describe('t')} under π and {second.describe('t')} under μ"
                return Finding(False, f"w_t is unbounded: state {model.states[state]!r} has probability {rates}")
    return Finding(True, f"in the weaker form: {model.states[transient[0]]!r} is transient, yet w_t is bounded")


def _has_weights(facts: Facts) -> Finding:
    try:
        ASIS.on(facts.model, facts.last)
    except NoAnswerError as error:
        return Finding(False, str(error))
    return Finding(True, "from the [weights] table" if facts.model.has_table("weights") else "the stationary ratio")


def _weight_errors(facts: Facts) -> list[Exact]:
    """ε_w at each horizon, from 0."""
    errors = weight_errors(facts.model, ASIS.on(facts.model, facts.last), facts.last)
    return [largest(filter(None, errors[:count])) if any(errors[:count]) else ZERO for count in range(len(errors) + 1)]


def _weight_error(facts: Facts, horizon: int) -> Exact:
    errors = facts.once(_weight_errors)
    return errors[min(horizon, len(errors) - 1)]


def _sign(ball: Any) -> bool | None:
    return True if ball > 0 else False if ball < 0 else None


BOUNDED_WEIGHTS = Hypothesis(
    "bounded-weights",
    "μ's stationary law is positive on every reachable state; or, weaker, w_t is bounded over all t",
    _weights_are_bounded,
)
COROLLARY_5 = Claim(
    "corollary-5",
    "MSE ASIS = O(T² (1 + ε_w)), checked as MSE ASIS <= 2 Var SIS + 2 T² ε_w",
    Bound(
        lambda facts, horizon: facts.mse(ASIS, horizon),
        "<=",
        lambda f, n: rising(lambda error: 2 * f.variance("SIS", n) + 2 * n**2 * error, _weight_error(f, n)),
        lambda facts: {"epsilon_w": _weight_error(facts, facts.last)},
    ),
    (*ASYMPTOTIC, BOUNDED_WEIGHTS, Hypothesis("weights", "ASIS has weights", _has_weights)),
)
