"""Where estimators branch on a parameter, a question is answered on each piece of that parameter's range."""

from collections.abc import Callable, Mapping

from flint import fmpq

from cisexact.algebra.regions.pieces import NoValueError, Piece, Value, split
from cisexact.algebra.regions.region import Region
from cisexact.errors import InputError
from cisexact.model.model import Model


def by_pieces(model: Model, compute: Callable[[Model], Value]) -> tuple[Piece[Value], ...]:
    """``compute`` on each piece. It is given the model, which at a rational point has that value for the parameter.

    ``compute`` must prepare its estimators itself, and keep nothing that they computed from one call to the next.
    A point at which there is no model is left out. If nothing branches, there is one call and one piece.
    """

    def run(values: Mapping[str, fmpq]) -> Value:
        try:
            there = model.at(values)
        except InputError:
            raise NoValueError from None
        return compute(there)

    declared = Region({parameter.name: parameter.range for parameter in model.parameters if parameter.value is None})
    return split(run, (declared.where(*model.assumed) or declared).ranges)
