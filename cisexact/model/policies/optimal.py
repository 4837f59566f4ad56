"""A greedy policy needs each state's optimal first action, which backward induction from the horizon finds."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.exact import ZERO, Exact, bit_size, total
from cisexact.errors import InputError, LimitError
from cisexact.model.parts.definition import Layout
from cisexact.model.parts.tables import ABSORB, Choice, StepTable
from cisexact.progress import track

if TYPE_CHECKING:
    from cisexact.algebra.numbers.array_types import Floats, Mask
    from cisexact.model.arrays.columns import Transitions

_OPERATIONS_A_BACKUP = 3  # for each 1,000 bits of its values
_FLOAT_BACKUPS_A_SECOND = 5 * 10**7
_LEAST_ERROR = 1e-290  # It covers underflow.


def best_actions(
    table: Callable[[int], StepTable], discount: Exact, horizon: int | None, varies: bool, layout: Layout
) -> list[int]:
    """In exact arithmetic. Ties go to the first action. ``varies`` says whether the table changes with the step."""
    horizon = _given(horizon)
    values, spent = [ZERO] * len(table(1)), 0
    size = 10 + sum(len(choice.outcomes) for choices in table(1) for choice in choices if choice.action != ABSORB)
    found: list[dict[int, fmpq]] = []
    for t in track(range(horizon, 0, -1), "Finding the optimal policy", horizon):
        later = [discount * value for value in values]
        found = [{choice.action: _backup(choice, later) for choice in choices} for choices in table(t)]
        previous, values = values, [max(row.values()) for row in found]
        if values == previous and not varies:
            break
        cost = _OPERATIONS_A_BACKUP * size * (1 + max(map(bit_size, values)) // 1000)
        spent += cost
        if spent + cost * (t - 1) * (horizon - t > len(values)) > budget.OPERATIONS:
            raise _too_long(horizon)
    rank = {layout.actions.index(name): place for place, name in enumerate(layout.columns)}
    return [max(sorted(row, key=lambda a: rank.get(a, a)), key=row.__getitem__) for row in found]


def best_array_actions(
    columns: Transitions, offered: Mask, discount: float, horizon: int | None, relative_error: float
) -> list[int]:
    """In floats, with a bound on each value's error. The first action that the bounds cannot rule out is chosen.

    So actions of equal value are tied, as they are in exact arithmetic, whatever the order of their sums.
    """
    import numpy as np
    from scipy.sparse import csr_array

    horizon, (states, actions) = _given(horizon), offered.shape
    rows = columns.state * actions + columns.action
    moves = csr_array((columns.probability, (rows, columns.next)), shape=(offered.size, states))
    gain = columns.probability * columns.reward
    reward, reward_size = (np.bincount(rows, part, offered.size) for part in (gain, abs(gain)))
    rounding = 2 * (relative_error + (np.bincount(rows, minlength=offered.size) + 4) * 2.0**-53)
    seconds = (len(rows) + 10 * offered.size + 5_000) / _FLOAT_BACKUPS_A_SECOND

    def largest(by_action: Floats) -> Floats:
        return np.where(
            offered.any(axis=1), by_action.reshape(states, actions).max(axis=1, where=offered, initial=-np.inf), 0
        )

    values: Floats = np.zeros(states)
    errors = values
    for step in track(range(horizon), "Finding the optimal policy", horizon):
        q = reward + discount * (moves @ values)
        size = reward_size + discount * (moves @ abs(values))
        error = (1 + rounding) * discount * (moves @ errors) + rounding * size + _LEAST_ERROR * (size > 0)
        # An action that cannot be the best adds nothing to the error of the maximum, however large its own is.
        possible = offered & ((q + error).reshape(states, actions) >= largest(q - error)[:, None])
        previous, values, errors = (values, errors), largest(q), largest(np.where(possible.ravel(), error, 0))
        if np.array_equal(previous, (values, errors)):
            break
        if step * seconds > budget.PATIENCE and horizon * seconds > budget.SECONDS:
            raise _too_long(horizon)
    return [int(action) for action in possible.argmax(axis=1)]


def _backup(choice: Choice, later: list[Exact]) -> fmpq:
    value = total(one.probability * (one.reward + later[one.next]) for one in choice.outcomes)
    if not isinstance(value, fmpq):
        raise InputError("a greedy policy needs numbers for the transitions, rewards and discount. Use --set.")
    return value


def _given(horizon: int | None) -> int:
    if horizon is None:
        raise InputError("a greedy policy is optimal at the model's horizon, and there is none. Give one with -T.")
    return horizon


def _too_long(horizon: int) -> LimitError:
    return budget.refusal(f"the optimal policy at T = {horizon:,} is too much work", budget.SHORTER_HORIZON)
