"""Models are made from tables that have one transition a row.

A table has no place for the start, the terminal states or the policies. What is supplied for them is kept in the
model's notes.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.array_types import Floats, Indices
from cisexact.algebra.numbers.exact import ONE
from cisexact.errors import InputError
from cisexact.model.arrays.array_model import ArrayModel, offered_actions, uniform_policy
from cisexact.model.arrays.columns import Transitions, decimal_readings, is_off, nearest_float
from cisexact.model.io.entries import EntryReader
from cisexact.model.io.plain_rows import DEFAULTS
from cisexact.model.io.policies import is_uniform
from cisexact.model.io.reader import read_definition
from cisexact.model.io.transitions import read_column
from cisexact.model.loading.cells import NumberReader, as_spelled, cell_name, is_blank
from cisexact.model.loading.kernels import selected
from cisexact.model.loading.sheets import Sheet, read_sheet
from cisexact.model.model import Model
from cisexact.model.parts.definition import Note, uniform_notes
from cisexact.model.parts.messages import clipped, located, shown
from cisexact.model.parts.tables import Name
from cisexact.progress import track

Read = TypeVar("Read")

_MARKUP = re.compile(r"\x1b\[[0-9;]*m|</?[a-z]+>|&nbsp;|\*\*|\.$|[\s\u200b\ufeff]")
_FLAGS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


class _Graph(NamedTuple):
    """The rows' states and actions as indices. The states from ``live`` on are terminal."""

    states: tuple[Name, ...]
    actions: tuple[Name, ...]
    live: int
    state: Indices
    action: Indices
    next: Indices


def from_table(
    rows: str | os.PathLike[str] | Iterable[Mapping[str, object]] | Mapping[str, Iterable[object]],
    start: object = None,
    target: object = "uniform",
    behavior: object = "uniform",
    *,
    horizon: int | None = None,
    discount: object = 1,
) -> Model | ArrayModel:
    """A model from a table with one transition a row.

    Parameters
    ----------
    rows : path, data frame, dicts, or a dict of columns
        The columns are ``state``, ``action``, ``next``, ``probability`` and ``reward``, or have their usual other
        names. A file is CSV or TSV, as a spreadsheet saves it. A state with no rows of its own is terminal.
    start : state, dict or "uniform", optional
        The default is the state of the first row, and the model's ``notes`` then say so.
    target, behavior
        Any policy that `Model.replace` takes.
    horizon, discount
        As in a model file.

    Returns
    -------
    Model or ArrayModel
        Past 50,000 non-zero transitions it is an `ArrayModel`, which has only enclosures.

    Examples
    --------
    >>> import cisexact as cx
    >>> rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in [("a", 1), ("b", 0)]]
    >>> model = cx.from_table(rows, start="s", target="3/4,1/4")
    >>> cx.variance(model, "IS", horizon=1)
    9/16
    """
    source = os.fspath(rows) if isinstance(rows, str | os.PathLike) else "table"
    with located(source):
        sheet = read_sheet(rows)
        graph, notes = _graph(sheet), _notes_on_columns(sheet)
        for key, default in DEFAULTS.items():
            sheet.columns.setdefault(key, [default] * len(sheet.lines))
        numbers = NumberReader([sheet.columns[key] for key in DEFAULTS], sheet.delimiter)
        probability = _Column(sheet, "probability", numbers)
        _check_probabilities(sheet, graph, rough := probability.roughly())
    if ends := graph.states[graph.live :]:
        notes.append(Note("terminal", f"These states have no rows, so they end an episode: {_listed(ends)}."))
    notes.append(Note("start", f"Episodes start in state {graph.states[0]!r}, the first that the table names."))
    notes += uniform_notes("A table")
    if np.count_nonzero(rough) > budget.EXACT_TRANSITIONS:
        model: Model | ArrayModel = _large(sheet, graph, numbers, probability, source, tuple(notes))
    else:
        model = _exact(sheet, graph, numbers, source, tuple(notes))
    target, behavior = (None if is_uniform(policy) else policy for policy in (target, behavior))
    discount = None if type(discount) is int and discount == 1 else discount
    return model.replace(horizon=horizon, discount=discount, start=start, target=target, behavior=behavior)


