"""A policy may be given in many forms, and each becomes a table as a model file would hold it.

The forms here are arrays, ``.npy`` files, functions of the state, one action for each state, and the optimal policy
made ε-greedy. They need only the model's names, so they serve exact models and array models alike.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from cisexact.algebra.expressions.expression import Expression, parse_expression
from cisexact.errors import CisexactError, InputError
from cisexact.model.io.entries import is_integer, is_list
from cisexact.model.parts.definition import Layout
from cisexact.model.parts.messages import located, shown
from cisexact.model.parts.tables import Name


def exploration(policy: object, layout: Layout) -> Expression | None:
    """The ε of ``"greedy:ε"``, which is 0 for ``"greedy"``. None for any other policy."""
    if not isinstance(policy, str) or policy.partition(":")[0].strip().casefold() != "greedy":
        return None
    if policy in layout.actions:
        return None
    with located(shown(policy)):
        epsilon = parse_expression(policy.partition(":")[2] if ":" in policy else "0")
        if not epsilon.names and not 0 <= epsilon.evaluate({}) <= 1:
            raise InputError("ε must lie in [0, 1], as in greedy:0.1.")
    return epsilon


def greedy_table(layout: Layout, best: Sequence[int], epsilon: Expression) -> dict[Name, dict[Name, str]]:
    """Each state's ``best`` action gets 1 - ε, and all of its actions share ε."""

    @cache
    def row(offered: tuple[int, ...], chosen: int) -> dict[Name, str]:
        share = f"({epsilon})/{len(offered)}"
        return {layout.actions[a]: f"1 - ({epsilon}) + {share}" if a == chosen else share for a in offered}

    return {name: row(layout.offered[state], best[state]) for state, name in _acting(layout).items()}


def from_file(policy: object) -> object:
    """The array in a ``.npy`` file, if the policy names one. Any other policy is left as it is."""
    if isinstance(policy, str | os.PathLike) and os.fspath(policy).lower().endswith(".npy"):
        from cisexact.model.io.array_files import read_npy

        with located(os.fspath(policy)):
            return read_npy(policy)
    return policy


def as_table(policy: Any, layout: Layout, *, by_position: bool = False) -> Any:
    """An array, a list or a function as a table or as one row. Any other policy is left as it is.

    States and actions named 0, 1, ... go by their numbers, unless ``by_position`` says that the policy comes with
    arrays in the layout's own order.
    """
    policy, row = from_file(policy), _row_reader(layout, by_position)
    if callable(policy):
        return {name: row(_called(policy, name)) for name in _acting(layout).values()}
    if not hasattr(policy, "ndim") and not (is_list(policy) and len(policy)):
        return policy
    if _is_one_row(policy, layout, by_position):
        return list(policy)
    if getattr(policy, "ndim", 1) not in (1, 2) or len(policy) not in _row_counts(layout):
        raise InputError(
            f"the policy has shape {getattr(policy, 'shape', (len(policy),))}; expected ({len(layout.states)}, "
            f"{len(layout.actions)}), or one action for each state."
        )
    places = row_places(layout, len(policy), by_position)
    return {layout.states[state]: row(policy[place]) for state, place in places.items()}


def row_places(layout: Layout, count: int, by_position: bool) -> dict[int, int]:
    """For each state that is not terminal, its place among ``count`` rows."""
    acting = _acting(layout)
    numbers = {state: name for state, name in acting.items() if isinstance(name, int) and 0 <= name < count}
    if not by_position and len(numbers) == len(acting):
        return numbers
    return dict(zip(acting, range(count) if count == len(acting) else acting, strict=True))


def column_names(layout: Layout, by_position: bool) -> tuple[Name, ...]:
    """The actions in the order of an array's columns."""
    numbers = tuple(range(len(layout.actions)))
    return numbers if not by_position and set(layout.actions) == set(numbers) else layout.actions


def _acting(layout: Layout) -> dict[int, Name]:
    return {state: name for state, name in enumerate(layout.states) if state not in layout.terminal}


def _is_one_row(policy: Any, layout: Layout, by_position: bool) -> bool:
    """A flat list is one row of probabilities, or one action for each state."""
    if getattr(policy, "ndim", 1) != 1 or len(policy) != len(layout.actions):
        return False
    if is_list(policy[0]) or hasattr(policy[0], "keys") or int(getattr(policy[0], "ndim", 0)) > 0:
        return False
    if any(isinstance(entry, str) and entry in layout.actions for entry in policy):
        return False
    if by_position:
        return len(policy) != len(layout.states) or not all(
            entry in range(len(policy)) or entry in layout.actions for entry in policy
        )
    if len(policy) in _row_counts(layout) and all(map(is_integer, policy)):
        if sum(policy) == 1 and len(policy) > 1:
            raise InputError(f"{shown(list(policy))} may be one row, or an action for each state. Give a 2-D array.")
        return False
    return True


def _row_counts(layout: Layout) -> set[int]:
    """Terminal states may have a row or not."""
    numbered = [name for name in layout.states if isinstance(name, int)]
    return {len(layout.states), len(layout.states) - len(layout.terminal), len(numbered)} - {0}


def _row_reader(layout: Layout, by_position: bool) -> Callable[[Any], object]:
    """The function that turns a state's row, in any form, into a row of a table."""
    actions = column_names(layout, by_position)
    certain = {name: {name: 1} for name in actions}
    names: dict[object, Name] = {**dict(enumerate(actions)), **{name: name for name in actions}}

    def read(row: Any) -> object:
        if isinstance(row, Mapping):
            return {names.get(key, key): entry for key, entry in row.items()}
        if isinstance(row, str):
            return certain.get(row, row)
        if is_list(row) or getattr(row, "ndim", 0) > 0:
            if len(row) != len(actions):
                raise InputError(
                    f"the row {shown(list(row))} has {len(row)} entries; expected one for each of "
                    f"{len(actions)} actions."
                )
            return dict(zip(actions, row, strict=True))
        try:
            return certain[names[row.item() if hasattr(row, "item") else row]]
        except (KeyError, TypeError):
            raise InputError(f"{shown(row)} is not one of the actions, nor the index of one.") from None

    return read


def _called(policy: Callable[[Name], object], state: Name) -> object:
    try:
        return policy(state)
    except CisexactError:
        raise
    except Exception as error:
        raise InputError(f"the policy failed in state {state!r}: {type(error).__name__}: {error}") from error
