"""SOPE:n, the spectrum from SIS to PDIS: step t weighs by w_{t-n} ρ_{t-n+1:t}, or by ρ_{1:t} while t ≤ n."""

from functools import cache, partial
from math import prod
from numbers import Integral
from typing import Any

from cisexact.errors import InputError, LimitError
from cisexact.estimators.classical import PDIS, SIS, weighted_return
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import TRUE_MARGINALS, Estimator, Recurrence, Registers, Step
from cisexact.model.chains.values import longest_episode
from cisexact.model.messages import shown
from cisexact.model.model import Model

MAX_WINDOWS = 50
"""Products of ratios that are open at once. The variance follows every pair of them."""
MAX_N = 10**100


def sope(n: int) -> Estimator:
    """The last ``n`` ratios in full, and the marginal ratio before them. n = 0 is SIS, and n ≥ T - 1 is PDIS."""
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 0:
        raise InputError(f"the n of SOPE:n is {shown(n)}; expected a whole number of at least 0, as in SOPE:2")
    if n > MAX_N:
        raise LimitError("the n of SOPE:n is over 10^100; use PDIS, which is SOPE:n for every n from T - 1 on")
    return _sope(int(n))


@cache  # so that asking twice gives equal estimators
def _sope(n: int) -> Estimator:
    return Estimator(f"SOPE:{n}", prepare=partial(_prepare, n))


def _prepare(n: int, model: Model, horizon: int | None) -> Estimator:
    definition = partial(_definition, n)
    if n == 0:
        return Estimator("SOPE", definition, SIS.recurrence, needs=TRUE_MARGINALS)
    if horizon is None or n < horizon - 1:
        horizon = longest_episode(model, horizon)
    if horizon is not None and n >= horizon - 1:
        return Estimator("SOPE", definition, PDIS.recurrence, needs=None)
    return Estimator("SOPE", definition, _recurrence(n, horizon), needs=TRUE_MARGINALS)


def _definition(n: int, episode: Episode) -> Any:
    ratios = episode.ratios
    marginals = episode.marginal_ratios if len(episode) > n else ()
    weights = (
        prod(ratios[:t]) if t <= n else marginals[t - n - 1] * prod(ratios[t - n : t])
        for t in range(1, len(episode) + 1)
    )
    return weighted_return(episode, weights)


def _recurrence(n: int, horizon: int | None) -> Recurrence:
    """A window opens at step j with w_j, gathers ratios, weighs the reward of step j + n, and frees its register.

    The first window is ρ_{1:t}, since w_1 = ρ_1. None opens after step T - n.
    """
    count = n if horizon is None else min(n, horizon - n)
    if count > MAX_WINDOWS:
        raise LimitError(
            f"SOPE:{n} would follow {count:,} products of ratios at once, and the limit is {MAX_WINDOWS}. "
            f"Use an n of at most {MAX_WINDOWS}, or within {MAX_WINDOWS} of the horizon"
        )
    windows = [f"window {i}" for i in range(count)]

    def update(x: Registers, step: Step) -> Registers:
        if step.action is None:  # No reward follows. Leaving t unread lets the engine stop here.
            return {}
        t, ratio, discount = step.t, step.ratio, step.discount
        factor = ratio * discount
        changed = {window: x[window] * factor for window in windows}
        changed["total"] = x["total"] + x[windows[max(t - n - 1, 0) % count]] * (ratio * step.reward)
        changed["discount"] = x["discount"] * discount
        if horizon is None or t <= horizon - n:
            changed[windows[(t - 1) % count]] = changed["discount"] * step.marginal_ratio
        return changed

    return Recurrence(
        dict.fromkeys(windows, 0) | {windows[0]: 1, "discount": 1, "total": 0}, update, "total", flint=True
    )
