"""A formula in the horizon has pieces if the estimator orders numbers that depend on a parameter, as CLIP:c does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import sympy

from cisexact.algebra.expressions.symbolic import sympy_latex, sympy_text
from cisexact.algebra.numbers.exact import ZERO
from cisexact.algebra.regions.branches import Position, recording
from cisexact.algebra.regions.pieces import Piece
from cisexact.analysis.moments.figures import Piecewise
from cisexact.analysis.setting import notes_field
from cisexact.estimators.pieces import by_pieces
from cisexact.model.model import Model
from cisexact.result import Result


class _FormulaLike(Protocol):
    @property
    def valid_from(self) -> int: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    @property
    def mean(self) -> sympy.Expr | None: ...
    @property
    def variance(self) -> sympy.Expr | None: ...
    def at(self, horizon: int) -> sympy.Expr: ...
    def to_dict(self) -> dict[str, Any]: ...


Part = TypeVar("Part", bound=_FormulaLike)


@dataclass(frozen=True, repr=False)
class PiecewiseFormula(Result, Generic[Part]):
    """A `Formula` on each piece of one parameter's range. Its ``mean`` and ``variance`` are SymPy ``Piecewise``."""

    estimator: str
    pieces: tuple[Piece[Part], ...]
    valid_where: tuple[str, ...]
    model: Model

    @property
    def valid_from(self) -> int:
        return max(piece.value.valid_from for piece in self.pieces)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.pieces[0].value.notes

    @property
    def mean(self) -> sympy.Expr | None:
        return self._joined(lambda part: part.mean)

    @property
    def variance(self) -> sympy.Expr | None:
        return self._joined(lambda part: part.variance)

    def at(self, horizon: int) -> sympy.Expr | None:
        """The exact variance at this horizon."""
        return self._joined(lambda part: part.at(horizon))

    def to_dict(self) -> dict[str, Any]:
        parts = [
            {"parameter": piece.name, **piece.interval.to_dict(), **piece.value.to_dict()} for piece in self.pieces
        ]
        mean, variance = self.mean, self.variance
        return dict.fromkeys(self.pieces[0].value.to_dict()) | {
            "mean": None if mean is None else sympy_text(mean),
            "variance": None if variance is None else sympy_text(variance),
            "latex": None if variance is None else sympy_latex(variance),
            "valid_from": self.valid_from,
            "valid_where": list(self.valid_where),
            "degenerate_where": list(dict.fromkeys(text for part in parts for text in part["degenerate_where"])),
            "reasons": {},
            "pieces": parts,
            **notes_field(self.notes),
        }

    def _joined(self, read: Callable[[Part], sympy.Expr | None]) -> sympy.Expr | None:
        rows = [(read(piece.value), _condition(piece)) for piece in self.pieces]
        return None if any(value is None for value, _ in rows) else sympy.Piecewise(*rows)


def in_pieces(model: Model, estimator: str, formula: Callable[[Model], Part]) -> Part | PiecewiseFormula[Part]:
    """``formula(model)``, unless it asks for the sign of something that depends on a parameter."""
    ranges = {one.name: one.range for one in model.parameters if one.value is None}
    with recording(Position(ranges)) as branches:
        found = formula(model)
    if not branches.signs:
        return found
    if len(pieces := by_pieces(model, formula)) == 1:
        return pieces[0].value  # ``found`` is for the start of the declared range, which an assumption may exclude.
    assumed = (text for piece in pieces for text in piece.assumptions.describe())
    valid_where = tuple(dict.fromkeys((*model.validity(1, strict_target=True), *assumed)))
    return PiecewiseFormula(estimator, pieces, valid_where, model)


def _condition(piece: Piece[Part]) -> sympy.Basic:
    assert piece.name is not None
    return Piecewise(piece.name, ((piece.interval, ZERO),)).to_sympy().args[0].args[1]
