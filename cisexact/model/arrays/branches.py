"""The transitions of an array model as matrices of float balls.

A branch is a group of transitions that agree in their state and their action, and perhaps in more. A step is then the
product of a matrix from states to their branches and one from branches to the next states.
"""

from collections.abc import Collection, Sequence

import numpy as np

from cisexact import budget
from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.balls.scaled_balls import UNIT_ROUNDOFF, BallMatrix, ScaledBalls, second_order
from cisexact.errors import LimitError
from cisexact.model.arrays.array_model import ArrayModel
from cisexact.model.arrays.columns import RELATIVE_ERROR, Floats, Indices, Transitions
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
        self.columns, (self.first, self._branch) = columns, classes(labels)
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
        (kept,) = (values := _product(factors)).nonzero()
        shape, error = (len(self._model.states), self.count), _error(len(factors) + names.count("ratio"))
        return BallMatrix.of(values[kept], (self.state[kept], kept), shape, error, exponent)

    def moves(self, power: int = 0, *, stays: bool = False) -> BallMatrix:
        """From each branch to the next states, or to its own, with each probability times a power of the reward."""
        if (power, stays) not in self._moves:
            columns, shape = self.columns, (self.count, len(self._model.states))
            values = _product([columns.probability, *[columns.reward] * power])
            kept = slice(None) if values.all() else values.nonzero()[0]
            places = self._branch[kept], (columns.state if stays else columns.next)[kept]
            summed = int(np.bincount(self._branch).max()) if stays else self._model.parallel
            self._moves[power, stays] = BallMatrix.of(values[kept], places, shape, _error(1 + power, summed))
        return self._moves[power, stays]


def start_law(model: ArrayModel) -> ScaledBalls:
    start = model.numbers.start
    return ScaledBalls.of(BallArray(start, RELATIVE_ERROR * start), start > 0)


def classes(labels: Sequence[Indices]) -> tuple[Indices, Indices]:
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


def _error(factors: int, terms: int = 0) -> float:
    """Of a product of so many of the model's numbers, or of a sum of so many such ``terms``."""
    error = factors * (RELATIVE_ERROR + UNIT_ROUNDOFF) + terms * UNIT_ROUNDOFF
    return error * second_order(error)


def _product(factors: Sequence[Floats]) -> Floats:
    product = factors[0]
    try:
        with np.errstate(all="raise"):
            for factor in factors[1:]:
                product = product * factor
    except FloatingPointError:
        raise too_wide() from None
    return product
