"""Arithmetic on sequences in closed form, so that an expression in T can be evaluated for every T at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from flint import fmpq, fmpq_poly

from cisexact.algebra.numbers.exact import ONE, ZERO
from cisexact.algebra.numbers.polynomials import lowest_terms
from cisexact.algebra.numbers.roots import products
from cisexact.algebra.sequences.closed_form import ClosedForm, Mode, from_generating_function
from cisexact.algebra.sequences.eventual_sign import SignPattern, sign_at, sign_pattern
from cisexact.algebra.sequences.spread import MAX_ORDER, Spread, annihilator
from cisexact.errors import NoAnswerError

_MAX_POWER = 64


def geometric(scale: fmpq, base: fmpq = ONE, degree: int = 0) -> ClosedForm:
    """scale · n^degree · base^n."""
    return ClosedForm((Mode((-base, ONE), (*[()] * degree, (scale,))),) if scale else ())


@dataclass(frozen=True)
class Sequence:
    """``main + Σ weight · form²``. Squares stay as they are, because they usually cancel between two variances."""

    main: ClosedForm
    squares: Mapping[ClosedForm, fmpq] = field(default_factory=dict)

    @classmethod
    def of(cls, value: Sequence | Spread | ClosedForm | fmpq | int) -> Sequence:
        if isinstance(value, Spread):
            return cls(value.main, {value.rest: -ONE} if value.rest.modes else {})
        if isinstance(value, fmpq | int):
            return cls(geometric(fmpq(value)))
        return cls(value) if isinstance(value, ClosedForm) else value

    @property
    def valid_from(self) -> int:
        return max(form.valid_from for form in (self.main, *self.squares))

    def __add__(self, other: Any) -> Sequence:
        other = Sequence.of(other)
        weights = {f: self.squares.get(f, ZERO) + other.squares.get(f, ZERO) for f in (*self.squares, *other.squares)}
        main = self.main + other.main + ClosedForm((), max(self.valid_from, other.valid_from))
        return Sequence(main, {form: weight for form, weight in weights.items() if weight})

    def __mul__(self, other: Any) -> Sequence:
        if isinstance(other, fmpq | int):
            squares = {form: weight * other for form, weight in self.squares.items() if other}
            return Sequence(_product(self.main, geometric(fmpq(other))) + ClosedForm((), self.valid_from), squares)
        other = Sequence.of(other)
        if other == self and not self.squares:
            return -Sequence.of(Spread.of(self.main, ClosedForm(())))
        return Sequence(_product(self.expanded(), other.expanded()))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Sequence:
        return self * -1

    def __sub__(self, other: Any) -> Sequence:
        return self + -Sequence.of(other)

    def __rsub__(self, other: Any) -> Sequence:
        return (-self).__add__(other)

    def __pow__(self, exponent: Any) -> Sequence:
        if not isinstance(exponent, int) or not 0 <= exponent <= _MAX_POWER:
            raise NoAnswerError(f"a quantity that depends on T can be raised only to whole powers up to {_MAX_POWER}")
        return self * 0 + 1 if not exponent else self if exponent == 1 else self ** (exponent - 1) * self

    def __rpow__(self, base: Any) -> Sequence:
        """base^(aT + b)."""
        offset, slope = fmpq(self.main.at(0)), fmpq(self.main.at(1) - self.main.at(0))
        linear = not self.squares and self.main == geometric(offset) + geometric(slope, degree=1)
        if not (linear and base and offset.q == slope.q == 1 and max(abs(offset), abs(slope)) <= _MAX_POWER):
            raise NoAnswerError("an exponent that depends on T must be a·T + b, with small whole a and b")
        return Sequence(geometric(base ** int(offset.p), base ** int(slope.p)))

    def __rtruediv__(self, other: Any) -> Sequence:
        modes = self.main.modes
        if self.squares or len(modes) != 1 or modes[0].degree > 1 or len(modes[0].coefficients) > 1:
            raise NoAnswerError("over all horizons a divisor must be geometric in T; multiply both sides by it instead")
        inverse = geometric(1 / modes[0].coefficients[0][0], 1 / modes[0].base)
        return Sequence(inverse + ClosedForm((), self.valid_from)).__mul__(other)

    def expanded(self) -> ClosedForm:
        found = self.main
        for form, weight in self.squares.items():
            found += _product(_product(form, form), geometric(weight))
        return found


class Signs:
    """The sign of a sequence at each n from ``valid_from``."""

    def __init__(self, sequence: Sequence) -> None:
        self.valid_from = sequence.valid_from
        self._flip = 1
        self._form: ClosedForm | Spread = sequence.main
        if len(sequence.squares) == 1:
            ((rest, weight),) = sequence.squares.items()
            main = _product(sequence.main, geometric(-1 / weight)) + ClosedForm((), self.valid_from)
            self._flip, self._form = -1 if weight > 0 else 1, Spread(main, rest)
        elif sequence.squares:
            self._form = sequence.expanded()

    def at(self, n: int) -> int:
        return self._flip * sign_at(self._form, None, n)

    def pattern(self) -> SignPattern:
        """Raises `NoAnswerError` where no root dominates."""
        found = sign_pattern(self._form)
        return SignPattern(found.period, tuple(self._flip * sign for sign in found.signs), found.start)


def _product(first: ClosedForm, second: ClosedForm) -> ClosedForm:
    start = ClosedForm((), max(first.valid_from, second.valid_from))
    for one, other in ((first, second), (second, first)):
        if all(mode.degree == 1 for mode in other.modes):
            return sum((one.times(mode) for mode in other.modes), start)
    left, right = annihilator(first), annihilator(second)
    if (order := (len(left) - 1) * (len(right) - 1)) > MAX_ORDER:
        raise NoAnswerError(f"a product in the statement has a recurrence of order {order:,}; the limit is {MAX_ORDER}")
    below = fmpq_poly(list(products(tuple(left), tuple(right))[::-1]))
    above = (below * fmpq_poly([first.at(n) * second.at(n) for n in range(order)])).coeffs()[:order]
    return from_generating_function(*lowest_terms(above, below.coeffs())) + start