def _column(sheet: Sheet, key: str, read: Callable[[object], Read]) -> list[Read]:
    return read_column(sheet.columns[key], read, lambda index: f"{sheet.place(index)}, {key}")


def _numbered(sheet: Sheet, key: str, kind: str, names: dict[Name, int]) -> Indices:
    """The index of each cell's name in ``names``, which gains those that are new."""
    return np.array(_column(sheet, key, lambda cell: names.setdefault(cell_name(cell, kind), len(names))), np.intp)


def _graph(sheet: Sheet) -> _Graph:
    states: dict[Name, int] = {}
    actions: dict[Name, int] = {}
    state, live = _numbered(sheet, "state", "a state", states), len(states)
    action, following = _numbered(sheet, "action", "an action", actions), _numbered(sheet, "next", "a state", states)
    if "done" in sheet.columns and (ended := np.array(_column(sheet, "done", _flag)) & (following < live)).any():
        end = "end"  # The flag ends an episode, whatever rows the next state has.
        while states.get(end, live) < live:
            end += "_"
        following[ended] = states.setdefault(end, len(states))
    names = as_spelled(list(states), sheet.columns["state"], sheet.columns["next"])
    looks = {_look(str(name)): name for name in names[:live]} if len(names) > live else {}
    for index, name in enumerate(names[live:], live):
        if (other := looks.get(_look(str(name)))) is not None:
            raise InputError(
                f"{sheet.place(int(np.argmax(following == index)))}, next: {name!r} has no rows, and differs from the "
                f"state {other!r} only in case or markup. Spell them alike, or give the terminal state another name."
            )
    if "*" in states:
        raise InputError('a state is named "*", which in a policy means every state. Give it another name.')
    return _Graph(names, as_spelled(list(actions), sheet.columns["action"]), live, state, action, following)


def _look(name: str) -> str:
    """What is left of a name without letter case, spaces, a full stop, or marks of emphasis."""
    return _MARKUP.sub("", unicodedata.normalize("NFKC", name).casefold())


def _flag(cell: object) -> bool:
    if (flag := False if is_blank(cell) else _FLAGS.get(str(cell).strip().casefold())) is None:
        raise InputError(f"{shown(cell)} does not say whether the episode ends. Write true or false, or 1 or 0.")
    return flag


def _notes_on_columns(sheet: Sheet) -> list[Note]:
    notes = [Note("columns", f"These columns are ignored: {_listed(sheet.ignored)}.")] if sheet.ignored else []
    return notes + (
        [] if "reward" in sheet.columns else [Note("columns", "There is no reward column, so every reward is 0.")]
    )


def _listed(names: Sequence[Name]) -> str:
    return ", ".join(map(shown, names[:8])) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


class _Column:
    """A column of numbers. The usual cells are read once, as floats, and only the others as fractions."""

    def __init__(self, sheet: Sheet, key: str, numbers: NumberReader) -> None:
        self._sheet, self._key, self._numbers = sheet, key, numbers
        self._known: dict[object, fmpq] = {}
        cells = sheet.columns[key]
        self.singles = np.array(cells) if set(map(type, cells)) == {np.float32} else None
        self._quick = np.array(numbers.floats(cells), float)
        self._slow = np.flatnonzero(np.isnan(self._quick)).tolist()
        self._quick[self._slow] = 0

    def roughly(self) -> Floats:
        return self._filled(self._quick.copy(), _roughly) if self.singles is None else self.singles

    def nearest(self) -> Floats:
        """Floats for the numbers that a small model would have. Float32 is left for the model to read."""
        return (
            self._filled(decimal_readings(self._quick, self._exact), nearest_float)
            if self.singles is None
            else self.singles
        )

    def unusual(self, rows: Indices) -> dict[int, fmpq]:
        """The numbers that were not read as floats, by their place among these rows."""
        places = np.flatnonzero(np.isin(rows, self._slow)).tolist() if self.singles is None else []
        return {place: self._exact(int(rows[place])) for place in places}

    def _filled(self, floats: Floats, rounded: Callable[[fmpq], float]) -> Floats:
        floats[self._slow] = [rounded(self._exact(i)) for i in track(self._slow, "Reading numbers", len(self._slow))]
        return floats

    def _exact(self, index: int) -> fmpq:
        cell = self._sheet.columns[self._key][index]
        key = cell if isinstance(cell, str) else (type(cell), cell) if isinstance(cell, Real) else index
        if key not in self._known:
            with located(f"{self._sheet.place(index)}, {self._key}"):
                self._known[key] = EntryReader(()).number(self._numbers.entry(cell))
        return self._known[key]


