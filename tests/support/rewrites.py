"""Each built-in recurrence as a user would write it: under another name, with other registers, and with no traits."""

from fractions import Fraction
from functools import cache

import cisexact as cx


def _estimator(name, start, update, **options):
    return cx.Estimator(name, recurrence=cx.Recurrence(start, update, "estimate"), **options)


def _is(x, step):
    gained = x["discounted"] * step.reward
    return {
        "estimate": (x["estimate"] + gained) * step.ratio,
        "discounted": step.discount * step.ratio * x["discounted"],
    }


def _per_decision(ratio):
    def update(x, step):
        return {
            "estimate": x["estimate"] + step.reward * ratio(step) * x["discounted"],
            "discounted": step.discount * ratio(step) * x["discounted"],
        }

    return update


def _sis(x, step):
    return {
        "estimate": x["estimate"] + step.reward * step.marginal_ratio * x["discounted"],
        "discounted": step.discount * x["discounted"],
    }


def _sope(n):
    """Register k is the weight that the reward k steps ahead will get, before the ratios in between."""

    def update(x, step):
        moved = {f"ahead {k - 1}": x[f"ahead {k}"] * step.ratio * step.discount for k in range(2, n + 1)}
        return moved | {
            "estimate": x["estimate"] + x["ahead 1"] * step.ratio * step.reward,
            f"ahead {n}": x["discounted"] * step.discount * step.marginal_ratio,
            "discounted": x["discounted"] * step.discount,
        }

    return _estimator(f"windows{n}", _START | {f"ahead {k}": 1 for k in range(1, n + 1)}, update)


def _constant_critic(q, markov):
    """With Q = q everywhere, V = q too."""

    def update(x, step):
        if step.action is None:
            return {}
        now = x["discounted"] * step.marginal_ratio if markov else x["before"] * step.ratio
        return {
            "estimate": x["estimate"] + now * (step.reward - q) + x["before"] * q,
            "before": now * step.discount,
            "discounted": x["discounted"] * step.discount,
        }

    return _estimator("marginal_robust" if markov else "robust", _START | {"before": 1}, update)


def _constant_weight(x, step):
    return {
        "estimate": x["estimate"] + 2 * step.reward * x["discounted"],
        "discounted": step.discount * x["discounted"],
    }


_START = {"estimate": 0, "discounted": 1}
_CAP = Fraction(6, 5)

REWRITES = {
    "IS": _estimator("whole", _START, _is),
    "PDIS": _estimator("stepwise", _START, _per_decision(lambda step: step.ratio)),
    "SIS": _estimator("marginal", _START, _sis),
    "ON": _estimator("plain", _START, _per_decision(lambda _: 1), policy="target"),
    "SOPE:0": _estimator("windows0", _START, _sis),
    "SOPE:1": _sope(1),
    "SOPE:2": _sope(2),
    "CLIP:6/5": _estimator("clipped", _START, _per_decision(lambda step: min(step.ratio, _CAP))),
}
"""By the name of the built-in."""


@cache
def pairs():
    """Each built-in with its rewrite, those that need a Q or weights included."""
    return (
        *REWRITES.items(),
        (cx.dr(1), _constant_critic(1, markov=False)),
        (cx.drl(1), _constant_critic(1, markov=True)),
        (cx.asis({"*": 2}), _estimator("doubled", _START, _constant_weight)),
    )
