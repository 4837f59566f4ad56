"""This module finds one variance's order of growth on each cell of a phase diagram.

The order comes from the closed form in the parameters, which is found again on each face of their region.

The largest pole gives the order along the fastest horizons. It is the order at every large T if no other pole has its
size. For that, T is split by the periods of the blocks of the moment recursion: by the Perron-Frobenius theorem, a
power of a non-negative block then has no other eigenvalue as large as its largest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import lcm
from typing import NamedTuple

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem, components, restrict, trim
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible, monic_factors
from cisexact.algebra.plane import points
from cisexact.algebra.plane.cylinders import Plane, SamplePoint
from cisexact.algebra.regions.branches import minimal_polynomial
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.pieces import Piece
from cisexact.algebra.regions.region import divisor_of
from cisexact.algebra.sequences.dominance import shortest_period
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, scaled
from cisexact.algebra.sequences.recurrences.systems import period_of, recurrent_of
from cisexact.analysis.horizon.phases.cells import Behavior, Term
from cisexact.analysis.horizon.phases.poles import Pole, Transform
from cisexact.caching import cached_property
from cisexact.engines.solver import moment_sequences
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.pieces import by_pieces
from cisexact.model.chains.values import longest_episode
from cisexact.model.model import Model
from cisexact.model.parts.evaluation import ModelNumbers
from cisexact.model.parts.validity import Validity, validity
from cisexact.model.substitution import tied, without_vanishing

_FIRST_STEPS = 4


def valid_for_first_steps(model: Model) -> Validity:
    """Where there is a model for its first steps, and to the end of the longest episode if every one ends.

    Probabilities that change give no closed form, and may be valid for few steps, so then only the first counts.
    """
    later = model.depends_on_step and not model.probabilities_depend_on_step
    steps = max(longest_episode(model, None) or 0, _FIRST_STEPS) if later else 1
    return validity(ModelNumbers(model.definition), min(steps, model.last_step or steps))


class MomentBlock(NamedTuple):
    """A strongly connected part of the recursion of a moment. ``power`` is 2 for the mean, which is squared."""

    system: LinearSystem
    power: int


@dataclass(eq=False)
class ClosedVariance:
    """The variance, which holds where none of ``edges`` is 0."""

    sequence: Recurrent
    blocks: tuple[MomentBlock, ...] | None
    edges: tuple[Exact, ...]

    @classmethod
    def of(cls, model: Model, estimator: Estimator) -> "ClosedVariance":
        moments = moment_sequences(model, estimator)
        try:
            is_exact = moments.variance.is_exact
        except NoAnswerError:
            if moments.trace is None:
                raise
            is_exact = False
        if not is_exact:
            raise NoAnswerError(
                "its weights change with the step, and its variance has no closed form in the parameters. "
                "Its order is proved at given values: use --set"
            )
        steps = (longest_episode(model, None) or 1) if model.depends_on_step else 1
        regions = [model.region(last, strict_target=strict) for last in {1, steps} for strict in (False, True)]
        narrowed = filter(None, (region.where(*moments.conditions) for region in regions))
        listed = {text for region in (*regions, *narrowed) for text in region.describe()}
        listed.update(map(str, moments.conditions))
        if unlisted := [text for text in moments.valid_where if text not in listed]:
            raise NoAnswerError(f"its formula holds only where {' and '.join(unlisted)}")
        sequence, blocks = moments.variance.recurrent(), None
        if moments.systems is not None:
            blocks = (*_blocks(moments.systems.second, 1), *_blocks(moments.systems.mean, 2))
        values = (*sequence.numerator, *(value for factor in sequence.powers for value in factor))
        return cls(sequence, blocks, (*(one.value for one in moments.conditions), *map(divisor_of, values)))


class Orders:
    """The `Behavior` of one estimator's variance on the cell of any sample. It cuts the plane as it needs."""

    def __init__(self, plane: Plane, model: Model, estimator: Estimator, leaves_out: bool) -> None:
        self._plane, self._model, self._estimator, self._leaves_out = plane, model, estimator, leaves_out
        self._faces: dict[object, Orders] = {}
        self._transforms: dict[tuple[ClosedVariance, int, bool], list[Transform]] = {}

    def __call__(self, sample: SamplePoint) -> Behavior:
        try:
            return self._behavior(sample)
        except (LimitError, NoAnswerError) as error:
            return Behavior(reason=str(error), limit=isinstance(error, LimitError))

    def _behavior(self, sample: SamplePoint) -> Behavior:
        if zeros := self._zeros(self._probabilities, sample):
            return self._on_face(zeros, sample)
        if isinstance(pieces := self._pieces, Exception):
            raise pieces
        piece = next((one for one in pieces if self._is_on(one, sample)), None)
        if piece is None:
            raise NoAnswerError("the estimator has no value here, as when it divides by zero")
        if piece.assumptions.unlisted:
            raise NoAnswerError("the estimator's branches are not known here")
        if zeros := self._zeros((*piece.value.edges, *piece.assumptions.nonzero), sample):
            return self._on_face(zeros, sample)
        return self._from_poles(piece.value, sample)

    @cached_property
    def _probabilities(self) -> tuple[Exact, ...]:
        valid = valid_for_first_steps(self._model)
        return tuple(dict.fromkeys((*valid.probabilities, *valid.target)))

    @cached_property
    def _pieces(self) -> tuple[Piece[ClosedVariance], ...] | LimitError | NoAnswerError:
        try:
            return by_pieces(self._model, lambda model: ClosedVariance.of(model, self._estimator))
        except (LimitError, NoAnswerError) as error:
            return error

    def _sign(self, value: Exact, sample: SamplePoint) -> int | None:
        """The sign on the whole cell, once the plane has been cut again."""
        if sample.dimension:
            self._plane.keep_sign(value)
        return self._plane.sign(value, sample)

    def _zeros(self, values: tuple[Exact, ...], sample: SamplePoint) -> list[RationalFunction]:
        """The irreducible factors of the values that are 0 on the cell."""
        vanishing = (value for value in dict.fromkeys(values) if not self._sign(value, sample))
        parts = (part for value in vanishing for one in self._plane.fraction(value) for part, _ in one.factor()[1])
        factors = dict.fromkeys(map(self._plane.formula, parts))
        return [one for one in factors if isinstance(one, RationalFunction) and not self._sign(one, sample)]

    def _is_on(self, piece: Piece[ClosedVariance], sample: SamplePoint) -> bool:
        if piece.name is None:
            return True
        index, interval = self._plane.names.index(piece.name), piece.interval
        for end, side, closed in (
            (interval.lower, 1, interval.lower_closed),
            (interval.upper, -1, interval.upper_closed),
        ):
            if end is not None:
                self._sign(minimal_polynomial(piece.name, end), sample)
                gap = points.compared(sample.point[index], points.Coordinate.of(end), sample.point[:index])
                if gap != side and (gap or not closed):
                    return False
        return True

    def _on_face(self, zeros: list[RationalFunction], sample: SamplePoint) -> Behavior:
        """The same question on a model that has the same numbers on this cell, and in which a zero is identically 0."""
        # In two parameters an irreducible polynomial and its slope have no common zero, so each solution has a value.
        solutions = (
            (name, -zero.at({name: ZERO}) / slope)
            for zero in zeros
            for name in reversed(zero.parameters)
            if not isinstance(slope := zero.derivative(name), RationalFunction) or name not in slope.parameters
        )
        try:
            if (key := next(solutions, None) or frozenset(zeros)) not in self._faces:
                model = self._without(zeros) if isinstance(key, frozenset) else tied(self._model, *key)
                self._faces[key] = Orders(self._plane, model, self._estimator, self._leaves_out)
            return self._faces[key](sample)
        except InputError as error:
            raise NoAnswerError(f"nothing can be computed on this boundary: {error}") from None

    def _without(self, zeros: list[RationalFunction]) -> Model:
        def vanishes(value: Exact) -> bool:
            above = self._plane.fraction(value)[0]
            return bool(value) and any((above % self._plane.fraction(zero)[0]).is_zero() for zero in zeros)

        if self._estimator.derivative or self._model.depends_on_step or not any(map(vanishes, self._probabilities)):
            raise NoAnswerError(
                f"the formulas do not hold where {Condition(zeros[0], '==')}, which cannot be solved for a parameter"
            )
        return without_vanishing(self._model, vanishes)

    def _from_poles(self, variance: ClosedVariance, sample: SamplePoint) -> Behavior:
        period = self._period(variance, sample)
        step = period or (2 if _has_mirrored_roots(variance.sequence) else 1)
        if (key := (variance, step, bool(period))) not in self._transforms:
            blocks = variance.blocks if period and variance.blocks else ()
            rivals = [factor for block in blocks for factor in _spectrum(block.system, step * block.power)]
            classes = (variance.sequence.along(step, residue) for residue in range(step))
            self._transforms[key] = [Transform(self._plane, one, rivals, self._leaves_out) for one in classes]
        poles = [transform.pole(sample) for transform in self._transforms[key]]
        unless = tuple(dict.fromkeys(value for pole in poles for value in pole.unless))
        always = all(pole.is_alone for pole in poles)
        return Behavior(shortest_period([self._term(pole, step, sample) for pole in poles]), always, unless=unless)

    def _period(self, variance: ClosedVariance, sample: SamplePoint) -> int | None:
        """A multiple of each block's period on this cell. None if a block has a negative entry, or it is too long."""
        if variance.blocks is None:
            return None
        period = 1
        for system, _ in variance.blocks:
            signs = {value: self._sign(value, sample) for value in {value for row in system.rows for _, value in row}}
            if not set(signs.values()) <= {0, 1}:
                return None
            rows = tuple(tuple((j, ONE) for j, value in row if signs[value]) for row in system.rows)
            period = lcm(period, *(period_of(one.system) for one in _parts(LinearSystem((), rows, ()), 1)))
        return period if period <= budget.SYMBOLIC_PERIOD else None

    def _term(self, pole: Pole, step: int, sample: SamplePoint) -> Term:
        """From a pole along every ``step``-th horizon. A rational one is written with the lowest root that it needs."""
        factor, degree = pole.factor, pole.multiplicity - 1
        if len(factor) == 2 and step > 1:
            for part, _ in sorted(monic_factors(_in_powers(factor, step)), key=lambda pair: len(pair[0])):
                if self._sign(part[0], sample) != 1:  # It has the positive root, so it is x^d less a power of that.
                    return Term((part[0], ONE), 0, len(part) - 1, degree, pole.side)
        return Term(tuple(factor), pole.rank, step, degree, pole.side)


def _in_powers(factor: Coefficients, step: int) -> list[Exact]:
    return [factor[k // step] if k % step == 0 else ZERO for k in range((len(factor) - 1) * step + 1)]


def _blocks(system: LinearSystem, power: int) -> Iterator[MomentBlock]:
    return _parts(trim(system), power)


def _parts(system: LinearSystem, power: int) -> Iterator[MomentBlock]:
    for nodes in components(system):
        if any(rows := restrict(system, nodes).rows):
            ones = tuple((node, ONE) for node in range(len(nodes)))
            yield MomentBlock(LinearSystem(ones, rows, ones), power)


@lru_cache(maxsize=64)
def _spectrum(block: LinearSystem, power: int) -> list[Irreducible]:
    """Wherever the block is not negative, the sum of the entries of its powers has the spectral radius as a pole."""
    return [factor for factor, _ in recurrent_of(block).along(power, 0).factors]


def _has_mirrored_roots(sequence: Recurrent) -> bool:
    factors = {factor for factor, _ in sequence.factors}
    return any(scaled(one, -ONE) in factors for one in factors)
