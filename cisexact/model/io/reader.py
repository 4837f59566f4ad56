"""From a document in format 1, whether TOML, JSON or Python, to a definition."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from cisexact.algebra.expressions.expression import Expression, constant
from cisexact.algebra.numbers.exact import ONE, ZERO
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.model.assumptions import read_assumptions
from cisexact.model.definition import POLICIES, VALUE_TABLES, CheckOptions, Definition, Layout, Row, Transition
from cisexact.model.io.entries import (
    Entry,
    EntryReader,
    is_integer,
    is_list,
    read_fields,
    read_horizon,
    read_name,
    read_named,
    read_text,
)
from cisexact.model.io.parameters import read_parameters
from cisexact.model.io.policies import EVERY_STATE, TableReader
from cisexact.model.messages import located, relocated, shown
from cisexact.model.tables import Name

FORMAT = 1
_REQUIRED = ("start", "transitions", *POLICIES)
_OPTIONAL = (
    "format",
    "name",
    "description",
    "horizon",
    "discount",
    "terminal",
    "parameters",
    "assume",
    "claims",
    "check",
)
_ROW_KEYS = ("state", "action", "next", "probability", "reward")


class _NamedRow(NamedTuple):
    state: Name
    action: Name
    next: Name
    probability: Entry
    reward: Expression

    def place(self, number: int) -> str:
        return f"transition {number} (state {self.state!r}, action {self.action!r})"


def read_definition(document: object) -> Definition:
    """Check the document's shape and names. Its numbers are checked when they are evaluated."""
    _check_format(document)
    fields = read_fields(document, (*_REQUIRED, *_OPTIONAL, *VALUE_TABLES))
    defaults = EntryReader(())
    parameters = read_parameters(fields.get("parameters", {}), defaults)
    _check_required(fields)
    entries = EntryReader((parameter.name for parameter in parameters), defaults.rounding)
    rows = _read_rows(fields["transitions"], entries)
    with located("terminal"):
        terminal = [read_name(name, "a state") for name in _one_or_many(fields.get("terminal", []))]
    layout = _lay_out(rows, terminal)
    transitions = _resolve(rows, layout, entries)
    with located("start"):
        start = _read_start(fields["start"], layout, entries)
    _check_terminals_used(layout, transitions, start)
    with located("discount"):
        discount = entries.expression(fields.get("discount", 1))
    with located("name"):
        name = read_text(fields["name"]) if "name" in fields else None
    with located("description"):
        description = read_text(fields.get("description", ""))
    with located("claims"):
        claims = tuple(map(read_text, _one_or_many(fields.get("claims", []))))
    with located("assume"):
        texts = map(read_text, _one_or_many(fields.get("assume", [])))
        assumptions = [one for text in texts for one in read_assumptions(text, sorted(entries.parameters))]
    with located("check"):
        check = _read_check(fields.get("check", {}))
    roles = [role for role in (*POLICIES, *VALUE_TABLES) if role in fields]
    tables = {role: TableReader(role, layout, entries).table(fields[role]) for role in roles}
    return Definition(
        name=name,
        description=description,
        horizon=read_horizon(fields["horizon"]) if "horizon" in fields else None,
        layout=layout,
        parameters=parameters,
        discount=discount,
        start=start,
        transitions=transitions,
        target=tables["target"],
        behavior=tables["behavior"],
        weights=tables.get("weights"),
        q_estimate=tables.get("q_estimate"),
        claims=claims,
        rounding=entries.rounding,
        assumptions=tuple(dict.fromkeys(assumptions)),
        check=check,
    )


def _check_format(document: object) -> None:
    """Before anything else, since another format may have other keys."""
    for key, value in document.items() if isinstance(document, Mapping) else ():
        if str(key).casefold() == "format" and value is not None and shown(value) not in ("1", "1.0", "'1'"):
            raise InputError(
                f"format is {shown(value)}, and this version reads format {FORMAT}. Correct it, or upgrade cisexact."
            )


def _check_required(fields: Mapping[str, Any]) -> None:
    for key in _REQUIRED:
        if key not in fields:
            raise InputError(
                f"the key {key!r} is missing. Add it; `cisexact init` shows a whole model."
                + ("" if key in POLICIES else " In TOML it must stand above the first [table] heading.")
            )


def _read_check(table: object) -> CheckOptions:
    fields = read_fields(table, CheckOptions._fields)
    horizons, episodes = fields.get("horizons"), fields.get("episodes")
    if episodes is not None and not (is_integer(episodes) and episodes >= 1):
        raise InputError(f"episodes is {shown(episodes)}. Give a whole number of at least 1.")
    with located("horizons"):
        text = (
            None if horizons is None else str(read_horizon(horizons)) if is_integer(horizons) else read_text(horizons)
        )
    return CheckOptions(text, None if episodes is None else int(episodes))


