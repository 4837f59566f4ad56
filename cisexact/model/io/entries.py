"""The smallest parts of a document are read here: its keys, names and numbers."""

import re
import sys
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Rational, Real
from typing import TYPE_CHECKING, NamedTuple, SupportsInt, TypeGuard

from flint import fmpq, fmpz

from cisexact import budget
from cisexact.algebra.expressions.expression import Expression, constant, parse_expression
from cisexact.algebra.numbers.decimals import DOUBLE, SINGLE, read_decimal, split_decimal
from cisexact.algebra.numbers.exact import ZERO, Key, RationalFunction, to_exact, total
from cisexact.errors import InputError, suggestion
from cisexact.model.parts.definition import STEP
from cisexact.model.parts.messages import clipped, shown
from cisexact.model.parts.tables import Name

if TYPE_CHECKING:
    import sympy

_ALIASES = {"behaviour": "behavior"}
_WHOLE = re.compile(r"(-?\d{1,15})\.0+")
_FRACTION = re.compile(r"(-?[0-9]{1,100})/([1-9][0-9]{0,100})")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NUMBER_FORMS = 'Write an integer, a decimal, or a quoted expression such as "1/3".'


@dataclass(frozen=True, repr=False, eq=False)
class BareDecimal:
    """An unquoted decimal in a file, as it was typed. It may be a float that a program printed."""

    text: str

    def __repr__(self) -> str:
        return self.text


bare_decimal = lru_cache(4096)(BareDecimal)
"""One object for the many cells that hold one decimal, so that it is read once."""


class Entry(NamedTuple):
    """A number as read. If it came from a float, also what was written and how far off its row may be."""

    expression: Expression
    written: fmpq | None = None
    tolerance: fmpq = ZERO


def normal(text: str) -> str:
    """An accent is the same whether it was typed as one character or two."""
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError(f"{shown(text)} holds half of a character, which cannot be printed. Type the text again.")
    return unicodedata.normalize("NFC", text)


def is_list(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def is_integer(value: object) -> TypeGuard[SupportsInt]:
    return type(value) is int or (isinstance(value, Integral | fmpz) and not isinstance(value, bool))


def read_fields(
    table: object, known: Collection[str], required: Iterable[str] = (), *, nullable: bool = True
) -> dict[str, object]:
    """A table of the format's own keys, whatever their letter case. If ``nullable``, a null counts as absent."""
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table with keys such as {', '.join(list(known)[:3])}, not {shown(table)}.")
    spelled: dict[str, object] = {}
    for key in table:
        folded = str(key).casefold()
        folded = _ALIASES.get(folded, folded)
        if folded not in known:
            raise InputError(f"unknown key {shown(key)}. {suggestion(key, known)}")
        if folded in spelled:
            raise InputError(f"{spelled[folded]!r} and {key!r} are the same key. Keep one.")
        spelled[folded] = key
    fields = {folded: table[key] for folded, key in spelled.items() if not nullable or table[key] is not None}
    for key in required:
        if key not in fields:
            raise InputError(f"the key {key!r} is missing. Add it; `cisexact init` shows a whole model.")
    return fields


def read_name(value: object, kind: str) -> Name:
    if isinstance(value, str) and value.strip():
        return normal(str(value))
    if is_integer(value) and abs(int(value)) < 10**100:
        return int(value)
    if isinstance(value, Real | BareDecimal) and (whole := _WHOLE.fullmatch(str(value))):
        return int(whole[1])  # data frames write the integers of a mixed row as 7.0
    raise InputError(f"{shown(value)} cannot name {kind}. Write a quoted name that is not empty, or an integer.")


def read_named(table: Mapping[Key, object], kind: str) -> dict[str, object]:
    """A table keyed by users' names. The integer 1 and the key "1" are one name, since files have only text keys."""
    named: dict[str, object] = {}
    for key, value in table.items():
        name = str(read_name(key, kind))
        if name in named:
            raise InputError(f"{name!r} is given twice. Keep one.")
        named[name] = value
    return named


def read_text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"expected text in quotes, not {shown(value)}.")
    return normal(str(value))


def read_horizon(value: object) -> int:
    given = value
    if isinstance(value, str | float | BareDecimal):  # 2.0 and "2", as other programs write them
        try:
            read = EntryReader(()).entry(value)
            exact = read.expression.evaluate({})
            given = exact.p if isinstance(exact, fmpq) and exact.q == 1 and read.written is None else None
        except InputError:
            given = None
    if not is_integer(given) or (steps := int(given)) < 1:
        raise InputError(f"the horizon is {shown(value)}. It counts steps, so give a whole number of at least 1.")
    if steps > budget.HORIZON:
        digits, limit = len(str(fmpz(steps))), len(str(int(budget.HORIZON))) - 1
        raise budget.refusal(f"the horizon has {digits:,} digits, and the limit is 10^{limit}", budget.SHORTER_HORIZON)
    return steps


def chosen_horizon(asked: object, own: int | None) -> int:
    """The horizon asked for, or else the model's own."""
    if asked is None and own is None:
        raise InputError("there is no horizon. Give one with -T (horizon= in Python), or add it to the model.")
    return read_horizon(own if asked is None else asked)


