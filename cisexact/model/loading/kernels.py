"""Transition probabilities and rewards, dense or sparse, are turned into columns of non-zero transitions.

A sparse matrix is read through its stored entries alone, so the memory needed follows their number.
"""

from typing import NamedTuple

import numpy as np

from cisexact.algebra.numbers.array_types import Floats, Indices, Mask
from cisexact.errors import InputError
from cisexact.model.arrays.columns import Transitions, exact_array
from cisexact.model.io.entries import is_list


class _Sparse(NamedTuple):
    """An array's non-zero ``values``, at rising ``places`` in the flattened array."""

    shape: tuple[int, ...]
    places: Indices
    values: Floats


def by_states(transitions: object, rewards: object, layout: str) -> tuple[Transitions, int, int]:
    """The columns, and the numbers of states and of actions."""
    given = _read("transitions", transitions)
    kernel = _state_first(given, layout)
    if len(kernel.shape) != 3 or kernel.shape[0] != kernel.shape[2]:
        hint = ' One sparse matrix for each action is the layout "ASS".' if isinstance(given, _Sparse) else ""
        raise InputError(
            f"transitions has shape {given.shape}; expected ({', '.join(layout)}) for S states and A actions.{hint}"
        )
    given = _read("rewards", rewards)
    paid, shape = _state_first(given, layout), kernel.shape
    if paid.shape not in (shape, shape[:2], shape[:1]):
        raise InputError(
            f"rewards has shape {given.shape}; expected {shape[:1]}, {shape[:2]}, or the shape of transitions."
        )
    (state, action, following), probability = _non_zero(kernel)
    reward = _at(paid, (state, action, following)[: len(paid.shape)])
    return Transitions(state, action, following, probability, reward), shape[0], shape[1]


def by_pairs(
    transitions: object, rewards: object, s_indices: object, a_indices: object
) -> tuple[Transitions, int, int]:
    """`by_states` for one row, and one reward, for each pair of a state and an action."""
    kernel, paid = _read("transitions", transitions), exact_array("rewards", rewards)
    states, actions = np.asarray(s_indices), np.asarray(a_indices)
    if len(kernel.shape) != 2 or not kernel.shape[0] or {paid.shape, states.shape, actions.shape} != {kernel.shape[:1]}:
        raise InputError(
            f"transitions, rewards, s_indices and a_indices have shapes {kernel.shape}, {paid.shape}, {states.shape} "
            f"and {actions.shape}; expected (L, S), and (L,) three times, for L pairs."
        )
    pairs, count = kernel.shape
    whole = states.dtype.kind in "iu" and actions.dtype.kind in "iu"
    if not whole or min(states.min(), actions.min()) < 0 or states.max() >= count or actions.max() >= max(pairs, 10**4):
        raise InputError(
            f"s_indices must hold integers from 0 to {count - 1}, and a_indices number the actions from 0."
        )
    states, actions, width = states.astype(np.intp), actions.astype(np.intp), int(actions.max()) + 1
    if len(np.unique(states * width + actions)) < pairs:
        raise InputError("s_indices and a_indices name one pair twice. Keep one row for each state and action.")
    (pair, following), probability = _non_zero(kernel)
    columns = Transitions(states[pair], actions[pair], following, probability, paid[pair])
    return selected(columns, np.lexsort((columns.action, columns.state))), count, width


def possible(columns: Transitions, terminal: Mask, actions: int) -> Transitions:
    """Without the rows of terminal states, and of actions whose every reward is -inf."""
    pairs = columns.state * actions + columns.action
    paid = np.bincount(pairs, columns.reward != -np.inf) > 0
    return selected(columns, paid[pairs] & ~terminal[columns.state])


def selected(columns: Transitions, rows: Mask | Indices) -> Transitions:
    return Transitions._make(column[rows] for column in columns)


def _read(name: str, given: object) -> Floats | _Sparse:
    if hasattr(given, "tocoo"):
        matrix = given.tocoo(copy=True)
        matrix.sum_duplicates()
        coordinates = (matrix.row, matrix.col) if matrix.ndim == 2 else matrix.coords
        return _sparse(matrix.shape, coordinates, exact_array(name, matrix.data))
    if isinstance(given, np.ndarray) and given.dtype == object and given.ndim == 1:
        given = list(given)
    if not is_list(given) or not any(hasattr(part, "tocoo") for part in given):
        return exact_array(name, given)
    parts = [_read(name, part) for part in given]
    if len(shapes := {part.shape for part in parts}) > 1:
        raise InputError(f"{name} has matrices of shapes {', '.join(map(str, sorted(shapes)))}. Give them one shape.")
    coordinates, values = zip(*map(_non_zero, parts), strict=True)
    first = np.repeat(np.arange(len(parts)), [len(part) for part in values])
    rest = map(np.concatenate, zip(*coordinates, strict=True))
    return _sparse((len(parts), *parts[0].shape), (first, *rest), np.concatenate(values))


def _sparse(shape: tuple[int, ...], coordinates: tuple[Indices, ...], values: Floats) -> _Sparse:
    places = np.atleast_1d(np.ravel_multi_index(coordinates, shape))
    order = np.argsort(places)
    order = order[values[order] != 0]
    return _Sparse(shape, places[order], values[order])


def _state_first(array: Floats | _Sparse, layout: str) -> Floats | _Sparse:
    if layout == "SAS" or len(array.shape) != 3:
        return array
    if not isinstance(array, _Sparse):
        return array.swapaxes(0, 1)
    (action, state, following), values = _non_zero(array)
    return _sparse((array.shape[1], array.shape[0], array.shape[2]), (state, action, following), values)


def _non_zero(array: Floats | _Sparse) -> tuple[tuple[Indices, ...], Floats]:
    if isinstance(array, _Sparse):
        return np.unravel_index(array.places, array.shape), array.values
    return (coordinates := np.nonzero(array)), array[coordinates]


def _at(array: Floats | _Sparse, coordinates: tuple[Indices, ...]) -> Floats:
    if not isinstance(array, _Sparse):
        return array[coordinates]
    wanted = np.atleast_1d(np.ravel_multi_index(coordinates, array.shape))
    stored, found = np.isin(wanted, array.places), np.zeros(len(wanted), array.values.dtype)
    found[stored] = array.values[np.searchsorted(array.places, wanted[stored])]
    return found