def _roughly(value: fmpq) -> float:
    """A probability as a float that is 0 only if it is."""
    if abs(value) > 10**300:
        return np.inf if value > 0 else -np.inf
    return int(value.p) / int(value.q) or (value != 0) * (5e-324 if value > 0 else -5e-324)


def _check_probabilities(sheet: Sheet, graph: _Graph, probability: Floats) -> None:
    """The model checks its numbers again, but it cannot name lines."""
    cells = sheet.columns["probability"]
    for index in np.flatnonzero(probability < 0)[:1]:
        raise InputError(
            f"{sheet.place(index)}, probability: {shown(cells[index])} is negative. It must lie in [0, 1]."
        )
    _, pairs = np.unique(graph.state * len(graph.actions) + graph.action, return_inverse=True)
    sums = np.bincount(pairs, probability)
    for index in np.flatnonzero(is_off(sums, probability)[pairs])[:1]:
        lines = [str(sheet.lines[member]) for member in np.flatnonzero(pairs == pairs[index]).tolist()]
        raise InputError(
            f"{sheet.unit}{'s' if len(lines) > 1 else ''} {clipped(', '.join(lines))}: the probabilities of state "
            f"{graph.states[graph.state[index]]!r}, action {graph.actions[graph.action[index]]!r} sum to "
            f"{sums[pairs[index]]:.15g}, not 1. Correct them; if they are rounded, write fractions such as 1/3."
        )


def _exact(sheet: Sheet, graph: _Graph, numbers: NumberReader, source: str, notes: tuple[Note, ...]) -> Model:
    states, actions, entries = graph.states, graph.actions, EntryReader(())

    def checked(cell: object) -> object:
        entries.number(entry := numbers.entry(cell))
        return entry

    with located(source):
        columns = [graph.state.tolist(), graph.action.tolist(), graph.next.tolist()]
        columns += [_column(sheet, key, checked) for key in DEFAULTS]
        document = {
            "name": Path(source).stem,
            "start": {states[0]: 1},
            "terminal": states[graph.live :],
            "transitions": [
                {"state": states[s], "action": actions[a], "next": states[n], "probability": p, "reward": r}
                for s, a, n, p, r in zip(*columns, strict=True)
            ],
            "target": "uniform",
            "behavior": "uniform",
        }
        definition = read_definition(document)
    return Model(replace(definition, remarks=notes), source)


def _large(
    sheet: Sheet, graph: _Graph, numbers: NumberReader, chances: _Column, source: str, notes: tuple[Note, ...]
) -> ArrayModel:
    with located(source):
        rewards = _Column(sheet, "reward", numbers)
        probability, reward = chances.nearest(), rewards.nearest()
    order = np.lexsort((graph.next, graph.action, graph.state))
    order = order[probability[order] != 0]
    columns = selected(Transitions(graph.state, graph.action, graph.next, probability, reward), order)
    count = len(graph.states)
    budget.Cost(memory=80 * count * len(graph.actions)).check(f"{source}: its policies", budget.SMALLER_MODEL)
    uniform = uniform_policy(offered_actions(columns, count, len(graph.actions)))
    start, ends = (np.arange(count) == 0).astype(float), np.arange(count) >= graph.live
    read = frozenset(key for key in DEFAULTS if getattr(columns, key).dtype != np.float32)
    labels, exact = (graph.states, graph.actions), rewards.unusual(order)
    return ArrayModel(
        columns, start, uniform, uniform, ends, *labels, ONE, None, Path(source).stem, source, read, notes, {}, exact
    )
