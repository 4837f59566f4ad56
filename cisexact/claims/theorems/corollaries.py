"""Corollaries 2 to 4 say how fast a variance grows, and are compared here with its exact growth."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import lcm

from flint import arb, fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ZERO, Exact, to_exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.printing.formatting import shorten
from cisexact.algebra.regions.line import sign_at
from cisexact.algebra.sequences.orders import VANISHED
from cisexact.claims.claim import Claim, Finding, Hypothesis, Largest
from cisexact.claims.facts import Facts
from cisexact.claims.hypotheses import (
    ALWAYS_COVERED,
    ALWAYS_NONNEGATIVE,
    ASYMPTOTIC,
    SignHypothesis,
    changes,
    in_arrays,
)
from cisexact.claims.outcome import Outcome, Sides
from cisexact.claims.theorems import arrays
from cisexact.claims.theorems.blocks import DiagonalBlock, are_apart, blocks, meetings, pivots
from cisexact.claims.theorems.ergodic import ERGODIC, constants, read_k
from cisexact.claims.theorems.lower_bounds import exponents, refutation, true_exponent
from cisexact.claims.theorems.quantities import (
    chain_of,
    growth_of,
    largest_ratio,
    largest_squared_ratio,
    numeric_value,
    reward_sequence,
    reward_system,
    term_rate,
    transient_states,
)
from cisexact.engines.varying.marginals import occupancy
from cisexact.errors import NoAnswerError
from cisexact.model.chains.long_run import long_run_law
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.parts.tables import PolicyRole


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
    conclusion = GrowthBound("PDIS", degree)
    return Claim("corollary-3", f"Var PDIS = O(T^{degree})", conclusion, (*ASYMPTOTIC, _DECAYING_WEIGHTS))


def corollary_4(degree: int = 2) -> Claim:
    conclusion = GrowthBound("SIS", degree)
    return Claim("corollary-4", f"Var SIS = O(T^{degree})", conclusion, (*ASYMPTOTIC, BOUNDED_WEIGHTS))


@dataclass(frozen=True)
class GrowthBound:
    """The conclusion that the variance of PDIS or of SIS is O(T^degree)."""

    estimator: str
    degree: int

    def __call__(self, facts: Facts) -> Outcome:
        if in_arrays(facts):
            order, holds = self._in_arrays(facts)
            reason: str | None = f"in arrays it is shown only to be {order}"
        else:
            growth = facts.per_model(growth_of, self.estimator)
            order, holds, reason = growth.describe(), growth.is_at_most(self.degree), growth.reason
        numbers = {"U": facts.once(largest_ratio)} if self.estimator == "PDIS" else {}
        sides = Sides(None, order, "<=", f"O(T**{self.degree})", holds, text="the growth")
        return Outcome(holds, (sides,), True, numbers, reason=reason if holds is None else None)

    def _in_arrays(self, facts: Facts) -> tuple[str, bool | None]:
        """The standard deviation of a sum is at most the sum of the root mean squares of its terms."""
        quadratic, squared = ("O(T**2)", self.degree >= 2 or None), numeric_value(facts.discount) ** 2
        if self.estimator == "SIS":
            if not BOUNDED_WEIGHTS.finding(facts).holds:
                raise NoAnswerError("in arrays the growth of Var SIS is known only where w_t is bounded")
            return quadratic
        with working_precision(64):
            if facts.per_model(term_rate, 2) * squared < 1:
                return "O(1)", True
            if numeric_value(facts.once(largest_squared_ratio)) * squared <= 1:
                return quadratic
            if true_exponent(facts, "PDIS", 64) is None:
                raise NoAnswerError(
                    "enclosures show neither that the terms of PDIS stay bounded nor that Var PDIS is exponential"
                )
        return "exponential", False

    def critical(self, facts: Facts, hypotheses: tuple[Hypothesis, ...]) -> list[Exact]:
        """Where the hypotheses hold, the verdict cannot change while these and the model's numbers keep their signs.

        Since v² ≤ T², only the second moment matters. That of PDIS is a term of a non-negative system, whose order
        passes T² only where the radius of a block passes 1. That of SIS cannot pass T² while w_t is bounded.
        """
        needed = ASYMPTOTIC if self.estimator == "PDIS" else (*ASYMPTOTIC, BOUNDED_WEIGHTS)
        if self.degree != 2 or not all(one in hypotheses for one in needed):
            raise NoAnswerError("without its hypotheses, the growth is known only at given values. Use --set")
        if self.estimator == "SIS":
            return []
        squares = _rewarding_blocks(facts.per_model(reward_system, 2))
        return [pivot for block in squares for pivot in pivots(block, facts.discount**2)]


def _discount_is_mild(own_k: fmpq | None, facts: Facts) -> Finding:
    known, discount = facts.per_model(constants, own_k), numeric_value(facts.discount)
    with working_precision(known.bits):
        least = (-known.kappa / 2).exp()
        return Finding(
            bool(discount) and _is_positive(known.kappa / 2 + arb(discount).log()),
            f"γ = {shorten(discount)} and e^(-κ/2) is {Enclosure.from_ball(least)}",
        )


def _supremum(facts: Facts, own_k: fmpq | None) -> arb | None:
    """Of the ε that the hypothesis allows: κ + 2 log(γβ), where β is the rate of E_π r_t along its slowest residue."""
    known = facts.per_model(constants, own_k)
    if in_arrays(facts):
        with working_precision(known.bits):
            lasts = facts.discount and arrays.long_run.rewards_last(facts.per_model(chain_of))
            return known.kappa + 2 * arb(numeric_value(facts.discount)).log() if lasts else None
    rate = min(facts.per_model(reward_sequence, 1).order()).rate * numeric_value(facts.discount)
    with working_precision(known.bits):
        return known.kappa + 2 * rate.ball(known.bits).log() if rate > 0 else None


def _rewards_last(own_k: fmpq | None, facts: Facts) -> Finding:
    if (supremum := facts.per_model(_supremum, own_k)) is None:
        return Finding(False, "γ^t E_π r_t is 0 for infinitely many t")
    with working_precision(facts.per_model(constants, own_k).bits):
        return Finding(_is_positive(supremum), f"ε can be at most {Enclosure.from_ball(supremum)}")


def _grows_exponentially(own_k: fmpq | None, strength: int, facts: Facts) -> Outcome:
    known, supremum = facts.per_model(constants, own_k), facts.per_model(_supremum, own_k)
    doubt = None if in_arrays(facts) else facts.per_model(growth_of, "PDIS").reason
    with working_precision(known.bits):
        claimed, true = None if supremum is None else supremum * strength, true_exponent(facts, "PDIS", known.bits)
        numbers = known.enclosures() | exponents(claimed, true)
        if claimed is None or true is None:
            return Outcome(None, constants=numbers, reason=doubt or "there are no exponents to compare")
        numbers["epsilon"] = numbers["claimed_exponent"]
        exceeds = False if refutation(claimed, true) else True if true > claimed else None
    holds = None if exceeds and not claimed > 0 else exceeds
    sides = Sides(None, numbers["true_exponent"], ">=", numbers["epsilon"], exceeds, text="the exponents")
    reason = "the exponents are too close to part" if claimed > 0 else "no positive ε is claimed"
    return Outcome(holds, (sides,), True, numbers, reason=reason if holds is None else None)


def _is_positive(ball: arb) -> bool | None:
    return True if ball > 0 else False if ball < 0 else None


def _weights_decay(facts: Facts) -> Finding:
    product = numeric_value(facts.once(largest_ratio)) * facts.discount
    if product <= 1:
        return Finding(True, f"Uγ = {shorten(product)}")
    if in_arrays(facts):  # With rewards of both signs, this is only a bound on the limsup.
        with working_precision(64):
            ball = facts.per_model(term_rate, 1)
            fails = ball * product > 1 and ALWAYS_NONNEGATIVE.finding(facts).holds
            detail = f"Uγ = {shorten(product)}, and the limsup for |r| is in the {Enclosure.from_ball(ball)}"
            return Finding(True if ball * product < 1 else False if fails else None, detail)
    rate = max(facts.per_model(reward_sequence, 1).order()).rate
    return Finding(rate * product < 1, f"Uγ = {shorten(product)}, and the limsup is {rate.decimal(6)}")


def _decay_margins(facts: Facts) -> tuple[list[Exact], list[Exact]]:
    """With r ≥ 0, the weights decay where all of the first are at least 0, or all of the second are positive."""
    ratio = facts.once(largest_ratio)
    products = [to_exact(one * facts.discount) for one in (ratio.formulas if isinstance(ratio, Largest) else (ratio,))]
    means = _rewarding_blocks(facts.per_model(reward_system, 1))
    return [1 - one for one in products], [pivot for one in products for block in means for pivot in pivots(block, one)]


def _decays_at(facts: Facts, point: Algebraic, _: list[bool | None]) -> bool:
    first, second = facts.once(_decay_margins)
    return all(sign_at(one, point) in (0, 1) for one in first) or all(sign_at(one, point) == 1 for one in second)


def _rewarding_blocks(system: LinearSystem) -> list[DiagonalBlock]:
    """The blocks on the states that can be reached and that can reach a reward."""
    rows = {state: dict(row) for state, row in enumerate(system.rows)}
    reached, rewarding = {state for state, _ in system.start}, {state for state, _ in system.output}
    for _ in rows:
        reached |= {following for state in reached for following in rows[state]}
        rewarding |= {state for state, row in rows.items() if not rewarding.isdisjoint(row)}
    return list(blocks({state: rows[state] for state in reached & rewarding}))


def _weights_are_bounded(facts: Facts) -> Finding:
    """Along each residue of t, a recurrent state has either no mass or a positive limit. So only the others matter."""
    if changes(facts):
        return Finding(False, "the model depends on the step")
    if not (transient := facts.per_model(transient_states)):
        plain = in_arrays(facts) or facts.model.free_parameters
        largest = "" if plain else f", and U_s = {shorten(_largest_stationary_ratio(facts))}"
        return Finding(True, f"as published: every reachable state is recurrent{largest}")
    bounded = Finding(
        True, f"in the weaker form: {facts.any_model.states[transient[0]]!r} is transient, yet w_t is bounded"
    )
    if in_arrays(facts):
        if not ALWAYS_COVERED.finding(facts).holds:
            raise NoAnswerError("it needs coverage")
        return bounded if (found := arrays.long_run.weights_on_transients(facts.per_model(chain_of))).holds else found
    model = facts.model
    if model.free_parameters and any(_transient_blocks(facts, "behavior")):
        raise NoAnswerError("the decay of the transient states is compared only at given values. Use --set")
    for state in () if model.free_parameters else transient:
        above, below = (occupancy(model, policy, state).order() for policy in ("target", "behavior"))
        for residue in range(lcm(len(above), len(below))):
            first, second = above[residue % len(above)], below[residue % len(below)]
            if second != VANISHED and first > second:
                rates = f"{first.describe('t')} under π and {second.describe('t')} under μ"
                return Finding(False, f"w_t is unbounded: state {model.states[state]!r} has probability {rates}")
    return bounded


def _largest_stationary_ratio(facts: Facts) -> Exact:
    target, behavior = (long_run_law(facts.model, policy) for policy in ("target", "behavior"))
    return max(
        target.get(state, ZERO) * choice.target / (mass * choice.behavior)
        for state, mass in behavior.items()
        for choice in facts.model.table(1)[state]
        if choice.behavior
    )


def _transient_blocks(facts: Facts, policy: PolicyRole) -> Iterator[DiagonalBlock]:
    kernel = state_kernel(facts.model.table(1), policy)
    return blocks({state: kernel[state] for state in facts.per_model(transient_states)})


def _decay_blocks(facts: Facts) -> list[DiagonalBlock]:
    return [*_transient_blocks(facts, "target"), *_transient_blocks(facts, "behavior")]


def _bounded_at(facts: Facts, point: Algebraic, beside: list[bool | None]) -> bool | None:
    """Two eigenvalues meet here. That changes nothing unless both are decay rates.

    If the policies share their support and one block, w_t is bounded just where π's rate is at most μ's: a closed set.
    """
    matrices, table = _decay_blocks(facts), facts.model.table(1)
    choices = (choice for state in facts.per_model(transient_states) for choice in table[state])
    if len(matrices) == 2 and any(beside) and all(bool(one.target) == bool(one.behavior) for one in choices):
        return True
    apart = all(first == second or are_apart(first, second, point) for first, second in combinations(matrices, 2))
    return beside[0] if apart else None


_DECAYING_WEIGHTS = SignHypothesis(
    "decaying-weights",
    "Uγ <= 1, or Uγ limsup (E_π r_T)^(1/T) < 1",
    _weights_decay,
    critical=lambda facts: [margin for margins in facts.once(_decay_margins) for margin in margins],
    at_root=_decays_at,
)
BOUNDED_WEIGHTS = SignHypothesis(
    "bounded-weights",
    "μ's stationary law is positive on every reachable state; or, weaker, w_t is bounded over all t",
    _weights_are_bounded,
    critical=lambda facts: meetings(_decay_blocks(facts), facts.model.free_parameters[0]),
    at_root=_bounded_at,
)
