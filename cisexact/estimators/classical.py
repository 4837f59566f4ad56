"""IS, PDIS, SIS and the on-policy return.

In each recurrence, ``weight`` carries the discount so far as well as any ratios, so that no step needs to know ``t``.
"""

from itertools import accumulate
from math import prod
from operator import mul
from typing import Any

from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import TRUE_MARGINALS, Estimator, Recurrence, Registers, Step

_START = {"weight": 1, "total": 0}


def weighted_return(episode: Episode, weights: Any) -> Any:
    """Σ γ^(t-1) weight_t r_t."""
    return sum(weight * reward for weight, reward in zip(weights, episode.discounted_rewards, strict=True))


def _is(episode: Episode) -> Any:
    return prod(episode.ratios) * episode.discounted_return


def _is_update(x: Registers, step: Step) -> Registers:
    weight = x["weight"] * step.ratio
    return {"weight": weight * step.discount, "total": x["total"] * step.ratio + weight * step.reward}


def _pdis(episode: Episode) -> Any:
    return weighted_return(episode, accumulate(episode.ratios, mul))


def _pdis_update(x: Registers, step: Step) -> Registers:
    weight = x["weight"] * step.ratio
    return {"weight": weight * step.discount, "total": x["total"] + weight * step.reward}


def _sis(episode: Episode) -> Any:
    return weighted_return(episode, episode.marginal_ratios)


def _sis_update(x: Registers, step: Step) -> Registers:
    # A step with no reward leaves w_t unread, and so stays constant in time.
    term = step.marginal_ratio * step.reward if step.reward else 0
    return {"weight": x["weight"] * step.discount, "total": x["total"] + x["weight"] * term}


def _on(episode: Episode) -> Any:
    return episode.discounted_return


def _on_update(x: Registers, step: Step) -> Registers:
    return {"weight": x["weight"] * step.discount, "total": x["total"] + x["weight"] * step.reward}


IS = Estimator("IS", _is, Recurrence(_START, _is_update, "total", flint=True), needs=None)
PDIS = Estimator("PDIS", _pdis, Recurrence(_START, _pdis_update, "total", flint=True), needs=None)
SIS = Estimator("SIS", _sis, Recurrence(_START, _sis_update, "total", flint=True), needs=TRUE_MARGINALS)
ON = Estimator("ON", _on, Recurrence(_START, _on_update, "total", flint=True), policy="target")
