"""This module finds where, in one or two parameters, a variance is bounded, polynomial or exponential in T."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from flint import fmpq

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.algebra.plane.cylinders import Plane, SamplePoint
from cisexact.algebra.plane.describing import unions
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.intervals import union
from cisexact.algebra.regions.region import Region
from cisexact.analysis.horizon.phases.cells import Behavior, Cell
from cisexact.analysis.horizon.phases.orders import Orders, valid_for_first_steps
from cisexact.analysis.setting import Notes, Unanswered, aims, all_horizon_cautions, notes_field, warn
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.estimators.estimator import Estimator
from cisexact.model.io.entries import EntryReader
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.result import Result

_UNEXAMINED = Behavior(
    reason="the leading term may vanish on this set, which may be empty and has too high a degree to examine"
)


@dataclass(frozen=True, repr=False)
class Phases(Result):
    """Each estimator's phase diagram, which `growth` returns for a model with one or two free parameters.

    Attributes
    ----------
    estimators : mapping of str to tuple of Cell
        The cells do not overlap, and together they are all the values at which there is a model.
    region : Region
        Those values.
    notes : mapping of str to tuple of str
        They say which estimators are gradients.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.growth(cx.load("coin").free("p").replace(discount="9/10"), "PDIS")
    >>> cell = found.cell("PDIS", p="9/10")
    >>> cell.kind, str(cell.interval)
    ('exponential', '(1/2 + sqrt(19)/18, 1)')
    """

    model_name: str
    region: Region
    estimators: Mapping[str, tuple[Cell, ...]]
    warnings: tuple[str, ...]
    rounding: Exact
    notes: Notes = field(default_factory=dict)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(sorted(self.region.ranges))

    @property
    def unanswered(self) -> tuple[Unanswered, ...]:
        """For each estimator that is undecided somewhere, the first such cell's reason."""
        unknown = {
            name: Unanswered(name, cell.behavior.reason, cell.behavior.limit)
            for name, cells in self.estimators.items()
            for cell in reversed(cells)
            if cell.behavior.reason
        }
        return tuple(unknown.values())

    def cell(self, estimator: str, values: Mapping[str, object] | None = None, /, **named: object) -> Cell:
        """The cell of an estimator that holds these values of the parameters, which are given as to `Model.at`."""
        if estimator not in self.estimators:
            raise InputError(f"{estimator!r} is not among these estimators. {suggestion(estimator, self.estimators)}")
        point = {name: EntryReader(()).number(value) for name, value in {**(values or {}), **named}.items()}
        if point.keys() != set(self.parameters) or not self.region.contains(point):
            where = f" with {', '.join(self.region.describe())}" * bool(self.region.describe())
            raise InputError(f"the values are {point}; expected {' and '.join(self.parameters)}{where}")
        return next(one for one in self.estimators[estimator] if one.contains(point))

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "parameters": list(self.parameters),
            "estimators": {
                name: {"cells": [one.to_dict() for one in own], **notes_field(self.notes.get(name))}
                for name, own in self.estimators.items()
            },
            "valid_where": list(self.region.describe()),
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }


def phases(model: Model, estimators: Sequence[Estimator]) -> Phases:
    """The model declares the estimators' own parameters already."""
    if not 0 < len(names := model.free_parameters) < 3:
        remedy = f"Give a value with --set {names[0]}=VALUE" if names else "Free one with --free NAME"
        raise InputError(
            f"{model.source}: a phase diagram needs one or two free parameters, and there are {len(names)}. {remedy}."
        )
    region = valid_for_first_steps(model).region
    found = {one.name: _cells(model, region, one) for one in track(estimators, "Finding the phases")}
    cautions = all_horizon_cautions(model, estimators)
    warn(cautions)
    return Phases(model.name, region, found, cautions, model.rounding, aims(estimators))


def _cells(model: Model, region: Region, estimator: Estimator) -> tuple[Cell, ...]:
    divided = _on_line if len(region.ranges) == 1 else _on_plane
    for leaves_out in (False, True)[: len(region.ranges)]:
        try:
            return tuple(divided(plane := Plane(region), Orders(plane, model, estimator, leaves_out)))
        except LimitError as error:
            unknown = Behavior(reason=f"{error} Give a parameter a value with --set.", limit=True)
    return tuple(divided(Plane(region), lambda _: unknown))


def _on_line(plane: Plane, orders: Callable[[SamplePoint], Behavior]) -> Iterator[Cell]:
    labels = plane.labelled(orders)
    for behavior, run in groupby(labels, key=labels.__getitem__):
        for interval in union(one.interval for one in run):
            sample = (interval.sample.bounds()[0],)
            cell = Cell(behavior, plane.names, int(not interval.is_point), sample, interval)
            yield _fixed(cell) if interval.is_point and interval.sample.rational is not None else cell


def _on_plane(plane: Plane, orders: Callable[[SamplePoint], Behavior]) -> Iterator[Cell]:
    exceptions: dict[Behavior, dict[Exact, None]] = {}

    def label(sample: SamplePoint) -> Behavior:
        """Cells with one order share their exceptions, so that they can be joined."""
        found = orders(sample)
        exceptions.setdefault(plain := found._replace(unless=()), {}).update(dict.fromkeys(found.unless))
        return plain

    for behavior, conditions, sample in unions(plane, label):
        with working_precision(128):
            near = tuple(ends(x.ball(64))[0] if x.rational is None else x.rational for x in sample.point)
        cell = Cell(behavior, plane.names, sample.dimension, near, inherited=plane.region.constraints)
        others = [Condition(value, "!=") for value in exceptions[behavior] if value not in plane.cuts]
        yield replace(cell, own=(*conditions, *others))
        for k, other in enumerate(others):
            own = (*conditions, *others[:k], other.opposite)
            yield replace(cell, behavior=_UNEXAMINED, dimension=sample.dimension - 1, own=own)


def _fixed(cell: Cell) -> Cell:
    point: dict[str, fmpq] = dict(zip(cell.names, cell.sample, strict=True))
    terms = tuple(term.fixed(point) for term in cell.behavior.residues)
    return replace(cell, behavior=cell.behavior._replace(residues=terms))
