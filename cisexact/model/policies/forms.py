"""A policy may be given in many forms, and each becomes a table as a model file would hold it.

The forms here are arrays, ``.npy`` files, pandas objects, functions of the state, and one action for each state. They
need only the model's names, so they serve exact models and array models alike.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, cast

from cisexact.errors import CisexactError, InputError
from cisexact.model.io.entries import is_integer, is_list
from cisexact.model.parts.definition import EVERY_STATE, Layout
from cisexact.model.parts.messages import located, shown
from cisexact.model.parts.tables import Name

_DIGITS = re.compile(r"0|[1-9][0-9]{0,17}")


def unpacked(role: str, policy: object, states: Sequence[Name], actions: Sequence[Name]) -> object:
    """What a ``.npy`` file or a pandas object holds, in one of the other forms. Any other policy is left as it is."""
    if isinstance(policy, str | os.PathLike) and os.fspath(policy).lower().endswith(".npy"):
        from cisexact.model.io.array_files import read_npy

        with located(role), located(os.fspath(policy)):
            return read_npy(policy)
    with located(role):
        return _from_pandas(policy, states, actions) if hasattr(policy, "iloc") else policy


def in_order(name: str, given: Any, *axes: Sequence[Name] | None) -> object:
    """A pandas object, or a list of frames, with each axis that holds just these names put in their order.

    None stands for the names 0, 1, ... Anything else is left as it is.
    """
    if is_list(given) and len(axes) == 3 and given and hasattr(given[0], "iloc"):
        return [in_order(name, part, *axes[1:]) for part in given]
    if not hasattr(given, "iloc"):
        return given
    for axis, (index, names, others) in enumerate(zip(given.axes, axes, axes[1::-1], strict=False)):
        labels = list(map(_number, index))
        places = {label: place for place, label in enumerate(labels)}
        wanted = list(range(len(labels)) if names is None else map(_number, names))
        if labels == list(range(len(labels))):
            continue
        if len(labels) == len(wanted) and places.keys() == {*wanted}:
            given = given.take([places[label] for label in wanted], axis=axis)
        elif given.ndim == 2 and others and places.keys() == {*map(_number, others)}:
            raise InputError(f"{name}: the labels {shown(labels)} are those of the other axis. Transpose the frame.")
    return given


def as_table(policy: object, layout: Layout, *, by_position: bool = False) -> object:
    """An array, a list or a function as a table or as one row. Any other policy is left as it is.

    States and actions named 0, 1, ... go by their numbers, unless ``by_position`` says that the policy comes with
    arrays in the layout's own order.
    """
    row = _row_reader(layout, by_position)
    if callable(policy):
        return {name: row(_called(policy, name)) for name in acting(layout).values()}
    if not (rows := _as_list(policy)) and not hasattr(policy, "ndim"):
        return policy
    depth = getattr(policy, "ndim", 1)
    if depth == 1 and _is_one_row(rows, layout, by_position):
        return rows
    if depth not in (1, 2) or len(rows) not in _row_counts(layout):
        raise InputError(
            f"the policy has shape {getattr(policy, 'shape', (len(rows),))}; expected ({len(layout.states)}, "
            f"{len(layout.actions)}), or one action for each state."
        )
    return {
        layout.states[state]: row(rows[place]) for state, place in row_places(layout, len(rows), by_position).items()
    }


def row_places(layout: Layout, count: int, by_position: bool) -> dict[int, int]:
    """For each state that is not terminal, its place among ``count`` rows."""
    live = acting(layout)
    if not by_position and (0 in layout.states or "0" in layout.states):  # Names from 1 on do not number the rows.
        numbers = list(map(_number, layout.states))
        places = {state: place for state in live if isinstance(place := numbers[state], int) and 0 <= place < count}
        if len(places) == len(live):
            return places
        if count == len(live) and {*numbers} == {*range(len(numbers))}:
            return {state: place for place, state in enumerate(sorted(live, key=lambda s: int(live[s])))}
    if count != len(live) and max(live, default=0) >= count:
        raise InputError(f"the policy has {count} rows; expected one for each of {len(layout.states)} states.")
    return dict(zip(live, range(count) if count == len(live) else live, strict=True))


def column_names(layout: Layout, by_position: bool) -> tuple[Name, ...]:
    """The actions in the order of an array's columns."""
    if not by_position and {*map(_number, layout.actions)} == {*range(len(layout.actions))}:
        return tuple(sorted(layout.actions, key=int))
    return layout.columns or layout.actions


def acting(layout: Layout) -> dict[int, Name]:
    """The states that are not terminal, with their names."""
    return {state: name for state, name in enumerate(layout.states) if state not in layout.terminal}


def _as_list(value: object) -> list[object]:
    """The items of a list or an array, and none for anything else."""
    if not is_list(value) and not getattr(value, "ndim", 0):
        return []
    items = cast(Sequence[object], value)
    return [items[place] for place in range(len(items))]


