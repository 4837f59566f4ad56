"""Theorems 4 and 5 say that the variances of IS and PDIS grow exponentially with the horizon."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from flint import arb, fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.orders import VANISHED
from cisexact.claims.claim import Claim
from cisexact.claims.facts import Facts
from cisexact.claims.guarded import unguarded, unguarded_ball
from cisexact.claims.hypotheses import ALWAYS_NONNEGATIVE, ASYMPTOTIC, in_arrays
from cisexact.claims.outcome import ClaimedRelation, Outcome, Sides, as_side, compare_sides, sides_of
from cisexact.claims.theorems.ergodic import ERGODIC, Constants, constants, read_k
from cisexact.claims.theorems.quantities import (
    early_value,
    growth_of,
    numeric_value,
    reward_sequence,
    reward_terms,
    term_rate,
)
from cisexact.claims.theorems.tails import TailProof, theorem_4_certificate, theorem_5_certificate
from cisexact.errors import NoAnswerError

HYPOTHESES = (*ASYMPTOTIC, ERGODIC)

_SecondMoment = Callable[[int, arb], arb]
"""The claimed lower bound on E[X²] at a horizon, given v² there."""


def theorem_4_lower(K: object = None, strength: int = 1) -> Claim:
    """``strength`` multiplies κ. No certificate supports that, so it shows that the claim can be refuted."""
    conclusion = _LowerBound("IS", theorem_4_certificate, _bound_of_4, _exponent_of_4, read_k(K), strength)
    return Claim("theorem-4-lower", "for T > T0, Var IS >= (v²/4) e^(κT) - v²", conclusion, HYPOTHESES)


def theorem_5(K: object = None, strength: int = 1) -> Claim:
    conclusion = _LowerBound("PDIS", theorem_5_certificate, _bound_of_5, _exponent_of_5, read_k(K), strength)
    statement = "for T > T0, Var PDIS >= Σ_{t=T0..T} γ^(2t-2) (E_π r_t)² e^(κt)/4 - v²"
    return Claim("theorem-5", statement, conclusion, HYPOTHESES)


def true_exponent(facts: Facts, estimator: str, bits: int) -> arb | None:
    """log λ for the slowest residue of the variance, or None if it is unknown or the variance ends at 0."""
    if in_arrays(facts):  # If no reward is negative, E[PDIS²] grows as the sum of its squared terms, and v² as T².
        if estimator != "PDIS" or not ALWAYS_NONNEGATIVE.finding(facts).holds:
            return None
        rate = facts.per_model(term_rate, 2) * numeric_value(facts.discount) ** 2
        return rate.log() if rate > 1 else None
    slowest = min(facts.per_model(growth_of, estimator).residues, default=VANISHED)
    return None if slowest == VANISHED else slowest.rate.ball(bits).log()


def exponents(claimed: arb | None, true: arb | None) -> dict[str, Enclosure]:
    found = {"claimed_exponent": claimed, "true_exponent": true}
    if claimed is not None and true is not None and claimed > 0:
        found["exponent_ratio"] = true / claimed
    return {name: Enclosure.from_ball(ball) for name, ball in found.items() if ball is not None}


def refutation(claimed: arb | None, true: arb | None) -> Sides | None:
    """The two exponents, if the claimed one is positive and provably the larger."""
    if claimed is None or true is None or not (claimed > 0 and claimed > true):
        return None
    return Sides(None, Enclosure.from_ball(true), ">=", Enclosure.from_ball(claimed), False, text="the exponents")


@dataclass(frozen=True)
class _LowerBound:
    estimator: str
    certify: Callable[[Facts, Constants], TailProof]
    bound: Callable[[Facts, arb, int], _SecondMoment]
    exponent: Callable[[Facts, arb, int], arb | None]
    own_k: fmpq | None
    strength: int

    def __call__(self, facts: Facts) -> Outcome:
        try:
            known = facts.per_model(constants, self.own_k)
        except NoAnswerError as error:
            return Outcome(None, self._compared(facts, None, 0), reason=str(error))
        # The certificates rest on the hypotheses, even if a caller has dropped some from the claim.
        supported = self.strength == 1 and all(hypothesis.finding(facts).holds for hypothesis in HYPOTHESES)
        certificate = self.certify(facts, known) if supported else None
        with working_precision(known.bits):
            kappa = known.kappa * self.strength
            bound = self.bound(facts, kappa, certificate.start if certificate else 1)
            claimed, true = self.exponent(facts, kappa, known.bits), true_exponent(facts, self.estimator, known.bits)
            numbers = known._replace(kappa=kappa).enclosures() | exponents(claimed, true)
            refuted = refutation(claimed, true)
        # Up to T0 nothing is claimed, so a failure there is no verdict.
        claimed_past = certificate.start if certificate else facts.last
        sides = tuple(
            one._replace(holds=None) if one.holds is False and (one.horizon or 0) <= claimed_past else one
            for one in self._compared(facts, bound, known.bits)
        )
        if refuted or any(one.holds is False for one in sides):
            return Outcome(False, (*sides, refuted) if refuted else sides, constants=numbers)
        if certificate is None:
            return Outcome(None, sides, constants=numbers, reason="the certificate for all horizons does not apply")
        return Outcome(True, sides, True, numbers | {"T0": certificate.start}, (certificate.argument,))

    def _compared(self, facts: Facts, bound: _SecondMoment | None, bits: int) -> tuple[Sides, ...]:
        def truth(view: Facts, horizon: int) -> Sides:
            return Sides(
                horizon, as_side(unguarded(view.variance(self.estimator, horizon)), view.digits), ">=", None, True
            )

        if bound is None:
            return tuple(one._replace(holds=None) for one in compare_sides(facts, truth).sides)

        def at(view: Facts, horizon: int) -> Sides:
            variance, value = unguarded(view.variance(self.estimator, horizon)), view.value(horizon)
            with working_precision(bits):
                squared = unguarded_ball(value**2)
                return sides_of(ClaimedRelation(variance, ">=", bound(horizon, squared) - squared), horizon)

        return compare_sides(facts, at, truth).sides


def _bound_of_4(_: Facts, kappa: arb, __: int) -> _SecondMoment:
    return lambda horizon, squared: squared * (kappa * horizon).exp() / 4


def _bound_of_5(facts: Facts, kappa: arb, start: int) -> _SecondMoment:
    terms = (
        unguarded_ball(facts.discount) ** (2 * t - 2) * mean * mean * (kappa * t).exp() / 4 if t >= start else arb(0)
        for t, mean in enumerate(reward_terms(facts, 1, facts.last)[0], 1)
    )
    sums = list(accumulate(terms, initial=arb(0)))
    return lambda horizon, _: sums[horizon]


def _exponent_of_4(facts: Facts, kappa: arb, _: int) -> arb | None:
    """κ, if the value stays away from 0."""
    return kappa if ALWAYS_NONNEGATIVE.finding(facts).holds and facts.per_model(early_value)[1] > 0 else None


def _exponent_of_5(facts: Facts, kappa: arb, bits: int) -> arb | None:
    """That of the sum's terms along their fastest residue."""
    if in_arrays(facts):
        ball = facts.per_model(term_rate, 1) * numeric_value(facts.discount)
        return kappa + 2 * ball.log() if ball > 0 and ALWAYS_NONNEGATIVE.finding(facts).holds else None
    rate = max(facts.per_model(reward_sequence, 1).order()).rate * numeric_value(facts.discount)
    return kappa + 2 * rate.ball(bits).log() if rate > 0 else None