class EntryReader:
    """Reads the numbers of one model, each distinct one once, and keeps the largest change made to a float."""

    def __init__(self, parameters: Iterable[str], rounding: fmpq = ZERO) -> None:
        self.parameters = frozenset(parameters)
        self.rounding = rounding
        self._seen: dict[object, Entry] = {}

    def entry(self, value: object, *, step: bool = False) -> Entry:
        """``step`` says whether ``t`` may stand here."""
        if isinstance(value, float):
            value = float(value)  # NumPy's float64 is one too.
        if type(value) in (str, int, float, BareDecimal):
            key = (type(value), value)
            entry = self._seen.get(key) or self._seen.setdefault(key, self._read(value))
        else:
            entry = self._read(value)
        if not step and STEP in entry.expression.names:
            raise InputError(
                f"{shown(entry.expression.text)} uses the step t, which may stand only in rewards, "
                "transition probabilities, policies and tables. Use a number or a parameter."
            )
        return entry

    def expression(self, value: object, *, step: bool = False) -> Expression:
        return self.settled(self.entry(value, step=step))

    def settled(self, entry: Entry) -> Expression:
        """An entry that belongs to no distribution, and so is not rescaled."""
        self._record(entry, entry.expression)
        return entry.expression

    def number(self, value: object) -> fmpq:
        """A value with no names in it."""
        expression = self.expression(value)
        if expression.names:
            raise InputError(f'{shown(expression.text)} is not a number. Give one, such as "3/5".')
        return constant_value(expression)

    def distribution(self, entries: Sequence[Entry]) -> list[Expression]:
        """The probabilities of one row, rescaled if floats are all that keeps their sum from 1."""
        expressions = [entry.expression for entry in entries]
        if all(entry.written is None for entry in entries):
            return expressions
        if not any(expression.names for expression in expressions):
            values = [constant_value(expression) for expression in expressions]
            mass = total(values)
            if 0 < abs(mass - 1) <= max(entry.tolerance for entry in entries):
                expressions = [constant(value / mass) for value in values]
                entries = [
                    entry if entry.written is not None else entry._replace(written=value)
                    for entry, value in zip(entries, values, strict=True)
                ]
        for entry, expression in zip(entries, expressions, strict=True):
            self._record(entry, expression)
        return expressions

    def _record(self, entry: Entry, final: Expression) -> None:
        if entry.written is not None:
            self.rounding = max(self.rounding, abs(constant_value(final) - entry.written))

    def _read(self, value: object) -> Entry:
        if type(value) is str and (fraction := _FRACTION.fullmatch(value)):  # most entries of a saved model
            return Entry(constant(fmpq(int(fraction[1]), int(fraction[2]))))
        if isinstance(value, BareDecimal):
            return _read_float(value.text, single=False)
        if is_sympy(value) and value.is_Float and value == float(value):
            value = float(value)  # so that its rounding is recorded, and its row rescaled
        if isinstance(value, Real) and not isinstance(value, Rational) and not is_sympy(value):
            single = getattr(value, "itemsize", 8) < 8
            return _read_float(str(value) if single else repr(float(value)), single=single)
        expression = _read_exact(value)
        if not expression.names:
            return Entry(constant(expression.evaluate({})))
        for name in sorted(expression.names - self.parameters - {STEP}):
            raise InputError(self._unknown(name, expression))
        return Entry(expression)

    def _unknown(self, name: str, expression: Expression) -> str:
        where = "" if expression.text.strip() == name else f" in {shown(expression.text)}"
        if name == "T":
            return f"the horizon T{where} is reserved and cannot stand in a model. Use the step t, or a parameter."
        if name.casefold() in ("nan", "inf", "oo", "infinity"):
            return f"{name}{where} is not a finite number. {_NUMBER_FORMS}"
        nearest = f"{suggestion(name, sorted(self.parameters))} " if self.parameters else ""
        declare = f'Give a number, or declare it under [parameters], as in {clipped(name)} = "(0, 1)".'
        return f"unknown parameter {shown(name)}{where}. {nearest}{declare}"


def _read_float(text: str, *, single: bool) -> Entry:
    text = text.replace("_", "")
    if text.lstrip("+-").casefold() in ("nan", "inf", "infinity"):
        raise InputError(f"{text} is not a finite number. {_NUMBER_FORMS}")
    value, _, approximate = read_decimal(text, single=single)
    if not approximate:
        return Entry(constant(value))
    digits, exponent = split_decimal(text)
    return Entry(constant(value), digits * fmpq(10) ** exponent, (SINGLE if single else DOUBLE).row_tolerance)


def _read_exact(value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    if isinstance(value, Decimal) and not value.is_finite():
        raise InputError(f"{value} is not a finite number. {_NUMBER_FORMS}")
    if isinstance(value, str | Decimal):
        return parse_expression(normal(str(value)))
    if is_sympy(value):
        from cisexact.algebra.expressions.symbolic import from_sympy

        return from_sympy(value)
    if isinstance(value, Rational | fmpz | fmpq | RationalFunction) and not isinstance(value, bool):
        return constant(to_exact(value))
    raise InputError(f"{shown(value)} is not a number. {_NUMBER_FORMS}")


def is_sympy(value: object) -> "TypeGuard[sympy.Expr]":
    return "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic)


def constant_value(expression: Expression) -> fmpq:
    """The value of an expression that has no names."""
    value = expression.evaluate({})
    assert isinstance(value, fmpq)
    return value
