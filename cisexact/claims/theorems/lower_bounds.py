"""Theorems 4 and 5: the variances of IS and PDIS grow exponentially."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flint import arb, ctx, fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.linear.powers import term, terms
from cisexact.algebra.numbers.precision import working_precision
from cisexact.analysis.horizon.orders import VANISHED, orders
from cisexact.claims.claim import Claim, Outcome, Sides
from cisexact.claims.facts import Facts
from cisexact.claims.hypotheses import ASYMPTOTIC, LASTING_NONNEGATIVE_REWARDS
from cisexact.claims.theorems.ergodic import ERGODIC, Constants, constants, read_k
from cisexact.claims.theorems.quantities import growth_of
from cisexact.claims.theorems.sequences import reward_form, reward_system, systems
from cisexact.claims.theorems.tails import Certificate, theorem_4_certificate, theorem_5_certificate
from cisexact.errors import NoAnswerError

HYPOTHESES = (*ASYMPTOTIC, ERGODIC)


def theorem_4_lower(K: object = None, strength: int = 1) -> Claim:
    """``strength`` multiplies κ. No certificate supports that, so it shows that the claim can be refuted."""
    conclusion = partial(_judged, "IS", theorem_4_certificate, _bounds_of_4, _exponent_of_4, read_k(K), strength)
    return Claim("theorem-4-lower", "for T > T0, Var IS >= (v²/4) e^(κT) - v²", conclusion, HYPOTHESES)


def theorem_5(K: object = None, strength: int = 1) -> Claim:
    conclusion = partial(_judged, "PDIS", theorem_5_certificate, _bounds_of_5, _exponent_of_5, read_k(K), strength)
    statement = "for T > T0, Var PDIS >= Σ_{t=T0..T} γ^(2t-2) (E_π r_t)² e^(κt)/4 - v²"
    return Claim("theorem-5", statement, conclusion, HYPOTHESES)


def true_exponent(facts: Facts, estimator: str) -> arb | None:
    """log λ for the slowest residue of the variance, or None if it is unknown or the variance ends at 0."""
    slowest = min(facts.once(growth_of, estimator).residues, default=VANISHED)
    return None if slowest == VANISHED else slowest.rate.ball(ctx.prec).log()


def exponents(claimed: arb | None, true: arb | None) -> dict[str, Any]:
    found = {"claimed_exponent": claimed, "true_exponent": true}
    if claimed is not None and true is not None and claimed > 0:
        found["exponent_ratio"] = true / claimed
    return {name: Enclosure.from_ball(ball) for name, ball in found.items() if ball is not None}


def refutation(claimed: arb | None, true: arb | None) -> Sides | None:
    """The two exponents, if the claimed one is positive and provably the larger."""
    if claimed is None or true is None or not (claimed > 0 and claimed > true):
        return None
    return Sides(None, Enclosure.from_ball(true), ">=", Enclosure.from_ball(claimed), False, text="the exponents")


def _judged(
    estimator: str,
    certify: Callable[[Facts, Constants], Certificate],
    bounds: Callable[[Facts, arb, int], list[arb]],
    exponent: Callable[[Facts, arb], arb | None],
    own_k: fmpq | None,
    strength: int,
    facts: Facts,
) -> Outcome:
    truths = [facts.variance(estimator, horizon) for horizon in facts.horizons]
    try:
        known = facts.once(constants, own_k)
    except NoAnswerError as error:
        left = (Sides(horizon, truth, ">=", None, None) for horizon, truth in zip(facts.horizons, truths, strict=True))
        return Outcome(None, tuple(left), reason=str(error))
    # The certificates rest on the hypotheses, even if a caller has dropped some from the claim.
    supported = strength == 1 and all(hypothesis.finding(facts).holds for hypothesis in HYPOTHESES)
    certificate = certify(facts, known) if supported else None
    with working_precision(known.bits):
        kappa, start = known.kappa * strength, certificate.start if certificate else 1
        sides = [
            _sides(horizon, truth, bound, binding=certificate is not None and horizon > start)
            for horizon, truth, bound in zip(facts.horizons, truths, bounds(facts, kappa, start), strict=True)
        ]
        claimed, true = exponent(facts, kappa), true_exponent(facts, estimator)
        numbers = known._replace(kappa=kappa).enclosures() | exponents(claimed, true)
        refuted = refutation(claimed, true)
    if refuted or any(one.holds is False for one in sides):
        return Outcome(False, (*sides, refuted) if refuted else tuple(sides), constants=numbers)
    if certificate is None:
        return Outcome(None, tuple(sides), constants=numbers, reason="the certificate for all horizons does not apply")
    return Outcome(True, tuple(sides), True, numbers | {"T0": start}, (certificate.argument,))


def _sides(horizon: int, truth: Any, bound: arb, *, binding: bool) -> Sides:
    """Up to T0 nothing is claimed, so a failure there is no verdict."""
    holds = True if arb(truth) >= bound else False if binding and arb(truth) < bound else None
    return Sides(horizon, truth, ">=", Enclosure.from_ball(bound), holds, vacuous=bool(bound <= 0))


def _bounds_of_4(facts: Facts, kappa: arb, _: int) -> list[arb]:
    return [arb(facts.value(horizon) ** 2) * ((kappa * horizon).exp() / 4 - 1) for horizon in facts.horizons]


def _bounds_of_5(facts: Facts, kappa: arb, start: int) -> list[arb]:
    sums, discount = [arb(0)], arb(facts.model.discount)
    for t, mean in enumerate(terms(facts.once(reward_system, 1), facts.last - 1), 1):
        sums.append(sums[-1] + (discount ** (2 * t - 2) * arb(mean) ** 2 * (kappa * t).exp() / 4 if t >= start else 0))
    return [sums[horizon] - arb(facts.value(horizon) ** 2) for horizon in facts.horizons]


def _exponent_of_4(facts: Facts, kappa: arb) -> arb | None:
    """κ, if the value stays away from 0."""
    never_falls = LASTING_NONNEGATIVE_REWARDS.finding(facts).holds
    return kappa if never_falls and term(facts.once(systems, "IS").mean, len(facts.model.states)) else None


def _exponent_of_5(facts: Facts, kappa: arb) -> arb | None:
    """That of the sum's terms along their fastest residue."""
    rate = max(orders(facts.once(reward_form, 1))).rate * facts.model.discount
    return kappa + 2 * rate.ball(ctx.prec).log() if rate > 0 else None
