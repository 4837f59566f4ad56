"""This module turns episodes into padded arrays of floats, the form in which evaluation libraries take their data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisexact import budget
from cisexact.algebra.linear.sparse import BALLS
from cisexact.algebra.numbers.exact import ZERO, Exact, to_fraction
from cisexact.algebra.numbers.precision import working_precision
from cisexact.analysis.setting import require_numbers
from cisexact.estimators.episode import Episode
from cisexact.model.chains.marginals import law_vectors
from cisexact.model.chains.values import TargetValues
from cisexact.model.model import Model
from cisexact.model.parts.tables import Name
from cisexact.progress import track


class Logged(NamedTuple):
    """(episode, step) arrays. States and actions are indices. Once an episode has ended, its terminal state repeats."""

    state: NDArray[np.int64]
    action: NDArray[np.int64]
    reward: NDArray[np.float64]
    next_state: NDArray[np.int64]


def to_float(value: Exact) -> float:
    return float(to_fraction(value))


def check_padded_size(model: Model, horizon: int, episodes: int) -> None:
    require_numbers(model, "making arrays")
    entries = horizon * max(episodes, 10 * len(model.states)) * len(model.actions)
    budget.Cost(memory=40 * entries).check("the arrays", budget.FEWER_EPISODES, budget.SHORTER_HORIZON)


class Padder:
    """A model's numbers by (step, state, action). A terminal state takes action 0, with every probability and ratio
    1. Q is that of ``values``, or else the model's table, or else 0."""

    def __init__(self, model: Model, horizon: int, values: TargetValues | None = None) -> None:
        check_padded_size(model, horizon, 1)
        self._model, self._horizon = model, horizon
        self._ratios = _state_ratios(model, horizon)
        steps = range(1, horizon + 1 if model.depends_on_step or values else 2)
        tables = np.array([_numbers(model, t, values) for t in track(steps, "Tabulating the policies")])
        shape = (horizon, len(model.states), len(model.actions))
        self._target, self._behavior, self._q = (np.broadcast_to(tables[:, i], shape) for i in range(3))

    def log(self, episodes: Sequence[Episode]) -> Logged:
        states = {name: index for index, name in enumerate(self._model.states)}
        actions: dict[Name | None, int] = {None: 0} | {name: index for index, name in enumerate(self._model.actions)}
        whole = [episode.prefix(self._horizon) for episode in episodes]
        return Logged(
            np.array([[states[name] for name in one.states] for one in whole]),
            np.array([[actions[name] for name in one.actions] for one in whole]),
            np.array([one.rewards for one in whole], dtype=float),
            np.array([[states[name] for name in one.next_states] for one in whole]),
        )

    def arrays(self, logged: Logged) -> dict[str, Any]:
        """Flat arrays with a row for each step of each episode in turn, under the names that SCOPE-RL uses."""
        steps, ends = np.arange(self._horizon), list(self._model.terminal)
        visits = steps, logged.state, logged.action
        behavior, target, ratios = self._behavior[visits], self._target[visits], self._ratios[steps, logged.state]
        columns = logged._asdict() | {
            "pscore": behavior,
            "evaluation_policy_pscore": target,
            "evaluation_policy_action_dist": self._target[steps, logged.state],
            "state_action_value_prediction": self._q[steps, logged.state],
            "state_marginal_importance_weight": ratios,
            "state_action_marginal_importance_weight": ratios * target / np.where(behavior > 0, behavior, np.nan),
            "done": np.isin(logged.next_state, ends),
            "padding": np.isin(logged.state, ends),
            "truncated": (steps == self._horizon - 1) & ~np.isin(logged.next_state, ends),
        }
        flat = {name: array.reshape(-1, *array.shape[2:]) for name, array in columns.items()}
        return flat | {"step_per_trajectory": self._horizon, "gamma": to_float(self._model.discount)}


def _numbers(model: Model, t: int, values: TargetValues | None) -> NDArray[np.float64]:
    """π, μ and Q at one step."""
    found = np.zeros((3, len(model.states), len(model.actions)))
    for state, choices in enumerate(model.table(t)):
        for choice in choices:
            has_q = model.has_table("q_estimate") and choice.target
            q = model.lookup("q_estimate", t, state, choice.action) if has_q else ZERO
            if values and choice.target:
                q = values.q(t, choice)
            found[:, state, max(choice.action, 0)] = [to_float(x) for x in (choice.target, choice.behavior, q)]
    return found


def _state_ratios(model: Model, horizon: int) -> NDArray[np.float64]:
    """d_t^π / d_t^μ. Balls give every digit that a float holds, and unlike fractions they do not grow with t."""
    ratios = np.ones((horizon, len(model.states)))
    with working_precision(128):
        laws = zip(law_vectors(model, "target", BALLS), law_vectors(model, "behavior", BALLS), strict=True)
        for k, (target, behavior) in zip(track(range(horizon), "Marginal ratios"), laws, strict=False):
            for state in behavior.values().keys() - model.terminal:
                ratios[k, state] = float(target[state] / behavior[state])
    return ratios
