"""Self-normalised importance sampling. Finished episodes stay in the normaliser, and 0/0 is 0."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from cisexact.estimators.conditional import add_reward
from cisexact.estimators.estimator import Batch, Estimator, Statistic, Step

Pair = tuple[Any, Any]
"""A product of ratios, and the return or the discounted reward that it weighs."""


def _weighted_mean(sample: Iterable[tuple[Pair, int]]) -> Any:
    weights = [(count * weight, reward) for (weight, reward), count in sample]
    normalizer = sum(weight for weight, _ in weights)
    return sum(weight * reward for weight, reward in weights) / normalizer if normalizer else 0


def _whole(summary: Pair, step: Step) -> Pair:
    weight = summary[0] * step.ratio
    return weight, add_reward(summary[1], step) if weight else 0


def _each_step(summary: tuple[Pair, ...], step: Step) -> tuple[Pair, ...]:
    weight = summary[-1][0] * step.ratio
    return *summary, (weight, add_reward(0, step) if weight else 0)


def _per_decision(sample: Sequence[tuple[tuple[Pair, ...], int]]) -> Any:
    return sum(
        _weighted_mean((steps[t] if t < len(steps) else (steps[-1][0], 0), count) for steps, count in sample)
        for t in range(1, max(len(steps) for steps, _ in sample))
    )


_START = (Fraction(1), 0)
WIS = Estimator("WIS", batch=Batch(Statistic(_START, _whole), _weighted_mean), needs=None)
WPDIS = Estimator("WPDIS", batch=Batch(Statistic((_START,), _each_step), _per_decision), needs=None)
