"""A model too large for a Python object per transition. It stays in arrays, and has only certified enclosures.

Its numbers are what the same floats would be in a small model: each is read as a fraction, and each row is rescaled.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import fsum
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from cisexact.algebra.numbers.decimals import DOUBLE, SINGLE
from cisexact.algebra.numbers.exact import to_python
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.model.io.array_files import read_npy
from cisexact.model.io.entries import EntryReader, read_horizon, read_named
from cisexact.model.io.reader import start_law
from cisexact.model.messages import clipped, located, shown
from cisexact.model.tables import Name, PolicyRole
from cisexact.progress import track

RELATIVE_ERROR = 5 * 2.0**-53
"""Of each of `Numbers`: one rounding to read it, two in its row's sum, and one to divide."""

_RANGE = 1e40  # Products of six such numbers neither overflow nor underflow.


class Transitions(NamedTuple):
    """Columns with one entry for each non-zero transition out of a state that is not terminal, in order."""

    state: Any
    action: Any
    next: Any
    probability: Any
    reward: Any


class Numbers(NamedTuple):
    """The model's numbers as float64. ``rounding`` is about the largest change made in reading them."""

    probability: Any
    reward: Any
    start: Any
    target: Any
    behavior: Any
    rounding: fmpq


@dataclass(frozen=True, repr=False, eq=False)
class ArrayModel:
    """Get one from `from_arrays` or `load`. ``terminal`` is a mask, and the policies are (state, action) arrays."""

    transitions: Transitions
    start: Any
    target: Any
    behavior: Any
    terminal: Any
    states: tuple[Name, ...]
    actions: tuple[Name, ...]
    discount: fmpq
    horizon: int | None
    name: str
    source: str = field(default="model")

    def __post_init__(self) -> None:
        for array in (*self.transitions, self.start, self.target, self.behavior, self.terminal):
            array.flags.writeable = False
        with located(self.source):
            self._check()

    @property
    def free_parameters(self) -> tuple[str, ...]:
        return ()

    def resolve_horizon(self, horizon: int | None = None) -> int:
        with located(self.source):
            if horizon is None and self.horizon is None:
                raise InputError("there is no horizon. Give one with -T (horizon= in Python).")
            return read_horizon(self.horizon if horizon is None else horizon)

    def replace(
        self,
        *,
        horizon: object = None,
        discount: object = None,
        target: object = None,
        behavior: object = None,
        start: object = None,
    ) -> ArrayModel:
        """A policy is ``"uniform"``, one row, an array, a ``.npy`` file, one action for each state, or a function."""
        changes: dict[str, Any] = {}
        with located(self.source):
            if horizon is not None:
                changes["horizon"] = read_horizon(horizon)
            if discount is not None:
                changes["discount"] = read_discount(discount)
            if start is not None:
                with located("start"):
                    changes["start"] = self._start(start)
            for role, policy in (("target", target), ("behavior", behavior)):
                if policy is not None:
                    changes[role] = policy_array(role, policy, self.offered, self.states, self.actions)
        return replace(self, **changes) if changes else self

    def too_large(self) -> LimitError:
        return LimitError(
            f"{self.source} has {len(self.transitions.state):,} transitions, too many for exact arithmetic. "
            'Use the variance command with --arithmetic interval (arithmetic="interval" in Python).'
        )

    @cached_property
    def offered(self) -> Any:
        return offered_actions(self.transitions, len(self.states), len(self.actions))

    @cached_property
    def parallel(self) -> int:
        """The most transitions that lead from one state to one next state."""
        pairs = self.transitions.state * len(self.states) + self.transitions.next
        return int(np.unique(pairs, return_counts=True)[1].max())

    @cached_property
    def numbers(self) -> Numbers:
        columns, actions = self.transitions, len(self.actions)
        probability, first = _rescaled(columns.probability, columns.state * actions + columns.action)
        reward, second = _as_read(columns.reward)
        start, third = _rescaled(self.start, np.zeros(len(self.start)))
        rows = np.arange(self.target.size) // actions
        (target, fourth), (behavior, fifth) = (_rescaled(p.ravel(), rows) for p in (self.target, self.behavior))
        rounding = fmpq(*max(first, second, third, fourth, fifth).as_integer_ratio())
        return Numbers(probability, reward, start, target.reshape(-1, actions), behavior.reshape(-1, actions), rounding)

    def reachable(self, policies: tuple[PolicyRole, ...], horizon: int) -> Any:
        """A mask of the states acted in by the horizon, through actions that all of ``policies`` take."""
        columns = self.transitions
        taken = np.logical_and.reduce([getattr(self, role)[columns.state, columns.action] > 0 for role in policies])
        seen = self.start > 0
        for _ in range(horizon - 1):
            following = columns.next[taken & seen[columns.state]]
            if seen[following].all():
                break
            seen[following] = True
        return seen & ~self.terminal

    def place(self, state: int, action: int | None = None) -> str:
        return f"state {self.states[state]!r}" + ("" if action is None else f", action {self.actions[action]!r}")

    def __repr__(self) -> str:
        size = f"{len(self.states)} states, {len(self.actions)} actions, {len(self.transitions.state):,} transitions"
        return f"<ArrayModel {self.name!r}: {size}, horizon {self.horizon}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def _start(self, start: object) -> Any:
        law = start_law(start, self.states, set(np.flatnonzero(self.terminal).tolist()))
        index, array = {str(name): state for state, name in enumerate(self.states)}, np.zeros(len(self.states))
        for name, chance in read_named(law if isinstance(law, Mapping) else {law: 1}, "a state").items():
            if name not in index:
                raise InputError(f"unknown state {shown(name)}. {suggestion(name, index)}")
            array[index[name]] = _float_of("start", EntryReader(()).number(chance))
        return array

    def _check(self) -> None:
        columns, live = self.transitions, ~self.terminal
        for name, values in (("transitions", columns.probability), ("rewards", columns.reward)):
            for i in np.flatnonzero(~np.isfinite(values) | ((values < 0) & (name == "transitions")))[:1]:
                place = self.place(columns.state[i], columns.action[i])
                raise InputError(f"{name}, {place}: {values[i]} is not allowed. Give finite numbers and probabilities.")
        sums = np.zeros(self.offered.shape)
        np.add.at(sums, (columns.state, columns.action), columns.probability.astype(float))
        for state, action in np.argwhere(self.offered & _is_off(sums, columns.probability))[:1]:
            raise InputError(
                f"transitions, {self.place(state, action)}: the probabilities add up to {sums[state, action]:.15g}, "
                "not 1. Check the row, and that the layout is the one stated."
            )
        if not (self.start >= 0).all() or _is_off(self.start.sum(dtype=float), self.start):
            raise InputError(
                f"start: it adds up to {self.start.sum():.15g} or has a negative entry. Give a distribution."
            )
        for role in ("target", "behavior"):
            policy = getattr(self, role)
            sums = policy.sum(axis=1, dtype=float)
            for state in np.flatnonzero(live & (~(policy >= 0).all(axis=1) | _is_off(sums, policy)))[:1]:
                raise InputError(
                    f"{role}, {self.place(state)}: the row {shown(policy[state].tolist())} adds up to "
                    f"{sums[state]:.15g}. Give probabilities that add up to 1, or list the state as terminal."
                )
            for state, action in np.argwhere(live[:, None] & (policy > 0) & ~self.offered)[:1]:
                raise InputError(
                    f"transitions, {self.place(state, action)}: the probabilities add up to 0, yet the {role} takes "
                    "that action. Give it a row, or list the state as terminal."
                )