def _one_or_many(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if is_list(value) else [value]


def _read_rows(rows: Any, entries: EntryReader) -> list[_NamedRow]:
    if not is_list(rows) or not rows:
        raise InputError(
            f'transitions is {shown(rows)}. Give a list of rows such as {{ state = "s1", action = "a", next = "s2" }}.'
        )
    return [_read_row(number, row, entries) for number, row in enumerate(rows, 1)]


def _read_row(number: int, row: Any, entries: EntryReader) -> _NamedRow:
    key = ""
    try:
        fields = read_fields(row, _ROW_KEYS, required=_ROW_KEYS[:3], nullable=False)
        state, action = read_name(fields["state"], "a state"), read_name(fields["action"], "an action")
        following = read_name(fields["next"], "a state")
        key = ", probability"
        probability = entries.entry(fields.get("probability", 1), step=True)
        key = ", reward"
        return _NamedRow(state, action, following, probability, entries.expression(fields.get("reward", 0), step=True))
    except (InputError, LimitError) as error:
        given = {str(key).casefold(): value for key, value in row.items()} if isinstance(row, Mapping) else {}
        names = ", ".join(f"{part} {shown(given[part])}" for part in ("state", "action") if part in given)
        raise relocated(error, f"transition {number}{f' ({names})' if names else ''}{key}") from None


def _distinct(names: list[Name]) -> tuple[Name, ...]:
    first: dict[str, Name] = {}
    for name in names:
        first.setdefault(str(name), name)
    return tuple(first.values())


def _indices(names: tuple[Name, ...]) -> dict[str, int]:
    return {str(name): index for index, name in enumerate(names)}


def _lay_out(rows: list[_NamedRow], terminal: list[Name]) -> Layout:
    """A state exists if it has rows or is terminal, so a misspelt next state cannot become a dead end."""
    states = _distinct([row.state for row in rows] + terminal)
    actions = _distinct([row.action for row in rows])
    state_index, action_index = _indices(states), _indices(actions)
    if EVERY_STATE in state_index:
        raise InputError('a state is named "*", which in a policy means every state. List each state by its name.')
    ends = frozenset(state_index[str(name)] for name in terminal)
    offered: list[set[int]] = [set() for _ in states]
    for number, row in enumerate(rows, 1):
        state = state_index[str(row.state)]
        if str(row.next) not in state_index:
            raise InputError(
                f"{row.place(number)}: unknown next state {shown(row.next)}. {suggestion(row.next, states)} "
                "A state needs transitions of its own, or a place in `terminal`."
            )
        if state not in ends:
            offered[state].add(action_index[str(row.action)])
        elif not _stays_at_rest(row):
            raise InputError(
                f"{row.place(number)}: the state is terminal, yet this row leads to {row.next!r} with reward "
                f"{shown(row.reward.text)}. Remove the row, or take the state out of `terminal`."
            )
    return Layout(states, actions, ends, tuple(tuple(sorted(own)) for own in offered))


def _stays_at_rest(row: _NamedRow) -> bool:
    return str(row.next) == str(row.state) and row.reward == constant(ZERO)


def _check_terminals_used(layout: Layout, transitions: tuple[Transition, ...], start: Row) -> None:
    """A terminal state that nothing else names is a misspelling."""
    used = {row.next for row in transitions} | {state for state, _ in start}
    if unused := layout.terminal - used:
        name = layout.states[min(unused)]
        others = [other for state, other in enumerate(layout.states) if state not in unused]
        raise InputError(
            f"terminal: unknown state {shown(name)}, which no transition names. {suggestion(name, others)}"
        )


def _resolve(rows: list[_NamedRow], layout: Layout, entries: EntryReader) -> tuple[Transition, ...]:
    """The rows in their own order, which fixes that of states and actions when the model is saved."""
    states, actions = _indices(layout.states), _indices(layout.actions)
    keys = [(states[str(row.state)], actions[str(row.action)]) for row in rows]
    groups: defaultdict[tuple[int, int], list[Entry]] = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        groups[key].append(row.probability)
    probabilities = {key: iter(entries.distribution(group)) for key, group in groups.items()}
    return tuple(
        Transition(*key, states[str(row.next)], next(probabilities[key]), row.reward)
        for key, row in zip(keys, rows, strict=True)
    )


def other_start(start: object, definition: Definition, entries: EntryReader) -> Row:
    """A start as in a file, or ``"uniform"`` over the states that are not terminal."""
    layout = definition.layout
    row = dict(_read_start(start_law(start, layout.states, layout.terminal), layout, entries))
    # A terminal state that nothing names would be taken for a misspelling when the model is read again.
    unnamed = layout.terminal - {transition.next for transition in definition.transitions} - row.keys()
    return tuple(sorted((row | dict.fromkeys(unnamed, constant(ZERO))).items()))


def start_law(start: object, states: Sequence[Name], terminal: Collection[int]) -> object:
    """``"uniform"`` as a distribution, unless a state has that name. Any other start is left as it is."""
    if not isinstance(start, str) or start.strip().casefold() != "uniform" or start in states:
        return start
    live = [name for state, name in enumerate(states) if state not in terminal]
    return dict.fromkeys(live, ONE / max(len(live), 1))


def _read_start(start: object, layout: Layout, entries: EntryReader) -> Row:
    if is_list(start):
        raise InputError(f'{shown(start)} is a list. Name one state, or write {{ s1 = "1/2", s2 = "1/2" }}.')
    states = _indices(layout.states)
    row: dict[int, Entry] = {}
    given = start if isinstance(start, Mapping) else {read_name(start, "a state"): ONE}
    for name, value in read_named(given, "a state").items():
        if name not in states:
            raise InputError(f"unknown state {shown(name)}. {suggestion(name, states)}")
        with located(layout.place(states[name])):
            row[states[name]] = entries.entry(value)
    order = sorted(row)
    return tuple(zip(order, entries.distribution([row[state] for state in order]), strict=True))
