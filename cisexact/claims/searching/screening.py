"""Screening rules models out in batches. Floats with error bounds settle most, and exact arrays the near-ties.

Screening only ever discards a model that provably misses the goal. What is left is confirmed by the engines.
"""

from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.numbers.array_types import Mask
from cisexact.algebra.numbers.exact import ONE
from cisexact.algebra.regions.conditions import COMPARISONS
from cisexact.claims.claim import Bound, Stated
from cisexact.claims.searching.batch import BatchFacts, BatchValues, CannotScreenError
from cisexact.claims.searching.goal import Goal
from cisexact.claims.searching.space import Digits, ModelBlock
from cisexact.claims.statement import HORIZON, VALUE
from cisexact.errors import DivisionError

_EXACT_BATCH = 1_024


def candidates(goal: Goal, block: ModelBlock, digits: Digits) -> Mask:
    """A mask of the models that may meet the goal."""
    try:
        with np.errstate(all="ignore"):
            true, false = _judged(goal, block, digits, exact=False)
        near = np.flatnonzero(~(true | false))
        for start in range(0, len(near), _EXACT_BATCH):
            some = near[start : start + _EXACT_BATCH]
            true[some], false[some] = _judged(goal, block, digits.select(some), exact=True)
    except CannotScreenError:
        return np.ones(len(digits.index), dtype=bool)
    except DivisionError:  # By a number that is 0 for every model.
        return np.zeros(len(digits.index), dtype=bool)
    return false if goal.refute else true


def _judged(goal: Goal, block: ModelBlock, digits: Digits, *, exact: bool) -> tuple[Mask, Mask]:
    """Where the conclusion is certainly true, and where certainly false. Neither, where it may divide by zero."""
    count = len(digits.index)
    defined, true, false = np.ones(count, dtype=bool), np.ones(count, dtype=bool), np.zeros(count, dtype=bool)

    class Arrays(Evaluator):
        def reciprocal(self, value: BatchValues) -> object:
            if isinstance(value, fmpq):
                return super().reciprocal(value)
            nonzero = np.not_equal(_signs(value), 0)
            np.logical_and(defined, nonzero, out=defined)
            return 1 / (np.where(nonzero, np.asarray(value), np.asarray(ONE)) if exact else value)

        def power(self, base: BatchValues, exponent: BatchValues) -> object:
            if not isinstance(exponent, fmpq) or (
                not isinstance(base, fmpq) and not (exponent.q == 1 and abs(exponent) < 100)
            ):
                raise CannotScreenError
            return super().power(base, exponent)

    facts = BatchFacts(block, digits, goal.episodes_used, exact=exact)
    for left, relation, right in _sides(goal, facts, block.horizon, Arrays):
        signs = _signs(difference := left - right)
        known, holds = np.not_equal(signs, 0) | (not isinstance(difference, BallArray)), COMPARISONS[relation](signs, 0)
        true &= known & holds
        false |= known & np.logical_not(holds)
    return true & defined, false & defined


def _sides(goal: Goal, facts: Any, horizon: int, evaluator: type[Evaluator]) -> list[tuple[Any, str, Any]]:
    conclusion = goal.claim and goal.claim.conclusion
    if isinstance(conclusion, Bound) and isinstance(goal.wanted, str):  # A user's own bound may read anything.
        return [(conclusion.truth(facts, horizon), conclusion.relation, conclusion.bound(facts, horizon))]
    if not isinstance(conclusion, Stated) or goal.gradient:
        raise CannotScreenError
    statement = conclusion.statement
    names = {HORIZON: fmpq(horizon), VALUE: facts.value(horizon) if VALUE in statement.names else None}
    sides = statement.sides(names, lambda kind, estimator: getattr(facts, kind)(estimator, horizon), evaluator)
    return [(left, one.relation, right) for one, (left, right) in zip(statement.relations, sides, strict=True)]


def _signs(values: BatchValues) -> NDArray[np.int64]:
    """-1, 0 or 1. For balls, 0 means that the sign is not certain."""
    if isinstance(values, BallArray):
        return np.asarray(values.is_positive(), dtype=np.int64) - np.asarray((-values).is_positive(), dtype=np.int64)
    return np.asarray(values > 0, dtype=np.int64) - np.asarray(values < 0, dtype=np.int64)
