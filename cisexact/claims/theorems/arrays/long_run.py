"""This module finds what happens in the long run on an array model. docs/methods/claims.md has the arguments."""

import numpy as np
from flint import arb

from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.balls.scaled_balls import UNIT_ROUNDOFF, BallMatrix, ScaledBalls
from cisexact.algebra.numbers.exact import ONE
from cisexact.algebra.numbers.precision import working_precision
from cisexact.claims.claim import Finding
from cisexact.claims.theorems.arrays.chain import Chain, least_entry, unscaled, vector
from cisexact.errors import NoAnswerError
from cisexact.model.arrays.branches import product_matrix


@np.errstate(all="ignore")  # A ball that is not finite decides nothing.
def poisson(chain: Chain) -> tuple[arb, arb]:
    """c and σ of an ergodic chain. Sums up to the next visit to one recurrent state solve the Poisson equation."""
    home, pairs = chain.classes(0).max(), len(chain.behavior)
    away, taken = (chain.depths(0) < chain.size) & (np.arange(chain.size) != home), np.unique(chain.pair)
    logs, step = vector(chain.log, 2 * UNIT_ROUNDOFF), chain.matrix(0, back=True)
    places = taken, taken // (pairs // chain.size)
    drift = logs @ BallMatrix.of(chain.behavior[taken], places, (pairs, chain.size), 2 * UNIT_ROUNDOFF)

    def until_home(terms: ScaledBalls) -> tuple[ScaledBalls, BallArray]:
        """Their sum from each state, and over one return."""
        sums = chain.summed(0, away, terms, back=True)
        return sums, unscaled(terms + sums @ step)[[home] * chain.size]

    def constant(value: BallArray) -> ScaledBalls:
        return ScaledBalls.of(value, chain.ones.support)

    times, cycle = until_home(chain.ones)
    guess = vector(-(until_home(drift)[1] / cycle).middle)  # With c nearly taken out, the sums stay small.
    sums, rest = until_home(drift + guess)
    correction = constant(-rest / cycle)
    ahead = product_matrix(
        [chain.probability], (chain.next, chain.pair), (chain.size, pairs), summed=chain.model.parallel
    )
    f, is_taken = logs + (sums + correction * times) @ ahead, np.isin(np.arange(pairs), taken)
    return least_entry(guess + correction, chain.ones.support), -least_entry(f.times(-ONE), is_taken) - least_entry(
        f, is_taken
    )


@np.errstate(all="ignore")
def stationary_ratios(chain: Chain) -> ScaledBalls:
    """The ratio of the two long-run laws on the states that are recurrent under μ, given coverage."""
    ratios = _long_run_law(chain, 1) / _long_run_law(chain, 0)
    if not np.isfinite(ratios.balls.radius).all():
        raise NoAnswerError("the behavior's long-run law is too small in some states for floats to enclose a ratio")
    return ratios


def _long_run_law(chain: Chain, power: int) -> ScaledBalls:
    """In each class it is proportional to the visits between two returns to the first state."""
    homes, step = chain.classes(power), chain.matrix(power)
    recurrent, first = homes >= 0, homes == np.arange(chain.size)
    places, shape = (recurrent.nonzero()[0], homes[recurrent]), (chain.size, chain.size)
    gather, spread = (BallMatrix.of(np.ones(recurrent.sum()), one, shape, 0) for one in (places, places[::-1]))
    visits = vector(1.0 * first) + chain.summed(power, recurrent & ~first, vector(1.0 * first) @ step)
    entering = chain.start + chain.summed(power, (chain.depths(power) < chain.size) & ~recurrent, chain.start) @ step
    return visits * (((entering @ gather) / (visits @ gather)) @ spread)


def term_rate(chain: Chain, power: int) -> arb:
    """The limsup of the t-th root of E_μ[|ρ_{1:t} r_t|^power]: the radius of K_power on the way to a reward."""
    rewarding = chain.depths(power, chain.earning(power), back=True) < chain.size
    return chain.radii(power, rewarding & (chain.depths(power) < chain.size)).greatest


def rewards_last(chain: Chain) -> bool:
    """On an ergodic chain, whether E_π r_t stays above some positive number. False means that it is always 0."""
    earning, recurrent = chain.earning(0), chain.classes(0) >= 0
    if not earning.any():
        return False
    depths = chain.depths(0, chain.classes(0) == np.arange(chain.size))
    inside = recurrent[chain.state]
    period = np.gcd.reduce((depths[chain.state[inside]] + 1 - depths[chain.next[inside]]).astype(int))
    if (chain.reward < 0).any() or len(np.unique(depths[earning & recurrent] % period)) < period:
        raise NoAnswerError(
            "in arrays the rate of E_π r_t is known only if no reward is negative, and the recurrent class earns one "
            "at each phase of its period"
        )
    return True


def weights_on_transients(chain: Chain) -> Finding:
    """Whether w_t is bounded on the transient states, given coverage, by the rates at which the two chains leave."""
    transient = (chain.depths(0) < chain.size) & (chain.classes(0) < 0)
    if not chain.excess[chain.pair[transient[chain.state]]].any():
        return Finding(True)
    with working_precision(64):
        behavior, target = chain.radii(0, transient), chain.radii(1, transient & (chain.depths(1) < chain.size))
        if target.greatest.is_zero() or target.greatest < behavior.least:
            return Finding(True)
        if target.greatest > behavior.greatest:
            rates = (one.greatest.str(6, radius=False) for one in (target, behavior))
            return Finding(
                False,
                "w_t is unbounded: transient states last at about the rate {} under π and {} under μ".format(*rates),
            )
    return Finding(
        None, "enclosures of the rates at which the two policies leave the transient states do not decide it"
    )
