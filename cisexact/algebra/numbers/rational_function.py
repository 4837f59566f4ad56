"""A rational function is a quotient of two integer polynomials in named parameters. FLINT does the arithmetic.

Values are always in lowest terms, and an operation whose result is constant returns an ``fmpq``.
So a ``RationalFunction`` is never equal to a number, and never zero. That is wrong at some values of the parameters,
so a user's comparisons are reported to a `Watcher`, which can also give formulas an order.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal
from functools import cache, lru_cache
from numbers import Rational
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from flint import fmpq, fmpz, fmpz_mpoly, fmpz_mpoly_ctx

from cisexact.algebra.numbers.watching import (
    INSPECTED,
    UNORDERED,
    WATCHER,
    asked_by_user,
    passes_for_number,
    user_watcher,
)
from cisexact.errors import NoAnswerError


@cache
def polynomial_ring(variables: int) -> fmpz_mpoly_ctx:
    """FLINT accepts only ASCII names, so its variables are numbered and the real names are kept beside them."""
    return fmpz_mpoly_ctx.get(("x", variables), "lex")


class RationalFunction:
    """``numerator / denominator``, coprime, the latter with a positive leading coefficient.

    ``names`` is sorted and names the variables of both polynomials. Build values with `variable` and `quotient`.
    """

    __slots__ = ("denominator", "names", "numerator")
    _stands_for: ClassVar[type] = fmpq

    def __init__(self, names: tuple[str, ...], numerator: fmpz_mpoly, denominator: fmpz_mpoly) -> None:
        self.names = names
        self.numerator = numerator
        self.denominator = denominator

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that the value really depends on."""
        degrees = zip(self.names, self.numerator.degrees(), self.denominator.degrees(), strict=True)
        return tuple(name for name, above, below in degrees if above > 0 or below > 0)

    def over(self, names: tuple[str, ...]) -> tuple[fmpz_mpoly, fmpz_mpoly]:
        """Numerator and denominator in the ring of ``names``, which is sorted and holds all of `parameters`."""
        if names == self.names:
            return self.numerator, self.denominator
        ring, images = polynomial_ring(len(names)), _images(self.names, names)
        below = ring.constant(1) if self.denominator.is_one() else self.denominator.compose(*images, ctx=ring)
        return self.numerator.compose(*images, ctx=ring), below

    def at(self, values: Mapping[str, Exact]) -> Exact:
        """Substitute for some or all of the parameters. Raises ``ZeroDivisionError`` at a pole."""
        point = [values[name] if name in values else variable(name, self.names) for name in self.names]
        return _evaluate(self.numerator, point) / _evaluate(self.denominator, point)

    def derivative(self, name: str) -> Exact:
        if name not in self.names:
            return fmpq(0)
        index, above, below = self.names.index(name), self.numerator, self.denominator
        return quotient(self.names, above.derivative(index) * below - above * below.derivative(index), below * below)

    def expanded_at_zero(self, name: str) -> tuple[Exact, Exact]:
        """The value and the derivative where ``name`` is 0, without that name. ``ZeroDivisionError`` at a pole."""
        if name not in self.names:
            return self, fmpq(0)
        index, names = self.names.index(name), tuple(other for other in self.names if other != name)
        ring = polynomial_ring(len(names))

        def coefficient(polynomial: fmpz_mpoly, power: int) -> fmpz_mpoly:
            terms = polynomial.terms()
            return ring.from_dict({(*k[:index], *k[index + 1 :]): c for k, c in terms if k[index] == power})

        a, da, b, db = (coefficient(part, power) for part in (self.numerator, self.denominator) for power in (0, 1))
        return quotient(names, a, b), quotient(names, da * b - a * db, b * b)

    def __add__(self, other: object) -> Exact:
        if type(other) is fmpq and not other:  # Every sum starts from 0, and every product from 1.
            return self._plain()
        if (parts := self._aligned(other)) is None:
            return NotImplemented
        names, a, b, c, d = parts
        if b == d:
            return quotient(names, a + c, b)
        # Only the shared part of the denominators can cancel, which keeps the second gcd small.
        if (shared := b.gcd(d)).is_one():
            return _coprime_quotient(names, a * d + c * b, b * d)
        b, d = b / shared, d / shared
        above, shared = _cancelled(a * d + c * b, shared)
        return _coprime_quotient(names, above, b * d * shared)

    def __mul__(self, other: object) -> Exact:
        if type(other) in (fmpq, int) and other in (0, 1):
            return self._plain() if other else fmpq(0)
        if (parts := self._aligned(other)) is None:
            return NotImplemented
        names, a, b, c, d = parts
        (a, d), (c, b) = _cancelled(a, d), _cancelled(c, b)
        return _coprime_quotient(names, a * c, b * d)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> RationalFunction:
        return RationalFunction(self.names, -self.numerator, self.denominator)

    def __pos__(self) -> RationalFunction:
        return self

    def __sub__(self, other: object) -> Exact:
        operand = other if isinstance(other, RationalFunction) else _as_number(other)
        return NotImplemented if operand is None else self + -operand

    def __rsub__(self, other: object) -> Exact:
        return (-self).__add__(other)

    def __truediv__(self, other: object) -> Exact:
        if isinstance(other, RationalFunction):
            return self * other**-1
        number = _as_number(other)
        return NotImplemented if number is None else self * (1 / number)

    def __rtruediv__(self, other: object) -> Exact:
        inverse = self**-1
        assert isinstance(inverse, RationalFunction)
        return inverse.__mul__(other)

    def __pow__(self, exponent: int) -> Exact:
        if not isinstance(exponent, int | fmpz):
            return NotImplemented
        if exponent == 1:
            return self._plain()
        if exponent < 0 and (watcher := user_watcher()) and watcher.is_zero(self._plain()):
            raise ZeroDivisionError(f"division by {polynomial_text(self.numerator, self.names)}, which is zero here")
        above, below = self.numerator ** abs(exponent), self.denominator ** abs(exponent)
        return _coprime_quotient(self.names, *((above, below) if exponent >= 0 else (below, above)))

    def __bool__(self) -> bool:
        return not ((watcher := user_watcher()) and watcher.is_zero(self._plain()))

    def __eq__(self, other: object) -> bool:
        if watcher := user_watcher():
            if (gap := self._minus(other)) is None:
                return NotImplemented
            return watcher.is_zero(gap) if isinstance(gap, RationalFunction) else gap == 0
        if not isinstance(other, RationalFunction):
            return False if isinstance(other, fmpq | int) else NotImplemented
        names = _union(self.names, other.names)
        return self.over(names) == other.over(names)

    def __hash__(self) -> int:
        if watcher := user_watcher():
            watcher.hashed(plain := self._plain())
            return hash((watcher.run, plain._digest()))
        return self._digest()

    def _digest(self) -> int:
        return hash((self.parameters, *self.numerator.coeffs()[:8], *self.denominator.coeffs()[:8]))

    def __lt__(self, other: object) -> bool:
        return self._compared(other) < 0

    def __le__(self, other: object) -> bool:
        return self._compared(other) <= 0

    def __gt__(self, other: object) -> bool:
        return self._compared(other) > 0

    def __ge__(self, other: object) -> bool:
        return self._compared(other) >= 0

    def __abs__(self) -> RationalFunction:
        return -self if self < 0 else self

    def __deepcopy__(self, _: object = None) -> RationalFunction:
        return self

    __copy__ = __deepcopy__

    def __reduce__(self) -> tuple[object, ...]:
        if watcher := user_watcher():  # Another process would compare it unseen.
            watcher.note(INSPECTED)
        return _unpickle, (self.names, self.numerator.to_dict(), self.denominator.to_dict())

    if not TYPE_CHECKING:

        @property
        def __class__(self):
            """To a user's ``isinstance`` it is the number that it stands for, so that both take the same branch."""
            return self._stands_for if asked_by_user() and passes_for_number() else type(self)

        def __getattr__(self, name):
            if (
                not name.startswith("_")
                and hasattr(self._stands_for, name)
                and asked_by_user()
                and (watcher := user_watcher())
            ):
                watcher.note(INSPECTED)
            raise AttributeError(f"a formula in the parameters has no attribute {name!r}")

        def _sympy_(self):
            """SymPy would try ``float``. After this error its numbers leave an operation to the formula."""
            from sympy import SympifyError

            raise SympifyError("a formula in the parameters")

        def _no_number(self, *_):
            if watcher := user_watcher():  # The user's code may catch the error, and go on.
                watcher.note(INSPECTED)
            raise TypeError(f"a formula in {', '.join(self.parameters)} cannot be rounded, or made a float or an int")

        __float__ = __int__ = __round__ = __floor__ = __ceil__ = __trunc__ = _no_number
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _no_number

    def __str__(self) -> str:
        """SymPy's notation, expanded."""
        if watcher := user_watcher():
            watcher.note(INSPECTED)
        above = polynomial_text(self.numerator, self.names)
        if self.denominator.is_one():
            return above
        below = polynomial_text(self.denominator, self.names)
        above = f"({above})" if len(self.numerator) > 1 else above
        single = len(self.denominator) == 1 and "*" not in below.replace("**", "")
        return f"{above}/{below}" if single else f"{above}/({below})"

    __repr__ = __str__

    def _plain(self) -> RationalFunction:
        return RationalFunction(self.names, self.numerator, self.denominator)

    def _minus(self, other: object) -> Exact | None:
        """The difference from anything that a ``Fraction`` can be compared with; its sign alone, from an infinity."""
        if isinstance(other, complex) and not other.imag:
            other = other.real
        if isinstance(other, float | Decimal) and not math.isnan(other):
            if math.isinf(other):
                return fmpq(-1 if other > 0 else 1)
            other = fmpq(*other.as_integer_ratio())
        operand = other._plain() if isinstance(other, RationalFunction) else _as_number(other)
        return None if operand is None else self._plain() - operand

    def _compared(self, other: object) -> int:
        """The sign of ``self - other``."""
        if (gap := self._minus(other)) is None:
            raise TypeError(f"a formula cannot be compared with the {type(other).__name__} {other!r:.60}")
        if not isinstance(gap, RationalFunction):
            return (gap > 0) - (gap < 0)
        if (watcher := WATCHER.get() or user_watcher()) is None:
            raise TypeError(
                f"a value that depends on {', '.join(gap.parameters)} has no order; give each a value first"
            )
        try:
            return watcher.sign(gap)
        except NoAnswerError:
            if user_watcher():  # The user's code may catch this, and go on.
                watcher.note(UNORDERED)
            raise

    def _aligned(self, other: object) -> tuple[tuple[str, ...], fmpz_mpoly, fmpz_mpoly, fmpz_mpoly, fmpz_mpoly] | None:
        if isinstance(other, RationalFunction):
            if self.names == other.names:
                return self.names, self.numerator, self.denominator, other.numerator, other.denominator
            names = _union(self.names, other.names)
            return names, *self.over(names), *other.over(names)
        if (number := _as_number(other)) is None:
            return None
        ring = self.numerator.context()
        return self.names, self.numerator, self.denominator, ring.constant(number.p), ring.constant(number.q)


