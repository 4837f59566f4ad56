"""A model is restricted to some of its parameters' values, such as p = 1 - q or the curve where a probability is 0."""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from itertools import groupby
from typing import TypeVar, cast

from cisexact.algebra.expressions.expression import Expression, constant, parse_expression
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction
from cisexact.errors import InputError, suggestion
from cisexact.model.model import Model
from cisexact.model.parts.definition import STEP, Row, ScheduleTable
from cisexact.model.parts.evaluation import ModelNumbers

Part = TypeVar("Part")


def substitute(model: Model, name: str, text: str) -> Model:
    """The model with the expression ``text``, in its other parameters, wherever the parameter ``name`` stood."""
    names = [parameter.name for parameter in model.parameters]
    value = parse_expression(text)
    for used in (name, *sorted(value.names)):
        if used not in names:
            raise InputError(f"{model.source}: {used!r} is not a parameter. {suggestion(used, names)}")
    if name in value.names:
        raise InputError(f"{name} = {text} has {name} on both sides. Solve it for one parameter.")
    if not value.names:
        return model.at({name: text})
    changes = {
        field.name: rewritten(getattr(model.definition, field.name), name, text) for field in fields(model.definition)
    }
    changes["parameters"] = tuple(parameter for parameter in model.parameters if parameter.name != name)
    return Model(replace(model.definition, **changes), model.source)


def rewritten(part: Part, name: str, text: str) -> Part:
    """A part of a definition, with ``text`` in place of the parameter ``name`` in each of its entries."""
    if isinstance(part, Expression) and name in part.names:
        return cast(
            Part, parse_expression(re.sub(rf"(?<![\w.]){re.escape(name)}(?!\w)", lambda _: f"({text})", part.text))
        )
    if isinstance(part, tuple):
        return cast(Part, getattr(part, "_make", tuple)(rewritten(one, name, text) for one in part))
    return part


def tied(model: Model, name: str, value: Exact) -> Model:
    """The model in which the free parameter ``name`` has a value that may be a formula in the other free ones.

    Unlike `substitute` it keeps the parameter, so statements and estimators can still name it. The result is only for
    computing on: it cannot be saved, and further values must be given with this function.
    """

    def updated(old: Exact | None) -> Exact | None:
        return old.at({name: value}) if isinstance(old, RationalFunction) else old

    parameters = (replace(one, value=value if one.name == name else updated(one.value)) for one in model.parameters)
    return Model(replace(model.definition, parameters=tuple(parameters)), model.source)


def without_vanishing(model: Model, vanishes: Callable[[Exact], bool]) -> Model:
    """The model with 0 for each probability that ``vanishes``.

    Their formulas are added to another entry of the row, which therefore still sums to 1 for all values. Where they are
    0, the two models have the same numbers.
    """
    definition, numbers = model.definition, ModelNumbers(model.definition).at(1)

    def law(entries: Sequence[Expression]) -> list[Expression]:
        gone = [STEP not in entry.names and vanishes(numbers.value(entry)) for entry in entries]
        if not any(gone):
            return list(entries)
        heir = next(i for i, entry in enumerate(entries) if not gone[i] and numbers.value(entry))
        joined = " + ".join(f"({entry.text})" for i, entry in enumerate(entries) if gone[i] or i == heir)
        return [
            parse_expression(joined) if i == heir else constant(ZERO) if gone[i] else x for i, x in enumerate(entries)
        ]

    def row(listed: Row) -> Row:
        return tuple(zip((index for index, _ in listed), law([entry for _, entry in listed]), strict=True))

    def policy(table: ScheduleTable) -> ScheduleTable:
        return tuple(schedule and schedule._replace(rows=tuple(map(row, schedule.rows))) for schedule in table)

    transitions = []
    ordered = sorted(definition.transitions, key=lambda one: (one.state, one.action))
    for (state, _), group in groupby(ordered, key=lambda one: (one.state, one.action)):
        rows = list(group)
        chances = [one.probability for one in rows]
        chances = chances if state in model.terminal else law(chances)
        transitions += [one._replace(probability=chance) for one, chance in zip(rows, chances, strict=True)]
    changed = replace(
        definition,
        start=row(definition.start),
        transitions=tuple(transitions),
        behavior=policy(definition.behavior),
        target=policy(definition.target),
    )
    return Model(changed, model.source)
