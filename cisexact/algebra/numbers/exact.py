"""Every layer computes with exact values, which are FLINT fractions or rational functions of the parameters.

``str(value)`` is SymPy's notation, at any length. Never compare an ``fmpq`` with a ``Fraction``: it is always unequal.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from math import inf
from numbers import Rational
from operator import add
from typing import Any, Protocol, TypeVar, cast, overload

from flint import arb, fmpq, fmpz

from cisexact.algebra.numbers.rational_function import Exact, RationalFunction
from cisexact.algebra.numbers.watching import INSPECTED, user_watcher

__all__ = [
    "ONE",
    "ZERO",
    "Exact",
    "Number",
    "RationalFunction",
    "as_number",
    "bit_size",
    "common_denominator",
    "grouped_totals",
    "numerators_over",
    "parameters_of",
    "sign_of",
    "to_exact",
    "to_fraction",
    "to_python",
    "total",
]

ZERO = fmpq(0)
ONE = fmpq(1)


class Number(Protocol):
    """What a user's function computes with: an ``int``, a ``Fraction``, an ``fmpq`` or a formula in the parameters."""

    def __add__(self, other: Any, /) -> Number: ...
    def __radd__(self, other: Any, /) -> Number: ...
    def __sub__(self, other: Any, /) -> Number: ...
    def __rsub__(self, other: Any, /) -> Number: ...
    def __mul__(self, other: Any, /) -> Number: ...
    def __rmul__(self, other: Any, /) -> Number: ...
    def __truediv__(self, other: Any, /) -> Number: ...
    def __rtruediv__(self, other: Any, /) -> Number: ...
    def __pow__(self, exponent: int, /) -> Number: ...
    def __hash__(self) -> int: ...
    def __neg__(self) -> Number: ...
    def __abs__(self) -> Number: ...
    def __lt__(self, other: Any, /) -> bool: ...
    def __le__(self, other: Any, /) -> bool: ...
    def __gt__(self, other: Any, /) -> bool: ...
    def __ge__(self, other: Any, /) -> bool: ...


class _Summable(Protocol):
    def __add__(self, other: Any, /) -> Any: ...


Summand = TypeVar("Summand", bound=_Summable)
Key = TypeVar("Key", bound=Hashable)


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
    if getattr(type(value), "free_symbols", None):
        raise TypeError(f"the SymPy expression {value!r:.60} has no value yet; give it to cisexact.setting, in prepare")
    raise TypeError(f"the {type(value).__name__} {value!r:.60} is not exact; use int or fractions.Fraction")


@overload
def to_python(value: fmpq) -> Fraction: ...
@overload
def to_python(value: Exact) -> Number: ...
def to_python(value: Exact) -> Number:
    """The value as users' functions see it: a ``Fraction``, or a rational function that mixes freely with them."""
    if isinstance(value, RationalFunction):
        return _PythonFunction(value.names, value.numerator, value.denominator)
    return Fraction(int(value.p), int(value.q))


def to_fraction(value: Exact) -> Fraction:
    """A value that is known to hold no parameter."""
    if isinstance(value, RationalFunction):
        raise TypeError(f"{value!s:.60} is a formula, not a number")
    return to_python(value)


def _staying_in_python(operator: str) -> Callable[..., object]:
    def python_operator(self: RationalFunction, *other: object) -> object:
        plain = (to_exact(value) if isinstance(value, RationalFunction) else value for value in other)
        result = getattr(to_exact(self), operator)(*plain)
        return result if result is NotImplemented else to_python(result)

    return python_operator


def _inspecting(read: Callable[[RationalFunction], object]) -> Callable[[RationalFunction], object]:
    """How a formula is written says nothing of how its value is, so a user's look at that is an assumption."""

    def inspected(self: RationalFunction) -> object:
        if watcher := user_watcher():
            watcher.note(INSPECTED)
        return read(self)

    return inspected


class _PythonFunction(RationalFunction):
    """A rational function whose constant results are ``Fraction``, because ``fmpq`` does not mix with them."""

    __slots__ = ()
    _stands_for = Fraction

    def __reduce__(self) -> tuple[object, ...]:
        return to_python, (to_exact(self),)


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "pow", "neg"):
    setattr(_PythonFunction, f"__{_name}__", _staying_in_python(f"__{_name}__"))
for _name in ("numerator", "denominator"):
    _slot = vars(RationalFunction)[_name]
    setattr(_PythonFunction, _name, property(_inspecting(_slot.__get__), _slot.__set__))


def total(values: Iterable[Summand]) -> Summand:
    """The sum, added pairwise so that unrelated denominators meet as late as possible. That of nothing is `ZERO`."""
    level = list(values) or [cast(Summand, ZERO)]
    while len(level) > 1:
        level = [*map(add, level[::2], level[1::2]), *level[len(level) & ~1 :]]
    return level[0]


def grouped_totals(rows: Iterable[tuple[Key, Sequence[Summand]]]) -> dict[Key, list[Summand]]:
    """For each key, the `total` of each column of its rows."""
    groups: dict[Key, list[Sequence[Summand]]] = {}
    for key, row in rows:
        groups.setdefault(key, []).append(row)
    return {key: [total(column) for column in zip(*group, strict=True)] for key, group in groups.items()}


@overload
def common_denominator(values: Iterable[fmpq]) -> fmpz: ...
@overload
def common_denominator(values: Iterable[fmpq], most_bits: float) -> fmpz | None: ...
def common_denominator(values: Iterable[fmpq], most_bits: float = inf) -> fmpz | None:
    """The least common denominator, or None as soon as it is longer than ``most_bits``."""
    common = fmpz(1)
    for value in values:
        if common % (denominator := value.q) and (common := common.lcm(denominator)).bit_length() > most_bits:
            return None
    return common


def numerators_over(entries: Iterable[tuple[Key, Exact]], denominator: fmpz) -> list[tuple[Key, fmpz]]:
    """Each key with its number times ``denominator``, which is a common denominator of the numbers."""
    return [(key, (value * denominator).p) for key, value in cast("Iterable[tuple[Key, fmpq]]", entries)]


def as_number(value: Exact) -> fmpq:
    """For a value that must hold no parameter."""
    if not isinstance(value, fmpq):
        raise TypeError(f"{value!s:.60} depends on a parameter, and a number is needed")
    return value


def parameters_of(values: Iterable[Exact]) -> tuple[str, ...]:
    """The names that any of the values depends on, sorted."""
    formulas = [value for value in values if isinstance(value, RationalFunction)]
    return tuple(sorted({name for formula in formulas for name in formula.parameters}))


def sign_of(value: arb | fmpq) -> int:
    """-1, 0 or 1. It is 0 for a ball that holds 0."""
    return (value > 0) - (value < 0)


def bit_size(value: Exact) -> int:
    """About how many bits the value takes."""
    if isinstance(value, RationalFunction):
        parts = (value.numerator, value.denominator)
        return sum(len(part) * (int(part[part.monomial(len(part) // 2)].bit_length()) + 8) for part in parts)
    return int(value.p.bit_length() + value.q.bit_length())
