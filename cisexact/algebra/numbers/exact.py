"""The exact values that every layer computes with: FLINT fractions, and rational functions of parameters.

``str(value)`` is SymPy's notation, at any length. Never compare an ``fmpq`` with a ``Fraction``: it is always unequal.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from numbers import Rational
from typing import Any, TypeAlias

from flint import fmpq, fmpz

from cisexact.algebra.numbers.rational_function import Exact, RationalFunction

__all__ = [
    "ONE",
    "ZERO",
    "Exact",
    "Number",
    "RationalFunction",
    "bit_size",
    "grouped_totals",
    "to_exact",
    "to_python",
    "total",
]

Number: TypeAlias = Any

ZERO = fmpq(0)
ONE = fmpq(1)


def to_exact(value: object) -> Exact:
    """An integer, a fraction or a rational function as an exact value. Anything else, floats too, is a TypeError."""
    if isinstance(value, fmpq) or type(value) is RationalFunction:
        return value
    if isinstance(value, RationalFunction):
        return RationalFunction(value.names, value.numerator, value.denominator)
    if isinstance(value, int | fmpz):
        return fmpq(value)
    if isinstance(value, Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    raise TypeError(f"the {type(value).__name__} {value!r:.60} is not exact; use int or fractions.Fraction")


def to_python(value: Exact) -> Any:
    """The value as users' functions see it: a ``Fraction``, or a rational function that mixes freely with them."""
    if isinstance(value, RationalFunction):
        return _PythonFunction(value.names, value.numerator, value.denominator)
    return Fraction(int(value.p), int(value.q))


def _staying_in_python(operator: str) -> Callable[..., Any]:
    def python_operator(self: RationalFunction, *other: object) -> Any:
        plain = (to_exact(value) if isinstance(value, RationalFunction) else value for value in other)
        result = getattr(to_exact(self), operator)(*plain)
        return result if result is NotImplemented else to_python(result)

    return python_operator


class _PythonFunction(RationalFunction):
    """A rational function whose constant results are ``Fraction``, because ``fmpq`` does not mix with them."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return to_python, (to_exact(self),)


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "pow", "neg"):
    setattr(_PythonFunction, f"__{_name}__", _staying_in_python(f"__{_name}__"))


def total(values: Iterable[Any]) -> Any:
    """The sum, added pairwise so that unrelated denominators meet as late as possible."""
    level = list(values) or [ZERO]
    while len(level) > 1:
        level = [level[i] + level[i + 1] if i + 1 < len(level) else level[i] for i in range(0, len(level), 2)]
    return level[0]


def grouped_totals(rows: Iterable[tuple[Any, Sequence[Any]]]) -> dict[Any, list[Any]]:
    """For each key, the `total` of each column of its rows."""
    groups: dict[Any, list[Sequence[Any]]] = {}
    for key, row in rows:
        groups.setdefault(key, []).append(row)
    return {key: [total(column) for column in zip(*group, strict=True)] for key, group in groups.items()}


def bit_size(value: Exact) -> int:
    """About how many bits the value takes."""
    if isinstance(value, RationalFunction):
        parts = (value.numerator, value.denominator)
        return sum(len(part) * (int(part[part.monomial(len(part) // 2)].bit_length()) + 8) for part in parts)
    return int(value.p.bit_length() + value.q.bit_length())
