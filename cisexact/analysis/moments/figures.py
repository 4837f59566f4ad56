"""A number in a table of moments is an exact value, a formula in pieces, an enclosure or a limit."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.expressions.symbolic import parse_inequalities, to_sympy
from cisexact.algebra.numbers.exact import Exact
from cisexact.result import GrowingTuple

if TYPE_CHECKING:
    import sympy

    from cisexact.algebra.numbers.algebraic import Algebraic
    from cisexact.algebra.regions.intervals import Interval
    from cisexact.algebra.regions.pieces import Piece
    from cisexact.algebra.sequences.recurrences.convergence import Tendency

Value = TypeVar("Value")


@dataclass(frozen=True)
class Piecewise:
    """A different formula on each of some intervals of the parameter ``name``. ``str`` gives SymPy's notation."""

    name: str
    parts: "tuple[tuple[Interval, Exact], ...]"

    @classmethod
    def of(cls, pieces: "Sequence[Piece[Value]]", part: Callable[[Value], Exact]) -> "Exact | Piecewise":
        """One part of a result on each piece, or just its formula if that is the same on all of them."""
        values, name = [part(piece.value) for piece in pieces], pieces[0].name
        if name is None or all(value == values[0] for value in values):
            return values[0]
        return cls(name, tuple((piece.interval, value) for piece, value in zip(pieces, values, strict=True)))

    def to_sympy(self) -> "sympy.Expr":
        """Outside the intervals it is ``nan``."""
        import sympy

        def condition(interval: "Interval") -> "sympy.logic.boolalg.Boolean":
            bounds = (sympy.Rel(sympy.Symbol(self.name), end.to_sympy(), sign) for sign, end in _bounds(interval))
            return sympy.And(*bounds)

        return sympy.Piecewise(*((to_sympy(value), condition(interval)) for interval, value in self.parts))

    def __str__(self) -> str:
        def condition(interval: "Interval") -> str:
            bounds = [(sign, end.text()) for sign, end in _bounds(interval)]
            texts = [f"Eq({self.name}, {end})" if sign == "==" else f"{self.name} {sign} {end}" for sign, end in bounds]
            return texts[0] if len(texts) == 1 else " & ".join(f"({text})" for text in texts)

        return f"Piecewise({', '.join(f'({value}, {condition(interval)})' for interval, value in self.parts)})"


def _bounds(interval: "Interval") -> "list[tuple[str, Algebraic]]":
    lower, upper, lower_closed, upper_closed = interval
    if lower is not None and lower == upper:
        return [("==", lower)]
    ends = ((">=" if lower_closed else ">", lower), ("<=" if upper_closed else "<", upper))
    return [(sign, end) for sign, end in ends if end is not None]


@dataclass(frozen=True)
class End(GrowingTuple):
    """One quantity's limit in the horizon, and the inequalities under which it holds.

    Without a ``tendency`` there is an ``enclosure`` of the limit, or else the ``reason`` that none is proved.
    """

    tendency: "Tendency | None"
    where: tuple[str, ...] = ()
    reason: str | None = None
    _: KW_ONLY
    enclosure: Enclosure | None = None

    @property
    def text(self) -> str | None:
        return None if self.tendency is None else str(self.tendency)

    def to_sympy(self, infinite_elsewhere: bool = False) -> "sympy.Expr | None":
        """A conditional limit is a Piecewise, so that substituting a value outside the condition cannot mislead."""
        import sympy

        if self.tendency is None:
            return None
        value = to_sympy(self.tendency.value) * (sympy.oo if self.tendency.infinite else 1)
        elsewhere = sympy.oo if infinite_elsewhere else sympy.nan
        return sympy.Piecewise((value, parse_inequalities(self.where)), (elsewhere, True)) if self.where else value


ExactFigure: TypeAlias = Exact | Piecewise
Figure: TypeAlias = ExactFigure | Enclosure | End


def in_json(figure: Figure) -> str | dict[str, str] | None:
    if isinstance(figure, Enclosure):
        return figure.to_dict()
    return figure.text if isinstance(figure, End) else str(figure)


def in_sympy(figure: ExactFigure) -> "sympy.Expr":
    return figure.to_sympy() if isinstance(figure, Piecewise) else to_sympy(figure)


def is_zero(figure: Figure) -> bool:
    """True only if that is proved."""
    if isinstance(figure, Enclosure):
        return figure == Enclosure.exact(0)
    return figure.text == "0" if isinstance(figure, End) else figure == 0
