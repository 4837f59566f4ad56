"""A linear form is a symbolic value that reveals what a linear function does.

A function that is called with a `Form` in place of each of its variables x_1, x_2, ... returns its own matrix. Some of
its other inputs may be left unknown too, and the entries of the matrix are then polynomials in those unknowns. A form
allows only the arithmetic that keeps this true, so a result holds for every value of the unknowns.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from fractions import Fraction
from math import prod
from typing import NoReturn, TypeAlias

from flint import fmpq

from cisexact.algebra.numbers.exact import ONE, Exact, to_exact

CONSTANT = 0
"""The variable that stands for the number 1."""

Unknowns: TypeAlias = tuple[str, ...]
"""A product of unknowns: their names, sorted, each as often as its power."""
Terms: TypeAlias = dict[tuple[int, Unknowns], Exact]
"""The non-zero coefficient of each variable times each product of unknowns."""

ASSUMED_NONZERO: ContextVar[set[str]] = ContextVar("assumed_nonzero")
"""Collects the unknowns that were tested for zero. The answer was "no", and the caller must check the other case."""

NOT_LINEAR = (
    "registers can only be added, and multiplied by numbers; "
    "write an estimator that is not linear as a function of an episode"
)

_MAX_POWER = 16


class NeedsValueError(BaseException):
    """A function needs the value of one of ``names``. No ``except Exception`` in a user's function hides it."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = frozenset(names)


class Form:
    """A linear combination of variables, whose coefficients are polynomials in named unknowns."""

    __slots__ = ("terms",)

    def __init__(self, terms: Terms) -> None:
        self.terms = terms

    def __add__(self, other: object) -> Form:
        return Form(_collected(terms_of(other).items(), dict(self.terms)))

    def __mul__(self, other: object) -> Form:
        if not isinstance(other, Form):
            factor = other if type(other) is fmpq else to_exact(other)
            return Form({key: value * factor for key, value in self.terms.items()} if factor else {})
        products = []
        for (i, first), a in self.terms.items():
            for (j, second), b in other.terms.items():
                if i != CONSTANT != j:
                    self._refuse()
                products.append(((i + j, product_of_unknowns(first, second)), a * b))
        return Form(_collected(products, {}))

    __radd__ = __add__
    __rmul__ = __mul__

    def __pos__(self) -> Form:
        return self

    def __neg__(self) -> Form:
        return self * -1

    def __sub__(self, other: object) -> Form:
        return self + -Form(terms_of(other))

    def __rsub__(self, other: object) -> Form:
        return -self + other

    def __truediv__(self, other: object) -> Form:
        if isinstance(other, Form):
            other._refuse()
        return self * (ONE / to_exact(other))

    def __pow__(self, exponent: object) -> Form:
        if self._has_variables() or type(exponent) is not int or not 0 < exponent <= _MAX_POWER:
            self._refuse()
        return prod([self] * (exponent - 1), start=self)

    def __bool__(self) -> bool:
        if len(self.terms) > 1 or self._has_variables():
            self._refuse()
        for (_, unknowns), value in self.terms.items():
            ASSUMED_NONZERO.get().update(unknowns)
            return bool(value)
        return False

    def __eq__(self, other: object) -> bool:
        if not (type(other) in (int, fmpq, Fraction) and other == 0):
            self._refuse()
        return not self

    def _has_variables(self) -> bool:
        return bool(self.terms) and max(self.terms)[0] != CONSTANT

    def _refuse(self, *_: object) -> NoReturn:
        if self._has_variables():
            raise TypeError(NOT_LINEAR)
        raise NeedsValueError(name for _, unknowns in self.terms for name in unknowns)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__") or self._has_variables():
            raise AttributeError(f"a register has no attribute {name!r}")
        self._refuse()

    def __repr__(self) -> str:
        return "<register>" if self._has_variables() else self._refuse()

    __abs__ = __rpow__ = __rtruediv__ = __float__ = __index__ = __hash__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


def variable_form(index: int) -> Form:
    return Form({(index, ()): ONE})


def unknown_form(name: str) -> Form:
    return Form({(CONSTANT, (name,)): ONE})


def terms_of(value: object) -> Terms:
    """The terms of a form or of an exact number."""
    if isinstance(value, Form):
        return value.terms
    number = to_exact(value)
    return {(CONSTANT, ()): number} if number else {}


def product_of_unknowns(first: Unknowns, second: Unknowns) -> Unknowns:
    """The product of two products of unknowns."""
    return tuple(sorted(first + second)) if first and second else first or second


def substituted(terms: Terms, values: Mapping[str, Exact]) -> Terms:
    """The terms with these values in place of some of the unknowns."""
    parts = (
        (
            (variable, tuple(name for name in unknowns if name not in values)),
            prod((values[name] for name in unknowns if name in values), start=value),
        )
        for (variable, unknowns), value in terms.items()
    )
    return _collected(parts, {})


def _collected(parts: Iterable[tuple[tuple[int, Unknowns], Exact]], terms: Terms) -> Terms:
    for key, part in parts:
        if value := terms.pop(key) + part if key in terms else part:
            terms[key] = value
    return terms
