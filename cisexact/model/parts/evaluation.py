"""A definition is evaluated into exact numbers, step by step, and each distribution is checked on the way."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import attrgetter, itemgetter

from flint import fmpq

from cisexact.algebra.expressions.expression import Expression
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.conditions import Condition
from cisexact.errors import InputError, LimitError
from cisexact.model.parts.definition import STEP, Definition, Row, Transition
from cisexact.model.parts.messages import clipped, located, relocated
from cisexact.model.parts.tables import ABSORB, Choice, StepTable, Successor

_successor: Callable[[Iterable[object]], Successor] = partial(tuple.__new__, Successor)  # twice as quick as _make
_SHORT_ROW = 100  # It is quicker to add up in order than in pairs.
_text, _names = attrgetter("text"), attrgetter("names")


class ModelNumbers:
    """The numbers of one model. Each distinct entry is evaluated once, or once a step if it uses ``t``."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.layout = definition.layout
        names = tuple(parameter.name for parameter in definition.parameters)
        free = tuple(parameter.name for parameter in definition.parameters if parameter.value is None)
        self.symbols: dict[str, Exact] = {name: variable(name, names) for name in names}
        self.values: dict[str, Exact] = {
            parameter.name: variable(parameter.name, free) if parameter.value is None else parameter.value
            for parameter in definition.parameters
        }
        self.rows: dict[tuple[int, int], list[Transition]] = {}
        for pair, rows in groupby(definition.transitions, itemgetter(0, 1)):
            self.rows.setdefault(pair, []).extend(rows)
        self.constants: dict[str, Exact] = {}
        self.shared: dict[object, Exact] = {_key(value): value for value in (ZERO, ONE)}

    def assumed(self) -> tuple[Condition, ...]:
        """What the assumptions ask of the free parameters."""
        return tuple(condition for one in self.definition.assumptions for condition in one.conditions(self.values))

    def at(self, t: int, *, identically: bool = False) -> "StepNumbers":
        return StepNumbers(self, t, identically)


class StepNumbers:
    """The numbers at step ``t``. With ``identically``, rows must sum to 1 for every value of every parameter."""

    def __init__(self, model: ModelNumbers, t: int, identically: bool) -> None:
        self.model = model
        self.definition = model.definition
        self.layout = model.layout
        self.t = t
        self.identically = identically
        self.values = {**model.values, STEP: fmpq(t)}
        self._varying: dict[str, Exact] = {}
        self._probabilities: dict[str, Exact] = {}
        self._rewards: dict[str, Exact] = {}
        self._has_zeros = False
        self._distributions: dict[tuple[str, ...], list[Exact]] = {}

    def value(self, entry: Expression) -> Exact:
        varies = STEP in entry.names
        known = self._varying if varies else self.model.constants
        value = known.get(entry.text)
        if value is None:
            try:
                value = entry.evaluate(self.values)
            except (InputError, LimitError) as error:
                raise type(error)(f"{str(error).rstrip('.')}{self._setting([entry])}.") from None
            if not varies:
                value = self.model.shared.setdefault(_key(value), value)
            known[entry.text] = value
        return value

    def discount(self) -> Exact:
        entry = self.definition.discount
        with located("discount"):
            value = self.value(entry)
            if isinstance(value, fmpq) and not 0 <= value <= 1:
                raise InputError(f"{self._described(entry, value)} is outside [0, 1]. Choose one inside, such as 0.9.")
        return value

    def start(self) -> tuple[tuple[int, Exact], ...]:
        row = self.definition.start
        values = self._distribution(
            [entry for _, entry in row], lambda i: "start" if i is None else f"start, {self.layout.place(row[i][0])}"
        )
        return tuple((state, value) for (state, _), value in zip(row, values, strict=True) if value != 0)

    def table(self) -> StepTable:
        return tuple(self._choices(state) for state in range(len(self.layout.states)))

    def _choices(self, state: int) -> tuple[Choice, ...]:
        if state in self.layout.terminal:
            return (Choice(ABSORB, ONE, ONE, (Successor(state, ONE, ZERO),)),)
        target, behavior = self._policy("target", state), self._policy("behavior", state)
        return tuple(
            Choice(action, target.get(action, ZERO), behavior.get(action, ZERO), self._outcomes(state, action))
            for action in self.layout.offered[state]
        )

    def _policy(self, role: str, state: int) -> dict[int, Exact]:
        schedule = getattr(self.definition, role)[state]
        row: Row | None = schedule.at(self.t)
        if row is None:
            raise InputError(
                f"{role}, {self.layout.place(state)}: the list of rows ends at step {len(schedule.rows)}, "
                f"and step {self.t} is needed. Add rows, or use a horizon of at most {len(schedule.rows)}."
            )

        def place(index: int | None) -> str:
            step = f", step {self.t}" if schedule.per_step else ""
            return f"{role}, {self.layout.place(state, None if index is None else row[index][0])}{step}"

        values = self._distribution([entry for _, entry in row], place)
        return {action: value for (action, _), value in zip(row, values, strict=True)}

    def _outcomes(self, state: int, action: int) -> tuple[Successor, ...]:
        _, _, following, chances, paid = zip(*self.model.rows[state, action], strict=True)

        def place(index: int | None) -> str:
            leading = "" if index is None else f", next {self.layout.states[following[index]]!r}"
            return f"transitions, {self.layout.place(state, action)}{leading}"

        probabilities = self._distribution(chances, place)
        rewards = _each(self.value, self._rewards, paid, lambda i: f"{place(i)}, reward")
        outcomes = list(map(_successor, zip(following, probabilities, rewards, strict=True)))
        if len(set(following)) < len(following):
            return tuple(filter(itemgetter(1), _merged(outcomes)))
        return tuple(filter(itemgetter(1), outcomes) if self._has_zeros else outcomes)

    def _distribution(self, entries: Sequence[Expression], place: Callable[[int | None], str]) -> list[Exact]:
        """``place`` names one entry, or with None the whole row; it is called only for a message."""
        key = tuple(map(_text, entries))
        if key not in self._distributions:
            values = _each(self._probability, self._probabilities, entries, place)
            try:
                self._check_sum(entries, values)
            except (InputError, LimitError) as error:
                raise relocated(error, place(None)) from None
            self._distributions[key] = values
        return self._distributions[key]

    def _probability(self, entry: Expression) -> Exact:
        value = self.value(entry)
        if isinstance(value, fmpq) and value < 0:
            raise InputError(f"the probability {self._described(entry, value)} is negative. It must lie in [0, 1].")
        self._has_zeros |= not value
        return value

    def _check_sum(self, entries: Sequence[Expression], values: list[Exact]) -> None:
        mass = sum(values, ZERO) if len(values) <= _SHORT_ROW else total(values)
        named = list(filter(_names, entries))
        if mass == 1 and not named:
            return
        setting = self._setting(named)
        if self.identically and any(entry.names - {STEP} for entry in named):
            symbols = {**self.model.symbols, STEP: fmpq(self.t)}
            with suppress(InputError, LimitError):  # a parameter in an exponent can be checked only at its value
                mass = total(entry.evaluate(symbols) for entry in entries)
                setting = self._setting(entries, only=STEP)
        if mass != 1:
            listed = clipped(", ".join(entry.text for entry in entries))
            raise InputError(
                f"the probabilities ({listed or 'none above 0'}) sum to {_with_decimal(mass)}{setting}, not 1. "
                + _sum_remedy(entries, values, mass)
            )

    def _described(self, entry: Expression, value: Exact) -> str:
        if not entry.names:
            return _with_decimal(value)
        return f"{clipped(entry.text)} = {clipped(value)}{self._setting([entry])}"

    def _setting(self, entries: Sequence[Expression], only: str | None = None) -> str:
        names = sorted({name for entry in entries for name in entry.names if only in (None, name)})
        fixed = [f"{name} = {clipped(self.values[name])}" for name in names if isinstance(self.values[name], fmpq)]
        return f" at {', '.join(fixed)}" if fixed else ""


