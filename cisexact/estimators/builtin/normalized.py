"""Self-normalised estimators divide each product of ratios by its mean over the episodes.

WIS, WPDIS and WDR come in this way from IS, PDIS and DR. Finished episodes stay in the normaliser, and 0/0 is 0.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import partial
from typing import NoReturn, TypeAlias

from cisexact.algebra.numbers.exact import ZERO, Number, to_python
from cisexact.errors import NoAnswerError
from cisexact.estimators.builtin.classical import IS, PDIS, START
from cisexact.estimators.builtin.conditional import add_reward
from cisexact.estimators.builtin.critic import Critic, QLike, exact_q, given_critic, true_critic, uses_true_q
from cisexact.estimators.builtin.doubly_robust import dr
from cisexact.estimators.estimator import Estimator, require_tables
from cisexact.estimators.forms import Batch, Recurrence, Registers, SelfNormalized, Statistic, Step
from cisexact.model.chains.values import TargetValues
from cisexact.model.model import Model

Pair: TypeAlias = tuple[Number, Number]
"""A product of ratios, and the discounted amount that it weighs."""
Pairs: TypeAlias = tuple[Pair, ...]
"""One for ρ_{1:t} at each t, from 0."""

_START = (Fraction(1), 0)


def wdr(q: QLike | None = None, name: str = "WDR") -> Estimator:
    """The weighted doubly robust estimator: DR with each ρ_{1:t} divided by its mean over the episodes.

    Parameters
    ----------
    q : optional
        As in `dr`.
    name : str
        Its name in results.

    Returns
    -------
    Estimator

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.moments("coin", cx.wdr(0), episodes=2).mean == cx.moments("coin", "WPDIS", episodes=2).mean
    True
    """
    prepare = partial(_prepare_wdr, exact_q(q, name), name)
    return Estimator(name, prepare=prepare, settles=True, tables=("q_estimate",) if q is None else ())


def unnormalized(terms: SelfNormalized) -> Estimator:
    """The estimator with the same products of ratios, and no normalisers."""
    if (baseline := terms.baseline) is None or not terms.per_step:
        return PDIS if terms.per_step else IS

    def update(x: Registers, step: Step) -> Registers:
        gained = baseline(step) + step.ratio * terms.gain(step)
        return {"weight": x["weight"] * step.ratio * step.discount, "total": x["total"] + x["weight"] * gained}

    return Estimator("DR", recurrence=Recurrence(START, update, "total", flint=True))


def _weighted_mean(sample: Iterable[tuple[Pair, int]]) -> Number:
    weights = [(count * weight, reward) for (weight, reward), count in sample]
    normalizer = sum(weight for weight, _ in weights)
    return sum(weight * reward for weight, reward in weights) / normalizer if normalizer else 0


def _per_decision(sample: Sequence[tuple[Pairs, int]]) -> Number:
    return sum(
        _weighted_mean((steps[t] if t < len(steps) else (steps[-1][0], 0), count) for steps, count in sample)
        for t in range(max(len(steps) for steps, _ in sample))
    )


def _whole(summary: Pair, step: Step) -> Pair:
    weight = summary[0] * step.ratio
    return weight, add_reward(summary[1], step) if weight else 0


def _each_step(summary: Pairs, step: Step) -> Pairs:
    weight = summary[-1][0] * step.ratio
    return *summary, (weight, add_reward(0, step) if weight else 0)


def _each_step_less_q(critic: Critic, summary: Pairs, step: Step) -> Pairs:
    """V_t has the weight of step t - 1, so it joins the pair before."""
    *earlier, (before, amount) = summary
    if not before:
        return *summary, (before, 0)
    (q, v), discount, weight = map(to_python, critic.on(step)), step.discount ** (step.t - 1), before * step.ratio
    return *earlier, (before, amount + discount * v), (weight, discount * (step.reward - q) if weight else 0)


def _reward(step: Step) -> Number:
    return step.reward


def _prepare_wdr(q: QLike | None, name: str, model: Model, horizon: int | None) -> Estimator:
    require_tables(model, name, "")
    limit, needs = None, None
    if uses_true_q(q, model):
        limit, needs = dr(None, name), "the true Q"
        critic = _unknown_critic(name, model) if horizon is None else true_critic(TargetValues(model, horizon))
    else:
        critic = given_critic(q, name, model)

    def gain(step: Step) -> Number:
        return ZERO if step.action is None else step.reward - critic.on(step)[0]

    def baseline(step: Step) -> Number:
        return ZERO if step.action is None else critic.on(step)[1]

    statistic = Statistic((_START,), partial(_each_step_less_q, critic))
    terms = SelfNormalized(gain, per_step=True, baseline=baseline)
    return Estimator(
        name, batch=Batch(statistic, _per_decision, normalized=terms, additive=True), unnormalized=limit, needs=needs
    )


def _unknown_critic(name: str, model: Model) -> Critic:
    def refuse(*_: object) -> NoReturn:
        raise NoAnswerError(
            f"{name} uses the true Q, which changes with the horizon, so it has no one form for all horizons. "
            "Give a finite horizon, or a Q of your own in [q_estimate]"
        )

    return Critic(model, refuse, varies=False)


def _self_normalized(name: str, batch: Batch) -> Estimator:
    return Estimator(name, batch=batch, settles=True, needs=None)


WIS = _self_normalized(
    "WIS", Batch(Statistic(_START, _whole), _weighted_mean, normalized=SelfNormalized(_reward, False), additive=True)
)
WPDIS = _self_normalized(
    "WPDIS",
    Batch(Statistic((_START,), _each_step), _per_decision, normalized=SelfNormalized(_reward, True), additive=True),
)
WDR = wdr()