def _number(name: object) -> object:
    """The integer 7 and the text "7" are one name."""
    return int(name) if isinstance(name, str) and name.isdigit() and _DIGITS.fullmatch(name) else name


def _from_pandas(policy: Any, states: Sequence[Name], actions: Sequence[Name]) -> object:
    """An axis whose labels are the model's names goes by them, and any other by its order."""
    labels, rows, numbers = list(map(_number, policy.index)), policy.to_numpy(), list(map(_number, actions))
    if policy.ndim == 1 and {*labels} <= {*numbers}:
        is_row = not {*labels} <= {*map(_number, states)}
        if is_row and isinstance(row := _pandas_row(policy, actions), dict):
            return {EVERY_STATE: row}
        if labels == list(range(len(actions))) != numbers and not all(map(is_integer, rows)):
            return lambda _: rows  # A state's row goes by the actions' numbers, and a flat list does not.
        if is_row:
            return rows
    if policy.ndim == 2 and (columns := _as_names(policy.columns, actions, states)):
        rows = [dict(zip(columns, row, strict=True)) for row in rows]
    if not (names := _as_names(labels, states, actions)):
        return rows
    if policy.ndim == 1 and {*labels} <= {*numbers}:
        raise InputError(f"the labels {shown(labels)} may be states or actions. Give a dict.")
    return dict(zip(names, rows, strict=True)).__getitem__


def _pandas_row(row: Any, actions: Sequence[Name]) -> object:
    names, entries = _as_names(row.index, actions, ()), row.to_numpy()
    return dict(zip(names, entries, strict=True)) if names else entries


def _as_names(given: Iterable[object], names: Sequence[Name], others: Sequence[Name]) -> list[Name]:
    """No names for labels that only count, or that mean nothing to the model. ``others`` name its other axis."""
    labels, known = list(map(_number, given)), {_number(name): name for name in names}
    places = range(len(labels))
    if labels == list(places):
        return []
    if len({*labels}.intersection(known)) == len(labels):
        return [known[label] for label in labels]
    counted = all(is_integer(a) and is_integer(b) and int(b) == int(a) + 1 for a, b in pairwise(labels))
    if (counted and is_integer(labels[0])) or {*labels}.isdisjoint((*known, *map(_number, others), *places)):
        return []
    raise InputError(
        f"the labels {shown(labels)} are not distinct names among {shown(list(names))}. "
        "Label the rows by state and the columns by action, or give its to_numpy()."
    )


def _is_one_row(policy: list[object], layout: Layout, by_position: bool) -> bool:
    """A flat list is one row of probabilities, or one action for each state."""
    if len(policy) != len(layout.actions):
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
        if sum(int(entry) for entry in policy if is_integer(entry)) == 1 and len(policy) > 1:
            raise InputError(f"{shown(policy)} may be one row, or an action for each state. Give a 2-D array.")
        return False
    return True


def _row_counts(layout: Layout) -> set[int]:
    """Terminal states may have a row or not."""
    numbered = [name for name in layout.states if isinstance(_number(name), int)]
    return {len(layout.states), len(layout.states) - len(layout.terminal), len(numbered)} - {0}


def _row_reader(layout: Layout, by_position: bool) -> Callable[[object], object]:
    """The function that turns a state's row, in any form, into a row of a table."""
    actions = column_names(layout, by_position)
    certain: dict[object, object] = {name: {name: 1} for name in actions}
    names: dict[object, Name] = {**dict(enumerate(actions)), **{name: name for name in actions}}
    # Of actions named 1 and 2, 0 can only be an index. Beside it, 1 may be the first action or the second.
    telling: dict[object, bool] = {key: key in certain for key, name in enumerate(actions) if key != name}
    seen: dict[bool, object] = {}

    def action(key: object) -> object:
        if key in telling and seen.setdefault(telling[key], key) is key and len(seen) == 2:
            raise InputError(
                f"{seen[True]} names one of the actions {shown(list(actions))}, and {seen[False]} is only an index. "
                "Give each action by its name."
            )
        return names.get(key, key)

    def read(row: object) -> object:
        if isinstance(row, Mapping):
            return {action(key): entry for key, entry in row.items()}
        if hasattr(row, "iloc"):
            return read(_pandas_row(row, layout.actions))
        if isinstance(row, str):
            return certain.get(row, row)
        if is_list(row) or getattr(row, "ndim", 0) > 0:
            if len(row := _as_list(row)) != len(actions):
                raise InputError(
                    f"the row {shown(row)} has {len(row)} entries; expected one for each of {len(actions)} actions."
                )
            return dict(zip(actions, row, strict=True))
        try:
            return certain[action(row.item() if hasattr(row, "item") else row)]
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
