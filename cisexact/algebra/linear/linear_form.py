"""Linear combinations of numbered unknowns. A function that is called with them reveals its matrix."""

from __future__ import annotations

from typing import Any, NoReturn

from flint import fmpq_poly

from cisexact.algebra.numbers.exact import ONE, Exact, to_exact

CONSTANT = 0
"""The unknown that stands for the number 1."""


class NeedsValueError(BaseException):
    """A function asked for the value of an `Unknown`. No ``except Exception`` in a user's function hides it."""


class Unknown:
    """An exact polynomial in one number that is not known yet. Linear forms take it as a coefficient.

    It refuses whatever would depend on that number's value, such as a comparison.
    """

    __slots__ = ("polynomial",)

    def __init__(self, polynomial: fmpq_poly) -> None:
        self.polynomial = polynomial

    def __add__(self, other: object) -> Any:
        return other + self if isinstance(other, LinearForm) else Unknown(self.polynomial + _coefficient(other))

    def __mul__(self, other: object) -> Any:
        return other * self if isinstance(other, LinearForm) else Unknown(self.polynomial * _coefficient(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Unknown:
        return Unknown(-self.polynomial)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: object) -> Any:
        return -self + other

    def __truediv__(self, other: object) -> Any:
        return self * (ONE / to_exact(other))

    def _needs_value(self, *_: object) -> NoReturn:
        raise NeedsValueError

    __bool__ = __abs__ = __pow__ = __rpow__ = __rtruediv__ = __float__ = __getattr__ = __repr__ = _needs_value
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _needs_value


def _coefficient(value: object) -> Any:
    return value.polynomial if type(value) is Unknown else to_exact(value)


class LinearForm:
    """``Σ terms[i] · x_i``, with no zero coefficient."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[int, Exact]) -> None:
        self.terms = terms

    def __add__(self, other: object) -> LinearForm:
        terms = dict(self.terms)
        for index, coefficient in as_form(other).terms.items():
            if value := terms.pop(index) + coefficient if index in terms else coefficient:
                terms[index] = value
        return LinearForm(terms)

    def __mul__(self, other: object) -> LinearForm:
        if isinstance(other, LinearForm):
            self._not_linear()
        factor = other.polynomial if type(other) is Unknown else to_exact(other)
        return LinearForm({index: value * factor for index, value in self.terms.items()} if factor else {})

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> LinearForm:
        return self * -1

    def __sub__(self, other: object) -> LinearForm:
        return self + -as_form(other)

    def __rsub__(self, other: object) -> LinearForm:
        return -self + other

    def __truediv__(self, other: object) -> LinearForm:
        if isinstance(other, LinearForm):
            self._not_linear()
        return self.__mul__(ONE / to_exact(other))

    def _not_linear(self, *_: object) -> NoReturn:
        raise TypeError(
            "registers can only be added, and multiplied by numbers; "
            "write an estimator that is not linear as a function of an episode"
        )

    __bool__ = __abs__ = __pow__ = __rpow__ = __rtruediv__ = __float__ = _not_linear
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _not_linear


def as_form(value: object) -> LinearForm:
    if isinstance(value, LinearForm):
        return value
    number = _coefficient(value)
    return LinearForm({CONSTANT: number} if number else {})
