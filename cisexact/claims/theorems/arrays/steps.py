"""This module finds an array model's moments at each step. K_k is as in `cisexact.claims.theorems.arrays.chain`."""

from itertools import islice

import numpy as np
from flint import arb

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.balls.scaled_balls import ScaledBalls
from cisexact.algebra.numbers.exact import ONE
from cisexact.algebra.numbers.precision import working_precision
from cisexact.claims.claim import Finding
from cisexact.claims.theorems.arrays.chain import Chain, entry, vector
from cisexact.claims.theorems.arrays.long_run import stationary_ratios
from cisexact.model.chains.marginals import orbit
from cisexact.progress import track

_TIE = "too close to 0 for enclosures to give its sign"


def weights_covary(chain: Chain, last: int) -> Finding:
    """Theorem 1's hypothesis, given coverage. As on a small model, k = t is enough if no reward is negative.

    The difference E[ρ_{1:k}² r_t] - E_π r_t is carried as such, by K_2 - K_1. So it is exactly 0 while π = μ.
    """
    lags, excess = last if (chain.reward < 0).any() else 1, chain.excess[chain.pair]
    chain.check_steps(3 * last * lags, "the test")
    first, second, rewarded = chain.matrix(1, back=True), chain.matrix(2, back=True), chain.matrix(2, 1, back=True)
    more, rewarded_more = (chain.matrix(1, reward, back=True, times=excess) for reward in (0, 1))
    gains, found = chain.gains(1, 1), Finding(True)
    after = vector(np.zeros(chain.size))  # E[ρ²] - 1 over the steps from t to k.
    for lag in track(range(lags), "Testing covariances", lags):
        gap = chain.ones @ rewarded_more + after @ rewarded
        for t, mean in enumerate(islice(orbit(gains, first), last - lag), 1):
            for state in (-gap.balls).is_positive().nonzero()[0][:1]:
                where = f"from {chain.model.place(state)}, at t = {t} and k = {t + lag}"
                return Finding(False, f"{where}, the covariance is in the {_shown(gap, state)}")
            for state in (gap.support & ~gap.balls.is_positive()).nonzero()[0][:1] if found.holds else ():
                found = Finding(None, f"from {chain.model.place(state)}, at t = {t} and k = {t + lag}, it is {_TIE}")
            gap = gap @ second + mean @ more
        after = after @ second + chain.ones @ more
    return found


@np.errstate(all="ignore")  # A ball that is not finite decides nothing.
def terms_covary(chain: Chain, last: int) -> Finding:
    """Theorem 2's hypothesis, given coverage. Both terms have the same means, so the products' means are compared.

    At t = k it is always true, since w_t r_t is a conditional mean of ρ_{1:t} r_t.
    """
    if not chain.excess.any():
        return Finding(True)
    chain.check_steps(2 * last**2, "the test")
    behavior, target, second = map(chain.matrix, range(3))
    gains, rewarded, squared = chain.gains(1, 1), chain.matrix(1, 1), chain.matrix(2, 1)
    found = Finding(True)
    for t, (p, m, x) in enumerate(
        zip(*(orbit(chain.start, one) for one in (target, behavior, second)), strict=True), 1
    ):
        if t == last:
            break
        starts = (x @ squared, target), (p @ rewarded, behavior), (p @ target, target), (m @ behavior, behavior)
        later = zip(range(t + 1, last + 1), *(orbit(*start) for start in starts), strict=False)
        for k, per_decision, stationary, p_k, m_k in later:
            with working_precision(64):
                gap = (per_decision * gains).total() - (stationary * (p_k / m_k) * gains).total()
                if gap < 0:
                    return Finding(
                        False, f"at t = {t} and k = {k}, the difference is in the {Enclosure.from_ball(gap)}"
                    )
                if found.holds and not gap >= 0:
                    found = Finding(None, f"at t = {t} and k = {k}, the difference is {_TIE}")
    return found


@np.errstate(all="ignore")
def approximate_weights(chain: Chain, last: int) -> list[tuple[arb, arb]]:
    """At each horizon from 0, the MSE of ASIS with the stationary ratios, and ε_w. It needs coverage."""
    chain.check_steps(10 * last, "ASIS")
    ratios, discount = stationary_ratios(chain), chain.model.discount
    behavior, target, rewarded = chain.matrix(0), chain.matrix(1), chain.matrix(1, 1)
    gains, squares = chain.gains(1, 1), chain.gains(2, 2)
    weighed = chain.gains(2, 0) * vector(1.0 * ((chain.classes(0) >= 0) & ~chain.model.terminal))
    so_far = vector(np.zeros(chain.size))  # E[the estimate so far; the state].
    value = mean = second = error = arb(0)
    found = [(arb(0), error)]
    for t, p, m in zip(
        track(range(last), "Weighing", last), orbit(chain.start, target), orbit(chain.start, behavior), strict=False
    ):
        scale, gap, weights = arb(discount) ** t, ratios + (p / m).times(-ONE), ratios.times(discount**t)
        value, mean = value + scale * (p * gains).total(), mean + (m * weights * gains).total()
        second += (m * weights * weights * squares).total() + 2 * (so_far * weights * gains).total()
        so_far, error = so_far @ behavior + (m * weights) @ rewarded, error.max((m * gap * gap * weighed).total())
        found.append((second - 2 * mean * value + value * value, error))
    return found


def _shown(values: ScaledBalls, state: int) -> Enclosure:
    with working_precision(64):
        return Enclosure.from_ball(entry(values, state))