def offered_actions(transitions: Transitions, states: int, actions: int) -> Any:
    offered = np.zeros((states, actions), dtype=bool)
    offered[transitions.state, transitions.action] = True
    return offered


def read_discount(value: object) -> fmpq:
    with located("discount"):
        if not 0 <= (discount := EntryReader(()).number(value)) <= 1:
            raise InputError(f"{discount} is outside [0, 1]. Choose one inside, such as 0.9.")
    return discount


def real_array(name: str, value: Any) -> Any:
    """Floats keep their width, since that sets how they are read."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its entries are of type {array.dtype}")
        return array if array.dtype in (np.float32, np.float64) else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of real numbers: {error}.") from None


def policy_array(role: str, policy: Any, offered: Any, states: tuple[Name, ...], actions: tuple[Name, ...]) -> Any:
    """A policy in any of its forms as a (state, action) array."""
    if isinstance(policy, os.PathLike) or (isinstance(policy, str) and policy.lower().endswith(".npy")):
        with located(str(policy)):
            policy = read_npy(policy)
    if isinstance(policy, str) and policy.strip().lower() == "uniform":
        return offered / np.maximum(offered.sum(axis=1, keepdims=True), 1)
    if isinstance(policy, str):
        if len(row := policy.split(",")) != len(actions):
            raise InputError(
                f"{role}: {shown(policy)} is not uniform, a .npy file, or a row of {len(actions)} numbers."
            )
        return np.tile([_float_of(role, EntryReader(()).number(entry)) for entry in row], (len(states), 1))
    if callable(policy):
        live = offered.any(axis=1)
        policy = [
            _row(policy(state), actions) if acts else [0] * len(actions)
            for state, acts in zip(states, live, strict=True)
        ]
    if np.ndim(policy) == 1 and len(policy) == len(states):
        policy = [_row(action, actions) for action in np.asarray(policy).tolist()]
    array = real_array(role, policy)
    if array.shape != offered.shape:
        raise InputError(f"{role} has shape {array.shape}; expected {offered.shape}, or one action for each state.")
    return array.copy()


def _float_of(role: str, value: fmpq) -> float:
    """Arrays hold floats, so an exact entry must be one that its float reads back as."""
    if not 0 <= value <= 1 or EntryReader(()).number(near := float(to_python(value))) != value:
        raise InputError(
            f"{role}: {clipped(value)} is not a probability that floats keep. Use up to 12 decimal digits."
        )
    return near


def _row(value: Any, actions: tuple[Name, ...]) -> Any:
    if isinstance(value, Mapping):
        return sum(chance * np.array(_row(action, actions)) for action, chance in value.items())
    if np.ndim(value):
        return value
    if value not in actions and value not in range(len(actions)):
        raise InputError(f"{shown(value)} is not one of the actions, nor the index of one.")
    return [float(i == (actions.index(value) if value in actions else value)) for i in range(len(actions))]


def _is_off(sums: Any, values: Any) -> Any:
    tolerance = (SINGLE if values.dtype == np.float32 else DOUBLE).row_tolerance
    return ~(abs(sums - 1) <= float(tolerance))


def _as_read(values: Any) -> tuple[Any, float]:
    """Each distinct float is read once."""
    distinct, places = np.unique(values, return_inverse=True)
    read = np.array([float(to_python(EntryReader(()).number(x))) for x in track(distinct, "Reading", len(distinct))])
    if ((read != 0) & ((abs(read) > _RANGE) | (abs(read) < 1 / _RANGE))).any():
        raise LimitError(f"a large model's numbers must be 0, or between {1 / _RANGE:g} and {_RANGE:g} in size.")
    return read[places], float(abs(read - distinct).max())


def _rescaled(values: Any, rows: Any) -> tuple[Any, float]:
    """``rows`` numbers each entry's row, and does not fall."""
    read, _ = _as_read(values)
    pieces = np.split(read, np.flatnonzero(np.diff(rows)) + 1)
    rescaled = np.concatenate([piece / (fsum(piece.tolist()) or 1) for piece in pieces])
    return rescaled, float(abs(rescaled - values).max())
