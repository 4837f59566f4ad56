"""A model too large for a Python object per transition. It stays in arrays, and has only certified enclosures.

Its numbers are what the same floats would be in a small model: each is read as a fraction, and each row is rescaled.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar

import numpy as np
from flint import fmpq

from cisexact.algebra.numbers.exact import total
from cisexact.caching import cached_property
from cisexact.errors import InputError, LimitError
from cisexact.model.arrays.columns import (
    RELATIVE_ERROR,
    Floats,
    Indices,
    Mask,
    Numbers,
    Transitions,
    as_read,
    in_range,
    is_off,
    nearest_float,
    real_array,
    rescaled,
)
from cisexact.model.io.entries import EntryReader, is_list, number, read_horizon, read_text
from cisexact.model.io.policies import TableReader
from cisexact.model.io.reader import read_start
from cisexact.model.parts.definition import POLICIES, Layout, Note, Parameter, Row, Table, TableName
from cisexact.model.parts.messages import clipped, located, shown
from cisexact.model.parts.tables import Name, PolicyRole
from cisexact.model.policies.forms import as_table, column_names, exploration, from_file, greedy_table, row_places
from cisexact.model.policies.optimal import best_array_actions

__all__ = ["RELATIVE_ERROR", "ArrayModel", "Transitions", "offered_actions", "policy_rows", "read_discount"]

_CONSTANT = "a large model's policy cannot change with the step. Give one row of numbers for each state."


@dataclass(frozen=True, repr=False, eq=False)
class ArrayModel:
    """An MDP and two policies held in arrays. `from_arrays`, `from_table` and `load` give one past 50,000 transitions.

    Attributes
    ----------
    transitions : Transitions
        The columns ``state``, ``action``, ``next``, ``probability`` and ``reward``.
    start, terminal : numpy.ndarray
        A distribution over the states, and a mask of them.
    target, behavior : numpy.ndarray
        Probabilities by state and action.
    already_read : frozenset of str
        The parts whose floats were rounded from exact numbers, and so are not read as fractions again.

    Examples
    --------
    >>> import cisexact as cx
    >>> import numpy as np
    >>> cx.from_arrays(np.full((250, 1, 250), 0.004), np.ones(250), 0, "uniform", "uniform", layout="SAS", horizon=9)
    <ArrayModel 'model': 250 states, 1 actions, 62,500 transitions, horizon 9>
    """

    transitions: Transitions
    start: Floats
    target: Floats
    behavior: Floats
    terminal: Mask
    states: tuple[Name, ...]
    actions: tuple[Name, ...]
    discount: fmpq
    horizon: int | None
    name: str
    source: str = field(default="model")
    already_read: frozenset[str] = frozenset()
    remarks: tuple[Note, ...] = ()

    parameters: ClassVar[tuple[Parameter, ...]] = ()
    free_parameters: ClassVar[tuple[str, ...]] = ()
    depends_on_step: ClassVar[bool] = False
    dynamics_depend_on_step: ClassVar[bool] = False
    probabilities_depend_on_step: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for array in (*self.transitions, self.start, self.target, self.behavior, self.terminal):
            array.flags.writeable = False
        with located(self.source):
            self._check()

    @property
    def notes(self) -> tuple[str, ...]:
        """What was supplied or left out when the model was read."""
        return tuple(note.text for note in self.remarks)

    def has_table(self, name: TableName) -> bool:
        return False

    def validity(self, horizon: int | None = None, *, strict_target: bool = False) -> tuple[str, ...]:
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
        name: str | None = None,
        start: object = None,
    ) -> ArrayModel:
        """The model with other parts, in the forms that `Model.replace` takes. None leaves a part as it is.

        A policy may not hold parameters or change with the step.
        """
        if (target is not None or behavior is not None) and (horizon is not None or discount is not None):
            rest = self.replace(horizon=horizon, discount=discount)  # A greedy policy depends on these.
            return rest.replace(target=target, behavior=behavior, name=name, start=start)
        changes: dict[str, Any] = {}
        read = set(self.already_read)
        with located(self.source):
            if horizon is not None:
                changes["horizon"] = read_horizon(horizon)
            if discount is not None:
                changes["discount"] = read_discount(discount)
            if name is not None:
                changes["name"] = read_text(name)
            if start is not None:
                with located("start"):
                    changes["start"] = _floats(read_start(start, self.layout, EntryReader(())), len(self.states))
                changes["remarks"] = tuple(note for note in self.remarks if note.about != "start")
                read.add("start")
            for role, policy in zip(POLICIES, (target, behavior), strict=True):
                if policy is not None:
                    changes[role], is_read = self._policy(role, from_file(policy))
                    (read.add if is_read else read.discard)(role)
        return replace(self, **changes, already_read=frozenset(read)) if changes else self

    def too_large(self) -> LimitError:
        return LimitError(
            f"{self.source} has {len(self.transitions.state):,} transitions, too many for exact arithmetic. "
            "Use a smaller model."
        )

    @cached_property
    def offered(self) -> Mask:
        """Which actions each state has."""
        return offered_actions(self.transitions, len(self.states), len(self.actions))

    @cached_property
    def layout(self) -> Layout:
        offered = [tuple(action for action, has in enumerate(row) if has) for row in self.offered.tolist()]
        return Layout(self.states, self.actions, frozenset(np.flatnonzero(self.terminal).tolist()), tuple(offered))

    @cached_property
    def parallel(self) -> int:
        """The most transitions that lead from one state to one next state."""
        pairs = self.transitions.state * len(self.states) + self.transitions.next
        return int(np.unique(pairs, return_counts=True)[1].max())

    @cached_property
    def numbers(self) -> Numbers:
        """Floats for the model's exact numbers, each within `RELATIVE_ERROR` of its own."""
        columns, actions = self.transitions, len(self.actions)
        by_state = np.arange(self.target.size) // actions
        parts: list[tuple[str, Floats, Indices | None]] = [
            ("probability", columns.probability, columns.state * actions + columns.action),
            ("reward", columns.reward, None),
            ("start", self.start, np.zeros(len(self.start), int)),
            ("target", self.target, by_state),
            ("behavior", self.behavior, by_state),
        ]
        found, change = {}, 0.0
        for part, given, rows in parts:
            read = given.ravel() if part in self.already_read else as_read(given.ravel())
            found[part] = (read if rows is None else rescaled(read, rows)).reshape(given.shape)
            change = max(change, float(abs(found[part] - given).max()))
        return Numbers(**found, rounding=fmpq(*change.as_integer_ratio()))

    def reachable(self, policies: tuple[PolicyRole, ...], horizon: int) -> Mask:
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
        return self.layout.place(state, action)

    def __repr__(self) -> str:
        size = f"{len(self.states)} states, {len(self.actions)} actions, {len(self.transitions.state):,} transitions"
        return f"<ArrayModel {self.name!r}: {size}, horizon {self.horizon}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, one.name) for one in fields(self))

    def _policy(self, role: str, policy: object) -> tuple[Floats, bool]:
        """A policy in any of its forms as a (state, action) array, and whether its numbers have been read."""
        layout = self.layout
        if (given := policy_rows(role, policy)) is not None and given.shape == self.offered.shape:
            places, array = row_places(layout, len(given), False), np.zeros_like(given)
            names = column_names(layout, False)
            array[list(places)] = given[list(places.values())][:, [names.index(name) for name in self.actions]]
            return array, False
        with located(role):
            if (epsilon := exploration(policy, layout)) is None:
                table = as_table(policy, layout)
            elif epsilon.names:
                raise InputError(
                    f"a large model has no parameters, so {shown(policy)} needs a number, as in greedy:0.1."
                )
            else:
                table = greedy_table(layout, self._best_actions, epsilon)
        return self.policy_array(role, TableReader(role, layout, EntryReader(())).option(table)), True

    def policy_array(self, role: str, table: Table) -> Floats:
        """A table of exact probabilities as a (state, action) array."""
        rows: dict[int, Floats] = {id(None): np.zeros(len(self.actions))}  # Many states share one schedule.
        for state, schedule in enumerate(table):
            if schedule is not None and id(schedule) not in rows:
                with located(f"{role}, {self.place(state)}"):
                    if schedule.per_step:
                        raise InputError(_CONSTANT)
                    rows[id(schedule)] = _floats(schedule.rows[0], len(self.actions))
        return np.array([rows[id(schedule)] for schedule in table])

    @cached_property
    def _best_actions(self) -> Sequence[int]:
        read = self.transitions._replace(probability=self.numbers.probability, reward=self.numbers.reward)
        return best_array_actions(read, self.offered, nearest_float(self.discount), self.horizon, RELATIVE_ERROR)

    def _check(self) -> None:
        columns, live = self.transitions, ~self.terminal
        for name, values in (("transitions", columns.probability), ("rewards", columns.reward)):
            for i in np.flatnonzero(~np.isfinite(values) | ((values < 0) & (name == "transitions")))[:1]:
                place = self.place(columns.state[i], columns.action[i])
                raise InputError(f"{name}, {place}: {values[i]} is not allowed. Give finite numbers and probabilities.")
        sums = np.zeros(self.offered.shape)
        np.add.at(sums, (columns.state, columns.action), columns.probability.astype(float))
        for state, action in np.argwhere(self.offered & is_off(sums, columns.probability))[:1]:
            raise InputError(
                f"transitions, {self.place(state, action)}: the probabilities add up to {sums[state, action]:.15g}, "
                "not 1. Check the row, and that the layout is the one stated."
            )
        if not (self.start >= 0).all() or is_off(self.start.sum(dtype=float), self.start):
            raise InputError(
                f"start: it adds up to {self.start.sum():.15g} or has a negative entry. Give a distribution."
            )
        for role in POLICIES:
            policy = getattr(self, role)
            sums = policy.sum(axis=1, dtype=float)
            for state in np.flatnonzero(live & (~(policy >= 0).all(axis=1) | is_off(sums, policy)))[:1]:
                raise InputError(
                    f"{role}, {self.place(state)}: the row {shown(policy[state].tolist())} adds up to "
                    f"{sums[state]:.15g}. Give probabilities that add up to 1, or list the state as terminal."
                )
            for state, action in np.argwhere(live[:, None] & (policy > 0) & ~self.offered)[:1]:
                raise InputError(
                    f"transitions, {self.place(state, action)}: the probabilities add up to 0 or the reward is -inf, "
                    f"yet the {role} takes that action. Give it a row, or list the state as terminal."
                )


