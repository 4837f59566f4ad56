"""The rows of ``transitions`` give a model its states and actions.

A dense model has many rows and few distinct values, so the rows are read column by column, each value once.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple, TypeVar

from cisexact.algebra.expressions.expression import Expression, constant
from cisexact.algebra.numbers.exact import ZERO
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.model.io.entries import BareDecimal, Entry, EntryReader, is_list, read_fields, read_name
from cisexact.model.parts.definition import EVERY_STATE, Layout, Transition
from cisexact.model.parts.messages import relocated, shown
from cisexact.model.parts.tables import Name

ROW_KEYS = ("state", "action", "next", "probability", "reward")
DEFAULTS = {"probability": 1, "reward": 0}

_Read = TypeVar("_Read")
_transition: Callable[[Iterable[object]], Transition] = partial(tuple.__new__, Transition)  # twice as quick as _make


class NamedRows(NamedTuple):
    """The columns of the transitions, before names become indices."""

    state: list[Name]
    action: list[Name]
    next: list[Name]
    probability: list[Entry]
    reward: list[Expression]

    def place(self, index: int) -> str:
        return f"transition {index + 1} (state {self.state[index]!r}, action {self.action[index]!r})"


def read_rows(given: object, entries: EntryReader) -> NamedRows:
    if not is_list(given) or not given:
        raise InputError(
            f'transitions is {shown(given)}. Give a list of rows such as {{ state = "s1", action = "a", next = "s2" }}.'
        )
    rows = _with_plain_keys(given)

    def column(key: str, read: Callable[[object], _Read]) -> list[_Read]:
        values, part = list(map(dict.get, rows, repeat(key), repeat(DEFAULTS.get(key)))), f", {key}" * (key in DEFAULTS)
        return read_column(values, read, lambda i: _place(i, rows[i]) + part)

    return NamedRows(
        column("state", lambda value: read_name(value, "a state")),
        column("action", lambda value: read_name(value, "an action")),
        column("next", lambda value: read_name(value, "a state")),
        column("probability", lambda value: entries.entry(value, step=True)),
        column("reward", lambda value: entries.expression(value, step=True)),
    )


def read_column(values: Sequence[object], read: Callable[[object], _Read], place: Callable[[int], str]) -> list[_Read]:
    """``read`` of each value, called once for each distinct one. ``place`` names an index in a refusal."""
    mixed = len(set(map(type, values)) - {str, BareDecimal}) > 1  # 1, 1.0 and True are equal, and are not read alike
    keys: Sequence[object] = list(zip(map(type, values), values, strict=True)) if mixed else values
    try:
        distinct = dict(zip(keys, values, strict=True))
    except TypeError:
        keys, distinct = range(len(values)), dict(enumerate(values))
    found = {}
    for key, value in distinct.items():
        try:
            found[key] = read(value)
        except (InputError, LimitError) as error:
            raise relocated(error, place(keys.index(key))) from None
    return list(map(found.__getitem__, keys))


def lay_out(rows: NamedRows, terminal: list[Name], entries: EntryReader) -> tuple[Layout, tuple[Transition, ...]]:
    """A state exists if it has rows or is terminal, so a misspelt next state cannot become a dead end.

    The transitions keep their own order, which fixes that of states and actions when the model is saved.
    """
    states, actions = _distinct(rows.state + terminal), _distinct(rows.action)
    state_index = indices(states)
    if EVERY_STATE in state_index:
        raise InputError('a state is named "*", which in a policy means every state. List each state by its name.')
    for name in _distinct(rows.next):
        if str(name) not in state_index:
            raise InputError(
                f"{rows.place(rows.next.index(name))}: unknown next state {shown(name)}. {suggestion(name, states)} "
                "A state needs transitions of its own, or a place in `terminal`."
            )
    ends = frozenset(state_index[str(name)] for name in terminal)
    origin, following = _numbered(rows.state, states), _numbered(rows.next, states)
    taken = _numbered(rows.action, actions)
    offered: list[list[int]] = [[] for _ in states]
    for state, action in sorted(set(zip(origin, taken, strict=True))):
        if state not in ends:
            offered[state].append(action)
    if ends:
        _check_at_rest(rows, (index for index, state in enumerate(origin) if state in ends))
    probabilities = _rescaled(rows.probability, zip(origin, taken, strict=True), entries)
    transitions = map(_transition, zip(origin, taken, following, probabilities, rows.reward, strict=True))
    return Layout(states, actions, ends, tuple(map(tuple, offered))), tuple(transitions)


def _rescaled(column: list[Entry], pairs: Iterable[tuple[int, int]], entries: EntryReader) -> list[Expression]:
    """The probabilities, with those of each state and action read as one distribution."""
    probabilities = list(map(attrgetter("expression"), column))
    if any(map(attrgetter("tolerance"), column)):  # Only floats are rescaled.
        groups: dict[tuple[int, int], list[int]] = {}
        for index, pair in enumerate(pairs):
            groups.setdefault(pair, []).append(index)
        for members in groups.values():
            for index, one in zip(members, entries.distribution([column[i] for i in members]), strict=True):
                probabilities[index] = one
    return probabilities


def _distinct(names: Iterable[Name]) -> tuple[Name, ...]:
    """In the order of first appearance. The integer 1 and the text "1" are one name."""
    first: dict[str, Name] = {}
    for name in dict.fromkeys(names):
        first.setdefault(str(name), name)
    return tuple(first.values())


def indices(names: Iterable[Name]) -> dict[str, int]:
    return {str(name): index for index, name in enumerate(names)}


def _numbered(column: Sequence[Name], names: Iterable[Name]) -> list[int]:
    """The index in ``names`` of each entry of the column."""
    index = indices(names)
    found = {name: index[str(name)] for name in set(column)}
    return list(map(found.__getitem__, column))


def _with_plain_keys(given: Sequence[object]) -> list[dict[str, object]]:
    rows = [row for row in given if type(row) is dict]
    if len(rows) == len(given) and all({*ROW_KEYS[:3]} <= {*keys} <= {*ROW_KEYS} for keys in set(map(tuple, rows))):
        return rows
    rows = []
    for index, row in enumerate(given):
        try:
            rows.append(read_fields(row, ROW_KEYS, required=ROW_KEYS[:3], nullable=False))
        except InputError as error:
            raise relocated(error, _place(index, row)) from None
    return rows


def _place(index: int, row: object) -> str:
    given = {str(key).casefold(): value for key, value in row.items()} if isinstance(row, Mapping) else {}
    names = ", ".join(f"{part} {shown(given[part])}" for part in ("state", "action") if part in given)
    return f"transition {index + 1}{f' ({names})' if names else ''}"


def _check_at_rest(rows: NamedRows, members: Iterable[int]) -> None:
    for index in members:
        if str(rows.next[index]) != str(rows.state[index]) or rows.reward[index] != constant(ZERO):
            raise InputError(
                f"{rows.place(index)}: the state is terminal, yet this row leads to {rows.next[index]!r} with reward "
                f"{shown(rows.reward[index].text)}. Remove the row, or take the state out of `terminal`."
            )
