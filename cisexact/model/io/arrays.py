"""Models from NumPy arrays and ``.npz`` files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cisexact.errors import InputError
from cisexact.model.array_model import ArrayModel, Transitions, offered_actions, policy_array, read_discount, real_array
from cisexact.model.io.array_files import read_npz
from cisexact.model.io.entries import read_fields, read_horizon, read_name
from cisexact.model.messages import located, shown
from cisexact.model.model import Model
from cisexact.model.tables import Name

MAX_EXACT_TRANSITIONS = 50_000

_REQUIRED = ("transitions", "rewards", "start", "target", "behavior")
_OPTIONAL = ("terminal", "horizon", "discount", "states", "actions")


def from_arrays(
    transitions: Any,
    rewards: Any,
    start: Any,
    target: Any,
    behavior: Any,
    *,
    layout: Literal["SAS", "ASS"],
    terminal: Any = (),
    discount: object = 1,
    horizon: int | None = None,
    states: Iterable[Name] | None = None,
    actions: Iterable[Name] | None = None,
    name: str = "model",
) -> Model | ArrayModel:
    """A model from arrays. Past 50,000 non-zero transitions it is an `ArrayModel`, which has only enclosures.

    ``layout`` orders the axes of ``transitions``, and of ``rewards`` if that has three: "SAS" is (state, action, next)
    and "ASS" is (action, state, next). Other rewards and the policies are (state, action). ``start`` is a distribution
    or one index, and ``terminal`` has indices or is a mask. Rows of terminal states are ignored.
    """
    with located(name):
        kernel = _kernel(transitions, layout)
        count, width = kernel.shape[:2]
        labels = _names("states", states, count), _names("actions", actions, width)
        ends = _terminal(terminal, count)
        state, action, following = np.nonzero((kernel != 0) & ~ends[:, None, None])
        reward = _rewards(rewards, layout, kernel.shape)[state, action, following]
        columns = Transitions(state, action, following, kernel[state, action, following], reward)
        if not len(state):
            raise InputError("transitions has no non-zero entry outside the terminal states.")
        offered = offered_actions(columns, count, width)
        policies = [policy_array(*pair, offered, *labels) for pair in (("target", target), ("behavior", behavior))]
        for policy in policies:
            policy[ends] = 0
        first, steps = _start(start, count), None if horizon is None else read_horizon(horizon)
        gamma = read_discount(discount)
    model = ArrayModel(columns, first, policies[0], policies[1], ends, *labels, gamma, steps, Path(name).stem, name)
    return model if len(state) > MAX_EXACT_TRANSITIONS else _small(model)


def from_npz(path: str | os.PathLike[str]) -> Model | ArrayModel:
    with located(str(path)):
        fields = read_fields(read_npz(path), (*_REQUIRED, *_OPTIONAL), _REQUIRED)
    plain = {key: value[()] if value.ndim == 0 else value for key, value in fields.items()}
    return from_arrays(**plain, layout="SAS", name=str(path))


def _kernel(transitions: Any, layout: str) -> Any:
    if layout not in ("SAS", "ASS"):
        raise InputError(
            f'layout is {shown(layout)}; expected "SAS" (state, action, next) or "ASS" (action, state, next).'
        )
    given = real_array("transitions", transitions)
    kernel = given.swapaxes(0, 1) if layout == "ASS" and given.ndim == 3 else given
    if kernel.ndim != 3 or kernel.shape[0] != kernel.shape[2]:
        raise InputError(
            f"transitions has shape {given.shape}; expected ({', '.join(layout)}) for S states and A actions."
        )
    return kernel


def _rewards(rewards: Any, layout: str, shape: tuple[int, ...]) -> Any:
    given = real_array("rewards", rewards)
    array = given.swapaxes(0, 1) if layout == "ASS" and given.ndim == 3 else given
    if array.shape not in (shape, shape[:2]):
        raise InputError(f"rewards has shape {given.shape}; expected {shape[:2]}, or the shape of transitions.")
    return np.broadcast_to(array if array.ndim == 3 else array[..., None], shape)


def _start(start: Any, count: int) -> Any:
    if isinstance(start, int | np.integer) and 0 <= start < count:
        return (np.arange(count) == start).astype(float)
    if (array := real_array("start", start)).shape != (count,):
        raise InputError(f"start has shape {array.shape}; expected ({count},), or the index of one state.")
    return array.copy()


def _terminal(terminal: Any, count: int) -> Any:
    given = np.atleast_1d(
        list(terminal) if isinstance(terminal, set | frozenset) else () if terminal is None else terminal
    )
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


def _small(model: ArrayModel) -> Model:
    """Terminal states get a loop, which keeps every state in its place."""
    states, actions = model.states, model.actions
    rows = [(s, a, n, p, r) for s, a, n, p, r in zip(*model.transitions, strict=True)]
    rows += [(s, a, s, 1, 0) for s in np.flatnonzero(model.terminal) for a in np.flatnonzero(model.offered.any(axis=0))]
    document = {
        "name": model.name,
        "horizon": model.horizon,
        "discount": model.discount,
        "start": {states[s]: model.start[s] for s in np.flatnonzero(model.start)},
        "terminal": [states[s] for s in np.flatnonzero(model.terminal)],
        "transitions": [
            {"state": states[s], "action": actions[a], "next": states[n], "probability": p, "reward": r}
            for s, a, n, p, r in sorted(rows, key=lambda row: row[:3])
        ],
    }
    for role in ("target", "behavior"):
        policy = getattr(model, role)
        live = np.flatnonzero(~model.terminal)
        document[role] = {states[s]: {actions[a]: policy[s, a] for a in np.flatnonzero(policy[s])} for s in live}
    return Model.from_dict(document, source=model.source)
