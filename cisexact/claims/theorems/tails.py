"""Arguments that cover every horizon in Theorems 4 and 5. docs/reference/claims/claims.md proves them.

For 0 ≤ G ≤ H with E_π G = v, the inequality E[ρ_{1:T}² G²] ≥ v² e^(κT)/4 holds if (A) T ≤ ln 4/κ, or
(B) T ≥ (8/(3c)) (σ + ln(H/v)). The horizons that neither covers are finitely many, and are compared one by one.
"""

from collections.abc import Callable
from typing import NamedTuple

from flint import arb, fmpq

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import term, terms
from cisexact.algebra.numbers.exact import ZERO, total
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.closed_form import ClosedForm
from cisexact.algebra.sequences.eventual_sign import evaluate, first_passing
from cisexact.algebra.sequences.spread import Spread
from cisexact.claims.facts import Facts
from cisexact.claims.hypotheses import visits
from cisexact.claims.theorems.ergodic import Constants, is_nonnegative
from cisexact.claims.theorems.sequences import mean_form, reward_form, reward_system, systems, variance_form
from cisexact.errors import NoAnswerError
from cisexact.model.chains.reachability import reachable_states
from cisexact.progress import track

MAX_GAP = 5_000
"""Horizons compared one by one. In a longer gap, T0 rises to where the comparisons stop."""

_SURPLUS_STEPS = 64


class Certificate(NamedTuple):
    """The claim holds for every T > ``start``, for the reason in ``argument``."""

    start: int
    argument: str


def theorem_4_certificate(facts: Facts, known: Constants) -> Certificate:
    c, sigma, _, kappa, bits = known
    mean, spread = facts.once(mean_form, "IS"), facts.once(variance_form, "IS")
    moments, discount = facts.once(systems, "IS"), facts.model.discount
    if not term(moments.mean, len(facts.model.states)):
        return Certificate(0, "The value is 0 at every horizon, and so is the bound.")

    def value(horizon: int, bits: int) -> arb:
        return _ball(mean, moments.mean, horizon, bits)

    def covered(horizon: int) -> bool:
        largest = min(fmpq(horizon), 1 / (1 - discount)) if discount < 1 else fmpq(horizon)
        return bool(
            3 * c * horizon / 8
            >= (sigma + (arb(largest * facts.once(_largest_reward)) / value(horizon, bits)).log()).max(arb(1))
        )

    def holds(horizon: int) -> bool | None:
        def margin(bits: int) -> arb:
            squared = value(horizon, bits) ** 2
            if horizon < spread.valid_from:
                return arb(term(moments.second, horizon)) - squared * (kappa * horizon).exp() / 4
            return evaluate(spread, horizon, bits) + squared - squared * (kappa * horizon).exp() / 4

        return is_nonnegative(margin, bits)

    with working_precision(bits):
        vacuous, settled = _vacuous_until(kappa), _first(covered, bits)
    start, gap = _close_gap(holds, vacuous, settled - 1)
    argument = f"The bound is not positive up to T = {vacuous}, and the tail inequality covers every T >= {settled}."
    return Certificate(start, argument + gap)


def theorem_5_certificate(facts: Facts, known: Constants) -> Certificate:
    """Term by term up to some step N. Past it, a term that (B) misses is tiny, and the first terms' surplus pays."""
    c, sigma, _, kappa, bits = known
    first, second = (facts.once(reward_system, power) for power in (1, 2))
    forms = [facts.once(reward_form, power) for power in (1, 2)]
    discount, early = facts.model.discount, len(facts.model.states) + _SURPLUS_STEPS
    means, squares = terms(first, early - 1), terms(second, early - 1)
    if not any(discount**k * mean for k, mean in enumerate(means)):
        return Certificate(1, "The value is 0 at every horizon, and so is the bound.")

    def holds(t: int) -> bool | None:
        def margin(bits: int) -> arb:
            mean, square = _ball(forms[0], first, t - 1, bits), _ball(forms[1], second, t - 1, bits)
            return square - mean**2 * (kappa * t).exp() / 4

        # A term that is exactly 0, as on a periodic chain, is a ball around 0 at any precision.
        found = True if t > 1 and not discount else is_nonnegative(margin, bits)
        return not term(first, t - 1) or None if found is None else found

    with working_precision(bits):
        surplus, dropped = arb(0), 0
        for t, (mean, square) in enumerate(zip(means, squares, strict=True), 1):
            weight = arb(discount ** (2 * t - 2))
            gain = arb(square) - arb(mean**2) * (kappa * t).exp() / 4
            if mean and discount ** (t - 1) and not gain > 0:
                gain, dropped = arb(square), t
            surplus += weight * gain
        largest, floor = facts.once(_largest_reward), _reward_floor(facts, early)
        decay = 3 * c / 4 - kappa

        def paid(last: int) -> bool:
            tail = arb(discount) ** (2 * last) * (2 * sigma - decay * (last + 1)).exp() / (4 * -(-decay).expm1())
            if last >= early and floor and 3 * c * last / 8 >= sigma + arb(largest / floor).log():
                return True  # (B) holds at every later step.
            return last >= early and bool(tail * largest**2 <= surplus)

        vacuous, last = _vacuous_until(kappa), _first(paid, bits)
    failed, gap = _close_gap(holds, max(vacuous, early), last)
    argument = (
        f"Each term from T0 up to t = {max(vacuous, last)} is at most its share of E[PDIS²]. Every later term is too, "
        "or is so small that the surplus of the first terms covers them all."
    )
    return Certificate(max(dropped, failed) + 1, argument + gap)


def _largest_reward(facts: Facts) -> fmpq:
    return max(one.reward for visit in facts.once(visits, True) for choice in visit.choices for one in choice.outcomes)


def _reward_floor(facts: Facts, step: int) -> fmpq:
    """A lower bound on E_π r_t for every t ≥ ``step``: the least such mean at ``step`` from any reachable start."""
    system, states = facts.once(reward_system, 1), reachable_states(facts.model, "behavior", None)
    means = dict(system.output)
    for _ in range(step - 1):
        means = {s: total(chance * means.get(following, ZERO) for following, chance in system.rows[s]) for s in states}
    return min(means.values())


def _ball(form: ClosedForm | Spread, system: LinearSystem, n: int, bits: int) -> arb:
    return arb(term(system, n)) if n < form.valid_from else evaluate(form, n, bits)


def _vacuous_until(kappa: arb) -> int:
    """A horizon up to which e^(κT) ≤ 4 is certain."""
    return int((arb(4).log() / kappa).lower().floor().unique_fmpz())


def _first(proved: Callable[[int], bool], bits: int) -> int:
    """A horizon at which ``proved`` is true: the first, if it stays true from then on."""

    def checked(horizon: int) -> bool:
        if horizon > 1 << 4 * bits:
            raise NoAnswerError("no horizon was found from which the tail inequality applies")
        return proved(horizon)

    return first_passing(checked)


def _close_gap(holds: Callable[[int], bool | None], low: int, high: int) -> tuple[int, str]:
    """The largest horizon in (low, high] at which ``holds`` is not shown to be true, or 0; and what was done."""
    stop = max(low, high - MAX_GAP)
    for horizon in track(range(high, stop, -1), "Closing the gap", max(high - stop, 0)):
        if not holds(horizon):
            return horizon, f" Compared one by one down from {high}, it is first not shown to hold at {horizon}."
    done = f" {stop + 1}..{high} were compared one by one." if high > stop else ""
    return (stop, f"{done} That is the limit, so a smaller T0 may also be true.") if stop > low else (0, done)
