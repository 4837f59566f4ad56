"""A dual number, x + ε ∂x with ε² = 0, carries a derivative through an estimator's own arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, Number, to_exact


@dataclass(frozen=True, eq=False)
class Dual:
    """``value + ε · slope``, where the two are numbers or an engine's symbols.

    It mixes with numbers and with formulas in ε, which ``parts`` splits in the same way. A register whose episodes the
    target draws has a ``score``: the slope that the constant 1 has gained so far.
    """

    value: Any
    slope: Any
    parts: Callable[[object], tuple[Exact, Exact]]
    score: Any = None

    def __add__(self, other: object) -> Dual:
        a, b = self._with(other)
        slope = a.slope + b.slope
        if a.score is not None and b.score is None:
            slope = slope + a.score * b.value
        return Dual(a.value + b.value, slope, a.parts, a.score)

    def __mul__(self, other: object) -> Dual:
        a, b = self._with(other)
        return Dual(a.value * b.value, a.slope * b.value + a.value * b.slope, a.parts, a.score)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dual:
        return self * -1

    def __sub__(self, other: Dual | Number) -> Dual:
        return self + -other

    def __rsub__(self, other: object) -> Dual:
        return -self + other

    def __truediv__(self, other: object) -> Dual:
        return self * (ONE / to_exact(other))

    def __bool__(self) -> bool:
        """Only of a symbol that does not depend on the target."""
        if self.slope is not ZERO:
            self._not_linear()
        return bool(self.value)

    def _not_linear(self, *_: object) -> NoReturn:
        raise TypeError("registers can only be added, and multiplied by numbers")

    __eq__ = __hash__ = _not_linear

    def _with(self, other: object) -> tuple[Dual, Dual]:
        """Both operands, one that has a score first."""
        operand = other if isinstance(other, Dual) else Dual(*self.parts(other), self.parts)
        return (operand, self) if self.score is None else (self, operand)
