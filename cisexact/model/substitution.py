"""Tie one parameter to the others, as in p = 1 - q."""

import re
from dataclasses import fields, replace
from typing import Any

from cisexact.algebra.expressions.expression import Expression, parse_expression
from cisexact.errors import InputError, suggestion
from cisexact.model.model import Model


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
    pattern = re.compile(rf"(?<![\w.]){re.escape(name)}(?!\w)")

    def rewritten(part: Any) -> Any:
        if isinstance(part, Expression):
            return parse_expression(pattern.sub(lambda _: f"({text})", part.text)) if name in part.names else part
        if isinstance(part, tuple):
            return getattr(part, "_make", tuple)(map(rewritten, part))
        return part

    changes = {field.name: rewritten(getattr(model.definition, field.name)) for field in fields(model.definition)}
    changes["parameters"] = tuple(parameter for parameter in model.parameters if parameter.name != name)
    return Model(replace(model.definition, **changes), model.source)
