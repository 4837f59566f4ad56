"""Policies that are not tables: arrays, functions, one action for each state, and the optimal policy made ε-greedy."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cisexact.algebra.expressions.expression import Expression, parse_expression
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction, bit_size, total
from cisexact.errors import CisexactError, InputError, LimitError
from cisexact.model.io.entries import is_integer, is_list
from cisexact.model.messages import located, shown
from cisexact.model.tables import Name
from cisexact.progress import track

if TYPE_CHECKING:
    from cisexact.model.model import Model

MAX_BACKUPS = 10_000_000
"""Transitions times steps, each counted once for every 1,000 bits of its values."""


def exploration(policy: object) -> Expression | None:
    """The ε of ``"greedy:ε"``, which is 0 for ``"greedy"``. None for any other policy."""
    if not isinstance(policy, str) or policy.partition(":")[0].strip().casefold() != "greedy":
        return None
    with located(shown(policy)):
        epsilon = parse_expression(policy.partition(":")[2] if ":" in policy else "0")
        if not epsilon.names and not 0 <= epsilon.evaluate({}) <= 1:
            raise InputError("ε must lie in [0, 1], as in greedy:0.1.")
    return epsilon


def as_table(model: Model, policy: Any) -> Any:
    """The policy as a table, if it has one of this module's forms; otherwise as it is."""
    if (epsilon := exploration(policy)) is not None and policy not in model.actions:
        return _greedy(model, epsilon.text)
    if isinstance(policy, str | os.PathLike) and os.fspath(policy).lower().endswith(".npy"):
        from cisexact.model.io.array_files import read_npy

        with located(os.fspath(policy)):
            return _by_state(model, read_npy(policy))
    if callable(policy):
        return {name: _row(model, _called(policy, name)) for name in _acting(model).values()}
    if hasattr(policy, "ndim") or (is_list(policy) and len(policy)):
        return list(policy) if _is_one_row(model, policy) else _by_state(model, policy)
    return policy


def _acting(model: Model) -> dict[int, Name]:
    return {state: name for state, name in enumerate(model.states) if state not in model.terminal}


def _is_one_row(model: Model, policy: Any) -> bool:
    """A flat list is one row of probabilities, or one action for each state."""
    if (
        getattr(policy, "ndim", 1) != 1
        or is_list(policy[0])
        or hasattr(policy[0], "keys")
        or getattr(policy[0], "ndim", 0)
    ):
        return False
    could_be_row = len(policy) == len(model.actions) and not any(
        isinstance(x, str) and x in model.actions for x in policy
    )
    if could_be_row and len(policy) in _row_counts(model) and all(map(is_integer, policy)):
        if sum(policy) == 1 and len(policy) > 1:
            raise InputError(f"{shown(list(policy))} may be one row, or an action for each state. Give a 2-D array.")
        return False
    return could_be_row


def _row_counts(model: Model) -> set[int]:
    """Terminal states may have a row or not."""
    numbered = [name for name in model.states if isinstance(name, int)]
    return {len(model.states), len(_acting(model)), len(numbered)} - {0}


def _by_state(model: Model, rows: Any) -> dict[Name, Any]:
    """States named 0, 1, ... take the row of that number, and others go in the model's order."""
    acting = _acting(model)
    if getattr(rows, "ndim", 1) not in (1, 2) or len(rows) not in _row_counts(model):
        raise InputError(
            f"the policy has shape {getattr(rows, 'shape', (len(rows),))}; expected ({len(model.states)}, "
            f"{len(model.actions)}), or one action for each state."
        )
    if all(name in range(len(rows)) for name in acting.values()):
        return {name: _row(model, rows[name]) for name in acting.values()}
    if len(rows) == len(acting):
        return {name: _row(model, row) for name, row in zip(acting.values(), rows, strict=True)}
    return {name: _row(model, rows[state]) for state, name in acting.items()}


def _row(model: Model, row: Any) -> Any:
    actions = model.actions
    if set(actions) == set(range(len(actions))):
        actions = tuple(range(len(actions)))
    if isinstance(row, Mapping | str):
        return row
    if is_list(row) or getattr(row, "ndim", 0) > 0:
        if len(row) != len(actions):
            raise InputError(
                f"the row {shown(list(row))} has {len(row)} entries; expected one for each of {len(actions)} actions."
            )
        return dict(zip(actions, row, strict=True))
    if row not in actions and row not in range(len(actions)):
        raise InputError(f"{shown(row)} is not one of the actions, nor the index of one.")
    return {actions[actions.index(row) if row in actions else int(row)]: 1}


def _called(policy: Any, state: Name) -> Any:
    try:
        return policy(state)
    except CisexactError:
        raise
    except Exception as error:
        raise InputError(f"the policy failed in state {state!r}: {type(error).__name__}: {error}") from error


def _greedy(model: Model, epsilon: str) -> dict[Name, dict[Name, str]]:
    """The best first action at the model's horizon gets 1 - ε, and all of the state's actions share ε."""
    table: dict[Name, dict[Name, str]] = {}
    for (_, name), values in zip(_acting(model).items(), _optimal_action_values(model), strict=True):
        best, share = max(sorted(values), key=values.__getitem__), f"({epsilon})/{len(values)}"
        table[name] = {model.actions[a]: f"1 - ({epsilon}) + {share}" if a == best else share for a in values}
    return table


def _optimal_action_values(model: Model) -> list[dict[int, Exact]]:
    """Q* at the first step, by backward induction."""
    if model.horizon is None:
        raise InputError("a greedy policy is optimal at the model's horizon, and there is none. Give one with -T.")
    acting, values, spent = _acting(model), dict.fromkeys(range(len(model.states)), ZERO), 0
    found: list[dict[int, Exact]] = []
    for t in track(range(model.horizon, 0, -1), "Finding the optimal policy", model.horizon):
        table, later = model.table(t), {state: model.discount * value for state, value in values.items()}
        found = [
            {c.action: total(one.probability * (one.reward + later[one.next]) for one in c.outcomes) for c in table[s]}
            for s in acting
        ]
        if any(isinstance(value, RationalFunction) for row in found for value in row.values()):
            raise InputError("a greedy policy needs numbers for the transitions, rewards and discount. Use --set.")
        previous, values = values, values | {s: max(row.values()) for s, row in zip(acting, found, strict=True)}
        if values == previous and not model.dynamics_depend_on_step:
            break
        cost = (10 + len(model.definition.transitions)) * (1 + max(map(bit_size, values.values())) // 1000)
        spent += cost
        if spent + cost * (t - 1) * (model.horizon - t > len(model.states)) > MAX_BACKUPS:
            raise LimitError(f"the optimal policy at T = {model.horizon:,} is too much work. Use a shorter horizon.")
    return found
