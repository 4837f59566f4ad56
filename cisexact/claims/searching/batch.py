"""This module finds the moments of many small models at once, following every path with arrays in place of numbers.

The same code runs on floats with error bounds, and on arrays of exact fractions for the near-ties.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from types import SimpleNamespace
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from cisexact import budget
from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.linear.linear_form import NeedsValueError, Unknowns
from cisexact.algebra.numbers.array_types import Indices, Mask
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.caching import cached_property
from cisexact.claims.searching.space import Digits, ModelBlock
from cisexact.claims.theorems import quantities
from cisexact.engines.linear.tracing import JointRecurrence, Update
from cisexact.engines.steps import STATE_RATIO, StepView
from cisexact.errors import InputError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve

Column: TypeAlias = BallArray | NDArray[np.object_]
"""One number for each model: balls, or exact fractions."""
BatchValues: TypeAlias = Column | Exact | int
"""A single number stands for all the models."""


class CannotScreenError(Exception):
    """The goal needs something that only the engines give."""


class PathEnd(NamedTuple):
    """The last step of one path in every model, with the path's probability under each policy."""

    parent: int
    state: Indices
    next: Indices
    reward: BatchValues
    ratio: BatchValues
    target: BatchValues
    behavior: BatchValues
    possible: Mask


class BatchFacts:
    """The part of `Facts` that statements and the finite bounds use, at the block's horizon."""

    def __init__(self, block: ModelBlock, digits: Digits, episodes: int, *, exact: bool) -> None:
        if (block.space.actions * (1 + block.space.random)) ** block.horizon > budget.SCREENED_PATHS:
            raise CannotScreenError
        self.discount, self.digits = block.space.discount, None
        self._block, self._digits, self._exact, self._episodes = block, digits, exact, episodes
        self._known: dict[Hashable, tuple[BatchValues, BatchValues]] = {}
        chances = block.space.chances
        self._chances, self._rewards = self._numbers(chances), self._numbers(block.space.rewards)
        self._ratios = self._numbers([p / q if q else ZERO for p in chances for q in chances])

    def value(self, horizon: int) -> BatchValues:
        return self.mean(ON, horizon)

    def mean(self, estimator: EstimatorLike, _: int) -> BatchValues:
        return self._moments(estimator)[0]

    def variance(self, estimator: EstimatorLike, _: int) -> BatchValues:
        single = self._moments(estimator)[1]
        return single if self._episodes == 1 else single * fmpq(1, self._episodes)

    def bias(self, estimator: EstimatorLike, horizon: int) -> BatchValues:
        return self.mean(estimator, horizon) - self.value(horizon)

    def mse(self, estimator: EstimatorLike, horizon: int) -> BatchValues:
        return self.variance(estimator, horizon) + self.bias(estimator, horizon) ** 2

    def asymptotic_variance(self, estimator: EstimatorLike, _: int) -> BatchValues:
        return self._moments(estimator)[1]  # Only recurrences are screened, and theirs is the variance of one episode.

    def expected_sum(self, term: Callable[[SimpleNamespace], BatchValues], factor: Exact, _: int) -> BatchValues:
        total: BatchValues = 0
        for layer, ratios in reversed(list(zip(self._layers, self._state_ratios, strict=True))):
            pairs = zip(layer, ratios, strict=True)
            terms = (n.behavior * term(SimpleNamespace(reward=n.reward, marginal_ratio=w * n.ratio)) for n, w in pairs)
            total = total * factor + sum(terms)
        return total

    def lifted(self, value: BatchValues) -> BatchValues:
        return value

    def once(self, function: Callable[..., object], *arguments: object) -> BatchValues:
        """The bounds' constants, each of which has an array form here."""
        match function:
            case quantities.largest_ratio:
                return self._largest(lambda state: [ratio for _, ratio in self._choices(state)])
            case quantities.largest_squared_ratio:
                return self._largest(lambda state: [sum(target * ratio for target, ratio in self._choices(state))])
        raise CannotScreenError

    def _numbers(self, values: Iterable[fmpq]) -> Column:
        return np.array(list(values), dtype=object) if self._exact else BallArray.of(values)

    def _where(self, mask: Mask, values: BatchValues, otherwise: int) -> Column:
        if isinstance(values, BallArray):
            return values.where(mask, otherwise)
        return np.where(mask, np.asarray(values), np.asarray(fmpq(otherwise)))

    def _choices(self, state: int) -> list[tuple[BatchValues, BatchValues]]:
        target, behavior = self._digits.target[:, state].T, self._digits.behavior[:, state].T
        count = len(self._block.space.chances)
        return [(self._chances[p], self._ratios[p * count + q]) for p, q in zip(target, behavior, strict=True)]

    def _largest(self, candidates: Callable[[int], list[BatchValues]]) -> BatchValues:
        if ZERO in self._block.space.probabilities:  # The behavior might not reach every state.
            raise CannotScreenError
        values = [value for state in range(self._block.states) for value in candidates(state)]
        return reduce(_larger, values)

    @cached_property
    def _layers(self) -> list[list[PathEnd]]:
        start = np.zeros(len(self._digits.index), dtype=np.int64)
        layers = [[PathEnd(0, start, start, ZERO, ONE, ONE, ONE, start == 0)]]
        for _ in range(self._block.horizon):
            layers.append([child for i, node in enumerate(layers[-1]) for child in self._children(i, node)])
        return layers[1:]

    def _children(self, number: int, node: PathEnd) -> list[PathEnd]:
        """An episode that has ended goes on by the first branch of all. Place 0 holds 0, and place 1 holds 1."""
        block, digits, tables = self._block, self._digits, self._block.tables
        ended, models = node.next == block.states, np.arange(len(digits.index))
        state = np.where(ended, 0, node.next)
        children = []
        for action in range(block.space.actions):
            p, q = (
                np.where(ended, int(not action), rows[models, state, action])
                for rows in (digits.target, digits.behavior)
            )
            law, ratio = digits.law[models, state, action], self._ratios[p * len(block.space.chances) + q]
            target, behavior = _times(node.target, self._chances[p]), _times(node.behavior, self._chances[q])
            for branch in range(tables.next.shape[1]):
                chance = np.where(ended, int(not branch), tables.chance[law, branch])
                reward = self._where(~ended, self._rewards[tables.reward[law, branch]], 0)
                masses = [x * self._chances[chance] if block.space.random else x for x in (target, behavior)]
                following = np.where(ended, node.next, tables.next[law, branch])
                possible = node.possible & (q > 0) & (chance > 0)
                children.append(PathEnd(number, node.next, following, reward, ratio, masses[0], masses[1], possible))
        return children

    @cached_property
    def _state_ratios(self) -> list[Sequence[BatchValues]]:
        """d_t^π(s) / d_t^μ(s) on each node. Times the node's ratio, it is w_t."""
        found: list[Sequence[BatchValues]] = []
        for layer in self._layers:
            ratios = []
            for state in range(self._block.states + self._block.space.terminal):
                here = [node.state == state for node in layer]
                target, behavior = (
                    _sum(self._where(mask, getattr(node, role), 0) for mask, node in zip(here, layer, strict=True))
                    for role in ("target", "behavior")
                )
                reached = reduce(np.logical_or, (mask & node.possible for mask, node in zip(here, layer, strict=True)))
                ratios.append(target / self._where(reached, behavior, 1))
            found.append([_sum(self._where(x.state == s, w, 0) for s, w in enumerate(ratios)) for x in layer])
        return found

    def _moments(self, name: EstimatorLike) -> tuple[BatchValues, BatchValues]:
        estimator = resolve(name)
        if (key := (estimator.name, id(estimator.recurrence))) not in self._known:
            values = self._estimates(estimator)
            masses = [getattr(node, estimator.policy) * x for node, x in zip(self._layers[-1], values, strict=True)]
            mean = _sum(masses)
            self._known[key] = mean, _sum(m * x for m, x in zip(masses, values, strict=True)) - mean * mean
        return self._known[key]

    def _estimates(self, estimator: Estimator) -> list[BatchValues]:
        """The estimator's own recurrence, along every path. It is traced with the numbers of a step left unknown."""
        if estimator.recurrence is None:
            raise CannotScreenError
        recurrence = JointRecurrence([estimator])
        registers: list[Sequence[BatchValues]] = [recurrence.start]
        for t, layer in enumerate(self._layers):
            step = StepView(t + 1, ("", "", ""), ("target", "behavior", "reward", self.discount), ratio="ratio")
            try:
                update = recurrence.update(step)
            except (NeedsValueError, InputError):
                raise CannotScreenError from None
            if not step.read <= ({"reward", "ratio", STATE_RATIO} if estimator.policy == "behavior" else {"reward"}):
                raise CannotScreenError
            if layer is self._layers[-1]:
                update = (update[recurrence.outputs[0]],)
            ratios = self._state_ratios[t] if STATE_RATIO in step.read else [ONE] * len(layer)
            registers = [
                _applied(update, registers[node.parent], {"reward": node.reward, "ratio": node.ratio, STATE_RATIO: w})
                for node, w in zip(layer, ratios, strict=True)
            ]
        return [output for (output,) in registers]


