"""A document in format 1, whether it came from TOML, JSON or Python, is read into a definition."""

from collections.abc import Mapping

from flint import fmpq

from cisexact.algebra.expressions.expression import constant
from cisexact.algebra.numbers.exact import ONE, ZERO
from cisexact.errors import InputError, suggestion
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
from cisexact.model.io.policies import TableReader
from cisexact.model.io.transitions import read_transitions
from cisexact.model.parts.assumptions import read_assumptions
from cisexact.model.parts.definition import POLICIES, VALUE_TABLES, CheckOptions, Definition, Layout, Row, Transition
from cisexact.model.parts.messages import located, shown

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


def read_definition(document: object, rounding: fmpq = ZERO) -> Definition:
    """Check the document's shape and names. Its numbers are checked when they are evaluated."""
    _check_format(document)
    fields = read_fields(document, (*_REQUIRED, *_OPTIONAL, *VALUE_TABLES))
    defaults = EntryReader((), rounding)
    parameters = read_parameters(fields.get("parameters", {}), defaults)
    _check_required(fields)
    entries = EntryReader((parameter.name for parameter in parameters), defaults.rounding)
    with located("terminal"):
        terminal = [read_name(name, "a state") for name in _one_or_many(fields.get("terminal", []))]
    layout, transitions = read_transitions(fields["transitions"], terminal, entries)
    with located("start"):
        start = read_start(fields["start"], layout, entries)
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


def _check_required(fields: Mapping[str, object]) -> None:
    for key in _REQUIRED:
        if key not in fields:
            raise InputError(
                f"the key {key!r} is missing. Add it; `cisexact init` shows a whole model."
                + ("" if key in POLICIES else " In TOML it must stand above the first [table] heading.")
            )


def _read_check(table: object) -> CheckOptions:
    fields = read_fields(table, CheckOptions._fields)
    horizons, episodes = fields.get("horizons"), fields.get("episodes")
    count = int(episodes) if is_integer(episodes) else None
    if episodes is not None and (count is None or count < 1):
        raise InputError(f"episodes is {shown(episodes)}. Give a whole number of at least 1.")
    with located("horizons"):
        text = str(read_horizon(horizons)) if is_integer(horizons) else horizons
        return CheckOptions(None if text is None else read_text(text), count)


def _one_or_many(value: object) -> list[object]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if is_list(value) else [value]


def _check_terminals_used(layout: Layout, transitions: tuple[Transition, ...], start: Row) -> None:
    """A terminal state that nothing else names is a misspelling."""
    if unused := layout.terminal and layout.terminal - {row.next for row in transitions} - {s for s, _ in start}:
        name = layout.states[min(unused)]
        others = [other for state, other in enumerate(layout.states) if state not in unused]
        raise InputError(
            f"terminal: unknown state {shown(name)}, which no transition names. {suggestion(name, others)}"
        )


def other_start(start: object, definition: Definition, entries: EntryReader) -> Row:
    """A new start for a model that has been read."""
    layout = definition.layout
    row = dict(read_start(start, layout, entries))
    for state in (state for state, entry in row.items() if state in definition.unfit_starts and entry.text != "0"):
        raise InputError(
            f"from {layout.place(state)} the environment goes on through states that end every episode from its own "
            "start. Give this start to cisexact.from_gymnasium in Python."
        )
    # A terminal state that nothing names would be taken for a misspelling when the model is read again.
    unnamed = layout.terminal - {transition.next for transition in definition.transitions} - row.keys()
    return tuple(sorted((row | dict.fromkeys(unnamed, constant(ZERO))).items()))


def read_start(start: object, layout: Layout, entries: EntryReader) -> Row:
    """One state, a distribution, or ``"uniform"`` over the states that are not terminal, unless one has that name."""
    if isinstance(start, str) and start.strip().casefold() == "uniform" and start not in layout.states:
        live = [state for state in range(len(layout.states)) if state not in layout.terminal]
        if not live:
            raise InputError("every state is terminal, so there is none to start in uniformly. Name one.")
        share = constant(ONE / len(live))
        return tuple((state, share) for state in live)
    if is_list(start):
        raise InputError(f'{shown(start)} is a list. Name one state, or write {{ s1 = "1/2", s2 = "1/2" }}.')
    states = {str(name): index for index, name in enumerate(layout.states)}
    row: dict[int, Entry] = {}
    given = start if isinstance(start, Mapping) else {read_name(start, "a state"): ONE}
    for name, value in read_named(given, "a state").items():
        if name not in states:
            raise InputError(f"unknown state {shown(name)}. {suggestion(name, states)}")
        with located(layout.place(states[name])):
            row[states[name]] = entries.entry(value)
    order = sorted(row)
    return tuple(zip(order, entries.distribution([row[state] for state in order]), strict=True))
