"""Models are made from NumPy arrays, SciPy sparse matrices and ``.npz`` files.

Every form becomes columns of non-zero transitions. A large model stays in them, and a small one becomes exact: at once,
or on first use if it has many distinct floats.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, cast

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from cisexact import budget
from cisexact.algebra.numbers.array_types import Floats, Mask
from cisexact.errors import InputError, LimitError
from cisexact.model.arrays.array_model import ArrayModel, offered_actions, policy_rows, read_discount, uniform_policy
from cisexact.model.arrays.columns import Transitions, exact_array, nearest_float, real_array
from cisexact.model.arrays.deferred import DeferredDefinition, adds_up
from cisexact.model.io.array_files import read_npz
from cisexact.model.io.entries import EntryReader, is_list, read_fields, read_horizon, read_name, read_text
from cisexact.model.io.reader import read_definition
from cisexact.model.io.transitions import read_column
from cisexact.model.io.writer import table_document
from cisexact.model.loading.kernels import by_pairs, by_states, possible
from cisexact.model.model import Model, deferred_model
from cisexact.model.parts.definition import EVERY_STATE, POLICIES, Definition, ScheduleTable, order_notes
from cisexact.model.parts.messages import located, shown
from cisexact.model.parts.tables import Name
from cisexact.model.policies.forms import in_order, unpacked
from cisexact.model.policies.reading import exploration, read_policy

MAX_FLOATS_READ_AT_ONCE = 2_000
"""With more distinct probabilities, a model is made exact only when a question needs that."""

_REQUIRED = ("transitions", "rewards", "start", "target", "behavior")
_OPTIONAL = ("terminal", "horizon", "discount", "states", "actions")


def from_arrays(
    transitions: object,
    rewards: object,
    start: object,
    target: object,
    behavior: object,
    *,
    layout: Literal["SAS", "ASS"],
    terminal: object = (),
    discount: object = 1,
    horizon: int | None = None,
    states: Iterable[Name] | None = None,
    actions: Iterable[Name] | None = None,
    name: str = "model",
    s_indices: ArrayLike | None = None,
    a_indices: ArrayLike | None = None,
) -> Model | ArrayModel:
    """A model from arrays, as pymdptoolbox and QuantEcon hold them.

    Parameters
    ----------
    transitions : array, or list of SciPy sparse matrices
        The probabilities of the next state. An all-zero row is an action that the state lacks. Sparse matrices, one
        for each action, are never made dense.
    rewards : array, or list of SciPy sparse matrices
        Of shape (S,), of shape (S, A), or shaped like ``transitions``. -inf marks an action that the state lacks.
    start : int, array, dict or "uniform"
        The index of one state, or a distribution.
    target, behavior : array, or any policy that `Model.replace` takes
        An array has shape (S, A), or holds one action for each state.
    layout : {"SAS", "ASS"}
        The order of three axes: (state, action, next), or (action, state, next).
    terminal : indices or a mask
        The rows of these states are ignored.
    discount, horizon, states, actions, name
        As in a model file. States and actions are numbered from 0 unless they are named.
    s_indices, a_indices : arrays, optional
        QuantEcon's state-action pairs. ``transitions`` then has one row, and ``rewards`` one entry, for each pair.

    Returns
    -------
    Model or ArrayModel
        Past 50,000 non-zero transitions it is an `ArrayModel`, which has only enclosures.

    Examples
    --------
    >>> import cisexact as cx
    >>> model = cx.from_arrays([[[1], [1]]], [[1, 0]], 0, target=[[0.75, 0.25]], behavior="uniform", layout="SAS")
    >>> cx.variance(model, "IS", horizon=1)
    9/16
    """
    with located(name):
        if layout not in ("SAS", "ASS"):
            raise InputError(
                f'layout is {shown(layout)}; expected "SAS" (state, action, next) or "ASS" (action, state, next).'
            )
        states, actions = (None if names is None else tuple(names) for names in (states, actions))
        if s_indices is None and a_indices is None:
            axes = (states, actions, states) if layout == "SAS" else (actions, states, states)
            transitions = in_order("transitions", transitions, *axes)
            rewards = in_order("rewards", rewards, *(axes if is_list(rewards) else (states, actions)))
            columns, count, width = by_states(transitions, rewards, layout)
        else:
            columns, count, width = by_pairs(transitions, rewards, s_indices, a_indices)
        labels = _names("states", states, count), _names("actions", actions, width)
        ends = _terminal(terminal, labels[0])
        exact = possible(columns, ends, width)
        columns = Transitions(*exact[:3], real_array("transitions", exact[3]), real_array("rewards", exact[4]))
        if not len(columns.state):
            raise InputError("transitions has no non-zero entry outside the terminal states.")
        given = {"target": unpacked("target", target, *labels), "behavior": unpacked("behavior", behavior, *labels)}
        arrays = {role: policy_rows(role, given[role]) for role in POLICIES}
        offered = offered_actions(columns, count, width)
        policies = [_policy(role, arrays[role], offered, ends) for role in POLICIES]
        first, named = _start(start, labels[0])
        steps = None if horizon is None else read_horizon(horizon)
        gamma = read_discount(discount)
    model = ArrayModel(columns, first, policies[0], policies[1], ends, *labels, gamma, steps, Path(name).stem, name)
    fractions = [key for key in ("probability", "reward") if getattr(exact, key).dtype == object]
    entries, tables, greedy = EntryReader(()), {}, {}
    with located(name):
        for role in (role for role in POLICIES if arrays[role] is None):
            with located(role):
                epsilon = exploration(given[role], model.layout)
            if epsilon is None:
                tables[role] = read_policy(role, given[role], model.layout, entries, by_position=True)
            else:
                greedy[role] = given[role]  # It needs the finished model.
        is_large = len(columns.state) > budget.EXACT_TRANSITIONS
        large = _with_fractions(_with_tables(model, tables), exact, fractions) if is_large else None
    read = partial(_definition, model, exact, tables, entries.rounding)
    if not (large or greedy or fractions) and named is None and (held := _standing_for_it(model, tables)):
        return deferred_model(DeferredDefinition(held, read, entries.rounding))
    found = large or Model(read(), name)
    return found.replace(start=named, target=greedy.get("target"), behavior=greedy.get("behavior"))


def from_npz(path: str | os.PathLike[str]) -> Model | ArrayModel:
    with located(str(path)):
        arrays = {key: value[()] if value.ndim == 0 else value for key, value in read_npz(path).items()}
        fields = read_fields(arrays, (*_REQUIRED, *_OPTIONAL), _REQUIRED)
    return from_arrays(**fields, layout="SAS", name=str(path))  # type: ignore[arg-type]  # Each is checked there.


def _with_tables(model: ArrayModel, tables: Mapping[str, ScheduleTable]) -> ArrayModel:
    target, behavior = (
        model.policy_array(role, tables[role]) if role in tables else getattr(model, role) for role in POLICIES
    )
    return replace(model, target=target, behavior=behavior, tables=tables) if tables else model


def _with_fractions(model: ArrayModel, exact: Transitions, keys: list[str]) -> ArrayModel:
    """The columns that were given exactly are rounded once, and not read again as floats would be."""
    if not keys:
        return model
    entries = EntryReader(())
    read = {key: read_column(getattr(exact, key).tolist(), entries.number, lambda _: "an array") for key in keys}
    floats = {key: np.array(list(map(nearest_float, values))) for key, values in read.items()}
    columns = Transitions(*exact[:3], floats.get("probability", exact[3]), floats.get("reward", exact[4]))
    rewards = dict(enumerate(read.get("reward", ())))
    return replace(model, transitions=columns, already_read=frozenset(keys), exact_rewards=rewards)


def _standing_for_it(model: ArrayModel, tables: Mapping[str, ScheduleTable]) -> ArrayModel | None:
    """Arrays with the numbers of the exact model, if that is slow to make and will surely not be refused."""
    chances = model.transitions.probability
    if chances.dtype != np.float64 or len(np.unique(chances)) <= MAX_FLOATS_READ_AT_ONCE or EVERY_STATE in model.states:
        return None
    with suppress(InputError, LimitError):
        held = _with_tables(model, tables)
        return held if read_text(held.name) == held.name and adds_up(held) else None
    return None


def _policy(role: str, array: Floats | None, offered: Mask, ends: Mask) -> Floats:
    """A copy of the array. A policy of another form is read later, and a uniform one holds its place."""
    if array is None:
        array = uniform_policy(offered)
    if array.shape != offered.shape:
        raise InputError(f"{role} has shape {array.shape}; expected {offered.shape}, or one action for each state.")
    copy: Floats = array.copy()
    copy[ends] = 0
    return copy


def _start(start: object, states: tuple[Name, ...]) -> tuple[Floats, object]:
    """The floats, and None. A start that has names or fractions is read later, and the first state holds its place."""
    count, is_named = len(states), isinstance(start, str | Mapping)
    if is_named or (isinstance(start, int | np.integer) and 0 <= start < count):
        return np.eye(1, count, 0 if is_named else int(cast(int, start))).ravel(), start if is_named else None
    if (array := exact_array("start", in_order("start", start, states))).shape != (count,):
        raise InputError(f"start has shape {array.shape}; expected ({count},), or the index of one state.")
    return _start(_row(states, array), states) if array.dtype == object else (array.copy(), None)


def _terminal(terminal: object, states: tuple[Name, ...]) -> Mask:
    terminal, count = in_order("terminal", terminal, states), len(states)
    listed = list(terminal) if isinstance(terminal, set | frozenset) else () if terminal is None else terminal
    given = np.atleast_1d(np.asarray(listed))
    if given.dtype == bool and given.shape == (count,):
        return given.copy()
    indices = given.dtype.kind in "iuf" and given.ndim == 1 and np.isin(given, np.arange(count)).all()
    if not indices or len(set(given.tolist())) < len(given):
        raise InputError(
            f"terminal is {shown(given.tolist())}; expected distinct indices below {count}, or a boolean mask."
        )
    return np.isin(np.arange(count), given)


def _names(kind: str, names: Iterable[Name] | None, count: int) -> tuple[Name, ...]:
    found = tuple(range(count)) if names is None else tuple(read_name(name, f"one of the {kind}") for name in names)
    if len(found) != count or len(set(map(str, found))) != count:
        raise InputError(f"{kind} has {len(set(map(str, found)))} distinct names in {len(found)}; expected {count}.")
    return found


def _definition(
    model: ArrayModel, columns: Transitions, tables: Mapping[str, ScheduleTable], rounding: fmpq
) -> Definition:
    """Terminal states get a loop, which keeps every state in its place."""
    states, actions = model.states, model.actions
    rows = list(zip(*(column.tolist() for column in columns[:3]), *map(_entries, columns[3:]), strict=True))
    ends, used = sorted(model.layout.terminal), np.flatnonzero(model.offered.any(axis=0)).tolist()
    if ends:
        rows = sorted(rows + [(s, a, s, 1, 0) for s in ends for a in used], key=lambda row: row[:3])
    document: dict[str, object] = {
        "name": model.name,
        "horizon": model.horizon,
        "discount": model.discount,
        "start": _row(states, model.start),
        "terminal": [states[s] for s in ends],
        "transitions": [
            {"state": states[s], "action": actions[a], "next": states[n], "probability": p, "reward": r}
            for s, a, n, p, r in rows
        ],
    }
    for role in POLICIES:
        if role in tables:
            document[role] = table_document(tables[role], model.layout)
        else:
            document[role] = {
                states[s]: _row(actions, getattr(model, role)[s]) for s in np.flatnonzero(~model.terminal)
            }
    with located(model.source):
        found = read_definition(document, rounding)
    order = tuple(actions[action] for action in used)
    if order == found.layout.actions:
        return found
    return replace(found, layout=replace(found.layout, columns=order), remarks=order_notes(found.layout.actions))


def _entries(values: Floats) -> list[object]:
    """A float32 keeps its type, which sets how it is read."""
    return list(values) if values.dtype == np.float32 else list(values.tolist())


def _row(names: tuple[Name, ...], values: Floats) -> dict[Name, object]:
    return {name: value for name, value in zip(names, _entries(values), strict=True) if value}
