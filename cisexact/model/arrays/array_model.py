"""A model that is too large for a Python object per transition stays in arrays, and gets only certified enclosures.

Its numbers are what the same floats would be in a small model: each is read as a fraction, and each row is rescaled.
A policy or a reward that was given exactly keeps its exact numbers, since a recurrence may compare them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from typing import TYPE_CHECKING, ClassVar, NoReturn

import numpy as np
from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.array_types import Floats, Indices, Mask
from cisexact.algebra.numbers.exact import ZERO, total
from cisexact.caching import cached_property
from cisexact.errors import InputError, LimitError
from cisexact.model.arrays.columns import (
    RELATIVE_ERROR,
    Numbers,
    Transitions,
    as_read,
    in_range,
    is_off,
    nearest_float,
    real_array,
    rescaled,
)
from cisexact.model.io.entries import EntryReader, chosen_horizon, constant_value, is_list, read_horizon, read_text
from cisexact.model.io.reader import read_start
from cisexact.model.parts.definition import (
    POLICIES,
    Layout,
    Note,
    Parameter,
    Row,
    Schedule,
    ScheduleTable,
    TableName,
    notes_left,
)
from cisexact.model.parts.messages import clipped, located, shown
from cisexact.model.parts.tables import Name, PolicyRole
from cisexact.model.policies.forms import column_names, row_places, unpacked
from cisexact.model.policies.optimal import best_array_actions
from cisexact.model.policies.reading import exploration, read_policy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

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
        The columns whose floats were rounded from exact numbers, and so are not read as fractions again.
    tables, exact_rewards : mapping
        The exact numbers of each other part that was given as a table, and of each reward that was given as no float.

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
    tables: Mapping[str, ScheduleTable] = field(default_factory=dict)
    exact_rewards: Mapping[int, fmpq] = field(default_factory=dict)

    parameters: ClassVar[tuple[Parameter, ...]] = ()
    free_parameters: ClassVar[tuple[str, ...]] = ()
    assumptions: ClassVar[tuple[str, ...]] = ()
    premises: ClassVar[tuple[str, ...]] = ()
    claims: ClassVar[tuple[str, ...]] = ()
    description: ClassVar[str] = ""
    last_step: ClassVar[None] = None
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

    @property
    def rounding(self) -> fmpq:
        """The largest change made to any float when it was read."""
        return self.numbers.rounding

    def free(self, /, *names: object, **named: object) -> NoReturn:
        """Raises `InputError`, since only a `Model` has parameters."""
        raise InputError(f"{self.source} is a large model, which has no parameters. Change its numbers with replace.")

    def save(self, /, *arguments: object, **named: object) -> NoReturn:
        """Raises the error of `too_large`, since only a `Model` has each of its numbers exactly."""
        raise self.too_large()

    at = assume = declare = free
    to_dict = table = lookup = region = save

    def has_table(self, name: TableName) -> bool:
        """False, since it has neither ``[weights]`` nor ``[q_estimate]``."""
        return False

    def validity(self, horizon: int | None = None, *, strict_target: bool = False) -> tuple[str, ...]:
        """No conditions, since it has no parameters."""
        return ()

    def resolve_horizon(self, horizon: int | None = None) -> int:
        """The horizon asked for, or else the model's own."""
        with located(self.source):
            return chosen_horizon(horizon, self.horizon)

    def replace(
        self,
        *,
        horizon: object = None,
        discount: object = None,
        target: object = None,
        behavior: object = None,
        weights: object = None,
        q_estimate: object = None,
        name: str | None = None,
        start: object = None,
    ) -> ArrayModel:
        """The model with other parts, in the forms that `Model.replace` takes. None leaves a part as it is.

        A policy may not hold parameters or change with the step, and ``weights`` and ``q_estimate`` are refused.
        """
        if weights is not None or q_estimate is not None:
            raise InputError(f"{self.source} is a large model, which has no tables. Give them to cx.asis or cx.dr.")
        given = {"start": start, "target": target, "behavior": behavior}
        if all(part is None for part in (horizon, discount, name, *given.values())):
            return self
        floats = {"start": self.start, "target": self.target, "behavior": self.behavior}
        tables = {part: table for part, table in self.tables.items() if given[part] is None}
        with located(self.source):
            steps = self.horizon if horizon is None else read_horizon(horizon)
            gamma = self.discount if discount is None else read_discount(discount)
            title = self.name if name is None else read_text(name)
            if start is not None:
                with located("start"):
                    row = read_start(start, self.layout, EntryReader(()))
                    floats["start"], tables["start"] = _floats(row, len(self.states)), (Schedule((row,)),)
            best = cache(partial(self._best_actions, gamma, steps))
            for role in (role for role in POLICIES if given[role] is not None):
                floats[role], table = self._policy(role, unpacked(role, given[role], self.states, self.actions), best)
                tables |= {} if table is None else {role: table}
        return replace(
            self,
            start=floats["start"],
            target=floats["target"],
            behavior=floats["behavior"],
            discount=gamma,
            horizon=steps,
            name=title,
            tables=tables,
            remarks=notes_left(self.remarks, given),
        )

    def too_large(self) -> LimitError:
        """The error for a question that needs exact arithmetic."""
        reason = f"{self.source} has {len(self.transitions.state):,} transitions, too many for exact arithmetic"
        return budget.refusal(reason, budget.SMALLER_MODEL)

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
            read = given.ravel() if part in {*self.already_read, *self.tables} else as_read(given.ravel())
            found[part] = (read if rows is None else rescaled(read, rows)).reshape(given.shape)
            change = max(change, float(abs(found[part] - given).max()))
        return Numbers(**found, rounding=fmpq(*change.as_integer_ratio()))

    def reachable(self, policies: tuple[PolicyRole, ...], horizon: int) -> Mask:
        """A mask of the states acted in by the horizon, through actions that all of ``policies`` take."""
        from scipy.sparse.csgraph import dijkstra

        steps = dijkstra(self._moves(policies), indices=np.flatnonzero(self.start > 0), unweighted=True, min_only=True)
        reached: Mask = steps < min(horizon, len(self.states))
        return reached & ~self.terminal

    def supports(self, policy: PolicyRole) -> Iterator[Mask]:
        """Masks of the states in which the policy can be at steps 1, 2, ..., without end."""
        arrivals, live = self._moves((policy,)).T, self.start > 0
        while True:
            yield live
            live = (arrivals @ live > 0) | (live & self.terminal)

    def exact_row(self, role: PolicyRole, state: int) -> list[fmpq]:
        """The policy's probability of each action, from its table or else its floats. The state is not terminal."""
        if role in self.tables and (schedule := self.tables[role][state]):
            chances = {action: constant_value(entry) for action, entry in schedule.rows[0]}
            return [chances.get(action, ZERO) for action in range(len(self.actions))]
        entries = EntryReader(())
        row = [entries.number(chance) if chance else ZERO for chance in getattr(self, role)[state]]
        mass = total(row)
        return [chance / mass for chance in row]

    def exact_reward(self, index: int) -> fmpq:
        """That of the transition with this index."""
        known = self.exact_rewards.get(index)
        return EntryReader(()).number(self.transitions.reward[index]) if known is None else known

    def reward_classes(self) -> Indices:
        """A number for each transition. Those that share one have the same `exact_reward`."""
        floats, classes = np.unique(self.transitions.reward, return_inverse=True)
        others: dict[fmpq, int] = {}
        for index, value in self.exact_rewards.items():
            classes[index] = others.setdefault(value, len(floats) + len(others))
        return classes

    def place(self, state: int, action: int | None = None) -> str:
        """A state, or a state and an action, as a message names it."""
        return self.layout.place(state, action)

    def __repr__(self) -> str:
        size = f"{len(self.states)} states, {len(self.actions)} actions, {len(self.transitions.state):,} transitions"
        return f"<ArrayModel {self.name!r}: {size}, horizon {self.horizon}>"

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), tuple(getattr(self, one.name) for one in fields(self))

    def _moves(self, policies: tuple[PolicyRole, ...]) -> csr_array:
        """Positive from each state to those that follow an action that all of ``policies`` take."""
        from scipy.sparse import csr_array

        columns, count = self.transitions, len(self.states)
        taken = np.logical_and.reduce([getattr(self, role)[columns.state, columns.action] > 0 for role in policies])
        return csr_array((np.ones(taken.sum()), (columns.state[taken], columns.next[taken])), (count, count))

    def _policy(
        self, role: str, policy: object, best: Callable[[], Sequence[int]]
    ) -> tuple[Floats, ScheduleTable | None]:
        """A policy in any of its forms as a (state, action) array, and as a table unless it came as floats."""
        layout = self.layout
        if (given := policy_rows(role, policy)) is not None and given.shape == self.offered.shape:
            places, array = row_places(layout, len(given), False), np.zeros_like(given)
            names = column_names(layout, False)
            array[list(places)] = given[list(places.values())][:, [names.index(name) for name in self.actions]]
            return array, None
        if (epsilon := exploration(policy, layout)) and epsilon.names:
            raise InputError(
                f"{role}: a large model has no parameters, so {shown(policy)} needs a number, as in greedy:0.1."
            )
        table = read_policy(role, policy, layout, EntryReader(()), best)
        return self.policy_array(role, table), table

    def policy_array(self, role: str, table: ScheduleTable) -> Floats:
        """A table of exact probabilities as a (state, action) array."""
        rows: dict[int, Floats] = {id(None): np.zeros(len(self.actions))}  # Many states share one schedule.
        for state, schedule in enumerate(table):
            if schedule is not None and id(schedule) not in rows:
                with located(f"{role}, {self.place(state)}"):
                    if schedule.per_step:
                        raise InputError(_CONSTANT)
                    rows[id(schedule)] = _floats(schedule.rows[0], len(self.actions))
        return np.array([rows[id(schedule)] for schedule in table])

    def _best_actions(self, discount: fmpq, horizon: int | None) -> Sequence[int]:
        read = self.transitions._replace(probability=self.numbers.probability, reward=self.numbers.reward)
        return best_array_actions(read, self.offered, nearest_float(discount), horizon, RELATIVE_ERROR)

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


def uniform_policy(offered: Mask) -> Floats:
    policy: Floats = offered / np.maximum(offered.sum(axis=1, keepdims=True), 1)
    return policy


def read_discount(value: object) -> fmpq:
    with located("discount"):
        if not 0 <= (discount := EntryReader(()).number(value)) <= 1:
            raise InputError(f"{discount} is outside [0, 1]. Choose one inside, such as 0.9.")
    return discount


def policy_rows(role: str, policy: object) -> Floats | None:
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
    values = {index: constant_value(entry) for index, entry in row}
    if (mass := total(values.values())) != 1 or any(value < 0 for value in values.values()):
        listed = clipped(", ".join(entry.text for _, entry in row))
        raise InputError(f"the probabilities ({listed}) sum to {clipped(mass)}. Give ones in [0, 1] that sum to 1.")
    for value in (value for value in values.values() if value and not in_range(value)):
        raise InputError(f"{clipped(value)} is not a probability that floats keep. Give 0, or one of at least 1e-40.")
    array = np.zeros(size)
    array[list(values)] = [nearest_float(value) for value in values.values()]
    return array
