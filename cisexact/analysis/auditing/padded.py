"""Episodes as padded arrays of floats, the form in which evaluation libraries take their data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisexact.algebra.numbers.exact import ZERO, Exact, to_python
from cisexact.analysis.setting import require_numbers
from cisexact.errors import LimitError
from cisexact.estimators.episode import Episode
from cisexact.model.chains.marginals import state_laws
from cisexact.model.model import Model

MAX_ENTRIES = 50_000_000
"""Of one array."""


class Logged(NamedTuple):
    """(episode, step) arrays. States and actions are indices. Once an episode has ended, its terminal state repeats."""

    state: NDArray[np.int64]
    action: NDArray[np.int64]
    reward: NDArray[np.float64]
    next_state: NDArray[np.int64]


def to_float(value: Exact) -> float:
    return float(to_python(value))


def check_size(model: Model, horizon: int, episodes: int) -> None:
    require_numbers(model, "making arrays")
    if horizon * max(episodes, 10 * len(model.states)) * len(model.actions) > MAX_ENTRIES:
        raise LimitError(f"the arrays would pass {MAX_ENTRIES:,} entries. Use fewer episodes or a shorter horizon.")


class Padder:
    """A model's numbers by (step, state, action). A terminal state takes action 0, with every probability and ratio
    1."""

    def __init__(self, model: Model, horizon: int) -> None:
        check_size(model, horizon, 1)
        self._model, self._horizon = model, horizon
        shape = (horizon, len(model.states), len(model.actions))
        self._target, self._behavior, self._q = np.zeros(shape), np.zeros(shape), np.zeros(shape)
        self._ratios = np.ones(shape[:2])
        laws = zip(range(horizon), state_laws(model, "target"), state_laws(model, "behavior"), strict=False)
        for k, target, behavior in laws:
            for state in target.keys() | behavior.keys():
                if state in behavior and state not in model.terminal:
                    self._ratios[k, state] = to_float(target.get(state, ZERO) / behavior[state])
                for choice in model.table(k + 1)[state]:
                    place = k, state, max(choice.action, 0)
                    self._target[place], self._behavior[place] = to_float(choice.target), to_float(choice.behavior)
                    if model.has_table("q_estimate") and choice.target:
                        self._q[place] = to_float(model.lookup("q_estimate", k + 1, state, choice.action))

    def log(self, episodes: Sequence[Episode]) -> Logged:
        states = {name: index for index, name in enumerate(self._model.states)}
        actions: dict[Any, int] = {None: 0} | {name: index for index, name in enumerate(self._model.actions)}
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