Exact: TypeAlias = fmpq | RationalFunction


def variable(name: str, among: tuple[str, ...] = ()) -> RationalFunction:
    """The parameter ``name``. Values that are made ``among`` the same names combine without changing rings."""
    names = tuple(sorted({name, *among}))
    ring = polynomial_ring(len(names))
    return RationalFunction(names, ring.gen(names.index(name)), ring.constant(1))


def quotient(names: tuple[str, ...], numerator: fmpz_mpoly, denominator: fmpz_mpoly) -> Exact:
    """``numerator / denominator`` in lowest terms."""
    if denominator.is_zero():
        raise ZeroDivisionError("division by the zero polynomial")
    return _coprime_quotient(names, *_cancelled(numerator, denominator))


def as_function(names: tuple[str, ...], polynomial: fmpz_mpoly) -> Exact:
    """A polynomial in these parameters as an exact value."""
    return _coprime_quotient(names, polynomial, polynomial.context().constant(1))


def polynomial_text(polynomial: fmpz_mpoly, names: tuple[str, ...]) -> str:
    text = str(polynomial).replace("^", "**")
    for index in reversed(range(len(names))):  # x10 before x1
        text = text.replace(f"x{index}", f"{{{index}}}")
    return text.format(*names)


def _coprime_quotient(names: tuple[str, ...], numerator: fmpz_mpoly, denominator: fmpz_mpoly) -> Exact:
    if numerator.is_zero():
        return fmpq(0)
    if len(numerator) == 1 and numerator.is_constant() and denominator.is_constant():
        return fmpq(numerator.leading_coefficient(), denominator.leading_coefficient())
    if denominator.leading_coefficient() < 0:
        numerator, denominator = -numerator, -denominator
    return RationalFunction(names, numerator, denominator)