def _larger(first: BatchValues, second: BatchValues) -> BatchValues:
    if isinstance(first, BallArray) and isinstance(second, BallArray):
        return first.maximum(second)
    larger: Column = np.maximum(np.asarray(first), np.asarray(second))
    return larger


def _applied(
    update: Update, registers: Sequence[BatchValues], unknowns: Mapping[str, BatchValues]
) -> list[BatchValues]:
    """Each operation is a pass over all the models, so products are shared, and 0 and 1 cost nothing."""
    known: dict[tuple[int, Unknowns], BatchValues] = {}

    def product(source: int, names: Unknowns) -> BatchValues:
        if (source, names) not in known:
            known[source, names] = (
                _times(product(source, names[:-1]), unknowns[names[-1]]) if names else registers[source]
            )
        return known[source, names]

    return [_sum(_times(product(*key), factor) for key, factor in terms.items()) for terms in update]


def _times(first: BatchValues, second: BatchValues) -> BatchValues:
    for number, other in ((first, second), (second, first)):
        if isinstance(number, fmpq) and number in (0, 1):
            return other if number else ZERO
    return first * second


def _sum(terms: Iterable[BatchValues]) -> BatchValues:
    return reduce(add, [term for term in terms if not isinstance(term, fmpq) or term] or [ZERO])
