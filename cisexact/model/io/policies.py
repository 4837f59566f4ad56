"""Policies, and the tables shaped like them, are read as a file writes them and as the command line does."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from flint import fmpq

from cisexact.algebra.numbers.exact import ONE
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.model.io.entries import Entry, EntryReader, is_integer, is_list, normal, read_name, read_named
from cisexact.model.io.files import SUFFIXES, read_document
from cisexact.model.parts.definition import EVERY_STATE, POLICIES, Layout, Row, Schedule, ScheduleTable
from cisexact.model.parts.messages import clipped, located, relocated, shown


class TableReader:
    """Reads the table ``role``. The rows of a policy are distributions; those of other tables are plain values."""

    def __init__(self, role: str, layout: Layout, entries: EntryReader) -> None:
        self.role = role
        self.is_policy = role in POLICIES
        self.layout = layout
        self.entries = entries
        self.actions = {str(name): index for index, name in enumerate(layout.actions)}

    def table(self, table: object) -> ScheduleTable:
        """A table as a model file holds it."""
        with located(self.role):
            rows = self._rows_by_state(table)
        schedules: list[Schedule | None] = []
        known: dict[tuple[int, bool, tuple[int, ...]], Schedule] = {}  # One object may be the row of many states.
        for state, name in enumerate(map(str, self.layout.states)):
            offered, shared = self.layout.offered[state], name not in rows
            if state in self.layout.terminal:
                schedules.append(None)
            elif not shared or EVERY_STATE in rows:
                row = rows[EVERY_STATE if shared else name]
                if (key := (id(row), shared, offered)) not in known:
                    place = f"{self.role}, {self.layout.place(state)}" + (' (row "*")' if shared else "")
                    known[key] = self._schedule(row, offered, place, shared=shared)
                schedules.append(known[key])
            elif self.is_policy:
                place = f"{self.role}, {self.layout.place(state)}"
                raise InputError(f'{place}: there is no row. Add one, or a row "*" for every state not listed.')
            else:
                schedules.append(None)
        return tuple(schedules)

    def option(self, value: object) -> ScheduleTable:
        """A table as in a file, the name of a file that holds one, or one row in the order of the model's actions."""
        if isinstance(value, os.PathLike) or (isinstance(value, str) and value.lower().endswith(SUFFIXES)):
            with located(str(value)):
                return self.table(self._from_file(read_document(Path(value))))
        if isinstance(value, str) and not is_uniform(value):
            return self.table({EVERY_STATE: value if normal(value) in self.actions else self._listed(value)})
        return self.table({EVERY_STATE: self._listed(value)} if is_list(value) else value)

    def _from_file(self, document: object) -> object:
        """The file is the table itself, or has it under its own key, as a model file does."""
        if isinstance(document, Mapping):
            states = set(map(str, self.layout.states))
            for key, value in document.items():
                if key.casefold().replace("behaviour", "behavior") == self.role and key not in states:
                    return value
        return document

    def _listed(self, row: str | Sequence[object]) -> dict[str, object]:
        values = row.split(",") if isinstance(row, str) else row
        if len(values) != len(self.actions):
            raise InputError(
                f"{self.role}: {shown(row)} is not a row for this model. Give {len(self.actions)} numbers separated "
                f"by commas, for the actions {clipped(', '.join(self.actions))}; "
                f"or {'uniform, one action, or ' if self.is_policy else ''}a .toml or .json file."
            )
        return dict(zip(self.actions, values, strict=True))

    def _rows_by_state(self, table: object) -> dict[str, object]:
        if self.is_policy and is_uniform(table):
            return {EVERY_STATE: table}
        if not isinstance(table, Mapping):
            raise InputError(f'expected a row for each state, such as "*" = {{ a = 1 }}, not {shown(table)}.')
        rows = read_named(table, "a state")
        states = dict.fromkeys(map(str, self.layout.states))
        for name in rows:
            if name in states or name == EVERY_STATE:
                continue
            if name in self.actions:
                raise InputError(f'{name!r} is an action, not a state. Write a row: "*" = {{ {name} = ... }}.')
            if name.casefold() in ("transitions", "start", "terminal", "horizon", "discount", "claims"):
                raise InputError(f"{name!r} is not a state. In TOML, move it above the first [table] heading.")
            raise InputError(f"unknown state {shown(name)}. {suggestion(name, states)}")
        return rows

    def _schedule(self, value: object, offered: tuple[int, ...], place: str, *, shared: bool) -> Schedule:
        if not is_list(value):
            return Schedule((self._row(value, offered, place, shared),))
        # [1, 0] could be two probabilities or two actions, so neither is guessed.
        if not value or not all(isinstance(row, Mapping | str) for row in value):
            raise InputError(
                f"{place}: a list holds one row for each step, and {shown(value)} does not. "
                f"Name the actions in each row, as in {{ {self.layout.actions[offered[0]]} = 1 }}."
            )
        rows = (self._row(row, offered, f"{place}, step {t}", shared) for t, row in enumerate(value, 1))
        return Schedule(tuple(rows), per_step=True)

    def _row(self, row: object, offered: tuple[int, ...], place: str, shared: bool) -> Row:
        with located(place):
            named = read_named(row, "an action") if isinstance(row, Mapping) else self._shorthand(row, offered)
        entries: dict[int, Entry] = {}
        for name, value in named.items():
            if name not in self.actions:
                raise InputError(f"{place}: unknown action {shown(name)}. {suggestion(name, self._names(offered))}")
            action = self.actions[name]
            try:
                entry = self.entries.entry(value, step=True)
                if action in offered:
                    entries[action] = entry
                elif entry.expression.text != "0" and (self.is_policy or not shared):
                    raise InputError(
                        f"the entry is {clipped(entry.expression.text)}, but the state has no such action. Give the "
                        f"state a row over {clipped(', '.join(self._names(offered)))}, or add the transition."
                    )
            except (InputError, LimitError) as error:
                raise relocated(error, f"{place}, action {self.layout.actions[action]!r}") from None
        actions = sorted(entries)
        if not self.is_policy:
            return tuple((action, self.entries.settled(entries[action])) for action in actions)
        probabilities = self.entries.distribution([entries[action] for action in actions])
        return tuple(pair for pair in zip(actions, probabilities, strict=True) if pair[1].text != "0")

    def _shorthand(self, row: object, offered: tuple[int, ...]) -> dict[str, object]:
        if not (names := self._names(offered)):
            raise InputError("the state has no actions. Give it transitions, or list the state as terminal.")
        if not self.is_policy:
            return dict.fromkeys(names, row)
        if is_uniform(row):
            if row in names and len(names) > 1:
                raise InputError(f"{row!r} is also one of this state's actions. Write the row's probabilities out.")
            return dict.fromkeys(names, fmpq(1, len(names)))
        if not isinstance(row, str) and not is_integer(row):
            raise InputError(f'{shown(row)} is not a row. Write {{ {names[0]} = 1 }}, "uniform" or an action\'s name.')
        name = str(read_name(row, "an action"))
        if name not in self.actions:
            raise InputError(f"unknown action {shown(name)}. {suggestion(name, [*names, 'uniform'])}")
        return {name: ONE}

    def _names(self, actions: tuple[int, ...]) -> list[str]:
        return [str(self.layout.actions[action]) for action in actions]


def is_uniform(value: object) -> bool:
    return isinstance(value, str) and value.strip().casefold() == "uniform"
