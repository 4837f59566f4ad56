"""SOPE:n spans the spectrum from SIS to PDIS: step t weighs by w_{t-n} ρ_{t-n+1:t}, or by ρ_{1:t} while t ≤ n."""

from functools import cache, partial
from itertools import pairwise
from math import prod
from numbers import Integral

from cisexact import budget
from cisexact.algebra.numbers.exact import Number
from cisexact.errors import InputError
from cisexact.estimators.builtin.classical import PDIS, SIS, weighted_return
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import TRUE_MARGINALS, Estimator
from cisexact.estimators.forms import Recurrence, Registers, Step
from cisexact.model.chains.values import longest_episode
from cisexact.model.model import Model
from cisexact.model.parts.messages import shown


def sope(n: int) -> Estimator:
    """The last ``n`` ratios in full, and the marginal ratio before them.

    Parameters
    ----------
    n : int
        0 gives SIS, and any n from T - 1 on gives PDIS. The work grows with the square of min(n, T - n).

    Returns
    -------
    Estimator
        The one that the name ``"SOPE:n"`` gives.

    Examples
    --------
    >>> import cisexact as cx
    >>> [cx.variance("coin", f"SOPE:{n}") for n in range(3)]
    [27/16, 27/8, 603/128]
    """
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 0:
        raise InputError(f"the n of SOPE:n is {shown(n)}; expected a whole number of at least 0, as in SOPE:2")
    if n > budget.HORIZON:
        raise budget.refusal("the n of SOPE:n is over 10^100", "use PDIS, which is SOPE:n for every n from T - 1 on")
    return _sope(int(n))


@cache  # so that asking twice gives equal estimators
def _sope(n: int) -> Estimator:
    return Estimator(f"SOPE:{n}", prepare=partial(_prepare, n), unbiased=True, settles=True, tables=())


def _prepare(n: int, model: Model, horizon: int | None) -> Estimator:
    definition = partial(_definition, n)
    if n == 0:
        return Estimator("SOPE", definition, SIS.recurrence, needs=TRUE_MARGINALS)
    if isinstance(model, Model) and (horizon is None or n < horizon - 1):
        horizon = longest_episode(model, horizon)
    if horizon is not None and n >= horizon - 1:
        return Estimator("SOPE", definition, PDIS.recurrence, needs=None)
    recurrence = (
        _few_windows(n, horizon)
        if horizon is not None and n > min(budget.WINDOWS, 2 * (horizon - n))
        else _shifting_windows(n)
    )
    return Estimator("SOPE", definition, recurrence, needs=TRUE_MARGINALS)


def _definition(n: int, episode: Episode) -> Number:
    ratios = episode.ratios
    marginals = episode.marginal_ratios if len(episode) > n else ()
    weights = (
        prod(ratios[:t]) if t <= n else marginals[t - n - 1] * prod(ratios[t - n : t])
        for t in range(1, len(episode) + 1)
    )
    return weighted_return(episode, weights)


def _shifting_windows(n: int) -> Recurrence:
    """After step t, window i holds γ^t w_{t-i} ρ_{t-i+1:t}, or γ^t ρ_{1:t} while t ≤ i. The last weighs r_{t+1}."""
    windows = _windows(n, n)

    def update(x: Registers, step: Step) -> Registers:
        if step.action is None:  # No reward follows. Leaving w_t unread lets the engine stop here.
            return {}
        discount = x["discount"] * step.discount
        changed = {later: x[window] * (step.ratio * step.discount) for window, later in pairwise(windows)}
        changed["total"] = x["total"] + x[windows[-1]] * (step.ratio * step.reward)
        return changed | {windows[0]: discount * step.marginal_ratio, "discount": discount}

    return Recurrence(dict.fromkeys([*windows, "discount"], 1) | {"total": 0}, update, "total", flint=True)


def _few_windows(n: int, horizon: int) -> Recurrence:
    """For n near the horizon. A window opens at step j ≤ T - n with w_j, gathers ratios, and weighs reward j + n.

    The first window is ρ_{1:t}, since w_1 = ρ_1, and it weighs all the earlier rewards too.
    """
    windows = _windows(n, min(n, horizon - n))

    def update(x: Registers, step: Step) -> Registers:
        if step.action is None:
            return {}
        t, ratio, discount = step.t, step.ratio, step.discount
        changed = {window: x[window] * (ratio * discount) for window in windows}
        changed["total"] = x["total"] + x[windows[max(t - n - 1, 0)]] * (ratio * step.reward)
        changed["discount"] = x["discount"] * discount
        if t <= horizon - n:
            changed[windows[t - 1]] = changed["discount"] * step.marginal_ratio
        return changed

    start = dict.fromkeys(windows, 0) | {windows[0]: 1, "discount": 1, "total": 0}
    return Recurrence(start, update, "total", flint=True)


def _windows(n: int, count: int) -> list[str]:
    remedy = f"use an n of at most {budget.WINDOWS}, or within {budget.WINDOWS} of the horizon"
    budget.at_most(count, budget.WINDOWS, "products of ratios at once", f"SOPE:{n}", remedy)
    return [f"window {i}" for i in range(count)]
