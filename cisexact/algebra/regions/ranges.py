"""The range of a parameter is an interval of the real line whose ends are rational or infinite."""

from dataclasses import dataclass

from flint import fmpq

from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.expressions.tokens import excerpt
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import to_exact
from cisexact.algebra.regions.conditions import value_at
from cisexact.errors import InputError

_INFINITY = ("inf", "infinity", "oo", "∞")


@dataclass(frozen=True, slots=True)
class Range:
    """An end that is None is unbounded. ``Range()`` is the whole line."""

    lower: fmpq | None = None
    upper: fmpq | None = None
    lower_closed: bool = False
    upper_closed: bool = False

    @property
    def is_empty(self) -> bool:
        if self.lower is None or self.upper is None:
            return False
        return bool(self.lower > self.upper or (self.lower == self.upper and self.lower not in self))

    def __contains__(self, value: object) -> bool:
        number = value if isinstance(value, Algebraic) else to_exact(value)
        above = self.lower is None or number > self.lower or (self.lower_closed and number == self.lower)
        below = self.upper is None or number < self.upper or (self.upper_closed and number == self.upper)
        return bool(above and below)

    def __and__(self, other: "Range") -> "Range":
        """The intersection, which may be empty."""
        lowers = [(part.lower, not part.lower_closed) for part in (self, other) if part.lower is not None]
        uppers = [(part.upper, part.upper_closed) for part in (self, other) if part.upper is not None]
        lower, lower_open = max(lowers, default=(None, True))
        upper, upper_closed = min(uppers, default=(None, False))
        return Range(lower, upper, not lower_open, upper_closed)

    def __str__(self) -> str:
        lower = "-inf" if self.lower is None else self.lower
        upper = "inf" if self.upper is None else self.upper
        return f"{'[' if self.lower_closed else '('}{lower}, {upper}{']' if self.upper_closed else ')'}"

    def describe(self, name: str) -> str:
        """The range as inequalities, such as ``0 <= p < 1``; empty for the whole line."""
        if self.upper is None:
            return "" if self.lower is None else f"{name} {'>=' if self.lower_closed else '>'} {self.lower}"
        if self.lower == self.upper and not self.is_empty:
            return f"{name} = {self.upper}"
        start = "" if self.lower is None else f"{self.lower} {'<=' if self.lower_closed else '<'} "
        return f"{start}{name} {'<=' if self.upper_closed else '<'} {self.upper}"


def parse_range(text: str) -> Range:
    """A range such as ``[0, 1)`` or ``(1/2, inf)``. An infinite end is open whichever bracket it has."""
    body = text.strip().replace("−", "-")
    ends = body[1:-1].split(",")
    if len(ends) != 2 or body[0] not in "([" or body[-1] not in ")]":
        raise InputError(f'{excerpt(text)} is not a range. Write two ends in brackets, such as "[0, 1)" or "(0, inf)".')
    try:
        lower, upper = _end(ends[0], ("-",)), _end(ends[1], ("", "+"))
    except InputError as error:
        raise InputError(f"in the range {excerpt(text)}: {error}") from None
    result = Range(lower, upper, body[0] == "[" and lower is not None, body[-1] == "]" and upper is not None)
    if result.is_empty:
        raise InputError(f"the range {excerpt(text)} is empty. Its first end must be below its second.")
    return result


def _end(text: str, signs: tuple[str, ...]) -> fmpq | None:
    if text.replace(" ", "").casefold() in {sign + word for sign in signs for word in _INFINITY}:
        return None
    expression = parse_expression(text.strip())
    if expression.names:
        raise InputError(f"this end must be a number or {signs[0]}inf, not {excerpt(expression.text)}.")
    return value_at(expression.evaluate({}), {})
