"""A model of many distinct floats is slow to make exact, so it stays in its arrays until a question needs fractions.

The arrays stand for the very numbers of the exact model, so an enclosure that is computed from them holds for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from cisexact.algebra.expressions.expression import constant
from cisexact.algebra.numbers.array_types import Floats, Indices
from cisexact.algebra.numbers.decimals import DOUBLE
from cisexact.algebra.numbers.exact import total
from cisexact.caching import cached_property
from cisexact.model.arrays.array_model import ArrayModel
from cisexact.model.arrays.columns import RELATIVE_ERROR, Transitions
from cisexact.model.io.entries import EntryReader, constant_value
from cisexact.model.parts.definition import POLICIES, Definition, Schedule, order_notes

_RESCALING_ERROR = 4 * 2.0**-53  # The part of `RELATIVE_ERROR` that a probability can have.
_READING_ERROR = 1.5 * float(DOUBLE.tolerance)  # Of a probability: to its decimal, to a simple fraction, and in a sum.


@dataclass(frozen=True, eq=False)
class DeferredDefinition:
    """``read`` gives the definition that the ``arrays`` stand for, whatever their horizon and discount are now.

    ``other_rounding`` is the largest change made to the floats that were not given in arrays.
    """

    arrays: ArrayModel
    read: Callable[[], Definition]
    other_rounding: fmpq

    def __post_init__(self) -> None:
        object.__setattr__(self, "arrays", _with_actions_as_named(self.arrays))

    def definition(self) -> Definition:
        arrays, read = self.arrays, self.read()
        rounding = max(read.rounding, self.other_rounding)
        return replace(read, horizon=arrays.horizon, discount=constant(arrays.discount), rounding=rounding)

    def changed(self, horizon: object, discount: object) -> DeferredDefinition:
        """With another horizon or discount. None leaves one as it is."""
        arrays, entries = self.arrays.replace(horizon=horizon, discount=discount), EntryReader((), self.other_rounding)
        if discount is not None:
            entries.number(discount)
        return DeferredDefinition(arrays, self.read, entries.rounding)

    @cached_property
    def rounding(self) -> fmpq:
        """That of the `definition`. Rows are read exactly, the most changed first, until no other can exceed them."""
        arrays, entries = self.arrays, EntryReader((), self.other_rounding)
        rewards, first = np.unique(arrays.transitions.reward, return_index=True)
        for given, read, edges in _distributions(arrays):
            for row in _most_changed(given, read, _RESCALING_ERROR, edges, entries):
                entries.distribution([entries.entry(value) for value in row if value])
        read, error = arrays.numbers.reward[first], np.where(abs(rewards) < 1.5, 2.0**-53, RELATIVE_ERROR)
        for row in _most_changed(rewards, read, error, np.arange(len(rewards) + 1), entries):
            entries.expression(row[0])
        return entries.rounding


def adds_up(arrays: ArrayModel) -> bool:
    """Whether every distribution sums to exactly 1 once it is read. Short decimals are never rescaled, and may not."""
    entries = EntryReader(())
    for given, _, edges in _distributions(arrays):
        sums = np.add.reduceat(given.astype(float), edges[:-1])
        near = abs(sums - 1) + np.diff(edges) * _READING_ERROR < float(DOUBLE.row_tolerance)
        for i in np.flatnonzero(sums).tolist():
            row = given[edges[i] : edges[i + 1]]
            if near[i] and row.dtype == np.float64 and any(map(_is_long, row.tolist())):
                continue  # It is rescaled, however its entries are read.
            if total(map(constant_value, entries.distribution([entries.entry(value) for value in row if value]))) != 1:
                return False
    return True


def _with_actions_as_named(arrays: ArrayModel) -> ArrayModel:
    """The exact model lists its actions as its rows first name them, and a row of Q or of weights goes by that order.

    It has no action that no state offers, and its terminal states have a row for each of the others.
    """
    named = (arrays.offered | arrays.terminal[:, None]).argmax(axis=0)
    order = [action for action in np.argsort(named, kind="stable").tolist() if arrays.offered[:, action].any()]
    if order == list(range(len(arrays.actions))):
        return arrays
    place = np.zeros(len(arrays.actions), dtype=np.intp)
    place[order] = range(len(order))
    columns = arrays.transitions._replace(action=place[arrays.transitions.action])
    rows = np.lexsort((columns.action, columns.state))
    tables = {
        role: tuple(one and Schedule((tuple((int(place[a]), x) for a, x in one.rows[0]),)) for one in table)
        for role, table in arrays.tables.items()
    }
    actions = tuple(arrays.actions[action] for action in order)
    return replace(
        arrays,
        transitions=Transitions._make(column[rows] for column in columns),
        target=arrays.target[:, order],
        behavior=arrays.behavior[:, order],
        actions=actions,
        remarks=() if order == sorted(order) else order_notes(actions),
        tables=tables,
    )


def _is_long(value: float) -> bool:
    return float(f"{value:.{DOUBLE.exact_digits}g}") != value


def _distributions(arrays: ArrayModel) -> Iterator[tuple[Floats, Floats, Indices]]:
    """For each part, its floats as given and as read, and where its rows begin and end."""
    columns, numbers, actions = arrays.transitions, arrays.numbers, len(arrays.actions)
    pairs = columns.state * actions + columns.action
    yield columns.probability, numbers.probability, np.flatnonzero(np.diff(pairs, prepend=-1, append=-1))
    yield arrays.start, numbers.start, np.array([0, len(arrays.start)])
    for role in (role for role in POLICIES if role not in arrays.tables):
        given = getattr(arrays, role).ravel()
        yield given, getattr(numbers, role).ravel(), np.arange(0, len(given) + 1, actions)


def _most_changed(
    given: Floats, read: Floats, relative: Floats | float, edges: Indices, entries: EntryReader
) -> Iterator[Floats]:
    """The rows that may be changed by more than the ``entries`` have recorded by then.

    The exact numbers are within a ``relative`` error of ``read``. What was written is half a spacing from ``given``.
    """
    error = (abs(read - given) + relative * abs(read) + np.spacing(abs(given)).astype(float) / 2) * 1.001
    bounds = np.maximum.reduceat(error, edges[:-1])
    for row in np.argsort(-bounds):
        if fmpq(*float(bounds[row]).as_integer_ratio()) <= entries.rounding:
            return
        yield given[edges[row] : edges[row + 1]]
