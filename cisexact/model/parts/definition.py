"""A definition is a model as it was written. Its names are indices, and its entries are parsed but not evaluated."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from flint import fmpq

from cisexact.algebra.expressions.expression import Expression
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.regions.ranges import Range
from cisexact.errors import InputError
from cisexact.model.parts.assumptions import Assumption
from cisexact.model.parts.messages import clipped
from cisexact.model.parts.tables import Name

STEP = "t"
EVERY_STATE = "*"

TableName: TypeAlias = Literal["weights", "q_estimate"]
POLICIES = ("target", "behavior")
VALUE_TABLES = ("weights", "q_estimate")

Row: TypeAlias = tuple[tuple[int, Expression], ...]
"""Entries by action, or by state in the start, in the order of their indices."""


@dataclass(frozen=True)
class Parameter:
    """A named number. It is a symbol while ``value`` is None; ``default`` only records what the file said.

    The value is a formula only inside a proof, which ties one parameter to the others on a face of their region.
    """

    name: str
    range: Range
    default: fmpq | None = field(compare=False)
    value: Exact | None


class Transition(NamedTuple):
    state: int
    action: int
    next: int
    probability: Expression
    reward: Expression


class Schedule(NamedTuple):
    """One state's part of a policy or a table: one row for all steps, or one for each."""

    rows: tuple[Row, ...]
    per_step: bool = False

    def at(self, t: int) -> Row | None:
        if not self.per_step:
            return self.rows[0]
        return self.rows[t - 1] if t <= len(self.rows) else None


ScheduleTable: TypeAlias = tuple[Schedule | None, ...]
"""By state. None at terminal states, and where an optional table says nothing."""


def table_varies(table: ScheduleTable) -> bool:
    """Whether it changes with the step."""
    schedules = {id(one): one for one in table if one is not None}.values()
    return any(one.per_step or any(STEP in entry.names for _, entry in one.rows[0]) for one in schedules)


def entry_at(table: ScheduleTable, t: int, state: int, action: int) -> Expression:
    """An entry of a table that need not have them all."""
    for listed, entry in ((schedule := table[state]) and schedule.at(t)) or ():
        if listed == action:
            return entry
    raise InputError(f'there is no entry for step {t}. Add it, or a row "*".')


@dataclass(frozen=True)
class Layout:
    """The names of a model, and the actions that each state offers (none in a terminal state)."""

    states: tuple[Name, ...]
    actions: tuple[Name, ...]
    terminal: frozenset[int]
    offered: tuple[tuple[int, ...], ...]
    columns: tuple[Name, ...] = field(default=(), compare=False)
    """The actions as the model's arrays order them, if its rows first name them in another order."""

    def place(self, state: int, action: int | None = None) -> str:
        """Where an entry stands, for messages."""
        return f"state {self.states[state]!r}" + ("" if action is None else f", action {self.actions[action]!r}")


class Note(NamedTuple):
    """Something that a reader supplied or left out, which the user should hear of. ``about`` names the part."""

    about: str
    text: str


def uniform_notes(origin: str, roles: Iterable[str] = POLICIES) -> tuple[Note, ...]:
    """For the policies that a source of models, such as "A table", does not bring."""
    text = "{0} has no {1} policy, so the {1} is uniform. Give another with --{1} ({1}= in Python)."
    return tuple(Note(role, text.format(origin, role)) for role in roles)


def order_notes(actions: Iterable[Name]) -> tuple[Note, ...]:
    """For a model whose rows name its actions in another order than its arrays do."""
    text = "The first states lack an action, so one row of numbers lists the actions as {}, not as the arrays do."
    return (Note("actions", text.format(clipped(", ".join(map(str, actions))))),)


def notes_left(notes: Iterable[Note], given: Mapping[str, object]) -> tuple[Note, ...]:
    """Without those about a part that has now been given."""
    return tuple(note for note in notes if given.get(note.about) is None)


class CheckOptions(NamedTuple):
    """How the file asks for its claims to be checked. ``horizons`` is text such as ``"all"`` or ``"1..20"``."""

    horizons: str | None = None
    episodes: int | None = None


@dataclass(frozen=True)
class Definition:
    """Every part of a model. Two models are equal when their definitions are."""

    name: str | None
    description: str
    horizon: int | None
    layout: Layout
    parameters: tuple[Parameter, ...]
    discount: Expression
    start: Row
    transitions: tuple[Transition, ...]
    target: ScheduleTable
    behavior: ScheduleTable
    weights: ScheduleTable | None
    q_estimate: ScheduleTable | None
    claims: tuple[str, ...]
    rounding: fmpq = field(compare=False)
    assumptions: tuple[Assumption, ...] = ()
    check: CheckOptions = field(default_factory=CheckOptions)
    remarks: tuple[Note, ...] = field(default=(), compare=False)
    unfit_starts: frozenset[int] = field(default=frozenset(), compare=False)
    """The states from which an environment goes on where this model, made for another start, ends the episode."""

    def schedules(self, *tables: str) -> Iterator[Schedule]:
        return (schedule for name in tables for schedule in getattr(self, name) or () if schedule is not None)

    def entries(self, *tables: str) -> Iterator[Expression]:
        """Every entry of the named policies and tables."""
        return (entry for schedule in self.schedules(*tables) for row in schedule.rows for _, entry in row)

    def varies(self, *tables: str) -> bool:
        """Whether any of the named policies and tables changes with the step."""
        return any(table_varies(getattr(self, name) or ()) for name in tables)
