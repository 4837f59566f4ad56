"""A doubly robust estimate is Σ γ^(t-1) (W_t (r_t - Q_t(s_t, a_t)) + W_{t-1} V_t(s_t)), with V = E_π Q and W_0 = 1.

W_t is ρ_{1:t} in DR, and w_t in DRL. Both are unbiased whatever Q is. With the true Q their variances are the
efficiency bounds.
"""

from dataclasses import replace
from functools import partial
from itertools import accumulate
from operator import mul
from typing import TYPE_CHECKING

from cisexact import budget
from cisexact.algebra.numbers.exact import ZERO, Number, to_python, total
from cisexact.errors import NoAnswerError
from cisexact.estimators.builtin.critic import Critic, QLike, exact_q, given_critic, true_critic, uses_true_q
from cisexact.estimators.builtin.efficiency import bound_from
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import TRUE_MARGINALS, Estimator
from cisexact.estimators.forms import Recurrence, Registers, Step
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.chains.values import TargetValues
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel


def dr(q: QLike | None = None, name: str = "DR") -> Estimator:
    """The doubly robust estimator: PDIS with Q as a control variate.

    Parameters
    ----------
    q : optional
        A table shaped like a policy, a file that holds one, one entry for all, or a function ``(t, state, action)``.
        Without it, Q is the model's ``[q_estimate]``, or else the target policy's true Q.
    name : str
        Its name in results.

    Returns
    -------
    Estimator

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.variance("coin", cx.dr(0)) == cx.variance("coin", "PDIS")
    True
    >>> cx.variance("coin", cx.dr())
    0
    """
    return _doubly_robust(exact_q(q, name), name, markov=False)


def drl(q: QLike | None = None, name: str = "DRL") -> Estimator:
    """Double reinforcement learning: SIS with Q as a control variate.

    Parameters
    ----------
    q : optional
        A table shaped like a policy, a file that holds one, one entry for all, or a function ``(t, state, action)``.
        Without it, Q is the model's ``[q_estimate]``, or else the target policy's true Q.
    name : str
        Its name in results.

    Returns
    -------
    Estimator

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.variance("coin", cx.drl(0)) == cx.variance("coin", "SIS")
    True
    >>> cx.variance("coin", cx.drl())
    0
    """
    return _doubly_robust(exact_q(q, name), name, markov=True)


def _doubly_robust(q: QLike | None, name: str, *, markov: bool) -> Estimator:
    return Estimator(
        name,
        prepare=partial(_prepare, q, name, markov=markov),
        unbiased=True,
        settles=True,
        true_q_weights=partial(_true_q_weights, q, markov),
        tables=("q_estimate",) if q is None else (),
    )


def _prepare(q: QLike | None, name: str, model: Model, horizon: int | None, *, markov: bool) -> Estimator:
    needs = TRUE_MARGINALS if markov else None
    known_variance = None
    if uses_true_q(q, model):
        needs = f"{needs} and Q" if needs else "the true Q"
        if not isinstance(model, Model):
            return replace(_on_arrays(name, model, horizon, markov), needs=needs)
        if horizon is None:
            return Estimator(name, recurrence=_for_all_horizons(name, model, markov), needs=needs)
        values = TargetValues(model, horizon)
        critic = true_critic(values)
        if not coverage_gaps(model, horizon):
            known_variance = partial(bound_from, values, markov=markov)
    else:
        critic = given_critic(q, name, model)
    recurrence = Recurrence(_start(markov) | {"total": 0}, partial(_update, critic, markov), "total", flint=True)
    return Estimator(name, partial(_definition, critic, markov), recurrence, known_variance=known_variance, needs=needs)


def _on_arrays(name: str, model: "ArrayModel", horizon: int | None, markov: bool) -> Estimator:
    """There the true Q has only enclosures, which give the variance at one horizon and nothing else."""
    from cisexact.estimators.builtin.array_efficiency import enclosed_bound

    def definition(_: Episode) -> Number:
        raise model.too_large()

    if horizon is None:
        raise model.too_large()
    if model.target[model.reachable(("target", "behavior"), horizon)[:, None] & (model.behavior == 0)].any():
        reason = f"on a model of this size, {name} with the true Q needs a behavior policy that covers the target"
        raise budget.refusal(reason, "give it a Q of your own in Python", budget.SMALLER_MODEL)
    return Estimator(name, definition, known_variance=partial(enclosed_bound, model, horizon, markov=markov))


