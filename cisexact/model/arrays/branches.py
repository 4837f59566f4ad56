"""The transitions of an array model are turned into matrices of floats with error bounds.

A branch is a group of transitions that agree in their state and their action, and perhaps in more. A step is then the
product of a matrix from states to their branches and one from branches to the next states.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from typing import cast

import numpy as np

from cisexact import budget
from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.balls.scaled_balls import UNIT_ROUNDOFF, BallMatrix, ScaledBalls, second_order
from cisexact.algebra.numbers.array_types import Floats, Indices, Mask
from cisexact.errors import LimitError
from cisexact.model.arrays.array_model import ArrayModel
from cisexact.model.arrays.columns import RELATIVE_ERROR, Transitions
from cisexact.model.chains.marginals import orbit
from cisexact.model.parts.tables import ABSORB


class ArrayBranches:
    """The ``count`` branches out of the states that have ``ended``, or out of the others.

    The transitions of a branch also agree in those of "reward" and "next_state" that are ``given``. ``first`` has one
    transition of each branch, as an index into ``columns``.
    """

    def __init__(self, model: ArrayModel, given: Collection[str] = (), *, ended: bool = False) -> None:
        self._model, self._ended = model, ended
        if ended:
            states = np.flatnonzero(model.terminal)
            columns = Transitions(states, np.full_like(states, ABSORB), states, np.ones(len(states)), 0.0 * states)
        else:
            columns = model.transitions._replace(probability=model.numbers.probability, reward=model.numbers.reward)
        pairs = columns.state.astype(np.int64) * (len(model.actions) + 1) + columns.action + 1
        labels = [pairs]
        if "reward" in given and not ended:
            labels.append(model.reward_classes())
        if "next_state" in given:
            labels.append(columns.next)
        self.columns, (self.first, self._branch) = columns, distinct_rows(labels)
        self.count, self.labels = len(self.first), [label[self.first] for label in labels]
        self.state, self._action = columns.state[self.first], columns.action[self.first]
        self._moves: dict[tuple[int, bool], BallMatrix] = {}

    def factor(self, name: str) -> Floats:
        """For each branch, its action's probability under the "target" or the "behavior", or their "ratio"."""
        if name == "ratio":
            behavior = self.factor("behavior")
            return np.divide(self.factor("target"), behavior, out=np.zeros(self.count), where=behavior > 0)
        return np.ones(self.count) if self._ended else getattr(self._model.numbers, name)[self.state, self._action]

    def weights(self, names: Sequence[str], rounded: Floats | None = None, exponent: int = 0) -> BallMatrix:
        """From each state to its branches: the product of these factors and of ``rounded`` · 2^``exponent``."""
        factors = [*map(self.factor, names), *([] if rounded is None else [rounded])]
        places, shape = (self.state, np.arange(self.count)), (len(self._model.states), self.count)
        return product_matrix(factors, places, shape, hidden=names.count("ratio"), exponent=exponent)

    def moves(self, power: int = 0, *, stays: bool = False) -> BallMatrix:
        """From each branch to the next states, or to its own, with each probability times a power of the reward."""
        if (power, stays) not in self._moves:
            columns, shape = self.columns, (self.count, len(self._model.states))
            factors = [columns.probability, *[columns.reward] * power]
            places = self._branch, columns.state if stays else columns.next
            summed = int(np.bincount(self._branch).max()) if stays else self._model.parallel
            self._moves[power, stays] = product_matrix(factors, places, shape, summed=summed)
        return self._moves[power, stays]


def start_law(model: ArrayModel) -> ScaledBalls:
    start = model.numbers.start
    return ScaledBalls.of(BallArray(start, RELATIVE_ERROR * start), start > 0)


def array_laws(model: ArrayModel, parts: Sequence[ArrayBranches], names: Sequence[str]) -> Iterator[ScaledBalls]:
    """The laws of s_1, s_2, ... along these branches, when each counts for the product of the factors ``names``."""
    yield from orbit(start_law(model), *(part.weights(names) @ part.moves() for part in parts))


def product_matrix(
    factors: Sequence[Floats | Mask],
    places: tuple[Indices, Indices],
    shape: tuple[int, int],
    *,
    hidden: int = 0,
    summed: int = 0,
    exponent: int = 0,
) -> BallMatrix:
    """The matrix with the products of the factors, times 2^``exponent``, at the places (rows, columns).

    A factor is within `RELATIVE_ERROR` of its number, or is made of several that are, which adds ``hidden`` numbers in
    all. Where products share a place, ``summed`` is the most that do.
    """
    try:
        with np.errstate(all="raise"):
            values = cast(Floats, reduce(np.multiply, factors))
    except FloatingPointError:
        raise too_wide() from None
    kept = slice(None) if values.all() else values.nonzero()[0]
    error = (len(factors) + hidden) * (RELATIVE_ERROR + UNIT_ROUNDOFF) + summed * UNIT_ROUNDOFF
    return BallMatrix.of(values[kept], (places[0][kept], places[1][kept]), shape, error * second_order(error), exponent)


def distinct_rows(labels: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Numbers the distinct rows of these columns. Returns an example of each, and the number of each row."""
    keys = labels[0]
    for label in labels[1:]:
        keys = np.unique(keys, return_inverse=True)[1] * (int(label.max(initial=0)) + 1) + label
    if (np.diff(keys) >= 0).all():  # As transitions are, which saves sorting them.
        first = np.flatnonzero(np.diff(keys, prepend=-1))
        return first, np.repeat(np.arange(len(first), dtype=np.int32), np.diff(first, append=len(keys)))
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def too_wide() -> LimitError:
    return budget.refusal("the numbers of one step span more than float64 can", "use a model with less extreme numbers")
