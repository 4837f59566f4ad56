"""DR and DRL: Σ γ^(t-1) (W_t (r_t - Q_t(s_t, a_t)) + W_{t-1} V_t(s_t)), with V = E_π Q and W_0 = 1.

W_t is ρ_{1:t} in DR, and w_t in DRL.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from numbers import Rational, Real
from operator import mul
from typing import Any, TypeAlias

from cisexact.algebra.numbers.exact import ZERO, Exact, to_exact, to_python, total
from cisexact.errors import InputError, NoAnswerError
from cisexact.estimators.efficiency import bound_from
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import TRUE_MARGINALS, Estimator, Recurrence, Registers, Step, blaming
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.chains.values import TargetValues
from cisexact.model.io.files import SUFFIXES
from cisexact.model.io.policies import EVERY_STATE
from cisexact.model.model import Model
from cisexact.model.tables import Choice, Name

QFunction: TypeAlias = Callable[[int, Name, Name], Any]
QLike: TypeAlias = QFunction | Mapping[Any, Any] | Sequence[Any] | str | os.PathLike[str] | int | Rational

_ROWS_CACHED = 4096


def dr(q: QLike | None = None, name: str = "DR") -> Estimator:
    """The doubly robust estimator: PDIS with Q as a control variate.

    ``q`` is a table shaped like a policy, a file that holds one, one number, or a function ``(t, state, action)`` that
    returns an exact number. Without it, Q is the model's ``[q_estimate]``, or else the target policy's true Q.
    """
    return Estimator(name, prepare=partial(_prepare, _exact(q, name), name, markov=False))


def drl(q: QLike | None = None, name: str = "DRL") -> Estimator:
    """Double reinforcement learning: SIS with Q as a control variate. ``q`` is as in `dr`."""
    return Estimator(name, prepare=partial(_prepare, _exact(q, name), name, markov=True))


class _Critic:
    """Q and V by the names of states and actions. Q is asked only about actions that the target policy takes."""

    def __init__(self, model: Model, q: Callable[[int, int, Choice], Exact], *, varies: bool) -> None:
        self._model, self._q = model, q
        self._varies = varies or model.dynamics_depend_on_step
        self._states = {name: index for index, name in enumerate(model.states)}
        self._row = lru_cache(_ROWS_CACHED)(self._find_row)

    def at(self, t: int, state: Name, action: Name) -> tuple[Exact, Exact]:
        """Q_t(state, action) and V_t(state). Where the target never acts so, Q has weight 0 and is given as 0."""
        entries, value = self._row(t if self._varies else 1, state)
        return entries.get(action, ZERO), value

    def on(self, step: Step) -> tuple[Exact, Exact]:
        """The same, leaving the time unread if it does not matter."""
        assert step.action is not None
        return self.at(step.t if self._varies else 1, step.state, step.action)

    def _find_row(self, t: int, name: Name) -> tuple[dict[Name, Exact], Exact]:
        state = self._states[name]
        taken = [(choice, self._q(t, state, choice)) for choice in self._model.table(t)[state] if choice.target]
        entries = {self._model.actions[choice.action]: value for choice, value in taken}
        return entries, total(choice.target * value for choice, value in taken)


def _prepare(q: QLike | None, name: str, model: Model, horizon: int | None, *, markov: bool) -> Estimator:
    known_variance = None
    if callable(q):
        critic = _Critic(model, partial(_call, q, name, model), varies=True)
    elif q is not None or model.has_table("q_estimate"):
        critic = _tabulated(model if q is None else model.replace(q_estimate=_as_table(q)))
    elif horizon is None:
        raise NoAnswerError(
            f"{name} uses the true Q, which changes with the horizon, so it has no one form for all horizons. "
            "Give a finite horizon, or a Q of your own in [q_estimate]"
        )
    else:
        values = TargetValues(model, horizon)
        critic = _Critic(model, lambda t, _, choice: values.q(t, choice), varies=True)
        if not coverage_gaps(model, horizon):
            known_variance = partial(bound_from, values, markov=markov)
    start = {"weight": 1, "total": 0} | ({"discount": 1} if markov else {})
    recurrence = Recurrence(start, partial(_drl_update if markov else _dr_update, critic), "total", flint=True)
    needs = TRUE_MARGINALS if markov else None
    if q is None and not model.has_table("q_estimate"):
        needs = f"{needs} and Q" if needs else "the true Q"
    return Estimator(name, partial(_definition, critic, markov), recurrence, known_variance=known_variance, needs=needs)


def _definition(critic: _Critic, markov: bool, episode: Episode) -> Any:
    weights = (1, *(episode.marginal_ratios if markov else accumulate(episode.ratios, mul)))
    estimate = 0
    for t, (state, action, reward) in enumerate(zip(episode.states, episode.actions, episode.rewards, strict=True), 1):
        q, v = map(to_python, critic.at(t, state, action))
        estimate += episode.discount ** (t - 1) * (weights[t] * (reward - q) + weights[t - 1] * v)
    return estimate


def _dr_update(critic: _Critic, x: Registers, step: Step) -> Registers:
    """``weight`` is γ^(t-1) W_{t-1}, here and in DRL."""
    if step.action is None:
        return {}
    (q, v), ratio = critic.on(step), step.ratio
    return {
        "weight": x["weight"] * (ratio * step.discount),
        "total": x["total"] + x["weight"] * (ratio * (step.reward - q) + v),
    }


def _drl_update(critic: _Critic, x: Registers, step: Step) -> Registers:
    if step.action is None:
        return {}
    (q, v), weight = critic.on(step), x["discount"] * step.marginal_ratio
    return {
        "discount": x["discount"] * step.discount,
        "weight": weight * step.discount,
        "total": x["total"] + weight * (step.reward - q) + x["weight"] * v,
    }


def _tabulated(model: Model) -> _Critic:
    def entry(t: int, state: int, choice: Choice) -> Exact:
        return model.lookup("q_estimate", t, state, choice.action)

    return _Critic(model, entry, varies=model.definition.varies("q_estimate"))


def _call(q: QFunction, name: str, model: Model, t: int, state: int, choice: Choice) -> Exact:
    arguments = t, model.states[state], model.actions[choice.action]
    with blaming(name, lambda: f"in q{arguments!r}"):
        return to_exact(q(*arguments))


def _as_table(q: object) -> object:
    """One number becomes a table. Everything else is a table, a row or a file already."""
    if isinstance(q, str):
        return q if "," in q or q.lower().endswith(SUFFIXES) else {EVERY_STATE: q}
    return q if isinstance(q, Mapping | Sequence | os.PathLike) else {EVERY_STATE: q}


def _exact(q: Any, name: str) -> Any:
    """``q``, if it holds no float. A result reports only the rounding of the model's own entries."""
    if isinstance(q, Real) and not isinstance(q, Rational):
        raise InputError(
            f"the q of {name} holds the float {q!r}, which is not exact; use int, fractions.Fraction or text like '1/3'"
        )
    for part in q.values() if isinstance(q, Mapping) else q if isinstance(q, list | tuple) else ():
        _exact(part, name)
    return q


DR = dr()
DRL = drl()