def _definition(critic: Critic, markov: bool, episode: Episode) -> Number:
    weights = (1, *(episode.marginal_ratios if markov else accumulate(episode.ratios, mul)))
    estimate = 0 * episode.discount
    for t, (state, action, reward) in enumerate(zip(episode.states, episode.actions, episode.rewards, strict=True), 1):
        q, v = map(to_python, critic.at(t, state, action))
        estimate += episode.discount ** (t - 1) * (weights[t] * (reward - q) + weights[t - 1] * v)
    return estimate


def _start(markov: bool) -> dict[str, int]:
    """Before step t, ``weight`` is γ^(t-1) W_{t-1}, and ``discount`` is γ^(t-1)."""
    return {"weight": 1} | ({"discount": 1} if markov else {})


def _advance(markov: bool, x: Registers, step: Step) -> tuple[Number, dict[str, Number]]:
    """γ^(t-1) W_t, and the registers of `_start` after the step."""
    if not markov:
        weight = x["weight"] * step.ratio
        return weight, {"weight": weight * step.discount}
    weight = x["discount"] * step.marginal_ratio
    return weight, {"weight": weight * step.discount, "discount": x["discount"] * step.discount}


def _update(critic: Critic, markov: bool, x: Registers, step: Step) -> Registers:
    if step.action is None:
        return {}
    (q, v), (weight, changed) = critic.on(step), _advance(markov, x, step)
    return changed | {"total": x["total"] + weight * (step.reward - q) + x["weight"] * v}


def _true_q_weights(q: QLike | None, markov: bool, model: Model) -> Recurrence | None:
    def update(x: Registers, step: Step) -> Registers:
        if step.action is None:
            return {"last": 0}
        weight, changed = _advance(markov, x, step)
        return changed | {"last": weight}

    return Recurrence(_start(markov) | {"last": 0}, update, "last", flint=True) if uses_true_q(q, model) else None


def _for_all_horizons(name: str, model: Model, markov: bool) -> Recurrence:
    """The true V_t depends on the horizon, so it is never evaluated. A register for each state holds its coefficient.

    By Bellman's equation, each step pays out one expected reward and moves the coefficients on to V_{t+1}. Whatever is
    left at the horizon multiplies V_{T+1} = 0.
    """
    if model.dynamics_depend_on_step:
        raise NoAnswerError(
            f"{name} uses the true Q of a model that depends on the step, so it has no one form for all horizons. "
            "Give a finite horizon, or a Q of your own in [q_estimate]"
        )
    table = model.table(1)
    owed = {state: f"V {state}" for state in range(len(table)) if state not in model.terminal}
    remedies = "give a finite horizon", "a Q of your own in [q_estimate]"
    budget.at_most(len(owed), budget.TRUE_Q_STATES, "states", f"{name} with the true Q at all horizons", *remedies)
    kernel = state_kernel(table, "target")
    rewards = [total(one.target * p * reward for one in choices for _, p, reward in one.outcomes) for choices in table]
    places = {(model.states[s], model.actions[one.action]): (s, one) for s in owed for one in table[s]}

    def update(x: Registers, step: Step) -> Registers:
        due = {state: x[register] for state, register in owed.items()}
        changed: dict[str, Number] = dict.fromkeys(owed.values(), ZERO) | {"total": x["total"]}
        moves = []
        if step.action is not None:
            state, choice = places[step.state, step.action]
            weight, weights = _advance(markov, x, step)
            due[state] = due[state] + x["weight"]
            changed |= weights
            changed["total"] += weight * (step.reward - total(p * reward for _, p, reward in choice.outcomes))
            moves = [(following, -weight * p) for following, p, _ in choice.outcomes]
        for state, amount in due.items():
            changed["total"] += amount * rewards[state]
            moves += [(following, amount * p) for following, p in kernel[state].items()]
        for following, amount in moves:
            if following in owed:
                changed[owed[following]] += amount * step.discount
        return changed

    return Recurrence(_start(markov) | dict.fromkeys([*owed.values(), "total"], 0), update, "total", flint=True)


DR = dr()
DRL = drl()
