"""This module defines ordinary (IS), per-decision (PDIS) and marginal (SIS) weighting, and the on-policy return.

Each is written twice: as its definition on one episode, and as a recurrence, so that the engines check each other.
In each recurrence, ``weight`` carries the discount so far as well as any ratios, so that no step needs to know ``t``.
"""

from collections.abc import Callable, Iterable
from itertools import accumulate
from math import prod
from operator import mul

from cisexact.algebra.numbers.exact import Number
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import RETURN, TRUE_MARGINALS, Estimator
from cisexact.estimators.forms import Recurrence, Registers, Step, UpdateFunction

START = {"weight": 1, "total": 0}


def weighted_return(episode: Episode, weights: Iterable[Number]) -> Number:
    """Σ γ^(t-1) weight_t r_t."""
    return sum(weight * reward for weight, reward in zip(weights, episode.discounted_rewards, strict=True))


def _is(episode: Episode) -> Number:
    return prod(episode.ratios) * episode.discounted_return


def _is_update(x: Registers, step: Step) -> Registers:
    weight = x["weight"] * step.ratio
    return {"weight": weight * step.discount, "total": x["total"] * step.ratio + weight * step.reward}


def _pdis(episode: Episode) -> Number:
    return weighted_return(episode, accumulate(episode.ratios, mul))


def _pdis_update(x: Registers, step: Step) -> Registers:
    weight = x["weight"] * step.ratio
    return {"weight": weight * step.discount, "total": x["total"] + weight * step.reward}


def _sis(episode: Episode) -> Number:
    return weighted_return(episode, episode.marginal_ratios)


def _sis_update(x: Registers, step: Step) -> Registers:
    # A step with no reward leaves w_t unread, and so stays constant in time.
    term = step.marginal_ratio * step.reward if step.reward else 0
    return {"weight": x["weight"] * step.discount, "total": x["total"] + x["weight"] * term}


def _unbiased(
    name: str, definition: Callable[[Episode], Number], update: UpdateFunction, needs: str | None
) -> Estimator:
    recurrence = Recurrence(START, update, "total", flint=True)
    return Estimator(name, definition, recurrence, unbiased=True, settles=True, needs=needs)


IS = _unbiased("IS", _is, _is_update, needs=None)
PDIS = _unbiased("PDIS", _pdis, _pdis_update, needs=None)
SIS = _unbiased("SIS", _sis, _sis_update, needs=TRUE_MARGINALS)
ON = RETURN
