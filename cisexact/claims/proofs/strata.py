"""This module divides the parameter values that give a valid model into strata: sets with formulas of their own.

A formula holds only where the probabilities that it took to be positive are so, and where a user's function takes the
branches that it took. The rest is divided into faces and pieces, and the model is computed again on each. On a face
whose equation can be solved for a parameter, that parameter is tied to the others. On any other face the probabilities
that vanish are set to 0, and the equation stays as a condition. The strata do not overlap, and no point is left out.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from flint import fmpq

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.printing.formatting import shorten
from cisexact.algebra.regions.branches import Position, recording
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.regions.minimum import Extended, limit_at_end
from cisexact.algebra.regions.region import Region, divisor_of
from cisexact.claims.facts import Facts
from cisexact.errors import DivisionError, InputError, LimitError, NoAnswerError
from cisexact.model.model import Model
from cisexact.model.parts.evaluation import ModelNumbers
from cisexact.model.parts.validity import Validity, validity
from cisexact.model.substitution import tied, without_vanishing

Value = TypeVar("Value")


@dataclass(frozen=True)
class Place:
    """The points at which each parameter of ``ties`` has its value there, and the others lie in ``region``.

    ``model`` has the right numbers at those points. ``zeros`` are the irreducible polynomials that are 0 at all of
    them and could not be solved for a parameter. ``is_part`` is false if no face or piece has been taken.
    """

    model: Model
    region: Region
    ties: Mapping[str, Exact] = field(default_factory=dict)
    zeros: tuple[RationalFunction, ...] = ()
    is_part: bool = False

    @property
    def equations(self) -> str:
        """Such as "q = 1 - p". It is empty except on a face."""
        solved = (f"{name} = {shorten(value)}" for name, value in sorted(self.ties.items()))
        return " and ".join([*solved, *(str(Condition(zero, "==")) for zero in self.zeros)])

    def whole(self, point: Mapping[str, Extended], cell: Interval | None = None) -> dict[str, Extended]:
        """A point of ``region`` with the values of the tied parameters, or their limits from inside ``cell``."""
        fractions = {k: x.rational for k, x in point.items() if isinstance(x, Algebraic) and x.rational is not None}
        found = dict(point)
        for name, value in self.ties.items():
            if len(point) > 1 and isinstance(value, RationalFunction):
                value = value.at(fractions)
            names = value.parameters if isinstance(value, RationalFunction) else ()
            if len(names) > 1:
                raise NoAnswerError(f"{name} depends on several irrational values at the point that was found")
            found[name] = limit_at_end(value, point[names[0]] if names else "oo", cell or Interval(None, None))
        return dict(sorted(found.items()))

    def located(self, reason: object) -> str:
        return f"at {self.equations}, {reason}" if self.equations else str(reason)


@dataclass(frozen=True)
class Stratum(Generic[Value]):
    """``value`` is right all over ``place``. It is None if it was not computed, and a ``reason`` says what failed."""

    place: Place
    value: Value | None = None
    reason: str | None = None


@dataclass(frozen=True)
class StratumQuestion(Generic[Value]):
    """``compute(facts(model), is_part)`` gives formulas for the first ``steps`` steps.

    ``edges(value)`` are further formulas that it took to be non-zero. ``positive_target`` says that it depends on
    which of the target's probabilities are 0, whatever the estimators are.
    """

    facts: Callable[[Model], Facts]
    compute: Callable[[Facts, bool], Value]
    steps: int
    positive_target: bool = False
    edges: Callable[[Value], Sequence[Exact]] = lambda _: ()


def valid_for_steps(model: Model, steps: int) -> Validity:
    """Where there is a model for that many steps."""
    return validity(ModelNumbers(model.definition), steps if model.depends_on_step else 1)


def strata(model: Model, question: StratumQuestion[Value], *, at_points: bool = True) -> Iterator[Stratum[Value]]:
    """Every stratum, the interior first. Nothing is computed at a rational point unless ``at_points`` is true.

    An error in the interior is raised. On a face or a piece it becomes the reason.
    """
    pending = deque([Place(model, valid_for_steps(model, question.steps).region)])
    for _ in range(budget.STRATA):
        if not pending:
            return
        place = pending.popleft()
        try:
            place = _reduced(place)
            found, rest = _divided(place, question) if at_points or place.region.ranges else ([Stratum(place)], [])
        except (NoAnswerError, LimitError, InputError) as error:
            if not place.is_part:
                raise
            found, rest = [Stratum(place, reason=place.located(error))], []
        pending += rest
        yield from found
    raise NoAnswerError(f"the parameters fall into over {budget.STRATA:,} faces and pieces. Narrow them, or set some")


def _reduced(place: Place) -> Place:
    """The same points, with as few free parameters and as few vanishing probabilities as its equations allow."""
    while solution := place.region.solved(place.zeros):
        name, value = solution
        region = place.region.substituted(name, value)
        assert region is not None, "a place is never empty"
        ties = {
            key: old.at({name: value}) if isinstance(old, RationalFunction) else old for key, old in place.ties.items()
        }
        # An equation that is left may factor now. It stays among the conditions, and its factors become faces.
        zeros = tuple(zero for zero in place.zeros if name not in zero.parameters)
        place = replace(
            place, model=tied(place.model, name, value), region=region, ties=ties | {name: value}, zeros=zeros
        )
    return place


def _divided(place: Place, question: StratumQuestion[Value]) -> tuple[list[Stratum[Value]], list[Place]]:
    """The stratum on which one computation holds, if there is one, and the places that make up the rest."""
    model = without_vanishing(place.model, lambda value: _vanishes(value, place.zeros)) if place.zeros else place.model
    valid = valid_for_steps(model, question.steps)
    edges = [*valid.probabilities, *(valid.target if question.positive_target else ())]
    if place.region.inside([*edges, *valid.target]) is None:  # No point is general, so there is nothing to compute.
        return [], _faces(place, [*edges, *valid.target])
    with recording(_position(place)) as branches:
        facts = question.facts(model)
        try:
            value = question.compute(facts, place.is_part)
        except DivisionError:
            if not branches.signs:
                raise
            value = question.compute(facts, True)  # The first piece is a part too, so the divisor may not always be 0.
    if model.definition.target != place.model.definition.target and any(x.derivative for x in facts.estimators):
        raise NoAnswerError("a probability of the target is 0, and a gradient needs that solved for a parameter")
    assumed = branches.assumptions
    if unlisted := sorted({*assumed.unlisted, *facts.conditions.difference(assumed.describe())}):
        raise NoAnswerError(f"the formulas hold only where {' and '.join(unlisted)}")
    edges += [*assumed.nonzero, *map(divisor_of, branches.signs), *question.edges(value)]
    edges += valid.target if facts.needs_positive_target else ()
    rest, region = _faces(place, edges), place.region.inside(edges)
    for formula, sign in branches.signs.items():
        if region is not None and sign:
            rest += _faces(replace(place, region=region), [formula])
            if (other := region.part(Condition(formula * sign, "<"))) is not None:
                rest.append(replace(place, region=other, is_part=True))
            region = region.part(Condition(formula * sign, ">"))
    return [] if region is None else [Stratum(replace(place, region=region), value)], rest


def _faces(place: Place, edges: Sequence[Exact]) -> list[Place]:
    found = []
    for factor, region in place.region.faces(edges):
        if factor in place.zeros:
            raise NoAnswerError("the formulas do not hold, and the equation cannot be solved for a parameter")
        found.append(replace(place, region=region, zeros=(*place.zeros, factor), is_part=True))
    return found


def _vanishes(value: Exact, zeros: Sequence[RationalFunction]) -> bool:
    """Whether one of the irreducible polynomials divides the numerator."""
    if not isinstance(value, RationalFunction):
        return False
    above = RationalFunction(value.names, value.numerator, value.numerator**0)
    return any(isinstance(divisor_of(above / zero), fmpq) for zero in zeros)


@dataclass
class _Within(Position):
    """Signs are taken at a point of ``region``, which is looked for only once a sign is needed."""

    region: Region = field(kw_only=True)

    def choose(self, name: str) -> None:
        point: Mapping[str, Algebraic] | None = self.region.point()
        assert point is not None, "a place is never empty"
        self.name, self.point = name, point[name]


def _position(place: Place) -> Position:
    position = _Within(place.region.ranges, region=place.region)
    if pinned := [zero.parameters[0] for zero in place.zeros if len(zero.parameters) == 1]:
        position.choose(pinned[0])
        position.exactly = True
    return position