def _each(
    read: Callable[[Expression], Exact],
    known: dict[str, Exact],
    entries: Sequence[Expression],
    place: Callable[[int], str],
) -> list[Exact]:
    """``read`` of each entry. It is called only for a text that is not yet ``known``."""
    values: list[Exact] = []
    lookups = map(known.__getitem__, map(_text, entries))
    while len(values) < len(entries):
        try:
            values.extend(lookups)
        except KeyError:
            entry = entries[len(values)]
            try:
                values.append(known.setdefault(entry.text, read(entry)))
            except (InputError, LimitError) as error:
                raise relocated(error, place(len(values))) from None
    return values


def _key(value: Exact) -> object:
    """An ``fmpq`` is hashed by way of a ``Fraction``, which is slow."""
    return (value.p, value.q) if isinstance(value, fmpq) else value


def _merged(outcomes: list[Successor]) -> list[Successor]:
    mass: dict[tuple[int, Exact], Exact] = {}
    for following, probability, reward in outcomes:
        key = following, reward
        mass[key] = mass[key] + probability if key in mass else probability
    return [Successor(following, probability, reward) for (following, reward), probability in mass.items()]


def _with_decimal(value: Exact) -> str:
    """A fraction, and beside it the decimal that the user may have typed, if that is exactly equal."""
    if isinstance(value, fmpq) and value.q != 1 and 10**20 % value.q == 0 and abs(value) < 10**20:
        whole, part = divmod(int(abs(value.p) * 10**20 // value.q), 10**20)
        return f"{value} ({'-' if value < 0 else ''}{whole}.{f'{part:020}'.rstrip('0')})"
    return clipped(value)


def _sum_remedy(entries: Sequence[Expression], values: list[Exact], mass: Exact) -> str:
    if not isinstance(mass, fmpq):
        return 'They must sum to 1 for every value of the parameters, as "p" and "1 - p" do.'
    if not any(entry.names for entry in entries) and abs(mass - 1) <= fmpq(1, 20):
        numbers = [value for value in values if isinstance(value, fmpq)]
        for denominator in range(2, 31):
            nearest = [fmpq((value * denominator + fmpq(1, 2)).floor(), denominator) for value in numbers]
            close = all(abs(a - b) <= abs(mass - 1) for a, b in zip(nearest, numbers, strict=True))
            if close and total(nearest) == 1:
                meant = ", ".join(f'"{fraction}"' for fraction in nearest)
                return f"If they are rounded, write fractions in quotes: {clipped(meant)}."
    return "Correct them, or add or remove an entry."