def _cancelled(above: fmpz_mpoly, below: fmpz_mpoly) -> tuple[fmpz_mpoly, fmpz_mpoly]:
    """FLINT divides by 1 no faster than by anything else."""
    return (above, below) if (common := above.gcd(below)).is_one() else (above / common, below / common)


@lru_cache(maxsize=1024)
def _images(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[fmpz_mpoly, ...]:
    ring = polynomial_ring(len(new))
    return tuple(ring.gen(new.index(name)) if name in new else ring.constant(0) for name in old)


def _union(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return first if first == second else tuple(sorted({*first, *second}))


def _as_number(value: object) -> fmpq | None:
    if isinstance(value, fmpq):
        return value
    if isinstance(value, int | fmpz):
        return fmpq(value)
    if isinstance(value, Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    return None


def _evaluate(polynomial: fmpz_mpoly, point: list[Exact]) -> Exact:
    total: Exact = fmpq(0)
    for exponents, coefficient in polynomial.terms():
        term: Exact = fmpq(coefficient)
        for value, exponent in zip(point, exponents, strict=True):
            term = term * value ** int(exponent)
        total = total + term
    return total


def _unpickle(
    names: tuple[str, ...], numerator: dict[tuple[int, ...], fmpz], denominator: dict[tuple[int, ...], fmpz]
) -> RationalFunction:
    ring = polynomial_ring(len(names))
    return RationalFunction(names, ring.from_dict(numerator), ring.from_dict(denominator))
