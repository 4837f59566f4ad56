"""Where an estimator branches on a parameter, this module computes a result on each piece of the parameter's range."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cisexact.algebra.numbers.exact import Exact
from cisexact.analysis.moments.figures import ExactFigure, Piecewise
from cisexact.analysis.setting import require_one_aim
from cisexact.engines.question import Engine
from cisexact.engines.solver import Solver
from cisexact.errors import NoAnswerError
from cisexact.estimators.estimator import Estimator, declared
from cisexact.model.loading import ModelSource, load
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.algebra.regions.pieces import Piece
    from cisexact.model.arrays.array_model import ArrayModel


class PieceFigures(NamedTuple):
    """What is computed on one piece, and the ``conditions`` in words under which it holds."""

    figures: Mapping[str, Exact]
    notes: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()


class Gathered(NamedTuple):
    """The figures and notes that every piece has, and what any of them assumed of the parameters."""

    figures: Mapping[str, ExactFigure]
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()


def solver_for(
    model: ModelSource, estimators: Sequence[Estimator], horizon: int | None, engine: Engine = "auto"
) -> Solver:
    """A solver on the model with the parameters that the estimators bring."""
    require_one_aim(estimators)
    return Solver(with_parameters(model, estimators), horizon, engine, splits_classes=False)


def with_parameters(model: ModelSource, estimators: Iterable[Estimator]) -> "Model | ArrayModel":
    loaded = load(model)
    return declared(loaded, estimators) if isinstance(loaded, Model) else loaded


def across_pieces(solver: Solver, compute: Callable[[Solver], PieceFigures], *, fresh: bool = False) -> Gathered:
    """``compute`` on each piece. The first uses this solver, unless it has met the estimators and must be ``fresh``."""
    if not solver.source.free_parameters:
        return Gathered(*compute(solver))
    from cisexact.algebra.regions.pieces import coalesced
    from cisexact.estimators.pieces import by_pieces

    unused = [] if fresh else [solver]

    def on_piece(model: Model) -> PieceFigures:
        return compute(unused.pop() if unused else Solver(model, solver.horizon, solver.engine, splits_classes=False))

    if not (pieces := _inside(solver, by_pieces(solver.model, on_piece))):
        raise NoAnswerError("the estimator has no value anywhere in the range of the parameters")
    names = [name for name in pieces[0].value.figures if all(name in piece.value.figures for piece in pieces)]
    notes = tuple(note for note in pieces[0].value.notes if all(note in piece.value.notes for piece in pieces))
    conditions = [text for piece in pieces for text in piece.value.conditions]
    pieces = coalesced(pieces, lambda found: [found.figures[name] for name in names])
    figures = {name: Piecewise.of(pieces, partial(_figure, name)) for name in names}
    assumptions = (text for piece in pieces for text in piece.assumptions.describe())
    return Gathered(figures, notes, tuple(dict.fromkeys((*conditions, *assumptions))))


def _inside(solver: Solver, pieces: "Sequence[Piece[PieceFigures]]") -> "tuple[Piece[PieceFigures], ...]":
    """The pieces, cut down to what the model allows of their parameter alone."""
    from cisexact.algebra.regions.intervals import difference
    from cisexact.algebra.regions.ranges import Range
    from cisexact.algebra.regions.region import Region

    if not pieces or (name := pieces[0].name) is None:
        return tuple(pieces)
    region = solver.model.region(solver.horizon)
    own = tuple(one for one in region.conditions if getattr(one.value, "parameters", ()) == (name,))
    allowed = Region({name: region.ranges.get(name, Range())}, own).intervals
    return tuple(
        replace(piece, interval=part)
        for piece in pieces
        for part in difference([piece.interval], difference([piece.interval], allowed))
    )


def _figure(name: str, found: PieceFigures) -> Exact:
    return found.figures[name]