def offered_actions(transitions: Transitions, states: int, actions: int) -> Mask:
    offered = np.zeros((states, actions), dtype=bool)
    offered[transitions.state, transitions.action] = True
    return offered


def read_discount(value: object) -> fmpq:
    with located("discount"):
        if not 0 <= (discount := EntryReader(()).number(value)) <= 1:
            raise InputError(f"{discount} is outside [0, 1]. Choose one inside, such as 0.9.")
    return discount


def policy_rows(role: str, policy: Any) -> Floats | None:
    """The policy as an array of floats, if it is given as rows of numbers. Those need no table."""
    try:
        array = np.asarray(policy) if hasattr(policy, "ndim") or is_list(policy) else None
    except ValueError:  # The rows differ in length or in form.
        return None
    return real_array(role, array) if array is not None and array.ndim == 2 and array.dtype.kind in "biuf" else None


def _floats(row: Row, size: int) -> Floats:
    """An exact distribution as the nearest floats."""
    if any(entry.names for _, entry in row):
        raise InputError(_CONSTANT)
    values = {index: number(entry) for index, entry in row}
    if (mass := total(values.values())) != 1 or any(value < 0 for value in values.values()):
        listed = clipped(", ".join(entry.text for _, entry in row))
        raise InputError(f"the probabilities ({listed}) sum to {clipped(mass)}. Give ones in [0, 1] that sum to 1.")
    for value in (value for value in values.values() if value and not in_range(value)):
        raise InputError(f"{clipped(value)} is not a probability that floats keep. Give 0, or one of at least 1e-40.")
    array = np.zeros(size)
    array[list(values)] = [nearest_float(value) for value in values.values()]
    return array
