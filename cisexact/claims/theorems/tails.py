"""These arguments cover every horizon in the lower bounds of Theorems 4 and 5. docs/methods/claims.md proves them.

For 0 ≤ G ≤ H with E_π G = v, the inequality E[ρ_{1:T}² G²] ≥ v² e^(κT)/4 holds if (A) T ≤ ln 4/κ, or
(B) T ≥ (8/(3c)) (σ + ln(H/v)). The horizons that neither covers are finitely many, and are compared one by one.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

from flint import arb, fmpq

from cisexact import budget
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.algebra.sequences.signs import first_passing
from cisexact.claims.facts import EVERY, Facts, Quantity
from cisexact.claims.hypotheses import in_arrays, visits
from cisexact.claims.theorems.ergodic import Constants, is_nonnegative
from cisexact.claims.theorems.quantities import chain_of, early_value, numeric_value, reward_sequence, reward_terms
from cisexact.errors import NoAnswerError
from cisexact.progress import track

_SURPLUS_STEPS = 64
_NO_VALUE = "The value is 0 at every horizon, and so is the bound."


class TailProof(NamedTuple):
    """The claim holds for every T > ``start``, for the reason in ``argument``."""

    start: int
    argument: str


def vacuous_until(kappa: arb) -> int:
    """(A): a horizon up to which e^(κT) ≤ 4 is certain."""
    return int(ends(arb(4).log() / kappa)[0].floor())


def tail_applies(known: Constants, horizon: int, largest: fmpq, mean: arb) -> bool:
    """Whether (B) is certain, for a G that is at most ``largest`` and has at least this mean."""
    return bool(3 * known.c * horizon / 8 >= known.sigma + (largest / mean).log())


def missed_terms(known: Constants, discount: fmpq, largest: fmpq, last: int) -> arb:
    """A bound on the sum of Theorem 5's terms past step ``last`` that (B) does not cover."""
    decay = 3 * known.c / 4 - known.kappa
    first = arb(discount) ** (2 * last) * largest**2 * (2 * known.sigma - decay * (last + 1)).exp() / 4
    return first / -(-decay).expm1()


def theorem_4_certificate(facts: Facts, known: Constants) -> TailProof:
    """v never falls, so its value at an early horizon serves for all later ones."""
    discount, (early, value_then) = numeric_value(facts.discount), facts.per_model(early_value)
    if value_then.is_zero():
        return TailProof(0, _NO_VALUE)

    def covered_from(value: Callable[[int], arb], least: int) -> int:
        def covered(horizon: int) -> bool:
            steps = min(fmpq(horizon), 1 / (1 - discount)) if discount < 1 else fmpq(horizon)
            lasts = horizon >= least and 3 * known.c * horizon >= 8  # From here on, 3cT/8 outgrows ln T.
            return bool(lasts and tail_applies(known, horizon, steps * facts.once(_largest_reward), value(horizon)))

        return _first(covered, known.bits)

    def holds(horizon: int) -> bool | None:
        def margin(bits: int) -> arb:
            value, variance = (_ball(one, horizon, bits) for one in (facts.value(EVERY), facts.variance("IS", EVERY)))
            return arb(variance - value * value * ((known.kappa * horizon).exp() / 4 - 1))

        return is_nonnegative(margin, known.bits)

    with working_precision(known.bits):
        vacuous, settled = vacuous_until(known.kappa), covered_from(lambda _: value_then, early)
        if settled - 1 > vacuous and not in_arrays(facts):  # Only then is the closed form of v worth its cost.
            settled = covered_from(lambda horizon: _ball(facts.value(EVERY), horizon, known.bits), 1)
    start, gap = _close_gap(facts, holds, vacuous, settled - 1)
    argument = f"The bound is not positive up to T = {vacuous}, and the tail inequality covers every T >= {settled}."
    return TailProof(start, argument + gap)


def theorem_5_certificate(facts: Facts, known: Constants) -> TailProof:
    """Term by term up to some step N. Past it, a term that (B) misses is tiny, and the first terms' surplus pays."""
    discount, (steps, value_then) = numeric_value(facts.discount), facts.per_model(early_value)
    if value_then.is_zero():
        return TailProof(1, _NO_VALUE)
    early, largest = steps + _SURPLUS_STEPS, facts.once(_largest_reward)

    def gain(t: int, mean: arb, square: arb) -> arb:
        return square - mean * mean * (known.kappa * t).exp() / 4

    def holds(t: int) -> bool | None:
        means, squares = (facts.per_model(reward_sequence, power) for power in (1, 2))
        found = is_nonnegative(lambda bits: gain(t, means.ball(t - 1, bits), squares.ball(t - 1, bits)), known.bits)
        # A term that is exactly 0, as on a periodic chain, is a ball around 0 at any precision.
        return (not means.at(t - 1) or None) if found is None else found

    with working_precision(known.bits):
        surplus, dropped = arb(0), 0
        # Every later E_π r_t is an average of numbers that are no less than the floor.
        (means, floor), (squares, _) = (reward_terms(facts, power, early) for power in (1, 2))
        for t, (mean, square) in enumerate(zip(means, squares, strict=True), 1):
            if (weight := discount ** (2 * t - 2)) and not gain(t, mean, square) >= 0:
                dropped = t
            surplus += weight * (square if dropped == t else gain(t, mean, square))

        def paid(last: int) -> bool:
            covered = floor > 0 and tail_applies(known, last, largest, floor)
            return last >= early and bool(covered or missed_terms(known, discount, largest, last) <= surplus)

        vacuous, last = vacuous_until(known.kappa), _first(paid, known.bits)
    failed, gap = _close_gap(facts, holds, max(vacuous, early), last)
    argument = (
        f"Each term from T0 up to t = {max(vacuous, last)} is at most its share of E[PDIS²]. Every later term is too, "
        "or is so small that the surplus of the first terms covers them all."
    )
    return TailProof(max(dropped, failed) + 1, argument + gap)


def _ball(sequence: Quantity, horizon: int, bits: int) -> arb:
    return cast("Sequence", sequence).ball(horizon, bits)


def _largest_reward(facts: Facts) -> fmpq:
    """In arrays it is rounded up."""
    if in_arrays(facts):
        return fmpq(*float(facts.per_model(chain_of).reward.max() * (1 + 1e-12)).as_integer_ratio())
    choices = (choice for visit in facts.once(visits, True) for choice in visit.choices)
    return max(numeric_value(one.reward) for choice in choices for one in choice.outcomes)


def _first(proved: Callable[[int], bool], bits: int) -> int:
    """A horizon at which ``proved`` is true: the first, if it stays true from then on."""

    def checked(horizon: int) -> bool:
        if horizon > 1 << 4 * bits:
            raise NoAnswerError("no horizon was found from which the tail inequality applies")
        return proved(horizon)

    return first_passing(checked)


def _close_gap(facts: Facts, holds: Callable[[int], bool | None], low: int, high: int) -> tuple[int, str]:
    """The largest horizon in (low, high] at which ``holds`` is not shown to be true, or 0; and what was done."""
    if in_arrays(facts) and high > low:
        return high, " In arrays the horizons between are not compared, so a smaller T0 may also be true."
    stop = max(low, high - budget.GAP)
    for horizon in track(range(high, stop, -1), "Closing the gap", max(high - stop, 0)):
        if not holds(horizon):
            return horizon, f" Compared one by one down from {high}, it is first not shown to hold at {horizon}."
    done = f" {stop + 1}..{high} were compared one by one." if high > stop else ""
    return (stop, f"{done} That is the limit, so a smaller T0 may also be true.") if stop > low else (0, done)
