"""The rows of ``transitions`` give a model its states and actions.

A dense model has many rows and few distinct values, so the rows are read column by column, each value once.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import repeat
from operator import attrgetter
from typing import TypeVar

from cisexact.algebra.expressions.expression import Expression
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.model.io.entries import BareDecimal, Entry, EntryReader, is_list, read_fields, read_name
from cisexact.model.io.plain_rows import DEFAULTS, ROW_KEYS, PlainRows
from cisexact.model.parts.definition import EVERY_STATE, Layout, Transition
from cisexact.model.parts.messages import relocated, shown
from cisexact.model.parts.tables import Name

_Read = TypeVar("_Read")
_transition: Callable[[Iterable[object]], Transition] = partial(tuple.__new__, Transition)  # twice as quick as _make


def read_transitions(
    given: object, terminal: list[Name], entries: EntryReader
) -> tuple[Layout, tuple[Transition, ...]]:
    """A state exists if it has rows or is terminal, so a misspelt next state cannot become a dead end.

    The transitions keep their own order, which fixes that of states and actions when the model is saved.
    """
    rows = given if isinstance(given, PlainRows) else _DictRows(given)
    states, actions = _Names("a state"), _Names("an action")

    def column(key: str, read: Callable[[object], _Read]) -> list[_Read]:
        part = f", {key}" if key in DEFAULTS else ""
        cells, value = rows.column(key), partial(rows.value, key)
        return read_column(cells, lambda cell: read(value(cell)), lambda i: _place(i, rows.row(i)) + part)

    origin, taken = column("state", states.add), column("action", actions.add)
    ends = frozenset(map(states.add, terminal))
    if EVERY_STATE in states.names:
        raise InputError('a state is named "*", which in a policy means every state. List each state by its name.')
    following = column("next", partial(_next_state, states))
    chances = column("probability", partial(entries.entry, step=True))
    rewards = column("reward", partial(entries.expression, step=True))
    offered: list[list[int]] = [[] for _ in states.names]
    for state, action in sorted(set(zip(origin, taken, strict=True))):
        if state not in ends:
            offered[state].append(action)
    for index in (index for index, state in enumerate(origin) if state in ends) if ends else ():
        if following[index] != origin[index] or rewards[index].text != "0":
            raise InputError(
                f"{_place(index, rows.row(index))}: the state is terminal, yet this row leads to "
                f"{states.names[following[index]]!r} with reward {shown(rewards[index].text)}. "
                "Remove the row, or take the state out of `terminal`."
            )
    probabilities = _rescaled(chances, zip(origin, taken, strict=True), entries)
    transitions = tuple(map(_transition, zip(origin, taken, following, probabilities, rewards, strict=True)))
    return Layout(tuple(states.names), tuple(actions.names), ends, tuple(map(tuple, offered))), transitions


def read_column(values: Sequence[object], read: Callable[[object], _Read], place: Callable[[int], str]) -> list[_Read]:
    """``read`` of each value, called once for each distinct one. ``place`` names an index in a refusal."""
    mixed = len(set(map(type, values)) - {str, BareDecimal}) > 1  # 1, 1.0 and True are equal, and are not read alike
    found: list[_Read] = []
    try:
        with suppress(TypeError):  # A value that cannot be a key, and those after it, are read without the cache.
            found.extend(map(lru_cache(None, typed=mixed)(read), values))
        found.extend(map(read, values[len(found) :]))
    except (InputError, LimitError) as error:
        raise relocated(error, place(len(found))) from None
    return found


class _Names:
    """Numbers names in the order of first appearance. The integer 1 and the text "1" are one name."""

    def __init__(self, kind: str) -> None:
        self.kind, self.names, self.indices = kind, list[Name](), dict[str, int]()

    def add(self, value: object) -> int:
        name = read_name(value, self.kind)
        if (index := self.indices.setdefault(str(name), len(self.names))) == len(self.names):
            self.names.append(name)
        return index


def _next_state(states: _Names, value: object) -> int:
    if (index := states.indices.get(str(name := read_name(value, states.kind)))) is None:
        raise InputError(
            f"unknown next state {shown(name)}. {suggestion(name, states.names)} "
            "A state needs transitions of its own, or a place in `terminal`."
        )
    return index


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


class _DictRows:
    """A list of dicts, with the methods of `PlainRows`."""

    def __init__(self, given: object) -> None:
        if not is_list(given) or not given:
            example = '{ state = "s1", action = "a", next = "s2" }'
            raise InputError(f"transitions is {shown(given)}. Give a list of rows such as {example}.")
        self._rows: list[dict[str, object]] = []
        plain = set()
        for index, row in enumerate(given):
            if type(row) is not dict or tuple(row) not in plain:
                try:
                    row = read_fields(row, ROW_KEYS, required=ROW_KEYS[:3], nullable=False)
                except InputError as error:
                    raise relocated(error, _place(index, row)) from None
                plain.add(tuple(row))
            self._rows.append(row)

    def value(self, key: str, cell: object) -> object:
        return cell

    def column(self, key: str) -> list[object]:
        return list(map(dict.get, self._rows, repeat(key), repeat(DEFAULTS.get(key))))

    def row(self, index: int) -> dict[str, object]:
        return self._rows[index]


def _place(index: int, row: object) -> str:
    given = {str(key).casefold(): value for key, value in row.items()} if isinstance(row, Mapping) else {}
    names = ", ".join(f"{part} {shown(given[part])}" for part in ("state", "action") if part in given)
    return f"transition {index + 1}{f' ({names})' if names else ''}"
