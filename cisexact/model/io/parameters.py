"""Parameters are declared with a range, and may be given values inside it."""

from collections.abc import Mapping
from dataclasses import replace

from flint import fmpq

from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.regions.ranges import Range, parse_range
from cisexact.errors import InputError, suggestion
from cisexact.model.io.entries import EntryReader, normal, read_fields, read_named
from cisexact.model.parts.definition import Parameter
from cisexact.model.parts.messages import clipped, located, shown

RESERVED = {"t": "the step", "T": "the horizon", "oo": "infinity", "inf": "infinity", "nan": "undefined values"}


def read_parameters(table: object, entries: EntryReader) -> tuple[Parameter, ...]:
    """The ``[parameters]`` table, sorted by name."""
    with located("parameters"):
        if not isinstance(table, Mapping):
            raise InputError(f'expected a table such as p = "(0, 1)", not {shown(table)}.')
        named = read_named(table, "a parameter")
    return tuple(_read_parameter(name, named[name], entries) for name in sorted(named))


def assign(
    parameters: tuple[Parameter, ...], values: Mapping[str, object], entries: EntryReader
) -> tuple[Parameter, ...]:
    """The parameters with new values. None makes one a symbol."""
    known = {parameter.name: parameter for parameter in parameters}
    for key, value in values.items():
        name = normal(str(key))
        if name not in known:
            remedy = suggestion(name, known) if known else "The model has none; declare it under [parameters]."
            raise InputError(f"unknown parameter {shown(name)}. {remedy}")
        with located(f"parameter {name!r}"):
            number = None if value is None else _inside(entries.number(value), known[name].range)
        known[name] = replace(known[name], value=number)
    return tuple(known.values())


def _read_parameter(name: str, declaration: object, entries: EntryReader) -> Parameter:
    with located(f"parameter {shown(name)}"):
        _check_name(name)
        fields = read_fields(declaration, ("range", "default")) if isinstance(declaration, Mapping) else None
        text = declaration if fields is None else fields.get("range", "(-inf, inf)")
        if not isinstance(text, str):
            raise InputError(
                f'{shown(text)} is not a range. Write "[0, 1]" in quotes, or {{ range = "(0, 1)", default = "3/5" }}.'
            )
        allowed = parse_range(text)
        default = _inside(entries.number(fields["default"]), allowed) if fields and "default" in fields else None
        return Parameter(name, allowed, default, default)


def _check_name(name: str) -> None:
    if name in RESERVED:
        raise InputError(f"the name is reserved for {RESERVED[name]}. Choose another.")
    if name.casefold() == "transitions":
        raise InputError("this is a key of the model. In TOML, move it above the first [table] heading.")
    if not name.isidentifier() or parse_expression(name).names != {name}:
        raise InputError("a name starts with a letter and has only letters, digits and underscores. Choose another.")


def _inside(value: fmpq, allowed: Range) -> fmpq:
    if value not in allowed:
        raise InputError(f"{clipped(value)} is outside its range {allowed}. Choose a value inside, or widen the range.")
    return value
